//! How control and values flow through one function.
//!
//! `step` decodes the instructions, `blocks` cuts them into blocks, and `addresses` finds where the
//! jumps and calls lead. `search` orders the blocks, for `loops` and for `liveness`. Each takes time
//! in proportion to the function's size, and none recurses.

mod addresses;
mod blocks;
mod dominators;
mod graph;
mod highest;
mod liveness;
mod loops;
mod memo;
mod operation;
mod scratch;
mod search;
mod spills;
mod step;

pub(crate) use addresses::LINK_REGISTER;
pub use addresses::{Reference, Target};
pub use blocks::{Block, Exit};
pub use graph::{Call, Graph, Unresolved, UnresolvedKind};
pub(crate) use highest::HighestRegisters;
pub(crate) use liveness::register_ranges;
pub use liveness::{LiveRegisters, LiveSets, Liveness, Origin, Pressure};
pub use loops::Loop;
pub use spills::{Spill, SpillKind};
pub use step::Step;
