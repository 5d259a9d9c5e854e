//! AMD GPU processors and instruction sets, without LLVM.

mod processor;

pub use processor::{Family, Processor};
