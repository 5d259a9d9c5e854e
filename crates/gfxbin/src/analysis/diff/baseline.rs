//! The saved output of `gfxbin kernels --json`.
//!
//! Users keep these files, so every one that a release wrote must go on opening: keys may be added
//! to a kernel row, but none of those that are read here may change its name or its meaning.

use std::borrow::Cow;

use serde::Deserialize;

use super::Figures;

#[derive(Deserialize)]
pub(super) struct Row<'a> {
    #[serde(borrow, default)]
    pub file: Cow<'a, str>,
    /// It may be null, but must be there.
    #[serde(deserialize_with = "Option::deserialize")]
    pub target: Option<String>,
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    #[serde(flatten)]
    pub figures: Figures,
}

/// PowerShell saves a command's output as UTF-16, with a byte order mark.
fn decode(data: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(data).0
}

/// Whether `data` starts like JSON, as no binary does.
pub(super) fn is_baseline(data: &[u8]) -> bool {
    decode(&data[..data.len().min(4096)]).trim_start().starts_with(['{', '['])
}

/// Calls `each` with every row. The error names the line.
pub(super) fn read(data: &[u8], mut each: impl FnMut(Row)) -> Result<(), String> {
    for row in serde_json::Deserializer::from_str(&decode(data)).into_iter() {
        each(row.map_err(|error| format!("not the output of `gfxbin kernels --json`: {error}"))?);
    }
    Ok(())
}
