//! What can be told of SQLite's files without SQLite.

use memchr::memmem;

use crate::base::{Error, Result};
use crate::io::cursor::Cursor;

/// What a database's name is followed by in the name of its write-ahead log.
pub(crate) const LOG_SUFFIX: &str = "-wal";

const MAGIC: &[u8] = b"SQLite format 3\0";
/// The last byte tells the byte order of the log's checksums.
const LOG_MAGICS: [&[u8]; 2] = [b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83"];
const JOURNAL_MAGIC: &[u8] = b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7";
const MAX_PAGE_SIZE: usize = 64 << 10;
const READ_VERSION_OFFSET: usize = 19;
const WAL_VERSION: u8 = 2;
const CHANGE_COUNTER_OFFSET: u64 = 24;
const VERSION_VALID_FOR_OFFSET: u64 = 92;
/// A column of MIOpen's table, and one of rocFFT's.
const TELLING_COLUMNS: [&str; 2] = ["kernel_blob", "generator_sum"];

pub(crate) fn is_database(data: &[u8]) -> bool {
    data.starts_with(MAGIC)
}

pub(crate) fn is_in_wal_mode(database: &[u8]) -> bool {
    database.get(READ_VERSION_OFFSET) == Some(&WAL_VERSION)
}

/// Whether `data` is a write-ahead log or a rollback journal: loose pages of a database.
pub(crate) fn is_journal(data: &[u8]) -> bool {
    data.starts_with(JOURNAL_MAGIC) || LOG_MAGICS.iter().any(|magic| data.starts_with(magic))
}

/// Whether the schema, which starts in the first page, looks like that of a kernel cache.
pub(crate) fn looks_like_cache(database: &[u8]) -> bool {
    mentions_cache(&database[..database.len().min(MAX_PAGE_SIZE)])
}

pub(crate) fn mentions_cache(pages: &[u8]) -> bool {
    TELLING_COLUMNS.iter().any(|column| memmem::find(pages, column.as_bytes()).is_some())
}

/// Fails if the file is shorter than its header says, which SQLite only calls "malformed".
pub(crate) fn check_length(database: &[u8]) -> Result<()> {
    let field = |offset| Cursor::at(database, offset, "the SQLite header");
    let page_size = match u16::from_be_bytes(field(MAGIC.len() as u64).array()?) {
        1 => MAX_PAGE_SIZE as u64,
        size => size.into(),
    };
    let mut counts = field(CHANGE_COUNTER_OFFSET);
    let change_counter = counts.u32()?;
    let pages = u32::from_be_bytes(counts.array()?);
    let is_count_valid = field(VERSION_VALID_FOR_OFFSET).u32()? == change_counter;
    let size = database.len() as u64;
    if is_count_valid && size < page_size * u64::from(pages) {
        let cause = format_args!("the database should have {pages} pages of {page_size} bytes");
        return Err(Error::truncated(size, cause));
    }
    Ok(())
}
