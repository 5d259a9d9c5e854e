//! The library as its users call it. One test program, with a module for each topic.

mod assembling;
mod bundles;
mod bundling;
mod containers;
mod damage;
mod descriptors;
mod flow;
mod images;
mod language;
mod layers;
mod linked;
mod listings;
mod metadata;
mod occupancy;
mod properties;
mod replacing;
mod slim;
mod source;
mod streams;
mod support;
mod verifying;
