//! Giving each byte of a code object exactly one owner, so that the rows add up.

use crate::base::{Result, Span};
use crate::code_object::CodeObject;
use crate::format::elf::Section;
use crate::format::is_debug_section;
use crate::image::KernelFilter;

const UNOWNED: &str = "[ELF headers and padding]";
const DEVICE_FUNCTIONS: &str = "[device functions and padding]";

/// A row's label, and its bytes in one image.
pub(crate) struct Owner {
    pub label: String,
    pub bytes: u64,
}

/// The bytes that a section or a kernel says are its own.
struct Claim<T> {
    claimant: T,
    span: Span,
}

pub(super) fn by_section(object: &CodeObject) -> Vec<Owner> {
    let owners = section_claims(object).into_iter().map(|section| Owner {
        label: String::from_utf8_lossy(section.claimant.name).into_owned(),
        bytes: section.span.size,
    });
    with_unowned(object, owners.collect())
}

/// Kernels own their instructions, and sections own the rest. A filter leaves only its kernels.
pub(super) fn by_kernel(
    object: &CodeObject,
    filter: &KernelFilter,
    label_of: fn(&str) -> String,
) -> Result<Vec<Owner>> {
    let kernels = object.kernels()?;
    let mut code = Vec::new();
    for kernel in &kernels {
        if let Some(instructions) = kernel.code {
            code.push(Claim { claimant: &*kernel.name, span: instructions.span });
        }
    }
    make_disjoint(object, &mut code);

    let mut owners = Vec::new();
    for kernel in code.iter().filter(|kernel| filter.matches(kernel.claimant)) {
        owners.push(Owner { label: label_of(kernel.claimant), bytes: kernel.span.size });
    }
    if !filter.texts().is_empty() {
        return Ok(owners);
    }
    for section in section_claims(object) {
        owners.push(Owner {
            label: purpose(section.claimant).to_owned(),
            bytes: section.span.size - claimed_within(section.span, &code),
        });
    }
    Ok(with_unowned(object, owners))
}

/// What is left of `object` without the `kernel_bytes` of the kernels that `filter` keeps.
#[cfg(feature = "report")]
pub(crate) fn beside_kernels(
    object: &CodeObject,
    filter: &KernelFilter,
    kernel_bytes: u64,
) -> Vec<Owner> {
    let mut sizes = std::collections::BTreeMap::new();
    for section in section_claims(object) {
        *sizes.entry(purpose(section.claimant)).or_default() += section.span.size;
    }
    let owners = sizes.into_iter().map(|(label, bytes)| Owner { label: label.to_owned(), bytes });
    let mut owners = with_unowned(object, owners.collect());
    if let Some(code) = owners.iter_mut().find(|owner| owner.label == DEVICE_FUNCTIONS) {
        code.bytes = code.bytes.saturating_sub(kernel_bytes);
        if !filter.texts().is_empty() {
            code.label = "[other kernels and functions]".to_owned();
        }
    }
    owners
}

pub(super) fn debug_size(object: &CodeObject) -> u64 {
    let sections = section_claims(object).into_iter();
    sections
        .filter(|section| is_debug_section(section.claimant.name))
        .map(|section| section.span.size)
        .sum()
}

fn purpose(section: &Section) -> &'static str {
    match section.name {
        _ if section.is_executable() => DEVICE_FUNCTIONS,
        _ if is_debug_section(section.name) => "[debug information]",
        b".note" => "[metadata]",
        b".symtab" | b".strtab" | b".dynsym" | b".dynstr" | b".hash" | b".gnu.hash" => "[symbols]",
        b".rodata" | b".data" | b".data.rel.ro" => "[descriptors and data]",
        _ => "[other sections]",
    }
}

fn section_claims<'o>(object: &'o CodeObject) -> Vec<Claim<&'o Section<'o>>> {
    let mut claims = Vec::new();
    for section in object.sections().iter().filter(|section| section.has_contents()) {
        claims.push(Claim { claimant: section, span: section.span });
    }
    make_disjoint(object, &mut claims);
    claims
}

/// Puts the claims in file order, and cuts them so that none overlaps another or leaves the file.
fn make_disjoint<T>(object: &CodeObject, claims: &mut [Claim<T>]) {
    claims.sort_by_key(|claim| claim.span.offset);
    let file_size = file_size(object);
    let mut end = 0;
    for claim in claims {
        let start = claim.span.offset.clamp(end, file_size);
        end = claim.span.end().clamp(start, file_size);
        claim.span = Span::between(start, end);
    }
}

/// How many bytes of `area` these disjoint claims cover.
fn claimed_within<T>(area: Span, claims: &[Claim<T>]) -> u64 {
    let first = claims.partition_point(|claim| claim.span.end() <= area.offset);
    let mut claimed = 0;
    for claim in claims[first..].iter().take_while(|claim| claim.span.offset < area.end()) {
        let start = claim.span.offset.max(area.offset);
        let end = claim.span.end().min(area.end());
        claimed += end - start;
    }
    claimed
}

fn with_unowned(object: &CodeObject, mut owners: Vec<Owner>) -> Vec<Owner> {
    let owned: u64 = owners.iter().map(|owner| owner.bytes).sum();
    owners.push(Owner { label: UNOWNED.to_owned(), bytes: file_size(object) - owned });
    owners.retain(|owner| owner.bytes > 0);
    owners
}

fn file_size(object: &CodeObject) -> u64 {
    object.elf().data.len() as u64
}
