//! The recursion: from an input to its files, and from a file to the files inside it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(feature = "packages")]
use super::container::{Container, take_image_folders};
use super::member::{ArchiveMember, members_of};
use super::member_path::Search;
use super::node::{Discovery, Node};
use super::reader::{ReadOptions, SetReader, Sighting};
use super::sniff::FileFormat;
use super::solid::{Catalog, Solid};
use super::task::{AnyResult, Event, Steps, WalkStep, WalkWork};
use super::uri::{self, UriTarget};
use super::{Input, Watcher, nested, thin};
use crate::base::parallel::Meter;
use crate::base::platform::FileId;
use crate::base::{Location, Result, Span};
use crate::image::ImageSet;
use crate::io::codec::Codec;
use crate::io::spool::SPOOL_IN_MEMORY;
use crate::io::{Bytes, FileState, directory};

/// Most files of a large tree take less time to read than a task takes to hand out.
const FILES_PER_TASK: usize = 32;
/// A larger file of a directory is left to a task of its own.
const LARGEST_QUICK_FILE: u64 = 1 << 20;

/// Turns inputs and files into tasks, and hands each image set to its consumer.
pub(super) struct Walker<'a> {
    pub options: ReadOptions,
    pub scope: Scope,
    /// What one decoder may use.
    pub threads: usize,
    pub watcher: Option<Arc<dyn Watcher<AnyResult>>>,
    pub consume: Consumer<'a>,
}

pub(super) type Consumer<'a> = Arc<dyn Fn(ImageSet) -> Steps<'a> + Send + Sync + 'a>;

pub(super) fn consumer<'a, T: Send + 'static>(
    consume: impl Fn(ImageSet) -> Vec<WalkWork<'a, T>> + Send + Sync + 'a,
) -> Consumer<'a> {
    Arc::new(move |set| WalkWork::steps(consume(set)))
}

/// Which members and compressed files are opened.
pub(super) enum Scope {
    Everything,
    /// Only what encloses these spans of a URI: one in the file, then one in each inflated layer.
    Towards(Vec<Span>),
    /// No member that is inside more archives than this.
    ArchiveDepth(usize),
    /// Only one member or folder, and the archives around it.
    Member(Arc<Search>),
}

impl Scope {
    /// Whether the stored bytes at `location` are to be opened.
    pub fn includes(&self, location: &Location, is_compressed: bool) -> bool {
        match self {
            Self::Everything => true,
            Self::ArchiveDepth(depth) => location.members().count() <= *depth,
            Self::Member(search) => search.passes(location),
            Self::Towards(goal) => {
                let has_layers_left = !is_compressed || goal.len() > location.spans().count();
                let mut layers = location.spans().zip(goal);
                has_layers_left && layers.all(|(outer, inner)| outer.encloses(*inner))
            }
        }
    }

    pub fn search(&self) -> Option<&Search> {
        if let Self::Member(search) = self { Some(search) } else { None }
    }

    /// Whether the member at `location` is the one that was asked for by its name.
    pub fn names(&self, location: &Location) -> bool {
        self.search().is_some_and(|search| search.names(location))
    }
}

impl<'a> Walker<'a> {
    pub fn new(options: ReadOptions, scope: Scope, consume: Consumer<'a>) -> Arc<Self> {
        Arc::new(Self { options, scope, threads: 1, watcher: None, consume })
    }

