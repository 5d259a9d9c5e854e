//! Finding every image in anything. Only this layer tells a file's format and opens what is in it.
//!
//! [`walker`] recurses from a file to the files inside it. Each is a [`Node`], an archive's are
//! opened by [`member`] or streamed by [`solid`], and one that holds no other files is read into image sets by [`reader`].

mod allowance;
mod bundles;
#[cfg(feature = "packages")]
mod container;
mod embedded;
mod host;
mod inflate;
mod input;
mod into_inputs;
mod member;
mod member_path;
mod nested;
mod node;
mod one_file;
mod reader;
mod results;
mod siblings;
mod sniff;
mod solid;
mod stores;
mod survey;
mod task;
mod thin;
mod uri;
mod walker;
mod watcher;

use std::any::Any;
use std::collections::HashSet;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

#[cfg(feature = "edit")]
pub(crate) use container::{Container, ImageFiles, TarFiles};
pub use input::Input;
pub use into_inputs::IntoInputs;
pub(crate) use member::{ArchiveMember, members_of};
pub(crate) use node::{Discovery, Node};
pub(crate) use one_file::{file_bundles, image_sets_in};
pub use results::Results;
pub(crate) use siblings::namesakes_on_disk;
pub(crate) use sniff::FileFormat;
#[cfg(feature = "edit")]
pub(crate) use solid::{Catalog, Entries, Sieve, Solid};
pub(crate) use stores::write_ahead_log;
pub use survey::{Moved, Survey};
pub(crate) use task::WalkWork;
pub use uri::uri_bytes;
pub(crate) use watcher::{Onlooker, Watcher};

use self::reader::{Checks, ReadOptions};
use self::results::Tally;
use self::task::{AnyResult, Event, Steps, WalkStep};
use self::walker::{Consumer, Scope, Walker, consumer};
use crate::base::{Error, Location, Monitor, Result, parallel};
use crate::image::{Image, ImageSet};
use crate::target::TargetFilter;

/// A search for GPU code in files, packages, directories, URIs and memory.
///
/// Every way to run it works on all cores, and gives its results in file order. A damaged part
/// gives an error with its place, and the walk goes on.
///
/// ```
/// use gfxbin::Walk;
///
/// # std::env::set_current_dir("../..")?;
/// for image in Walk::new("examples/libdemo.so").targets("gfx11*".parse()?).images() {
///     let image = image?;
///     assert_eq!(image.target().unwrap().as_str(), "gfx1100");
///     assert!(image.data()?.starts_with(b"\x7fELF"));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Walk {
    inputs: Vec<Input>,
    targets: TargetFilter,
    threads: Option<NonZero<usize>>,
    options: ReadOptions,
    monitor: Monitor,
    onlooker: Option<Arc<dyn Onlooker>>,
}

impl Walk {
    /// A walk over one path or other [`Input`], or over a collection or an iterator of them.
    pub fn new<Shape>(inputs: impl IntoInputs<Shape>) -> Self {
        Self {
            inputs: inputs.into_inputs(),
            targets: TargetFilter::default(),
            threads: None,
            options: ReadOptions::default(),
            monitor: Monitor::default(),
            onlooker: None,
        }
    }

    /// Keeps only the images for some GPUs. A compressed bundle with none of them is not inflated.
    pub fn targets(self, targets: TargetFilter) -> Self {
        Self { targets, ..self }
    }

    /// Uses at most this many threads; `None` means one for each core.
    pub fn threads(self, threads: Option<NonZero<usize>>) -> Self {
        Self { threads, ..self }
    }

    /// Whether to search sections, files of unknown kinds and the entries of bundles for embedded
    /// code. On by default.
    pub fn search_data(mut self, searches_data: bool) -> Self {
        self.options.searches_data = searches_data;
        self
    }

    /// Lets another thread see the progress, or stop the walk.
    pub fn monitor(self, monitor: Monitor) -> Self {
        Self { monitor, ..self }
    }

    /// Shows each file to `onlooker`, unless the walk is run with a watcher.
    pub(crate) fn seen_by(self, onlooker: Arc<dyn Onlooker>) -> Self {
        Self { onlooker: Some(onlooker), ..self }
    }

    /// Also makes the checks that reading does not need.
    pub(crate) fn strict(mut self) -> Self {
        self.options.checks = Checks::Strict;
        self
    }

    /// Inflates compressed bundles without checking their hash, as the HIP runtime does.
    pub(crate) fn unhashed(mut self) -> Self {
        self.options.checks = Checks::Unhashed;
        self
    }

    /// The same walk over other inputs.
    pub(crate) fn over(&self, inputs: Vec<Input>) -> Self {
        Self { inputs, ..self.clone() }
    }

