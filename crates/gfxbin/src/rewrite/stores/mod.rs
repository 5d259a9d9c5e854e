//! Carrying out the decisions for the entries of a kernel store or a kpack archive.

use std::collections::HashSet;

use super::Decision;
use super::engine::unsupported;
use super::plan::Fate;
use crate::base::Result;
use crate::format::bundle::kpack::{self, KeptCode};
use crate::format::stores::aks2::{self, Aks2Header, NewEntry};
use crate::format::stores::cache::Cache;
use crate::format::stores::gpu_in_name;
use crate::io::{Bytes, Rope};
use crate::walk::{FileFormat, Node, write_ahead_log};

/// `decisions` has one for each image that a walk finds in `file`, in that order. A store with no
/// code left goes, since its library would take it for one that has the GPU.
pub(super) fn rewrite_store(
    file: &Node,
    format: FileFormat,
    decisions: Vec<Decision>,
) -> Result<Fate<Rope>> {
    if decisions.iter().all(Decision::is_keep) {
        return Ok(Fate::Keep);
    }
    // SQLite would apply the old log to the new file.
    if format == FileFormat::Sqlite && write_ahead_log(file).is_some() {
        return Err(unsupported(
            "the database has changes that are only in its write-ahead log; stop the programs \
             that use it, and run `PRAGMA wal_checkpoint(TRUNCATE)` on it in sqlite3",
        ));
    }
    if decisions.iter().all(Decision::is_drop) {
        return Ok(Fate::Drop);
    }
    let contents = match format {
        FileFormat::Aks2 => repack_aks2(&file.data, decisions),
        FileFormat::Kpack => repack_kpack(&file.data, decisions),
        _ => edit_cache(&file.data, decisions),
    };
    contents.map(Fate::Replace)
}

fn repack_aks2(archive: &[u8], decisions: Vec<Decision>) -> Result<Rope> {
    let header = Aks2Header::parse(archive)?;
    let inflated = header.inflate(archive)?;
    let entries = header.entries(&inflated)?;

    let mut decisions = decisions.into_iter();
    let mut kept = Vec::new();
    let mut gpus_dropped = HashSet::new();
    for entry in &entries {
        // A walk does not give the variants that did not compile.
        let decision = if entry.span.size > 0 { decisions.next() } else { None };
        let code = match decision {
            None | Some(Decision::Keep) => inflated.slice(entry.span, "the entry")?.into(),
            Some(Decision::Replace(code)) => code,
            Some(Decision::Drop) => {
                gpus_dropped.insert(gpu_in_name(&entry.name));
                continue;
            }
        };
        kept.push(NewEntry { name: &entry.name, launch: entry.launch, code });
    }

    // AOTriton tells such a variant from one that is missing, so it stays as long as its GPU does.
    for entry in kept.iter().filter(|entry| !entry.code.is_empty()) {
        gpus_dropped.remove(&gpu_in_name(entry.name));
    }
    kept.retain(|entry| !gpus_dropped.contains(&gpu_in_name(entry.name)));
    aks2::write(kept)
}

fn repack_kpack(archive: &Bytes, decisions: Vec<Decision>) -> Result<Rope> {
    let objects = decisions.into_iter().map(|decision| match decision {
        Decision::Keep => Some(KeptCode::Same),
        Decision::Replace(code) => Some(KeptCode::New(code)),
        Decision::Drop => None,
    });
    kpack::rewrite(archive, objects)
}

fn edit_cache(database: &Bytes, decisions: Vec<Decision>) -> Result<Rope> {
    let cache = Cache::open(database, None)?.ok_or_else(|| unsupported("it is no kernel cache"))?;
    let edited = cache.edited(|editor| {
        for (row, decision) in cache.rows().into_iter().zip(decisions) {
            match decision {
                Decision::Keep => {}
                Decision::Replace(code) => editor.replace(&row?, &code)?,
                Decision::Drop => editor.delete(&row?)?,
            }
        }
        Ok(())
    });
    edited.map(Rope::from)
}

#[cfg(test)]
mod tests;