    /// A task for each file of `input` that is not in `seen`.
    pub fn input(self: &Arc<Self>, input: &Input, seen: &mut HashSet<FileId>) -> Steps<'a> {
        if let Input::Path(root) = input
            && root.is_dir()
        {
            return self.directory(root, seen);
        }
        if let Some(member) = input.member_path() {
            return self.search(Arc::new(Search::walking(member)));
        }
        let input = input.clone();
        vec![self.later(0, move |walker| walker.named_input(input))]
    }

    /// Walks a package for what `search` wants of it.
    pub fn search(&self, search: Arc<Search>) -> Steps<'a> {
        let walker = Arc::new(Self {
            scope: Scope::Member(search.clone()),
            watcher: self.watcher.clone(),
            consume: self.consume.clone(),
            ..*self
        });
        let package = search.package().clone();
        let walk = walker.later(0, |walker| walker.package(package));
        let end = walker.later(0, move |_| search.failure().map_or(Ok(Vec::new()), Err));
        vec![walk, end.after_earlier_results()]
    }

    /// The only folder that has members is that of a container image.
    fn package(self: &Arc<Self>, package: Input) -> Result<Steps<'a>> {
        match &package {
            #[cfg(feature = "packages")]
            Input::Path(folder) if folder.is_dir() => {
                Ok(Container::in_folder(folder)?.map_or_else(Vec::new, |it| self.container(it)))
            }
            _ => self.named_input(package),
        }
    }

    fn directory(self: &Arc<Self>, root: &Path, seen: &mut HashSet<FileId>) -> Steps<'a> {
        let discovery = Discovery::UnderDirectory(directory::canonical_or_given(root).into());
        #[cfg_attr(not(feature = "packages"), expect(unused_mut, reason = "no image is taken out"))]
        let mut files = directory::files(root, seen);
        #[cfg(feature = "packages")]
        let images = take_image_folders(&mut files);
        // A few files are still spread over all threads.
        let per_task = (files.len() / (FILES_PER_TASK * self.threads)).clamp(1, FILES_PER_TASK);
        let mut files = files.into_iter();
        let mut steps = Vec::new();
        while files.len() > 0 {
            let batch = Vec::from_iter(files.by_ref().take(per_task));
            let discovery = discovery.clone();
            steps.push(self.later(0, move |walker| Ok(walker.files_on_disk(batch, &discovery))));
        }
        #[cfg(feature = "packages")]
        for image in images {
            let size = image.as_ref().map_or(0, |image| image.top.location.span().size);
            steps.push(self.later(0, |walker| Ok(walker.container(image?))).weighing(size));
        }
        steps
    }

    fn files_on_disk(
        self: &Arc<Self>,
        paths: Vec<Result<PathBuf>>,
        discovery: &Discovery,
    ) -> Steps<'a> {
        let mut steps = Vec::new();
        for path in paths {
            match path.and_then(|path| Node::open_with_state(&path)) {
                Ok((file, state)) => {
                    let file = Node { discovery: discovery.clone(), ..file };
                    if file.size() <= LARGEST_QUICK_FILE {
                        steps.extend(self.file_on_disk(file, state));
                    } else {
                        steps.push(self.later(0, |walker| Ok(walker.file_on_disk(file, state))));
                    }
                }
                Err(error) => steps.push(WalkStep::error(error)),
            }
        }
        steps
    }

    fn named_input(self: &Arc<Self>, input: Input) -> Result<Steps<'a>> {
        match input {
            Input::Path(path) => {
                let (file, state) = Node::open_with_state(&path)?;
                Ok(self.file_on_disk(file, state))
            }
            Input::Memory(name, data) => Ok(self.file(Node::in_memory(&name, data))),
            Input::WithSidecar { name, code, sidecar } => {
                Ok(self.file(Node::with_sidecar(&name, code, sidecar)))
            }
            Input::Stdin => {
                let data = Bytes::read(std::io::stdin().lock());
                let data = data.map_err(|error| error.within(&Location::of_stdin(0)))?;
                let location = Location::of_stdin(data.len() as u64);
                Ok(self.file(Node::new(data, location)))
            }
            Input::Uri(uri) => Ok(match uri::resolve(&uri)? {
                UriTarget::File(file) => self.file(file),
                UriTarget::Image { image, file } => {
                    self.set_and_nested(ImageSet::Image(*image), &file)
                }
            }),
        }
    }

    fn file_on_disk(self: &Arc<Self>, file: Node, state: Option<FileState>) -> Steps<'a> {
        let mut steps = self.file(file);
        // A file with no GPU code may well be a log, or this run's own output.
        if let Some(state) = state
            && !steps.is_empty()
        {
            steps.push(WalkStep::done(Event::EndOfFile(state)));
        }
        steps
    }

    /// Walks `file`, as one more level of nesting.
    pub fn file(self: &Arc<Self>, file: Node) -> Steps<'a> {
        if let Some(search) = self.scope.search()
            && (!search.passes(&file.location) || search.catches(&file))
        {
            return Vec::new();
        }
        match file.deeper() {
            Ok(file) => {
                let format = FileFormat::of(&file.data);
                self.contents(file, format)
            }
            Err(error) => vec![WalkStep::error(error)],
        }
    }

    /// Walks a file whose level has been counted.
    pub fn contents(self: &Arc<Self>, file: Node, format: FileFormat) -> Steps<'a> {
        if format.is_archive() {
            if let Some(solid) = Solid::of(&file, format, self.threads) {
                return vec![
                    self.later(0, |walker| walker.solid_or_image(solid)).weighing(file.size()),
                ];
            }
            return self.archive(&file, format);
        }
        let mut steps = self.watch(|watcher| watcher.file(&file, format));
        steps.extend(match format {
            FileFormat::Compressed(codec) => {
                vec![self.later(SPOOL_IN_MEMORY, move |walker| walker.compressed(&file, codec))]
            }
            _ => self.code_file(&file, format),
        });
        steps
    }

    /// What the watcher, if there is one, says to `tell`.
    pub fn watch(
        &self,
        tell: impl FnOnce(&dyn Watcher<AnyResult>) -> Option<Result<AnyResult>>,
    ) -> Steps<'a> {
        let told = self.watcher.as_deref().and_then(tell);
        Vec::from_iter(told.map(Event::Result).map(WalkStep::done))
    }

    fn archive(self: &Arc<Self>, archive: &Node, format: FileFormat) -> Steps<'a> {
        let members = members_of(archive, format);
        let mut steps = Vec::with_capacity(members.len());
        for member in members {
            let memory = member.as_ref().map_or(0, ArchiveMember::inflated_size);
            let memory = memory.min(SPOOL_IN_MEMORY);
            let size = member.as_ref().map_or(0, ArchiveMember::size);
            steps.push(self.later(memory, move |walker| walker.member(&member?)).weighing(size));
        }
        steps
    }

    fn member(self: &Arc<Self>, member: &ArchiveMember) -> Result<Steps<'a>> {
        let file = match member.external_path() {
            // A URI's spans are of one file, and such a member is known by its own path.
            Some(_) if matches!(self.scope, Scope::Towards(_) | Scope::Member(_)) => None,
            Some(name) => thin::open_member(member.archive(), name)?,
            None => {
                let stored = member.stored()?;
                let is_included =
                    self.scope.includes(&stored.node.location, member.is_compressed());
                if is_included { Some(stored.open()?) } else { None }
            }
        };
        Ok(file.map(|file| self.file(file)).unwrap_or_default())
    }

    fn compressed(self: &Arc<Self>, file: &Node, codec: Codec) -> Result<Steps<'a>> {
        if !self.scope.includes(&file.location, true) {
            return Ok(Vec::new());
        }
        if let Some(solid) = Solid::of(file, FileFormat::Compressed(codec), self.threads) {
            return self.solid_or_image(solid);
        }
        let inflated = file.inflate_file(codec)?;
        let mut steps = self.file(inflated.node);
        steps.extend(inflated.failure.map(WalkStep::error));
        Ok(steps)
    }

    fn solid_or_image(self: &Arc<Self>, solid: Solid) -> Result<Steps<'a>> {
        #[cfg(feature = "packages")]
        if let Some(image) = Container::in_archive(&solid)? {
            return Ok(self.container(image));
        }
        let catalog = Catalog::of(vec![solid.clone()]);
        Ok(vec![self.solid(solid, catalog)])
    }

    /// A file that holds no other files.
    fn code_file(&self, file: &Node, format: FileFormat) -> Steps<'a> {
        let mut reader = SetReader::new(self.options);
        reader.file(file, format);
        file.data.release();
        let mut steps = Vec::new();
        for sighting in reader.finish() {
            match sighting {
                Sighting::Set(set) => steps.extend(self.set_and_nested(set, file)),
                other => steps.extend(self.report(other)),
            }
        }
        steps
    }

    /// The steps for `set`, which lies in `outer`, then those for the bundles in its entries.
    fn set_and_nested(&self, mut set: ImageSet, outer: &Node) -> Steps<'a> {
        // The members of a kpack archive are known only by its sets.
        if self.scope.search().is_some_and(|search| !search.covers(set.location())) {
            return Vec::new();
        }
        if !self.options.searches_data {
            return (self.consume)(set);
        }
        let nested = nested::open_entries(&mut set, outer, self.options);
        let stored = match &set {
            ImageSet::Bundle(bundle) => Some(bundle.stored.clone()),
            ImageSet::Image(_) => None,
        };
        let mut steps = (self.consume)(set);
        // A listing looks at the same pages, so they are given back only after it.
        if let Some(stored) = stored {
            stored.release();
        }
        steps.extend(nested.into_iter().flat_map(|sighting| self.report(sighting)));
        steps
    }

    fn report(&self, sighting: Sighting) -> Steps<'a> {
        match sighting {
            Sighting::Set(set) => (self.consume)(set),
            Sighting::Moved(moved) => vec![WalkStep::done(Event::Moved(moved))],
            Sighting::Damage(error) => vec![WalkStep::error(error)],
        }
    }

    /// Leaves `step`, which holds about `memory` bytes, for any thread to take.
    pub fn later(
        self: &Arc<Self>,
        memory: u64,
        step: impl FnOnce(&Arc<Self>) -> Result<Steps<'a>> + Send + 'a,
    ) -> WalkStep<'a> {
        self.later_metered(memory, |walker, _| step(walker))
    }

    /// Like [`Walker::later`], for a step that tells of its own progress.
    pub fn later_metered(
        self: &Arc<Self>,
        memory: u64,
        step: impl FnOnce(&Arc<Self>, &mut Meter) -> Result<Steps<'a>> + Send + 'a,
    ) -> WalkStep<'a> {
        let walker = self.clone();
        WalkStep::metered(memory, move |meter| {
            step(&walker, meter).unwrap_or_else(|error| vec![WalkStep::error(error)])
        })
    }
}
