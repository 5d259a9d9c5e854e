//! A wheel's `RECORD`, which lists the hash and the size of every member.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sha2::{Digest as _, Sha256};

use crate::base::text::BYTE_ORDER_MARK;
use crate::base::{Error, ErrorKind, Result};
use crate::io::Bytes;

/// What `RECORD` says about a member.
#[derive(Clone, Copy)]
pub(crate) struct Digest {
    sha256: [u8; 32],
    pub size: u64,
}

impl Digest {
    /// Goes through `data` once, and shows each piece to `observe` on the way.
    pub fn of(data: &Bytes, mut observe: impl FnMut(&[u8])) -> Self {
        let mut sha256 = Sha256::new();
        for piece in data.pieces() {
            observe(&piece);
            sha256.update(&*piece);
            piece.release();
        }
        Self { sha256: sha256.finalize().into(), size: data.len() as u64 }
    }
}

/// What has become of the file that a row names.
#[derive(Clone, Copy)]
pub(crate) enum RowChange {
    None,
    Gone,
    New(Digest),
}

/// Whether this member is the wheel's own `RECORD`, and not that of a package which it vendors.
pub(crate) fn is_record(name: &str) -> bool {
    name.strip_suffix(".dist-info/RECORD").is_some_and(|stem| !stem.contains('/'))
}

/// Whether this member signs a wheel or a jar.
pub(crate) fn is_signature(name: &str) -> bool {
    let signed = name.strip_suffix(".jws").or_else(|| name.strip_suffix(".p7s"));
    let signs_wheel = signed.is_some_and(is_record);
    let signs_jar = name.starts_with("META-INF/") && name.ends_with(".SF");
    signs_wheel || signs_jar
}

/// `record` with each row changed as `change_of` says for its path. All else keeps its bytes.
pub(crate) fn updated_record(
    record: &[u8],
    mut change_of: impl FnMut(&str) -> Result<RowChange>,
) -> Result<Vec<u8>> {
    let rows = record.strip_prefix(BYTE_ORDER_MARK).unwrap_or(record);
    let mut updated = record[..record.len() - rows.len()].to_vec();
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(rows);
    let mut row = csv::ByteRecord::new();
    let mut start = 0;
    while reader.read_byte_record(&mut row).map_err(malformed)? {
        // The reader stops inside a CRLF, but a row must own all of its line break to take it along.
        let mut end = reader.position().byte() as usize;
        end += usize::from(rows[..end].ends_with(b"\r") && rows[end..].starts_with(b"\n"));
        let line = &rows[start..end];
        start = end;

        let path = String::from_utf8_lossy(row.get(0).unwrap_or_default());
        let change = match change_of(&path)? {
            // Some tools on Windows list paths with the wrong slash.
            RowChange::None if path.contains('\\') => change_of(&path.replace('\\', "/"))?,
            change => change,
        };
        match change {
            RowChange::None => updated.extend(line),
            RowChange::Gone => {}
            RowChange::New(digest) => updated.extend(rewritten_line(line, &path, digest)),
        }
    }
    updated.extend(&rows[start..]);
    Ok(updated)
}

/// The row for `path`, between the line breaks that `line` has around it.
fn rewritten_line(line: &[u8], path: &str, digest: Digest) -> Vec<u8> {
    let is_break = |byte: &&u8| matches!(byte, b'\r' | b'\n');
    let start = line.iter().take_while(is_break).count();
    let end = line.len() - line.iter().rev().take_while(is_break).count();
    let sha256 = BASE64_URL_SAFE_NO_PAD.encode(digest.sha256);
    let row = format!("{},sha256={sha256},{}", csv_field(path), digest.size);
    [&line[..start], row.as_bytes(), &line[end..]].concat()
}

fn csv_field(text: &str) -> String {
    if text.contains([',', '"', '\r', '\n']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.to_owned()
    }
}

fn malformed(error: csv::Error) -> Error {
    Error::new(ErrorKind::Malformed, format_args!("RECORD: {error}")).caused_by(error)
}
