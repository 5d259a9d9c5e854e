//! Rewriting a container image: its layers, and then all that names them.

use std::collections::{BTreeMap, HashSet};

use super::PLANNING_SHARE;
use super::layers::{Merged, Needs};
use super::tar::{Edit, Edits};
use crate::base::Result;
use crate::base::parallel::Meter;
use crate::format::archive::Entry;
use crate::format::archive::tar::write::{file_headers, link_headers};
use crate::format::container::{BlobChange, NewLayer, Stack, Update, check_named_digest};
use crate::io::Bytes;
use crate::rewrite::Policy;
use crate::rewrite::check::Expected;
use crate::rewrite::engine::{Engine, LARGEST_TASK, Level};
use crate::rewrite::plan::Plan;
use crate::rewrite::source::{Source, threads_for_part};
use crate::walk::{Container, ImageFiles, Solid, TarFiles};

/// What becomes of an image's files, by their paths from its top.
pub(in crate::rewrite) struct ImagePlan<Report> {
    pub changes: BTreeMap<String, BlobChange>,
    pub reports: Vec<Report>,
}

/// A layer that changes.
struct LayerJob {
    index: usize,
    edits: Edits,
}

impl<P: Policy> Engine<'_, P> {
    /// An image in the tar file `solid`.
    pub(super) fn plan_image_file(
        &self,
        source: &Source,
        solid: &Solid,
        image: &Container,
    ) -> Result<Plan<P::Report>> {
        let ImagePlan { changes, reports } =
            self.plan_image(image, source.threads, self.meter_for(source))?;
        let files = match &image.files {
            ImageFiles::Tar(files) if !changes.is_empty() => files,
            _ => return Ok(Plan::unchanged(reports)),
        };
        let inflated = Solid { file: image.top.clone(), codec: None, ..solid.clone() };
        let edits = outer_edits(files, &changes)?;
        let mut new =
            self.write_tar_as(&inflated, solid.codec, &edits, Meter::default(), &mut |_| Ok(()))?;
        new.written.is_image = true;
        Ok(Plan::replaced(new.contents, Expected::Tar(new.written), reports))
    }

    pub fn plan_image(
        &self,
        image: &Container,
        threads: usize,
        mut meter: Meter,
    ) -> Result<ImagePlan<P::Report>> {
        let level = Level { threads, shows_progress: false };
        let size_of = |layer: usize| image.layout.layers[layer].data.len() as u64;
        let all = 0..image.layout.layers.len();
        let meters = meter.split_off(1, 2 * PLANNING_SHARE).divide(all.clone().map(size_of));
        let listings = self.try_map(
            level,
            all.clone().zip(meters),
            |_| 0,
            |(layer, meter)| image.layer(layer, 1)?.list(meter).whole(),
        )?;

        let mut needs = Needs::new(&listings);
        let mut reports = Vec::new();
        let stacks = &image.layout.stacks;
        let meters = meter.split_off(1, PLANNING_SHARE).divide(stacks.iter().map(|_| 1));
        for (stack, meter) in
            stacks.iter().zip(meters).filter(|(stack, _)| !stack.layers.is_empty())
        {
            reports.extend(self.plan_stack(image, stack, &listings, &mut needs, threads, meter)?);
        }

        let mut jobs = Vec::new();
        for index in all {
            let edits = needs.edits(index, &listings[index])?;
            jobs.extend((!edits.is_empty()).then_some(LayerJob { index, edits }));
        }
        if jobs.is_empty() {
            return Ok(ImagePlan { changes: BTreeMap::new(), reports });
        }
        let total = jobs.iter().map(|job| size_of(job.index)).sum();
        let meters = meter.divide(jobs.iter().map(|job| size_of(job.index)));
        let layers = self.try_map(
            level,
            jobs.iter().zip(meters),
            |_| LARGEST_TASK,
            |(job, meter)| {
                let layer = self.new_layer(
                    image,
                    job,
                    threads_for_part(threads, size_of(job.index), total),
                    meter,
                )?;
                Ok((image.layout.layers[job.index].path.clone(), layer))
            },
        )?;
        let changes =
            Update::for_layers(&image.files, layers).map_err(|error| image.top.locate(error))?;
        Ok(ImagePlan { changes, reports })
    }

    /// Plans one file system, and adds what it needs of its layers to `needs`.
    fn plan_stack(
        &self,
        image: &Container,
        stack: &Stack,
        listings: &[Vec<Entry>],
        needs: &mut Needs,
        threads: usize,
        meter: Meter,
    ) -> Result<Vec<P::Report>> {
        let entries: Vec<_> = stack.layers.iter().map(|&layer| &listings[layer][..]).collect();
        let file_system = image.file_system(stack, &entries, threads)?;
        let merged = Merged { stack, entries: &entries, placements: &file_system.placements };
        let mut members = self.planned_members(&file_system.layers, meter)?;
        merged.complete(&mut members);
        self.settle(&file_system.location, &mut members.entries);
        members.update_ledgers().map_err(|error| error.within(&file_system.location))?;
        needs.add(&merged, &members, P::AIM);
        Ok(members.take_reports())
    }

    fn new_layer(
        &self,
        image: &Container,
        job: &LayerJob,
        threads: usize,
        meter: Meter,
    ) -> Result<NewLayer> {
        // A new digest would vouch for any damage.
        check_named_digest(&image.layout.layers[job.index])?;
        let solid = image.layer(job.index, threads)?;
        let (new, diff_id) = self.write_hashed_tar(&solid, &job.edits, meter)?;
        Ok(NewLayer { contents: self.checked_contents(&solid, new)?, diff_id })
    }
}

/// The edits that give an image's tar file these `changes`.
fn outer_edits(files: &TarFiles, changes: &BTreeMap<String, BlobChange>) -> Result<Edits> {
    let paths = files.entries.iter().filter_map(|entry| files.path_of(entry));
    let mut present: HashSet<_> = paths.filter(|path| !changes.contains_key(path)).collect();
    let mut edits = Edits::new();
    for (index, entry) in files.entries.iter().enumerate() {
        let Some(own_path) = files.path_of(entry) else { continue };
        let Some((_, old_path)) = files.follow(&own_path) else { continue };
        let edit = match changes.get(&old_path) {
            None => continue,
            Some(BlobChange::Remove) => Edit::Drop,
            Some(BlobChange::Replace { path, contents }) => {
                match (entry.is_file(), *path == old_path) {
                    (true, true) => Edit::Replace(contents.clone()),
                    (false, true) => continue,
                    // Two layers can become the same.
                    (true, false) if !present.insert(path.clone()) => Edit::Drop,
                    (true, false) => {
                        let name = format!("{}{path}", files.prefix);
                        let headers = file_headers(name.as_bytes(), contents.len() as u64)?;
                        Edit::Substitute { headers, contents: contents.clone() }
                    }
                    (false, false) => {
                        let target = "../".repeat(own_path.matches('/').count()) + path;
                        Edit::Substitute {
                            headers: link_headers(&entry.path, &target)?,
                            contents: Bytes::empty(),
                        }
                    }
                }
            }
        };
        edits.insert(index, edit);
    }
    Ok(edits)
}
