//! Rewriting tar files and what is made of them: Debian and conda packages, and container images.
//!
//! An archive is streamed twice. [`members`] plans each file, and keeps only the new contents.
//! [`ledgers`] makes the lists of files true of those. Then [`tar`] writes the archive again, with
//! every header as it was.

mod distribution;
mod image;
mod layers;
mod ledgers;
mod members;
mod tar;

use std::path::{Path, PathBuf};

pub(super) use self::image::ImagePlan;
pub(super) use self::tar::WrittenTar;
use super::check::Expected;
use super::engine::{Engine, unsupported};
use super::plan::{Fate, Plan};
use super::source::Source;
use super::{Policy, WriteMode};
use crate::base::parallel::Meter;
use crate::base::{Error, Result};
use crate::format::archive::deb;
use crate::format::container::is_blob_path;
use crate::io::codec::Codec;
use crate::io::spool::Spool;
use crate::walk::{Container, FileFormat, Solid};

impl<P: Policy> Engine<'_, P> {
    /// `None` if `source` is no package that is written here.
    pub fn plan_package(
        &self,
        source: &Source,
        format: FileFormat,
    ) -> Result<Option<Plan<P::Report>>> {
        match format {
            FileFormat::Ar if deb::is_package(source.data()) => return self.plan_deb(source),
            FileFormat::Zip => return self.plan_conda(source),
            FileFormat::Tar | FileFormat::Compressed(_) => check_not_in_image(source)?,
            _ => return Ok(None),
        }
        match (Solid::of(&source.node, format, source.threads), format) {
            (Some(solid), _) if solid.format == FileFormat::Tar => {
                Ok(Some(match Container::in_archive(&solid)? {
                    Some(image) => self.plan_image_file(source, &solid, &image)?,
                    None => self.plan_tar(source, &solid)?,
                }))
            }
            (None, FileFormat::Compressed(codec)) => self.plan_compressed(source, codec).map(Some),
            _ => Ok(None),
        }
    }

    fn plan_tar(&self, source: &Source, solid: &Solid) -> Result<Plan<P::Report>> {
        let mut meter = self.meter_for(source);
        let mut members = self.settled_members(solid, meter.split_off(1, PLANNING_SHARE))?;
        let reports = members.take_reports();
        // Like any other store, one that is left with nothing goes.
        if source.is_removable && members.is_emptied() {
            return Ok(Plan { fate: Fate::Drop, reports });
        }
        let edits = members.edits();
        if edits.is_empty() {
            return Ok(Plan::unchanged(reports));
        }
        let new = self.write_tar(solid, &edits, meter)?;
        Ok(Plan::replaced(new.contents, Expected::Tar(new.written), reports))
    }

    /// One file, such as `lib.so.gz`.
    fn plan_compressed(&self, source: &Source, codec: Codec) -> Result<Plan<P::Report>> {
        let inflated = Source::new(source.node.inflate_whole_file(codec)?, source.threads);
        let plan = self.plan_member(&Source { is_removable: source.is_removable, ..inflated })?;
        Ok(match plan.fate {
            Fate::Keep => Plan::unchanged(plan.reports),
            Fate::Drop => Plan { fate: Fate::Drop, reports: plan.reports },
            Fate::Replace(contents) => {
                let compressed = codec.compress(&contents.into())?;
                Plan::replaced(compressed.into(), Expected::Readable, plan.reports)
            }
        })
    }

    /// Only the input itself shows its progress, but any package can be cancelled.
    fn meter_for(&self, source: &Source) -> Meter {
        if source.is_input {
            self.whole_meter()
        } else {
            Meter::new(self.options.monitor.clone(), 0.0)
        }
    }

    pub fn whole_meter(&self) -> Meter {
        self.options.monitor.restart();
        Meter::new(self.options.monitor.clone(), 1.0)
    }

    /// Room for what is made of `input`. It can be as large as the result, so it is where that
    /// goes: `TMPDIR` is often small.
    pub fn scratch_for(&self, input: &Path) -> Spool {
        let destination = match self.mode {
            WriteMode::CopyTo(output) => Some(&**output),
            WriteMode::InPlace => Some(input),
            WriteMode::DryRun => None,
        };
        Spool::in_directory(destination.and_then(nearest_directory))
    }
}

/// Planning counts as one of this many parts of the work. Compressing is the rest.
const PLANNING_SHARE: u64 = 4;

fn nearest_directory(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors().find(|path| path.is_dir()).map(Path::to_owned)
}

/// A layer that is met as a file among others cannot change, for its manifest would not follow.
fn check_not_in_image(source: &Source) -> Result<()> {
    if source.is_input || !is_blob_path(&source.name().replace(['\\', '!'], "/")) {
        return Ok(());
    }
    Err(part_of_image())
}

/// Whether `source` is met among other files in an OCI layout's store, as an artifact may be.
pub(super) fn is_stored_by_digest(source: &Source) -> bool {
    let name = source.name().replace(['\\', '!'], "/");
    let is_in_store =
        Path::new(&name).parent().is_some_and(|store| store.ends_with("blobs/sha256"));
    !source.is_input && is_in_store && is_blob_path(&name)
}

pub(super) fn part_of_image() -> Error {
    unsupported("it is named after its digest; a container image is rewritten only as a whole")
}
