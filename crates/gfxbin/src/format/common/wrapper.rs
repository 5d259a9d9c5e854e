//! The wrappers of a linked file: the records in `.hipFatBinSegment` that it hands to the HIP
//! runtime, each of which points at a bundle.

use std::collections::HashSet;

use super::pack::Packed;
use crate::base::{Error, Result, Span};
use crate::io::cursor::Cursor;
use crate::io::patch::Patch;

/// The magic of a wrapper that points at a bundle or a code object.
const MAGIC: [u8; 4] = *b"FPIH";
/// The magic of a wrapper that points at a kpack marker.
const KPACK_MAGIC: [u8; 4] = *b"HIPK";
/// The only version that the runtime takes.
const VERSION: u32 = 1;
/// The pointer follows the magic and the version.
const POINTER_OFFSET: u64 = 8;

/// One `__CudaFatBinaryWrapper`, as HIP calls it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wrapper {
    /// The wrapper's own file offset.
    offset: u64,
    /// The wrapper's own address.
    address: u64,
    magic: [u8; 4],
    version: u32,
    /// The pointer as the file stores it. A relocation may replace it.
    stored_pointer: u64,
    /// The pointer once it is relocated; `None` if another file decides it.
    pub(in crate::format) pointer: Option<u64>,
    /// The file offset that the pointer leads to; `None` if it leads to no byte of the file.
    pub target: Option<u64>,
    /// The index of its bundle in the kpack archives, if its code was moved there.
    pub kpack_index: Option<u64>,
}

impl Wrapper {
    /// Checks that the runtime can follow this to GPU code, which starts where `is_code` says.
    pub fn check(&self, is_code: impl Fn(u64) -> bool) -> Result<()> {
        if self.magic == KPACK_MAGIC {
            return Ok(());
        }
        let fault = if self.magic != MAGIC {
            format!("has the magic `{}`", self.magic.escape_ascii())
        } else if self.version != VERSION {
            format!("has version {}, not {VERSION}", self.version)
        } else if let Some(pointer) = self.pointer
            && !self.target.is_some_and(is_code)
        {
            format!("points at {pointer:#x}, where no bundle starts")
        } else {
            return Ok(());
        };
        Err(Error::malformed(self.offset, format_args!("a wrapper in .hipFatBinSegment {fault}")))
    }

    /// The address of the pointer itself, which is where its relocation writes.
    pub(in crate::format) fn pointer_address(&self) -> u64 {
        self.address.wrapping_add(POINTER_OFFSET)
    }
}

/// The wrappers in `section`, which is loaded at `address`, before any relocation.
pub fn parse(data: &[u8], section: Span, address: u64) -> Result<Vec<Wrapper>> {
    section.of(data, "the section of wrappers")?;
    let mut cursor = Cursor::at(&data[..section.end() as usize], section.offset, "a wrapper");
    let mut wrappers = Vec::new();
    while cursor.rest().len() as u64 >= POINTER_OFFSET {
        let offset = cursor.position();
        let magic = cursor.array()?;
        let version = cursor.u32()?;
        let is_padding = magic == [0; 4] && version == 0;
        if is_padding {
            continue;
        }
        let stored_pointer = cursor.u64()?;
        let reserved = cursor.u64()?;
        wrappers.push(Wrapper {
            offset,
            address: address.wrapping_add(offset - section.offset),
            magic,
            version,
            stored_pointer,
            pointer: Some(stored_pointer),
            target: None,
            kpack_index: (magic == KPACK_MAGIC).then_some(reserved),
        });
    }
    Ok(wrappers)
}

/// Repoints `wrappers` at the bundles in `packed`, whose section goes from `address` to
/// `new_address`. Returns the addresses of their pointers, whose relocations are then accounted for.
pub fn repoint(
    wrappers: &[Wrapper],
    address: u64,
    new_address: u64,
    packed: &Packed,
    patch: &mut Patch,
) -> Result<HashSet<u64>> {
    let mut pointer_addresses = HashSet::new();
    let mut registered = HashSet::new();
    for wrapper in wrappers {
        if ![MAGIC, KPACK_MAGIC].contains(&wrapper.magic) || wrapper.version != VERSION {
            let cause = "a wrapper has an unknown magic or version";
            return Err(Error::unsupported(wrapper.offset, cause));
        }
        let Some(pointer) = wrapper.pointer else { continue };
        let Some(old) = packed.offset_of(pointer, address) else { continue };
        let Some(new) = packed.moved(old) else {
            let cause = "a wrapper points into the bundles, but at the start of none";
            return Err(Error::malformed(wrapper.offset, cause));
        };
        // Some linkers leave zero here, and the address only in the relocation.
        if wrapper.stored_pointer == pointer {
            let new_pointer = new_address.wrapping_add(new);
            patch.set(wrapper.offset + POINTER_OFFSET, &new_pointer.to_le_bytes());
        }
        pointer_addresses.insert(wrapper.pointer_address());
        registered.insert(old);
    }
    if let Some(start) = packed.starts().find(|start| !registered.contains(start)) {
        let cause = "no wrapper leads to this bundle, so what refers to it is not known";
        return Err(Error::unsupported(packed.old.offset + start, cause));
    }
    Ok(pointer_addresses)
}
