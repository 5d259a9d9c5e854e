//! What HIP's loader refuses in a code object as a whole. Each kernel's symbol has its own check.

use super::log::Log;
use super::{Check, Severity};
use crate::base::Result;
use crate::code_object::{CodeObject, OsAbi};
use crate::image::Image;
use crate::runtime::{Flaw, is_module};
use crate::target::EntryId;

pub(super) fn check(object: &CodeObject, log: &mut Log) -> Result<()> {
    let header_flaw = Flaw::of_header(object);
    if let Some(flaw) = &header_flaw
        && let Some(severity) = severity_in(log.image, flaw)
    {
        let kind = if *flaw == Flaw::Relocatable { "relocatable" } else { "header" };
        log.add(Check::Loader.rule(severity, kind), flaw);
    }
    if object.os_abi() != OsAbi::Hsa || !object.is_linked() {
        return Ok(());
    }
    if let Some(flaw) = log.readable(Flaw::of_segments(object))?.flatten() {
        log.add(Check::Loader.error("segments"), flaw);
    }
    for flaw in log.readable(Flaw::of_symbols(object))?.unwrap_or_default() {
        log.add(Check::Loader.error("symbols"), flaw);
    }
    // Metadata that cannot be read has its own finding.
    if is_module(log.image)
        && header_flaw.is_none()
        && let Ok(Some(flaw)) = Flaw::of_module(object)
    {
        log.add(Check::Loader.note("unexported"), flaw);
    }
    Ok(())
}

/// How much a flaw of the header matters, which depends on who is given the image.
fn severity_in(image: &Image, flaw: &Flaw) -> Option<Severity> {
    match flaw {
        _ if is_for_hip_runtime(image) => Some(Severity::Error),
        // No linker makes an entry for HIP out of another driver's code.
        Flaw::OsAbi(_) if offload_kind(image) == Some("hip") => Some(Severity::Error),
        Flaw::Relocatable if image.id().is_none() => Some(Severity::Note),
        Flaw::Version(_) if flaw.suits_another_loader() => Some(Severity::Note),
        Flaw::Version(_) | Flaw::FileType => Some(Severity::Error),
        _ => None,
    }
}

/// Whether HIP is given this entry as it is. Other entries may be on their way to the linker.
pub(super) fn is_for_hip_runtime(image: &Image) -> bool {
    let section = image.location().section();
    image.variant().is_some()
        || section.is_some_and(|name| name.starts_with(".hip_fat"))
        || offload_kind(image) == Some("hipv4")
}

fn offload_kind(image: &Image) -> Option<&str> {
    image.id().map(|id| EntryId::parse(id).kind)
}
