//! AMD's HIP runtime as an oracle. It runs on a mock of the kernel driver, where it chooses code,
//! loads it and finds its kernels as it would on a GPU. No GPU code is executed.

mod cases;
mod edits;
mod gpus;
mod hip;
mod matrix;
mod outcome;
mod toolchain;
mod topology;
mod written;

pub use self::hip::{Hip, LoadAs};
pub use self::outcome::{Loaded, Outcome, Sameness};
use super::Check;

pub(super) const CHECKS: &[Check] = &[
    Check::new("runtime/runs-on", matrix::runs_on),
    Check::new("runtime/builder", written::builder),
    Check::new("runtime/assembler", written::assembler),
    Check::new("runtime/instructions", written::instructions),
    Check::new("runtime/bundler", written::bundler),
];