    /// What is walked.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    pub(crate) fn target_filter(&self) -> &TargetFilter {
        &self.targets
    }

    /// The files that the inputs name or, for a directory, hold right now.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let mut seen = HashSet::new();
        self.inputs.iter().flat_map(|input| input.files(&mut seen)).flatten().collect()
    }

    /// Every device image, lazily. Nothing is inflated until [`Image::data`] is called.
    pub fn images(&self) -> Results<Image> {
        self.for_images(|images| images.into_iter().map(Ok).map(WalkWork::ready).collect())
    }

    /// Every bundle, with all its entries, and every bare image. The target filter drops only
    /// those in which it matches nothing.
    pub fn image_sets(&self) -> Results<ImageSet> {
        self.stream(|set| vec![WalkWork::ready(Ok(set))])
    }

    /// Calls `job` on every device image, in parallel, and returns when all are done.
    ///
    /// `job` may borrow, and may fail with any error that an [`Error`] converts to. If it fails
    /// with an [`Error`] itself, that is given the image's location. A damaged compressed bundle
    /// is reported once, not once for each of its images.
    ///
    /// ```
    /// # std::env::set_current_dir("../..")?;
    /// type AnyError = Box<dyn std::error::Error + Send + Sync>;
    ///
    /// let magic = b"\x7fELF".to_vec();
    /// let walk = gfxbin::Walk::new("examples/libdemo.so");
    /// for is_elf in walk.map_images(|image| Ok::<_, AnyError>(image.data()?.starts_with(&magic))) {
    ///     assert!(is_elf?);
    /// }
    /// # Ok::<(), AnyError>(())
    /// ```
    pub fn map_images<T, E>(&self, job: impl Fn(&Image) -> Result<T, E> + Sync) -> Vec<Result<T, E>>
    where
        T: Send,
        E: From<Error> + Send + 'static,
    {
        // The outcomes may borrow, so they wait here, and the walk carries their indices.
        let outcomes = Mutex::new(Vec::new());
        let lock = || outcomes.lock().unwrap_or_else(PoisonError::into_inner);
        let indices = self.scoped_results(&|image| {
            let outcome = job(image).map_err(|error| with_location(error, image.location()));
            let mut outcomes = lock();
            outcomes.push(Some(outcome));
            outcomes.len() - 1
        });
        let mut outcomes = lock();
        let in_order = indices.into_iter().filter_map(|index| match index {
            Ok(index) => outcomes[index].take(),
            Err(error) => Some(Err(error.into())),
        });
        in_order.collect()
    }

    fn scoped_results(&self, job: &(dyn Fn(&Image) -> usize + Sync)) -> Vec<Result<usize>> {
        let job = Arc::new(|image: &Image| [Ok(job(image))]);
        let consume = consumer(|set| image_tasks(&kept_images(&set, &self.targets), &job));
        let threads = self.thread_count();
        let steps = self.steps(threads, None, consume);
        parallel::read_scoped(threads, steps, self.monitor.clone(), |events| {
            let mut tally = Tally::new(self.monitor.clone());
            let results = std::iter::from_fn(|| tally.next_result(events));
            results.map(|result| result.map(AnyResult::open)).collect()
        })
    }

    /// The lazy form of [`Walk::map_images`]: the results come while the walk goes on, and only a
    /// few wait in memory. In return, `job` must own what it uses.
    pub fn stream_images<T: Send + 'static>(
        &self,
        job: impl Fn(&Image) -> Result<T> + Send + Sync + 'static,
    ) -> Results<T> {
        self.flat_map_images(move |image| [job(image)])
    }

    /// Like [`Walk::stream_images`], where an image may give any number of results.
    pub(crate) fn flat_map_images<T: Send + 'static, R: IntoIterator<Item = Result<T>>>(
        &self,
        job: impl Fn(&Image) -> R + Send + Sync + 'static,
    ) -> Results<T> {
        let job = Arc::new(job);
        self.for_images(move |images| image_tasks(&images, &job))
    }

    /// Like [`Walk::stream_images`], for a job that is too small to be a task for each image.
    pub(crate) fn list<T: Send + 'static>(&self, job: fn(&Image) -> T) -> Results<T> {
        self.for_images(move |images| {
            let mut listed = Vec::with_capacity(images.len());
            for image in images {
                listed.push(WalkWork::ready(Ok(job(&image))));
                image.release();
            }
            listed
        })
    }

    /// Like [`Walk::stream_images`], with what the quick `preface` says of a set before its images.
    pub(crate) fn stream_sets_and_images<T: Send + 'static>(
        &self,
        preface: impl Fn(&ImageSet) -> Option<T> + Send + Sync + 'static,
        job: impl Fn(&Image) -> Result<T> + Send + Sync + 'static,
    ) -> Results<T> {
        let job = Arc::new(move |image: &Image| [job(image)]);
        let targets = self.targets.clone();
        self.stream(move |set| {
            let mut work = Vec::from_iter(preface(&set).map(Ok).map(WalkWork::ready));
            work.extend(image_tasks(&kept_images(&set, &targets), &job));
            work
        })
    }

    /// Calls `job` on everything that [`Walk::image_sets`] gives, lazily and in parallel.
    /// What `watcher` says of each file comes before its sets.
    pub(crate) fn stream_sets_watched<T: Send + 'static>(
        &self,
        watcher: Option<Box<dyn Watcher<T>>>,
        job: impl Fn(&ImageSet) -> Result<T> + Send + Sync + 'static,
    ) -> Results<T> {
        let job = Arc::new(job);
        self.results(watcher, move |set| {
            let job = job.clone();
            vec![WalkWork::task(set.pack_size().unwrap_or(0), move || {
                let result = job(&set).map_err(|error| error.within(set.location()));
                set.images().for_each(Image::release);
                vec![WalkWork::ready(result)]
            })]
        })
    }

    /// Runs the walk with the kept images of each set turned into work by `consume`.
    pub(crate) fn for_images<T: Send + 'static>(
        &self,
        consume: impl Fn(Vec<Image>) -> Vec<WalkWork<'static, T>> + Send + Sync + 'static,
    ) -> Results<T> {
        let targets = self.targets.clone();
        self.stream(move |set| consume(kept_images(&set, &targets)))
    }

    fn stream<T: Send + 'static>(
        &self,
        consume: impl Fn(ImageSet) -> Vec<WalkWork<'static, T>> + Send + Sync + 'static,
    ) -> Results<T> {
        self.results(None, consume)
    }

    /// How many threads it may use.
    pub(crate) fn thread_count(&self) -> usize {
        if self.threads.is_none() && self.is_small() {
            return 1;
        }
        parallel::thread_count(self.threads)
    }

    /// Whether most jobs would be done before another thread could help.
    fn is_small(&self) -> bool {
        const SMALL: u64 = 128 << 10;
        let room = |room: u64, input: &Input| room.checked_sub(input.known_size()?);
        self.inputs.iter().try_fold(SMALL, room).is_some()
    }

    fn results<T: Send + 'static>(
        &self,
        watcher: Option<Box<dyn Watcher<T>>>,
        consume: impl Fn(ImageSet) -> Vec<WalkWork<'static, T>> + Send + Sync + 'static,
    ) -> Results<T> {
        let threads = self.thread_count();
        let watcher = watcher.map(|watcher| Arc::new(watcher) as _);
        Results::new(threads, self.steps(threads, watcher, consumer(consume)), self.monitor.clone())
    }

    /// The whole walk as tasks, with each set that the filter keeps given to `consume`.
    fn steps<'a>(
        &self,
        threads: usize,
        watcher: Option<Arc<dyn Watcher<AnyResult>>>,
        consume: Consumer<'a>,
    ) -> Steps<'a> {
        let watcher = watcher.or_else(|| Some(Arc::new(self.onlooker.clone()?)));
        let filter = self.targets.clone();
        let consume = Arc::new(move |set: ImageSet| {
            let targets: Vec<_> = set.images().map(|image| image.target().cloned()).collect();
            let kept = targets.iter().filter(|target| filter.matches(target.as_ref())).count();
            let mut steps = vec![WalkStep::done(Event::Passed { targets, kept })];
            if kept > 0 || filter.is_empty() {
                steps.extend(consume(set));
            }
            steps
        });
        let scope = Scope::Everything;
        let walker = Arc::new(Walker { options: self.options, scope, threads, watcher, consume });
        let mut seen = HashSet::new();
        let mut steps = Vec::new();
        for input in &self.inputs {
            steps.extend(walker.input(input, &mut seen));
            steps.push(WalkStep::done(Event::EndOfInput(input.to_string())));
        }
        steps
    }
}

