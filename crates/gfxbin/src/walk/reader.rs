//! The one reading of a file into image sets: finding its bundles and bare code objects, in order.
//!
//! [`super::bundles`] adds each form of bundle, [`super::stores`] the kernel stores, [`super::host`]
//! the sections of a host file, and [`super::nested`] what is wrapped in an entry.

use super::node::{Discovery, Node};
use super::sniff::FileFormat;
use super::{Moved, embedded};
use crate::base::{Error, Result, Span, Step};
use crate::format::Format;
use crate::format::bundle::{compressed, offload_binary};
use crate::format::elf::{self, Elf};
use crate::image::{Image, ImageSet};

/// How closely a file is looked at.
#[derive(Clone, Copy, Debug)]
pub(super) struct ReadOptions {
    /// See [`Walk::search_data`](super::Walk::search_data).
    pub searches_data: bool,
    pub checks: Checks,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { searches_data: true, checks: Checks::Usual }
    }
}

/// How much of what is read is also checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Checks {
    /// As the HIP runtime does, which never looks at a compressed bundle's hash.
    Unhashed,
    /// Whatever is inflated is known to be whole.
    Usual,
    /// Also the wrappers, and every size and hash of a compressed bundle.
    Strict,
}

/// One thing that was met in a file.
pub(super) enum Sighting {
    Set(ImageSet),
    Moved(Moved),
    Damage(Error),
}

/// Where to go on after a bundle or a code object, counted from its start.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub size: u64,
    /// Whether the next one follows. If not, only a search can find it.
    pub is_intact: bool,
}

impl Extent {
    pub fn intact(size: u64) -> Self {
        Self { size, is_intact: true }
    }

    /// Of something whose size is not known: the search goes on after its first byte.
    const UNREADABLE: Self = Self { size: 1, is_intact: false };
}

pub(super) struct SetReader {
    pub options: ReadOptions,
    pub sightings: Vec<Sighting>,
    bundle_count: usize,
}

impl SetReader {
    pub fn new(options: ReadOptions) -> Self {
        Self { options, sightings: Vec::new(), bundle_count: 0 }
    }

    pub fn finish(self) -> Vec<Sighting> {
        self.sightings
    }

    /// Reads a file that holds no other files.
    pub fn file(&mut self, file: &Node, format: FileFormat) {
        match format {
            FileFormat::Image(Format::Elf) => self.loose_code_objects(file),
            FileFormat::Image(Format::Bitcode | Format::Spirv) if is_loose_device_code(file) => {
                self.push_image(Image::bare(file.location.clone(), file.data.clone()));
            }
            FileFormat::Image(_) => {
                self.check_store_file(file);
                self.search(file);
            }
            FileFormat::Bundles => self.sequence(file),
            FileFormat::TextBundle { comment } => self.text_bundle(file, comment),
            FileFormat::Kpack => self.kpack(file),
            FileFormat::Aks2 => self.aks2(file),
            FileFormat::Sqlite => self.database(file),
            FileFormat::Host => {
                self.host(file);
                self.check_wrappers(file);
            }
            _ => {}
        }
    }

    /// Bundles that follow each other, with zeros between them. Each one's own sizes lead to the
    /// next, since a payload can contain any magic.
    pub fn sequence(&mut self, area: &Node) {
        let mut end = 0;
        while let Some(start) = area.skip_zeros(end) {
            let extent = self.item(area, start);
            end = start + extent.size;
            if !extent.is_intact {
                return self.search_from(area, end);
            }
        }
    }

    /// Data that may have GPU code anywhere in it. Even a quick walk looks at its first bytes.
    pub fn search(&mut self, area: &Node) {
        if self.options.searches_data || embedded::is_candidate(&area.data) {
            self.search_from(area, 0);
        }
    }

    pub fn search_from(&mut self, area: &Node, start: u64) {
        let Ok(rest) = area.rest(start) else { return };
        let mut end = 0;
        for offset in embedded::candidates(&rest.data) {
            if offset >= end {
                end = offset + self.item(&rest, offset).size;
            }
        }
    }

    /// Reads the bundle or code object at `offset`, and notes any damage.
    pub fn item(&mut self, area: &Node, offset: u64) -> Extent {
        let Ok(mut rest) = area.rest(offset) else { return Extent::UNREADABLE };
        let extent = if elf::is_amdgpu(&rest.data) {
            self.bare_code_object(&rest)
        } else {
            rest = self.next_bundle(&rest);
            self.any_bundle(&rest)
        };
        let Some(extent) = self.or_note(&rest, extent) else { return Extent::UNREADABLE };
        if let Ok(item) = rest.data.slice(Span::new(0, extent.size), "") {
            item.release();
        }
        extent
    }

    fn any_bundle(&mut self, rest: &Node) -> Result<Extent> {
        if rest.data.starts_with(compressed::MAGIC) {
            self.compressed_bundle(rest)
        } else if rest.data.starts_with(offload_binary::MAGIC) {
            self.offload_binary(rest)
        } else {
            self.binary_bundle(rest)
        }
    }

    fn bare_code_object(&mut self, rest: &Node) -> Result<Extent> {
        let size = Elf::parse(&rest.data)?.extent()?;
        let object = rest.part(Span::new(0, size), "the code object")?;
        self.push_image(Image::bare(object.location, object.data));
        Ok(Extent::intact(size))
    }

    pub fn push_image(&mut self, image: Image) {
        self.sightings.push(Sighting::Set(ImageSet::Image(image)));
    }

    /// `node` as the next bundle of its file.
    pub fn next_bundle(&mut self, node: &Node) -> Node {
        let index = self.bundle_count;
        self.bundle_count += 1;
        node.clone().then(Step::Bundle(index))
    }

    /// The value, or `None` after noting the error as damage in `node`.
    pub fn or_note<T>(&mut self, node: &Node, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.sightings.push(Sighting::Damage(node.locate(error)))).ok()
    }
}

/// Packages hold bitcode and SPIR-V of many kinds (device libraries, Vulkan shaders) that is no
/// GPU's image, so a loose module counts only if it was asked for and is for AMD.
fn is_loose_device_code(file: &Node) -> bool {
    if !matches!(file.discovery, Discovery::Named) {
        return false;
    }
    Format::of(&file.data) == Format::Spirv || (mentions(file, "amdgcn") && !is_host_bitcode(file))
}

/// The host's bitcode, from `-flto`, can mention the GPU in the code that it embeds.
fn is_host_bitcode(file: &Node) -> bool {
    mentions(file, "__hip_fatbin_wrapper") || mentions(file, "llvm.embedded.object")
}

fn mentions(file: &Node, text: &str) -> bool {
    memchr::memmem::find(&file.data, text.as_bytes()).is_some()
}
