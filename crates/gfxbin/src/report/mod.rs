//! One web page about an input: its GPUs, sizes, kernels, spills and changes.
//!
//! This module gathers the figures. The scripts in `templates/` arrange them in the browser.
//!
//! ```
//! use gfxbin::report::{Report, ReportQuery};
//!
//! # std::env::set_current_dir("../..")?;
//! let walk = gfxbin::Walk::new("examples/libdemo.so");
//! let report = Report::read(&walk, ReportQuery::default());
//! assert!(report.errors.is_empty());
//!
//! let mut page = Vec::new();
//! report.write_html(&mut page)?;
//! assert!(page.starts_with(b"<!doctype html>"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod changes;
mod columns;
mod data;
mod header;
mod hot_spots;
mod image;
mod names;
mod page;
mod support;

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use self::data::Data;
use self::header::Subject;
use self::image::PageImage;
use self::names::NameCache;
use crate::analysis::diff::{Diff, Inventory, Policy};
use crate::analysis::size::Census;
use crate::base::{Error, Result};
use crate::image::{Image, KernelFilter};
use crate::io::Output;
use crate::rewrite::{Content, Guard};
use crate::target::TargetId;
use crate::walk::{Input, Survey, Walk};

const WRITE_BUFFER: usize = 1 << 20;

/// The options of [`Report::read`].
#[derive(Clone, Debug, Default)]
pub struct ReportQuery {
    /// The kernels to show.
    pub filter: KernelFilter,
    /// An earlier build or its saved baseline, to show what changed since.
    pub baseline: Option<Walk>,
    /// The GPUs of the support matrix. With none, they are those that the input has code for, and
    /// some common ones.
    pub gpus: Vec<TargetId>,
}

impl ReportQuery {
    /// What keeps the page from replacing anything that it is made from.
    #[doc(hidden)]
    pub fn guard(&self, walk: &Walk) -> Guard {
        let walks = self.baseline.iter().chain([walk]);
        Guard::new().reading(walks.flat_map(Walk::inputs).cloned())
    }
}

/// All that the page shows.
pub struct Report {
    /// The parts that could not be read. The page lists them.
    pub errors: Vec<Error>,
    /// What the inputs hold, whether or not the filters kept it.
    pub survey: Survey,
    /// What changed since the baseline, by the default [`Policy`].
    pub diff: Option<Diff>,
    subject: Subject,
    data: Data,
    guard: Guard,
}

impl Report {
    /// Reads all that can be read of the walk's inputs.
    pub fn read(walk: &Walk, query: ReportQuery) -> Self {
        let mut report = Self {
            errors: Vec::new(),
            survey: Survey::default(),
            diff: None,
            subject: Subject::of(walk, &query),
            data: Data::default(),
            guard: query.guard(walk),
        };
        let walk = report.repeatable(walk);
        let census = Census::of(&walk);
        report.read_images(&census.along(&walk), &query);
        if report.is_empty() {
            return report;
        }
        // They belong to no kernel.
        if query.filter.texts().is_empty() {
            census.data_files().into_iter().for_each(|file| report.data.add_data_file(file));
        }
        report.data.finish(&walk, query.gpus, &mut report.errors);
        report
    }

    /// Whether there is no GPU code to show.
    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    /// Writes the page, which refers to no other file.
    pub fn write_html(&self, mut out: impl Write) -> io::Result<()> {
        page::write(self, &mut out)?;
        out.flush()
    }

    /// Writes the page to a file. That may not be an input, or a file with GPU code.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.guard.check(&path, Content::Page)?;
        let output = Output::create(path.as_ref())?;
        let file = BufWriter::with_capacity(WRITE_BUFFER, output.file());
        self.write_html(file).map_err(|error| output.error(error))?;
        output.commit()
    }

    /// The support matrix takes a second pass, which a stream would not give.
    fn repeatable(&mut self, walk: &Walk) -> Walk {
        let mut inputs = Vec::new();
        for input in walk.inputs() {
            match kept_if_stream(input) {
                Ok(input) => inputs.push(input),
                Err(error) => self.errors.push(error),
            }
        }
        walk.over(inputs)
    }

    /// One pass gives both the page's kernels and the new side of the comparison.
    fn read_images(&mut self, walk: &Walk, query: &ReportQuery) {
        let names = Arc::new(NameCache::default());
        let read_image = {
            let filter = query.filter.clone();
            let names = names.clone();
            move |image: &Image| PageImage::read(image, &filter, &names)
        };
        let Some(baseline) = &query.baseline else {
            let mut results = walk.stream_images(read_image);
            for result in &mut results {
                match result {
                    Ok(image) => self.data.extend(image),
                    Err(error) => self.errors.push(error),
                }
            }
            self.survey = results.survey().clone();
            return;
        };
        let old = Inventory::read(baseline);
        let new = Inventory::read_along(walk, read_image, |image| self.data.extend(image));
        let diff = Diff::between(&old, &new, &query.filter, &Policy::default());
        self.data.add_changes(&diff, &names);
        self.diff = Some(diff);
        self.errors.extend(old.errors.into_iter().chain(new.errors));
        self.survey = new.survey;
    }
}

fn kept_if_stream(input: &Input) -> Result<Input> {
    let is_stream = match input {
        Input::Path(path) => path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()),
        other => matches!(other, Input::Stdin),
    };
    let kept = if is_stream { input.peek()? } else { None };
    Ok(kept.map_or_else(|| input.clone(), |(_, again)| again))
}
