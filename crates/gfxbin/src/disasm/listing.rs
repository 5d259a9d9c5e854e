//! The part of a code object that is to be disassembled.

use std::fmt;

use super::layout::Layout;
use super::reader::{LineReader, with_cache};
use super::source::SourceTable;
use super::{Line, Source, dwarf};
use crate::base::Result;
use crate::code::{DetachedFunction, Function};
use crate::code_object::CodeObject;
use crate::image::{Image, KernelFilter};
use crate::io::Bytes;
use crate::target::TargetId;

/// What a listing shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Give branches labels, and leave out addresses and encodings, so that listings can be diffed.
    pub labels: bool,
    /// Show the source line of each instruction, where the object has DWARF.
    pub lines: bool,
    /// Show the registers that are live before each instruction, in the place of its encoding.
    pub live: bool,
}

/// The chosen functions of one code object. Nothing is decoded until lines are asked for.
///
/// It displays as `llvm-objdump -d` prints the object.
pub struct Listing {
    pub(super) image: Image,
    file: String,
    target: Option<TargetId>,
    pub(super) data: Bytes,
    pub(super) options: Options,
    pub(super) layout: Layout,
    pub(super) sources: SourceTable,
    /// If live registers are shown, all of the object's, in the order of their bytes.
    pub(super) functions: Vec<DetachedFunction>,
}

impl Listing {
    /// The functions of `image` that `kernels` keeps, or `None` if it is no code object.
    pub fn new(image: &Image, kernels: &KernelFilter, options: Options) -> Result<Option<Self>> {
        let Some(object) = image.code_object()? else { return Ok(None) };
        let mut listing = Self {
            image: image.clone(),
            file: image.location().file(),
            target: object.target().or_else(|| image.target().cloned()),
            data: image.data()?,
            options,
            layout: Layout::default(),
            sources: SourceTable::default(),
            functions: Vec::new(),
        };
        let kernels = &kernels.for_image(image);
        listing.read(&object, kernels).map_err(|error| error.within(image.location()))?;
        Ok(Some(listing))
    }

    fn read(&mut self, object: &CodeObject<'_>, kernels: &KernelFilter) -> Result<()> {
        let gpu = self.target.as_ref().and_then(TargetId::processor);
        self.layout = Layout::read(object, gpu, kernels)?;
        if self.options.lines && !self.is_empty() {
            self.sources = dwarf::source_table(object)?;
        }
        if self.options.live && !self.is_empty() {
            self.functions = object.functions()?.into_iter().map(Function::detach).collect();
            self.functions
                .sort_unstable_by_key(|function| (function.bytes().start, function.bytes().end));
        }
        Ok(())
    }

    /// The image's [file name](crate::Location::file), made once, as every row of JSON has it.
    #[doc(hidden)]
    pub fn file(&self) -> &str {
        &self.file
    }

    /// What it shows.
    pub fn options(&self) -> Options {
        self.options
    }

    /// The GPU that the code is for.
    pub fn target(&self) -> Option<&TargetId> {
        self.target.as_ref()
    }

    /// Whether there is no code that the filter keeps.
    pub fn is_empty(&self) -> bool {
        self.layout.functions.is_empty()
    }

    /// Whether instructions are decoded. Before gfx8, or for an unknown GPU, they are shown as data.
    pub fn is_decoded(&self) -> bool {
        self.layout.functions.iter().all(|function| function.decoder.is_some())
    }

    /// Whether source lines were asked for and found.
    pub fn has_sources(&self) -> bool {
        !self.sources.is_empty()
    }

    /// The source line of the code at `address` in a linked object, if [`Options::lines`] is set.
    pub fn source_at(&self, address: u64) -> Option<Source<'_>> {
        self.sources.at(address)
    }

    /// The source line of the code that `line` shows, if [`Options::lines`] is set.
    pub fn source_of(&self, line: &Line<'_>) -> Option<Source<'_>> {
        self.sources.at(line.place)
    }

    /// Decodes the code, and calls `visit` with each line in turn.
    pub fn for_each_line(&self, mut visit: impl FnMut(&Line<'_>)) {
        let mut reader = LineReader::new(0..self.layout.functions.len());
        with_cache(|cache| {
            while !reader.is_done() {
                reader.step(self, cache, &mut visit);
            }
        });
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        self.image.release();
    }
}

impl fmt::Debug for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Listing({}, {} functions)", self.image.location(), self.layout.functions.len())
    }
}
