//! Replacing files where they are.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::installed::ChangedFiles;
use super::io_error_at;
use super::removal::Removal;
use super::stage::Pending;
use crate::base::platform::path_text;
use crate::base::{Result, platform};
use crate::rewrite::engine::Engine;
use crate::rewrite::{Caveat, Outcome, Policy};

impl<P: Policy> Engine<'_, P> {
    /// Puts `files` over their originals, carries out `removal`, and brings up to date each `RECORD`
    /// that lists any of that: those around them, and the `known_records`, by their real paths.
    pub(super) fn replace_in_place(
        &self,
        mut files: Vec<Pending>,
        removal: &Removal,
        mut known_records: BTreeSet<PathBuf>,
        outcome: &mut Outcome<P::Report>,
    ) -> Result<()> {
        removal.check_allowed()?;
        let mut changed = ChangedFiles::without(removal)?;
        for file in &files {
            changed.add(&file.names, &file.written.file)?;
        }
        let old_files = files.iter().map(|file| &file.names).chain(&removal.files);
        outcome.caveats.extend(old_files.filter_map(|names| other_hard_links(names)));

        known_records.extend(changed.records_around());
        for record in known_records {
            let Some(contents) = changed.updated_record(&record)? else { continue };
            let name = path_text(&record).into_owned();
            // What it leads to is shared with installations whose files have not changed.
            if record.is_symlink() {
                outcome.caveats.push(Caveat::StaleRecord { file: name });
                continue;
            }
            let written = self.stage_record(&record, &contents, &record)?;
            outcome.records.push(name);
            files.push(Pending { names: vec![record], written });
        }
        commit_durably(files, &mut outcome.caveats)?;

        removal.remove_names()?;
        for folder in removal.parents() {
            platform::sync_directory(folder).map_err(io_error_at(folder))?;
        }
        removal.remove_folders();
        Ok(())
    }
}

/// The caveat for a file that has more than these `names`.
fn other_hard_links(names: &[PathBuf]) -> Option<Caveat> {
    let others = platform::link_count(&names[0]).saturating_sub(names.len() as u64);
    (others > 0).then(|| Caveat::HardLinks { file: path_text(&names[0]).into(), others })
}

/// Renames each file into its place, and then flushes the directories that have new names.
pub(super) fn commit_durably(files: Vec<Pending>, caveats: &mut Vec<Caveat>) -> Result<()> {
    let mut directories = BTreeSet::new();
    for file in files {
        if !file.written.lost_attributes.is_empty() {
            caveats.push(Caveat::LostAttributes {
                file: path_text(file.path()).into(),
                names: file.written.lost_attributes.clone(),
            });
        }
        let names = file.names.clone();
        file.commit()?;
        for name in &names {
            directories.insert(name.canonicalize().map_err(io_error_at(name))?.with_file_name(""));
        }
    }
    for directory in &directories {
        platform::sync_directory(directory).map_err(io_error_at(directory))?;
    }
    Ok(())
}
