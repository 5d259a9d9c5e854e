//! The command as its users run it. One test program, with a module for each command.

mod asm;
mod baseline;
mod bundler;
mod conditions;
mod diff;
mod disasm;
mod editing;
mod explain;
mod extract;
mod harness;
mod in_place;
mod installs;
mod kernels;
mod ls;
mod manual;
mod members;
mod notes;
mod offloading;
mod replacing;
mod report;
mod roc_obj;
mod runs_on;
mod screen;
mod show;
mod size;
mod slim;
mod source;
mod stand_ins;
mod stores;
mod surroundings;
mod verify;
#[cfg(windows)]
mod windows;
