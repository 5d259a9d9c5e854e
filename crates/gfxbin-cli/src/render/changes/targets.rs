//! The sentences about GPUs that came or went.

use std::collections::{BTreeMap, BTreeSet};

use gfxbin::TargetId;
use gfxbin::analysis::diff::{Change, TargetChange};

use crate::render::text::{list, plural};

/// Of GPUs that are no loss, a sentence names this many.
const MOST_NAMED: usize = 4;

/// From the worst to the most harmless.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Lost,
    PartlyLost,
    Removed,
    Replaced,
    Added,
}

impl Fate {
    fn of(change: &TargetChange) -> Self {
        let has_heirs = !change.replaced_by.is_empty();
        match change.change {
            Change::Added => Self::Added,
            _ if change.is_lost && has_heirs => Self::PartlyLost,
            _ if change.is_lost => Self::Lost,
            _ if has_heirs => Self::Replaced,
            _ => Self::Removed,
        }
    }
}

/// The changes that one sentence tells of. They have the same fate.
pub struct TargetLine<'a>(Vec<&'a TargetChange>);

impl<'a> TargetLine<'a> {
    pub fn for_each(changes: &'a [TargetChange]) -> Vec<Self> {
        changes.iter().map(|change| Self(vec![change])).collect()
    }

    pub fn for_each_fate(changes: &'a [TargetChange]) -> Vec<Self> {
        let mut by_fate: BTreeMap<Fate, Vec<_>> = BTreeMap::new();
        for change in changes {
            by_fate.entry(Fate::of(change)).or_default().push(change);
        }
        by_fate.into_values().map(Self).collect()
    }

    pub fn is_loss(&self) -> bool {
        self.0[0].is_lost
    }

    /// The sentence, in which `quote` has made each text from a binary safe.
    pub fn describe(&self, quote: fn(&str) -> String) -> String {
        let changes = || self.0.iter().copied();
        let targets = self.names(changes().map(|change| &change.target), "and", quote);
        let subject = targets + &self.place(quote);
        let kernels = plural(changes().map(|change| change.kernels).sum(), "kernel");
        let heirs = self.names(changes().flat_map(|change| &change.replaced_by), "and", quote);
        match Fate::of(self.0[0]) {
            Fate::Lost => format!("Lost {subject}, with {kernels}."),
            Fate::PartlyLost => {
                let unserved = self.names(changes().flat_map(|it| &it.unserved), "or", quote);
                format!("Lost part of {subject}: {heirs} cannot serve {unserved}.")
            }
            Fate::Removed => format!("Removed {subject}, with {kernels}."),
            Fate::Replaced => format!("Replaced {subject} with {heirs}."),
            Fate::Added => format!("Added {subject}, with {kernels}."),
        }
    }

    fn names(
        &self,
        targets: impl Iterator<Item = &'a TargetId>,
        conjunction: &str,
        quote: fn(&str) -> String,
    ) -> String {
        let targets = BTreeSet::from_iter(targets);
        let mut names = Vec::from_iter(targets.iter().map(|target| quote(target.as_str())));
        if self.0.len() > 1 && !self.is_loss() && names.len() > MOST_NAMED + 1 {
            names.truncate(MOST_NAMED);
            names.push(format!("{} more", targets.len() - MOST_NAMED));
        }
        list(names, conjunction)
    }

    fn place(&self, quote: fn(&str) -> String) -> String {
        let files = BTreeSet::from_iter(self.0.iter().map(|change| change.file.as_deref()));
        match Vec::from_iter(files)[..] {
            [None] => String::new(),
            [Some(file)] => format!(" in {}", quote(file)),
            [None, ..] => " in some libraries or all".to_owned(),
            ref files => format!(" in {} libraries", files.len()),
        }
    }
}
