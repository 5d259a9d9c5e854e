//! Rewriting a directory: into a copy, or in place.

use std::mem;
use std::path::Path;

use super::copy::TreeCopy;
use super::files::TreeFile;
use super::installed::ChangedFiles;
use super::io_error_at;
use super::removal::Removal;
use super::stage::Pending;
use super::tree::DirectoryTree;
use crate::base::platform::path_text;
use crate::base::{Location, Result};
use crate::io::Bytes;
use crate::rewrite::engine::Engine;
use crate::rewrite::listing::{Entry, Kind};
use crate::rewrite::plan::{Fate, Plan};
use crate::rewrite::{Caveat, ChangedFile, Outcome, Policy, WriteMode};

impl<P: Policy> Engine<'_, P> {
    pub fn rewrite_directory(&self, root: &Path) -> Result<Outcome<P::Report>> {
        let tree = DirectoryTree::read(root)?;
        let copy = match self.mode {
            WriteMode::CopyTo(output) => Some(TreeCopy::start(&tree, output, P::VERB)?),
            WriteMode::InPlace | WriteMode::DryRun => None,
        };
        let mut files = self.stage_files(&tree, copy.as_ref().map(TreeCopy::path))?;
        let mut link_reports = Vec::new();
        let removal = self.settle_tree(&tree, &mut files, &mut link_reports);

        let mut outcome = Outcome::new(0, 0, Vec::new());
        for file in &mut files {
            outcome.size_before += file.size;
            outcome.size_after += file.size_after();
            outcome.reports.append(&mut file.plan.reports);
        }
        outcome.reports.append(&mut link_reports);
        for link in tree.outward_links() {
            outcome.caveats.push(Caveat::LinkNotFollowed { file: path_text(&link).into() });
        }

        let location = Location::of_file(root, 0);
        self.policy.approve(&outcome.reports).map_err(|error| error.within(&location))?;
        if !self.writes() {
            return Ok(outcome);
        }
        let changes = changes_under(root, &files, &removal)?;
        let confirmed = self.policy.confirm(&root.into(), &outcome.reports, changes);
        confirmed.map_err(|error| error.within(&location))?;

        if let Some(copy) = copy {
            self.fill_copy(&tree, &copy, files, &removal, &mut outcome)?;
            copy.finish(&tree, &removal)?;
        } else {
            files.iter().flat_map(|file| &file.state).try_for_each(|state| state.check())?;
            let real_root = root.canonicalize().map_err(io_error_at(root))?;
            let records = tree.records().map(|record| real_root.join(record)).collect();
            self.replace_in_place(pending_under(root, files), &removal, records, &mut outcome)?;
        }
        Ok(outcome)
    }

    /// Makes the fates of `files` final, and returns all that goes with them.
    fn settle_tree(
        &self,
        tree: &DirectoryTree,
        files: &mut [TreeFile<P::Report>],
        link_reports: &mut Vec<P::Report>,
    ) -> Removal {
        let mut removal = Removal::default();
        if !files.iter().any(|file| file.plan.fate.is_drop()) {
            return removal;
        }
        let mut entries = listing(tree, files);
        self.settle(&Location::of_file(&tree.root, 0), &mut entries);

        let mut entries = entries.into_iter();
        for (file, entry) in files.iter_mut().zip(&mut entries) {
            file.plan = entry.plan;
            if file.plan.fate.is_drop() {
                removal.files.push(file.names_under(&tree.root));
            }
        }
        for entry in entries.filter(Entry::goes) {
            match entry.kind {
                Kind::Folder => removal.folders.push(tree.root.join(entry.path)),
                Kind::SymbolicLink(_) => removal.symbolic_links.push(tree.root.join(entry.path)),
                _ => {}
            }
            link_reports.extend(entry.plan.reports);
        }
        removal
    }

    /// Gives the files their names in `copy`, with each `RECORD` true of the new ones.
    fn fill_copy(
        &self,
        tree: &DirectoryTree,
        copy: &TreeCopy,
        mut files: Vec<TreeFile<P::Report>>,
        removal: &Removal,
        outcome: &mut Outcome<P::Report>,
    ) -> Result<()> {
        let mut changed = ChangedFiles::without(removal)?;
        for file in &mut files {
            match (&file.plan.fate, &file.written) {
                (Fate::Replace(_), Some(written)) => {
                    changed.add(&file.names_under(&tree.root), &written.file)?;
                }
                // It was to go when the others were copied.
                (Fate::Keep, None) => self.copy_unchanged(file, &tree.root, copy.path())?,
                _ => {}
            }
        }
        let mut records = Vec::new();
        for record in tree.records() {
            let original = tree.root.join(record);
            if let Some(contents) = changed.updated_record(&original)? {
                records.push(self.stage_record(&original, &contents, &copy.path().join(record))?);
                outcome.records.push(path_text(&original).into());
            }
        }
        for file in pending_under(copy.path(), files) {
            file.commit()?;
        }
        // These go over the plain copies that have just been made.
        for record in records {
            record.file.commit()?;
        }
        Ok(())
    }
}

/// Everything in `tree`, starting with an entry for each of `files`, which takes its plan.
fn listing<R>(tree: &DirectoryTree, files: &mut [TreeFile<R>]) -> Vec<Entry<R, u64>> {
    let mut entries = Vec::new();
    for file in &mut *files {
        let plan = mem::replace(&mut file.plan, Plan::unchanged(Vec::new()));
        entries.push(Entry { path: file.path.into(), kind: Kind::File, plan });
    }
    for file in &*files {
        for link in &file.hard_links {
            entries.push(Entry::unplanned(link.into(), Kind::HardLink(file.path.into())));
        }
    }
    for link in &tree.symbolic_links {
        let kind = link.target.clone().map_or(Kind::Other, Kind::SymbolicLink);
        entries.push(Entry::unplanned(link.path.clone(), kind));
    }
    for directory in &tree.directories {
        entries.push(Entry::unplanned(directory.path.clone(), Kind::Folder));
    }
    entries.extend(tree.others.iter().map(|path| Entry::unplanned(path.clone(), Kind::Other)));
    entries
}

/// Each name in `root` whose contents go or change.
fn changes_under<R>(
    root: &Path,
    files: &[TreeFile<R>],
    removal: &Removal,
) -> Result<Vec<ChangedFile>> {
    let mut changes: Vec<_> =
        removal.names().map(|path| ChangedFile { path: path.clone(), contents: None }).collect();
    for file in files {
        if let (Fate::Replace(_), Some(written)) = (&file.plan.fate, &file.written) {
            let contents = Bytes::open(written.file.current_path())?;
            changes.push(ChangedFile { path: root.join(file.path), contents: Some(contents) });
        }
    }
    Ok(changes)
}

/// Those of `files` that were written, with their names under `root`.
fn pending_under<Report>(root: &Path, files: Vec<TreeFile<Report>>) -> Vec<Pending> {
    let pending = files.into_iter().filter_map(|mut file| {
        Some(Pending { written: *file.written.take()?, names: file.names_under(root) })
    });
    pending.collect()
}
