//! Entries that the table of processors cannot rule out for a GPU.
//!
//! GPUs, generic targets and features appear between releases of this program. Keeping code that
//! is never loaded costs space, while removing code that is loaded breaks the library. So slimming
//! spares more than the entries whose names suggest that they suit the GPU.

use gfxbin_isa::Processor;

use crate::image::Image;
use crate::target::{SPIRV_TARGET, TargetId, is_gfx_number};

/// Whether too little is known of `entry` or of `gpu` to remove the one and keep the other.
/// `has_own_code` says that the bundle has an entry for that very GPU, which needs no fallback.
pub(super) fn exists(entry: &Image, gpu: &TargetId, has_own_code: bool) -> bool {
    // A store names its entries in its own way, and a kpack archive by their targets alone.
    let has_triple = |id: &&str| entry.variant().is_none() && !id.starts_with("gfx");
    let is_for_amd = entry.id().filter(has_triple).is_none_or(|id| id.contains("-amd"));
    entry.target().filter(|_| is_for_amd).is_none_or(|target| about(target, gpu, has_own_code))
}

/// The same for a target, wherever it is named.
pub(super) fn about(target: &TargetId, gpu: &TargetId, has_own_code: bool) -> bool {
    if settings_conflict(target, gpu) {
        return false;
    }
    let name = target.processor_name();
    let is_unknown = target.processor().is_none();
    let original = Processor::named(unrevised(gpu.processor_name()));
    let is_own_generic = original.and_then(Processor::generic).is_some_and(|own| own.name == name);

    if name == gpu.processor_name() {
        !is_understood(target) || !is_understood(gpu)
    } else if name.contains("generic") {
        let may_be_fallback = is_own_generic || gpu.processor().is_none();
        is_unknown || (may_be_fallback && !has_own_code)
    } else if unrevised(name) == unrevised(gpu.processor_name()) {
        // The table has the revision's name, but no runtime has shown who loads its code.
        true
    } else {
        is_unknown && !names_other_code(target, gpu)
    }
}

/// The `gfx1250` of `gfx1250-strict`.
fn unrevised(processor: &str) -> &str {
    processor.split_once('-').map_or(processor, |(original, _)| original)
}

/// Whether the table has the processor, with every feature that the target names.
fn is_understood(target: &TargetId) -> bool {
    let Some(processor) = target.processor() else { return false };
    target.features().all(|feature| match feature {
        "xnack+" | "xnack-" => processor.has_xnack,
        "sramecc+" | "sramecc-" => processor.has_sramecc,
        _ => false,
    })
}

fn settings_conflict(target: &TargetId, gpu: &TargetId) -> bool {
    are_opposite(target.xnack(), gpu.xnack()) || are_opposite(target.sramecc(), gpu.sramecc())
}

fn are_opposite(a: Option<bool>, b: Option<bool>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a != b)
}

/// Whether a name that is in no table is clear all the same: SPIR-V, which has a rule of its own,
/// or the plain number of another GPU.
fn names_other_code(target: &TargetId, gpu: &TargetId) -> bool {
    let name = target.processor_name();
    target.as_str() == SPIRV_TARGET
        || (is_gfx_number(name) && !name.starts_with(gpu.processor_name()))
}
