//! Too many files for a screen, added up by folder.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::FileSummary;
use crate::render::names::{SEPARATORS, common_folder};
use crate::render::table::{Cell, Column, Table};
use crate::render::text::{or_dash, size};
use crate::render::{screen, style};

/// More rows than this would be a list again, and no overview.
const MOST_ROWS: usize = 20;
/// A folder is opened if it has at least one part in this many of all the bytes.
const OPENED_SHARE: u64 = 10;
/// Where there is no room for all that is in a folder, what has this share still gets a row.
const NAMED_SHARE: u64 = 50;
/// What the numbers and a short path take of a row.
const WIDTH_BESIDE_TARGETS: usize = 60;

/// The files that share a row.
struct Group<'a> {
    files: Vec<&'a FileSummary>,
    /// One file's name, or the folder that they are all under.
    path: &'a str,
    bytes: u64,
    /// Whether others under that folder have rows of their own.
    is_remainder: bool,
}

impl<'a> Group<'a> {
    fn of(files: Vec<&'a FileSummary>) -> Self {
        let names = Vec::from_iter(files.iter().map(|file| &*file.name));
        let path = if let [only] = names[..] { only } else { common_folder(&names) };
        let bytes = files.iter().map(|file| file.total().bytes).fold(0, u64::saturating_add);
        Self { files, path, bytes, is_remainder: false }
    }

    /// A group for each file and folder that is directly in this one, the largest first.
    fn children(&self) -> Vec<Self> {
        let mut children: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for &file in &self.files {
            let name = file.name[self.path.len()..].split(SEPARATORS).next().unwrap_or_default();
            children.entry(name).or_default().push(file);
        }
        let mut children = Vec::from_iter(children.into_values().map(Self::of));
        children.sort_by_key(|child| Reverse(child.bytes));
        children
    }

    /// This group as at most `room` smaller ones.
    fn open(&self, room: usize, total_bytes: u64) -> Vec<Self> {
        let mut children = self.children();
        if children.len() <= room {
            return children;
        }
        let large = children.iter().take_while(|child| child.bytes >= total_bytes / NAMED_SHARE);
        let named = large.count().min(room - 1);
        let files = children.drain(named..).flat_map(|child| child.files).collect();
        children.push(Self { path: self.path, is_remainder: named > 0, ..Self::of(files) });
        children
    }

    fn targets(&self) -> Vec<String> {
        let targets = BTreeSet::from_iter(self.files.iter().flat_map(|file| file.targets.keys()));
        targets.into_iter().map(|target| or_dash(target.as_ref())).collect()
    }

    fn cells(&self) -> [Cell; 4] {
        let images: u64 = self.files.iter().map(|file| file.total().images).sum();
        let more = if self.is_remainder { " more" } else { "" };
        [
            Cell::new(format_args!("{}{more}", self.files.len())),
            Cell::new(images),
            Cell::new(size(self.bytes)),
            Cell::new(if self.path.is_empty() { "." } else { self.path }),
        ]
    }
}

/// The most detailed table that has no more than `lines`.
pub fn table(files: &[FileSummary], lines: usize) -> Table {
    let mut rows = lines.min(MOST_ROWS);
    loop {
        let table = layout(&groups(files, rows));
        if table.height() <= lines || rows == 1 {
            return table;
        }
        rows /= 2;
    }
}

/// Opens the largest folders first, while there is room.
fn groups(files: &[FileSummary], most: usize) -> Vec<Group<'_>> {
    let mut waiting = vec![Group::of(files.iter().collect())];
    let total_bytes = waiting[0].bytes;
    let mut settled = Vec::new();
    while let Some(group) = waiting.pop() {
        let room = most - settled.len() - waiting.len();
        let is_large = group.bytes >= total_bytes / OPENED_SHARE;
        let can_open = is_large && group.files.len() > 1 && !group.is_remainder;
        let parts = if can_open { group.open(room, total_bytes) } else { Vec::new() };
        if parts.len() > 1 {
            waiting.extend(parts);
            waiting.sort_by_key(|group| group.bytes);
        } else {
            settled.push(group);
        }
    }
    settled.sort_by_key(|group| (group.path, group.is_remainder));
    settled
}

fn layout(groups: &[Group]) -> Table {
    use Column::*;
    let columns = [Number("FILES"), Number("IMAGES"), Number("SIZE"), Name("PATH")];
    let targets = Vec::from_iter(groups.iter().map(|group| group.targets().join(" ")));
    let room = screen::width().saturating_sub(WIDTH_BESIDE_TARGETS);
    if targets.iter().all(|targets| targets.len() <= room) {
        let mut table = Table::new([&[Text("TARGET")], &columns[..]].concat());
        for (group, targets) in groups.iter().zip(targets) {
            let targets = Cell::new(targets.replace(' ', ",")).styled(style::TARGET);
            table.row([&[targets], &group.cells()[..]].concat());
        }
        return table;
    }

    // A long list of GPUs stands above the rows that have it.
    let mut by_targets: BTreeMap<String, Vec<&Group>> = BTreeMap::new();
    for (group, targets) in groups.iter().zip(targets) {
        by_targets.entry(targets).or_default().push(group);
    }
    let mut table = Table::new(columns);
    for (targets, groups) in by_targets {
        table.caption(&targets, style::TARGET);
        groups.into_iter().for_each(|group| table.row(group.cells()));
    }
    table
}
