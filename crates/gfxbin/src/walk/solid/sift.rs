//! Searching a large member while it is inflated, so that one with no GPU code is never stored.

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use super::Solid;
use super::entries::{Entries, PIECE_SIZE};
use crate::base::parallel::Meter;
use crate::base::{Result, Span, limits};
use crate::format::Format;
use crate::format::archive::zip;
use crate::install::RocmLibrary;
use crate::io::Bytes;
use crate::io::spool::SPOOL_IN_MEMORY;
use crate::walk::{FileFormat, embedded};

/// What is searched twice, so that no header is cut in two.
const OVERLAP: usize = 2 * limits::ID_LENGTH.max as usize;

/// A host file with one of these has GPU code that a search does not find: it is damaged, moved,
/// or in a section that is known by its name. The first comes early in the file.
const HOST_SIGNS: [&[u8]; 3] =
    [b"__hipRegisterFatBinary", b"kpack_search_paths", b"__CLANG_OFFLOAD_BUNDLE__"];

/// Reads the large members of one pass.
pub(crate) struct Sieve {
    solid: Solid,
    /// Whether a host file that needs a ROCm library is kept too.
    keeps_rocm_users: bool,
    /// A second pass, which follows the first to fetch what that has let go. It only moves forward,
    /// so nothing is inflated more than twice.
    follower: Option<Entries>,
}

impl Sieve {
    pub fn new(solid: Solid, keeps_rocm_users: bool) -> Self {
        Self { solid, keeps_rocm_users, follower: None }
    }

    /// The contents at `span`, where `entries` stands; `None` if they hold no GPU code.
    pub fn read(&mut self, entries: &mut Entries, span: Span) -> Result<Option<Bytes>> {
        entries.check_size(span.size)?;
        let mut window = Vec::new();
        entries.append(&mut window, PIECE_SIZE.min(span.size))?;
        let is_host = match FileFormat::of(&window) {
            FileFormat::Host => true,
            FileFormat::Image(format) if format != Format::Elf => false,
            _ => return entries.spool(&window, span.end()).map(Some),
        };
        // A library shows its signs after its symbols, so its start is worth holding on to.
        let mut most_kept = if is_host { SPOOL_IN_MEMORY as usize } else { 0 };
        let mut searched = 0;
        while !self.shows_signs(&window[searched..], is_host) {
            let left = span.end() - entries.position();
            if left == 0 && zip::may_end_with_directory(&window) {
                break;
            } else if left == 0 {
                return Ok(None);
            }
            if window.len() >= most_kept {
                window.drain(..window.len().saturating_sub(OVERLAP));
                most_kept = 0;
            }
            searched = window.len().saturating_sub(OVERLAP);
            entries.append(&mut window, PIECE_SIZE.min(left))?;
        }
        if window.len() as u64 == entries.position() - span.offset {
            return entries.spool(&window, span.end()).map(Some);
        }
        drop(window);
        let follower = match &mut self.follower {
            Some(follower) => follower,
            none => none.insert(self.solid.entries_again(Meter::default())?),
        };
        follower.read(span).map(Some)
    }

    fn shows_signs(&self, data: &[u8], is_host: bool) -> bool {
        static IN_HOST: LazyLock<[Finder; 3]> = LazyLock::new(|| HOST_SIGNS.map(Finder::new));
        embedded::may_start_in(data)
            || (is_host && IN_HOST.iter().any(|sign| sign.find(data).is_some()))
            || (is_host && self.keeps_rocm_users && names_rocm_library(data))
    }
}

/// Whether a string in `data` is the file name of a ROCm library, or a path to one.
fn names_rocm_library(data: &[u8]) -> bool {
    const LONGEST_STEM: usize = 64;
    let is_in_stem = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    [".so", ".dll", ".DLL"].into_iter().any(|extension| {
        memmem::find_iter(data, extension).any(|end| {
            let len = data[..end].iter().rev().take(LONGEST_STEM).take_while(is_in_stem).count();
            let name = str::from_utf8(&data[end - len..end + extension.len()]);
            name.is_ok_and(|name| RocmLibrary::named(name).is_some())
        })
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_rocm_library_is_a_sign() {
        for name in ["librocsparse.so.1", "/opt/librocfft-5e17f420.so.0", "AMDHIP64_7.DLL"] {
            assert!(super::names_rocm_library(format!("libc.so.6\0{name}\0").as_bytes()));
        }
        assert!(!super::names_rocm_library(b".so\0libc.so.6\0libhippo.so\0"));
    }
}
