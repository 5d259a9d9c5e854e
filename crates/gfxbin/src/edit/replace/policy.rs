//! The decisions of `replace`: one entry gets new contents, and nothing else is opened.

use crate::base::{Error, ErrorKind, Location, Result};
use crate::image::{Image, ImageSet};
use crate::io::Bytes;
use crate::rewrite::{Aim, Decision, FileOutcome, Place, Policy, SetDecision};

pub struct Replacing<'a> {
    pub old: &'a Image,
    pub new: Bytes,
}

impl Replacing<'_> {
    /// `old` may have been found by another path to the same file.
    fn is_old(&self, entry: &Image) -> bool {
        let wanted = self.old.location();
        entry.location().spans().eq(wanted.spans())
            && entry.location().members().eq(wanted.members())
            && entry.id() == self.old.id()
    }

    fn decide_entry(&self, entry: &Image) -> Result<Decision> {
        if !self.is_old(entry) {
            return Ok(Decision::Keep);
        }
        // An editor can be open for hours.
        if *entry.data()? != *self.old.data()? {
            return Err(has_changed());
        }
        Ok(Decision::Replace(self.new.clone().into()))
    }
}

impl Policy for Replacing<'_> {
    const VERB: &'static str = "edit";
    const AIM: Aim = Aim::Substitute;

    /// Whether the set has the image.
    type Note = bool;
    /// Whether the file has it.
    type Report = bool;

    fn looks_into(&self, file: &Location) -> bool {
        let mut wanted = self.old.location().members();
        file.members().all(|name| wanted.next() == Some(name))
    }

    fn decide_set(&self, set: &ImageSet, _: Place) -> Result<SetDecision<bool>> {
        let decisions = set.entries().iter().map(|entry| self.decide_entry(entry));
        let entries: Vec<Decision> = decisions.collect::<Result<_>>()?;
        Ok(SetDecision { note: !entries.iter().all(Decision::is_keep), entries })
    }

    fn report(&self, file: FileOutcome<bool>) -> bool {
        file.sets.iter().any(|set| set.note)
    }

    fn approve(&self, reports: &[bool]) -> Result<()> {
        if reports.contains(&true) { Ok(()) } else { Err(has_changed()) }
    }
}

pub fn has_changed() -> Error {
    let cause = "the code that is to be replaced is not, or no longer, in this place of the file";
    Error::new(ErrorKind::InvalidArgument, cause)
}
