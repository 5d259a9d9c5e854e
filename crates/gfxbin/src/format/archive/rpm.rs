//! RPM packages, and the cpio archive that each holds as its payload.

use std::collections::HashMap;
use std::io::Read;

use super::{Entry, EntryKind, Member};
use crate::base::{Error, Result, Span};
use crate::format::elf::until_nul;
use crate::io::cursor::Cursor;

pub(crate) const MAGIC: &[u8] = b"\xed\xab\xee\xdb";

const LEAD_SIZE: u64 = 96;
const HEADER_MAGIC: &[u8] = b"\x8e\xad\xe8";
/// The magic, a version and four reserved bytes.
const HEADER_INTRO_SIZE: u64 = 8;
const INDEX_ENTRY_SIZE: u64 = 16;
/// The signature is padded to a multiple of this.
const HEADER_ALIGN: u64 = 8;
const MIN_PAYLOAD_SIZE: u64 = 8;

/// What follows the lead, the signature and the header. It is usually compressed.
pub(crate) fn payload(data: &[u8]) -> Result<Member> {
    let signature_end = header_end(data, LEAD_SIZE)?;
    let start = header_end(data, signature_end.next_multiple_of(HEADER_ALIGN))?;
    // A package that ends here has been cut short.
    Cursor::at(data, start, "the RPM payload").skip(MIN_PAYLOAD_SIZE)?;
    Ok(Member::plain(b"payload", Span::between(start, data.len() as u64)))
}

/// Where the header structure at `start` ends. The signature is one too.
fn header_end(data: &[u8], start: u64) -> Result<u64> {
    let mut cursor = Cursor::at(data, start, "the RPM header");
    if !cursor.bytes(HEADER_INTRO_SIZE)?.starts_with(HEADER_MAGIC) {
        return Err(Error::malformed(start, "expected the magic of an RPM header"));
    }
    let entry_count = u64::from(u32::from_be_bytes(cursor.array()?));
    let store_size = u64::from(u32::from_be_bytes(cursor.array()?));
    cursor.skip(INDEX_ENTRY_SIZE * entry_count + store_size)?;
    Ok(cursor.position())
}

// A cpio header is a magic, then fields of hexadecimal digits.
const CPIO_MAGIC_SIZE: usize = 6;
const CPIO_NEWC: &[u8] = b"070701";
const CPIO_NEWC_WITH_CRC: &[u8] = b"070702";
/// RPM's own form, whose one field is an index into the package's header.
const CPIO_STRIPPED: &[u8] = b"07070X";
const CPIO_FIELD_SIZE: usize = 8;
const CPIO_FIELD_COUNT: usize = 13;
pub(crate) const CPIO_ALIGN: u64 = 4;
const CPIO_TRAILER: &[u8] = b"TRAILER!!!";

// The indexes of the fields that are used.
const C_INO: usize = 0;
const C_MODE: usize = 1;
const C_NLINK: usize = 4;
const C_FILESIZE: usize = 6;
const C_NAMESIZE: usize = 11;

const S_IFMT: u64 = 0o170_000;
const S_IFREG: u64 = 0o100_000;
const S_IFLNK: u64 = 0o120_000;

/// Whether `data` starts like a cpio archive in the "new ASCII" form, or in RPM's own.
pub(crate) fn is_cpio(data: &[u8]) -> bool {
    let Some((magic, rest)) = data.split_at_checked(CPIO_MAGIC_SIZE) else { return false };
    let field_count = match magic {
        CPIO_NEWC | CPIO_NEWC_WITH_CRC => CPIO_FIELD_COUNT,
        CPIO_STRIPPED => 1,
        _ => return false,
    };
    let fields = rest.get(..field_count * CPIO_FIELD_SIZE);
    fields.is_some_and(|fields| fields.iter().all(u8::is_ascii_hexdigit))
}

/// Reads the headers of one cpio archive.
///
/// Of several hard links, only the last has the contents. The others are given after it, as links.
#[derive(Default)]
pub(crate) struct CpioReader {
    /// By inode, the paths whose contents are still to come.
    waiting: HashMap<u64, Vec<Box<[u8]>>>,
    /// The paths that are still to be given, as links to `target`.
    links: Vec<Box<[u8]>>,
    target: Box<[u8]>,
}

impl CpioReader {
    /// Reads at most one header, and no byte more. Its contents count from where that leaves
    /// `input`. `None` is the end of the archive.
    pub fn read_entry(&mut self, mut input: impl Read) -> Result<Option<Entry>> {
        if let Some(path) = self.links.pop() {
            let kind = EntryKind::HardLink(self.target.clone());
            return Ok(Some(Entry { path, kind, contents: Span::new(0, 0) }));
        }
        if read_bytes(&mut input, CPIO_MAGIC_SIZE as u64)? == CPIO_STRIPPED {
            let cause = "this RPM payload does not name its files; unpack it with rpm2archive";
            return Err(Error::unsupported(0, cause));
        }
        let fields = read_bytes(&mut input, (CPIO_FIELD_COUNT * CPIO_FIELD_SIZE) as u64)?;
        let no_header = || Error::malformed(0, "expected a cpio header");
        let field = |index| cpio_field(&fields, index).ok_or_else(no_header);
        let size = field(C_FILESIZE)?;
        let name = read_bytes(&mut input, field(C_NAMESIZE)?)?;
        let path = until_nul(&name);
        if path == CPIO_TRAILER {
            return Ok(None);
        }
        let kind = match field(C_MODE)? & S_IFMT {
            S_IFREG if field(C_NLINK)? > 1 => self.linked_file(field(C_INO)?, path, size),
            S_IFREG => EntryKind::File,
            S_IFLNK => EntryKind::SymbolicLink(Box::default()),
            _ => EntryKind::Other,
        };
        let header_size = (CPIO_MAGIC_SIZE + fields.len() + name.len()) as u64;
        let padding = header_size.next_multiple_of(CPIO_ALIGN) - header_size;
        Ok(Some(Entry { path: path.into(), kind, contents: Span::new(padding, size) }))
    }

    fn linked_file(&mut self, inode: u64, path: &[u8], size: u64) -> EntryKind {
        if size == 0 {
            self.waiting.entry(inode).or_default().push(path.into());
            return EntryKind::Other;
        }
        self.links = self.waiting.remove(&inode).unwrap_or_default();
        self.target = path.into();
        EntryKind::File
    }
}

fn read_bytes(input: impl Read, len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(len).read_to_end(&mut bytes)?;
    Span::new(0, len).of(&bytes, "the cpio archive")?;
    Ok(bytes)
}

fn cpio_field(fields: &[u8], index: usize) -> Option<u64> {
    let digits = fields.chunks(CPIO_FIELD_SIZE).nth(index)?;
    u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
