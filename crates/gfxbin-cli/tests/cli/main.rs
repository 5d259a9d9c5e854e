//! The command as its users run it. One test program, with a module for each command.

mod diff;
mod bundler;
mod extract;
mod harness;
mod kernels;
mod ls;
mod offloading;
mod report;
mod size;
mod roc_obj;