fn kept_images(set: &ImageSet, targets: &TargetFilter) -> Vec<Image> {
    set.images().filter(|image| targets.matches(image.target())).cloned().collect()
}

/// A task for each image. Those of one compressed bundle are one task, which frees the buffer as
/// it ends.
fn image_tasks<'a, T: Send + 'static, R: IntoIterator<Item = Result<T>>>(
    images: &[Image],
    job: &Arc<impl Fn(&Image) -> R + Send + Sync + 'a>,
) -> Vec<WalkWork<'a, T>> {
    let mut tasks = Vec::new();
    for group in images.chunk_by(Image::shares_pack_with) {
        let memory = group[0].pack_size().unwrap_or(0);
        let group = group.to_vec();
        let job = job.clone();
        tasks.push(WalkWork::task(memory, move || run_on_images(&group, &*job)));
    }
    tasks
}

fn run_on_images<'a, T: Send + 'static, R: IntoIterator<Item = Result<T>>>(
    images: &[Image],
    job: &impl Fn(&Image) -> R,
) -> Vec<WalkWork<'a, T>> {
    let mut results = Vec::new();
    for image in images {
        for result in job(image) {
            results.push(WalkWork::ready(result.map_err(|error| error.within(image.location()))));
        }
        image.release();
        if image.pack_is_damaged() {
            break;
        }
    }
    results
}

/// Only this crate's own error has room for a place.
fn with_location<E: 'static>(mut error: E, location: &Location) -> E {
    if let Some(own) = (&mut error as &mut dyn Any).downcast_mut::<Error>() {
        *own = own.clone().within(location);
    }
    error
}
