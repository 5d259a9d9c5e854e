//! The checks of one image, in order.

use super::cores::Cores;
use super::log::Log;
use super::{Check, CheckedPart, Severity, VerifyQuery, code, kernel, loadable, metadata, target};
use crate::base::Result;
use crate::code_object::CodeObject;
use crate::format::Format;
use crate::image::Image;

pub(super) fn check(image: &Image, query: &VerifyQuery, cores: &Cores) -> Result<CheckedPart> {
    let _own_core = cores.occupy();
    let mut log = Log::new(image);
    let mut kernels = 0;
    match image.code_object()? {
        Some(object) => kernels = check_code_object(&object, query, cores, &mut log)?,
        None => check_other_format(image, &mut log)?,
    }
    Ok(CheckedPart { findings: log.into_findings(), kernels })
}

/// Returns how many kernels were checked.
fn check_code_object(
    object: &CodeObject,
    query: &VerifyQuery,
    cores: &Cores,
    log: &mut Log,
) -> Result<usize> {
    let filter = &query.filter.for_image(log.image);
    target::check_header(object, log);
    if log.readable(object.elf().extent())?.is_none() {
        return Ok(0);
    }
    loadable::check(object, log)?;
    let described = metadata::check(object, filter, log)?;
    let checked = match &described {
        Some(kernels) => kernel::check_all(object, kernels, filter, log)?,
        None => 0,
    };
    if query.code {
        // These include the kernels that have a descriptor and no metadata.
        match object.kernels() {
            Ok(kernels) => code::check(object, &kernels, filter, cores, log)?,
            Err(_) if described.is_none() => {}
            Err(error) => drop(log.readable::<()>(Err(error))?),
        }
    }
    Ok(checked)
}

/// An entry for an AMD GPU must hold something that a runtime or a linker can use.
fn check_other_format(image: &Image, log: &mut Log) -> Result<()> {
    let data = image.data()?;
    let is_for_amd = image.target().is_some_and(|target| target.processor().is_some());
    let is_for_runtime = is_for_amd && loadable::is_for_hip_runtime(image);
    if data.is_empty() {
        let rule = Check::Structure.rule(Severity::error_if(is_for_runtime), "empty");
        log.add(rule, "the entry is empty");
    } else if is_for_runtime {
        log.add(Check::Loader.error("format"), "the entry is not an AMDGPU code object");
    } else if is_for_amd && Format::of(&data) == Format::Unknown && !is_text(&data) {
        let message = "the entry is not an AMDGPU code object, bitcode, SPIR-V or text";
        log.add(Check::Structure.error("format"), message);
    }
    Ok(())
}

fn is_text(data: &[u8]) -> bool {
    !data.contains(&0) && str::from_utf8(data).is_ok()
}
