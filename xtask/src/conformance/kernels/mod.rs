//! Descriptors, occupancy and the assembler, against `llvm-mc`, clang 23, `ld.lld` and comgr.

mod assemblers;
pub mod assembling;
mod blocks;
pub mod descriptors;
pub mod generated;
pub mod listings;
pub mod occupancy;
mod sources;
mod stand_ins;

use gfxbin::TargetId;
use gfxbin::isa::{Family, Processor};

use super::Check;

pub(super) const CHECKS: &[Check] = &[
    Check::new("descriptors/random", descriptors::random),
    Check::new("descriptors/corpus", descriptors::corpus),
    Check::new("occupancy/clang", occupancy::clang),
    Check::new("occupancy/pal", occupancy::pal),
    Check::new("assembler/blocks", assembling::blocks),
    Check::new("assembler/sources", assembling::sources),
    Check::new("assembler/refusals", assembling::refusals),
    Check::new("assembler/loading", assembling::loading),
    Check::new("assembler/listings", listings::listings),
    Check::new("assembler/llvm-mc", stand_ins::llvm_mc),
    Check::new("assembler/launch", stand_ins::launch),
];

/// The processors from gfx6 on that LLVM 22 knows.
pub fn processors() -> Vec<&'static Processor> {
    let all = Processor::all().iter();
    all.filter(|gpu| gpu.family != Family::R600 && gpu.llvm_release == Some(22)).collect()
}

/// One processor with XNACK any, on and off, if it has that feature.
fn xnack_modes(gpu: &Processor) -> Vec<TargetId> {
    let mut modes = vec![TargetId::new(gpu.name, None, None)];
    if gpu.has_xnack {
        for is_on in [true, false] {
            let sramecc = gpu.has_sramecc.then_some(is_on);
            modes.push(TargetId::new(gpu.name, sramecc, Some(is_on)));
        }
    }
    modes
}
