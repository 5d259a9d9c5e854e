//! GPU code that sits in other data, with nothing that points at it.
//!
//! Programs that handle GPU code also hold its magics as plain constants, so a candidate must look
//! like a whole header before it counts.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::base::{ErrorKind, limits};
use crate::format::bundle::{binary, compressed, offload_binary};
use crate::format::elf::{self, Elf};
use crate::io::Bytes;
use crate::io::cursor::Cursor;

/// Searched for every magic in turn while it is in the processor's cache.
const WINDOW: usize = 128 << 10;

/// How one kind of item is recognised.
struct Signature {
    magic: Finder<'static>,
    /// Whether data that starts with the magic goes on like a header.
    is_likely: fn(&[u8]) -> bool,
}

static SIGNATURES: LazyLock<[Signature; 4]> = LazyLock::new(|| {
    [
        Signature { magic: Finder::new(elf::MAGIC), is_likely: is_code_object },
        Signature { magic: Finder::new(binary::MAGIC), is_likely: is_bundle },
        Signature { magic: Finder::new(compressed::MAGIC), is_likely: compressed::is_likely },
        Signature { magic: Finder::new(offload_binary::MAGIC), is_likely: is_offload_binary },
    ]
});

/// Every offset in `data` at which a code object or a bundle seems to start, in order. Those that
/// lie inside another are included: only the caller learns where each one ends.
pub(super) fn candidates(data: &Bytes) -> Vec<u64> {
    let mut offsets = Vec::new();
    let mut start = 0;
    for piece in data.pieces() {
        for window in piece.chunks(WINDOW) {
            search_window(data, start..start + window.len(), &mut offsets);
            start += window.len();
        }
        piece.release();
    }
    offsets.sort_unstable();
    offsets
}

/// Adds the candidates that start in `window`. Their magic may end after it.
fn search_window(data: &[u8], window: Range<usize>, offsets: &mut Vec<u64>) {
    for Signature { magic, is_likely } in &*SIGNATURES {
        let end = data.len().min(window.end + magic.needle().len() - 1);
        for hit in magic.find_iter(&data[window.start..end]) {
            let offset = window.start + hit;
            if is_likely(&data[offset..]) {
                offsets.push(offset as u64);
            }
        }
    }
}

/// Whether anything may start in `data`, which is only a piece of some file.
pub(super) fn may_start_in(data: &[u8]) -> bool {
    SIGNATURES.iter().any(|Signature { magic, is_likely }| {
        // An OffloadBinary's header holds only if all that it describes follows.
        let is_cut = |rest| {
            magic.needle() == offload_binary::MAGIC
                && offload_binary::OffloadHeader::parse(rest)
                    .is_err_and(|error| error.kind() == ErrorKind::Truncated)
        };
        magic.find_iter(data).any(|hit| is_likely(&data[hit..]) || is_cut(&data[hit..]))
    })
}

/// Whether a code object or a bundle seems to start at the first byte of `data`.
pub(super) fn is_candidate(data: &[u8]) -> bool {
    let mut signatures = SIGNATURES.iter();
    signatures
        .any(|Signature { magic, is_likely }| data.starts_with(magic.needle()) && is_likely(data))
}

fn is_code_object(data: &[u8]) -> bool {
    if !elf::is_amdgpu(data) {
        return false;
    }
    let Ok(Elf { header, .. }) = Elf::parse(data) else { return false };
    let tables = [header.section_table, header.segment_table];
    tables.iter().any(|table| table.offset > 0 && table.size > 0)
}

/// The first entry must have a proper ID. Of the count and that entry's range one may be absurd,
/// so that damage to it is still reported; strings that follow the magic get both wrong.
fn is_bundle(data: &[u8]) -> bool {
    const LARGEST_LIKELY: u64 = 1 << 40;
    let mut cursor = Cursor::at(data, binary::MAGIC.len() as u64, "");
    let Ok(count) = cursor.u64() else { return false };
    let Ok(span) = cursor.span() else { return false };
    let Ok(id_length) = cursor.u64() else { return false };
    let is_likely_count = (1..=limits::BUNDLE_ENTRIES.max).contains(&count);
    let is_likely_span = span.offset > cursor.position() && span.end() < LARGEST_LIKELY;
    (is_likely_count || is_likely_span)
        && id_length <= limits::ID_LENGTH.max
        && is_entry_id(cursor.rest().get(..id_length as usize).unwrap_or(cursor.rest()))
}

fn is_entry_id(text: &[u8]) -> bool {
    const KINDS: [&str; 7] = ["host-", "hip-", "hipv4-", "hcc-", "openmp-", "sycl-", "cuda-"];
    KINDS.iter().any(|kind| text.starts_with(kind.as_bytes()))
        && text.iter().all(u8::is_ascii_graphic)
}

fn is_offload_binary(data: &[u8]) -> bool {
    offload_binary::OffloadHeader::parse(data).is_ok()
}
