//! Where the bytes of the device images go, and those of the indexes and databases beside them.

mod census;
mod measure;
pub(crate) mod owners;
mod report;
mod savings;

use std::sync::Arc;

pub(crate) use census::{Census, DataFile};
pub use report::{SizeReport, SizeRow};

use self::measure::ImageSize;
use self::report::Totals;
use self::savings::{Choices, CodeSize, Savings};
use crate::image::KernelFilter;
use crate::walk::Walk;

/// What to add bytes up by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SizeKey {
    /// The GPU.
    #[default]
    Target,
    /// The file, or the member of a package.
    File,
    /// The ELF section in the code object.
    Section,
    /// The kernel whose instructions they are, by its mangled name.
    Kernel,
    /// The same, by the kernel's demangled name without any arguments.
    Template,
}

/// The options of [`size`].
#[derive(Clone, Debug, Default)]
pub struct SizeQuery {
    /// Only these kernels count or, by any other key than a kernel's, the images that have one.
    pub filter: KernelFilter,
    /// What each row stands for.
    pub by: SizeKey,
}

impl From<KernelFilter> for SizeQuery {
    fn from(filter: KernelFilter) -> Self {
        Self { filter, ..Self::default() }
    }
}

/// What a worker thread has measured.
enum Measure {
    Image(ImageSize),
    Set(CodeSize),
}

/// Adds up the bytes of the walk's images, and of the files that a store has for one GPU.
///
/// ```
/// use gfxbin::analysis::{SizeKey, SizeQuery, size};
///
/// # std::env::set_current_dir("../..")?;
/// let walk = gfxbin::Walk::new(["examples/libdemo.so"]);
/// let report = size(&walk, SizeQuery { by: SizeKey::Template, ..Default::default() });
/// assert!(report.errors.is_empty());
/// assert!(report.rows.iter().any(|row| row.label == "fir" && row.count == 6));
/// assert_eq!(report.rows.iter().map(|row| row.bytes).sum::<u64>(), report.bytes);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn size(walk: &Walk, query: impl Into<SizeQuery>) -> SizeReport {
    let query = query.into();
    let census = Census::of(walk);
    let choices = Arc::new(Choices::default());
    let mut measures = census.along(walk).stream_sets_and_images(
        {
            let census = census.clone();
            let choices = choices.clone();
            move |set| Some(Some(Measure::Set(CodeSize::of(set, &choices, &census.namer))))
        },
        {
            let query = query.clone();
            move |image| Ok(ImageSize::of(image, &query)?.map(Measure::Image))
        },
    );
    let mut totals = Totals::default();
    let mut savings = Savings::default();
    for measure in &mut measures {
        match measure {
            Ok(Some(Measure::Set(code))) => savings.add(code),
            Ok(Some(Measure::Image(image))) => totals.add_image(image),
            Ok(None) => {}
            Err(error) => totals.add_error(error),
        }
    }
    // They belong to no kernel.
    if query.filter.texts().is_empty() {
        census.data_files().into_iter().for_each(|file| totals.add_data(file, query.by));
    }
    totals.into_report(savings.by_gpu(&choices, &census), measures.survey().clone())
}
