//! A wheel's `RECORD`, which lists the hash and the size of every member.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use crate::{Error, ErrorKind, Result};

/// What `RECORD` says about a member.
pub(super) struct Digest {
    pub sha256: [u8; 32],
    pub size: u64,
}

/// Whether this member is the wheel's own `RECORD`, and not that of a package which it vendors.
pub(super) fn is_record(name: &str) -> bool {
    name.strip_suffix(".dist-info/RECORD").is_some_and(|stem| !stem.contains('/'))
}

/// Whether this member signs a wheel or a jar.
pub(super) fn is_signature(name: &str) -> bool {
    [".jws", ".p7s"].iter().any(|end| name.strip_suffix(end).is_some_and(is_record))
        || (name.starts_with("META-INF/") && name.ends_with(".SF"))
}

/// `record` with the rows of the `changed` members brought up to date.
pub(super) fn updated_record(record: &[u8], changed: HashMap<&str, &Digest>) -> Result<Vec<u8>> {
    let update = || {
        let mut reader =
            csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(record);
        let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
        for row in reader.records() {
            let row = row?;
            let path = row.get(0).unwrap_or_default();
            // Some tools on Windows list paths with the wrong slash.
            match changed.get(path).or_else(|| changed.get(&*path.replace('\\', "/"))) {
                Some(Digest { sha256, size }) => {
                    let hash = format!("sha256={}", BASE64_URL_SAFE_NO_PAD.encode(sha256));
                    writer.write_record([path, &hash, &size.to_string()])?
                }
                None => writer.write_record(&row)?,
            }
        }
        writer.into_inner().map_err(|error| csv::Error::from(error.into_error()))
    };
    update().map_err(|error| Error::new(ErrorKind::Malformed, format_args!("RECORD: {error}")))
}
