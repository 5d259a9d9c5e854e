//! Whether the entry ID, the ELF header and the metadata name the same GPU.

use super::log::Log;
use super::{Check, Severity};
use crate::code_object::CodeObject;
use crate::target::{EntryId, TargetId};

pub(super) fn check_header(object: &CodeObject, log: &mut Log) {
    let Some(header) = object.target() else {
        log.add(Check::Target.note("no processor"), "the ELF header names no processor");
        return;
    };
    let Some(gpu) = header.processor() else {
        let message = format_args!("{header} is not known, so descriptors are not checked");
        log.add(Check::Target.note("unknown processor"), message);
        return;
    };
    if gpu.is_generic() && object.generic_version().is_none() {
        let message = "code for a generic target needs code object v6 and a generic version";
        log.add(Check::Target.error("generic version"), message);
    }
    check_entry_id(object, &header, log);
}

fn check_entry_id(object: &CodeObject, header: &TargetId, log: &mut Log) {
    let Some(entry) = log.image.target().filter(|entry| *entry != header) else { return };
    let message = format_args!("the entry ID says {entry}, but the ELF header says {header}");
    // Before v4, a header cannot say "any", and an ID said nothing of what is off.
    // A store names only the processor.
    let compares_features = object.version() >= Some(4) && log.image.variant().is_none();
    let promises_more = compares_features && !header.serves(entry);
    if entry.processor_name() != header.processor_name() || promises_more {
        log.add(Check::Target.error("entry ID"), message);
    } else if compares_features {
        log.add(Check::Target.note("narrow entry ID"), message);
    }
}

/// Checks the metadata's `amdhsa.target`.
pub(super) fn check_stated(stated: &[u8], object: &CodeObject, log: &mut Log) {
    let stated = String::from_utf8_lossy(stated);
    let Some(stated) = EntryId::parse_triple(&stated).target_id() else { return };
    let Some(header) = object.target() else { return };
    if header.processor().is_none() || stated == header {
        return;
    }
    // The loader goes by the header alone.
    let severity = Severity::error_if(stated.processor_name() != header.processor_name());
    let message = format_args!("amdhsa.target says {stated}, but the ELF header says {header}");
    log.add(Check::Target.rule(severity, "amdhsa.target"), message);
}
