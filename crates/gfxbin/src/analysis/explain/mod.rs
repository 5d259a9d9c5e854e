//! Where a function's loops, spills and register pressure are, by address and by source line.
//!
//! [`functions`] gives a summary of each function. [`loops`], [`blocks`] and [`instructions`] give a
//! row for each of those. A filter keeps the functions that it matches, and all that they call.
//! Code before gfx8, or for an unknown GPU, gives no rows.
//!
//! ```
//! use gfxbin::analysis::explain;
//! use gfxbin::{KernelFilter, Walk};
//!
//! # std::env::set_current_dir("../..")?;
//! let walk = Walk::new(["examples/libdemo.so"]).targets("gfx942".parse()?);
//! for functions in explain::functions(&walk, KernelFilter::new(["fir<144>"])) {
//!     for function in functions? {
//!         assert_eq!(function.loops.len(), 1);
//!         assert!(function.loops[0].spills.scratch_stores > 0);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod rows;
mod stream;
mod subject;
mod summary;
mod tally;

pub use rows::{BlockRow, InstructionRow, LoopRow, Owner};
pub use summary::{CalleeRow, Explanation, LineSpills, LineValues, Unfollowed};
pub use tally::{LoopSummary, SpillCounts};

#[doc(hidden)]
pub use {stream::for_functions, subject::Subject};

use crate::image::KernelFilter;
use crate::walk::{Results, Walk};

/// A summary of each function, in batches.
pub fn functions(walk: &Walk, filter: KernelFilter) -> Results<Vec<Explanation>> {
    for_functions(walk, filter, |subject, rows| rows.push(Explanation::of(subject)))
}

/// A row for each loop, in batches.
pub fn loops(walk: &Walk, filter: KernelFilter) -> Results<Vec<LoopRow>> {
    for_functions(walk, filter, LoopRow::push_all)
}

/// A row for each basic block, in batches.
pub fn blocks(walk: &Walk, filter: KernelFilter) -> Results<Vec<BlockRow>> {
    for_functions(walk, filter, BlockRow::push_all)
}

/// A row for each instruction, in batches.
pub fn instructions(walk: &Walk, filter: KernelFilter) -> Results<Vec<InstructionRow>> {
    for_functions(walk, filter, InstructionRow::push_all)
}
