//! The command as its users run it. One test program, with a module for each command.

mod bundler;
mod diff;
mod extract;
mod harness;
mod kernels;
mod ls;
mod offloading;
mod report;
mod roc_obj;
mod size;
mod slim;
