//! Writing a quiet baseline.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{self, MAIN_SEPARATOR};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{COLUMNS, Line, VERSION, Values};
use crate::analysis::diff::Inventory;
use crate::analysis::diff::inventory::{Record, Unit};
use crate::analysis::diff::names::with_neutral_hash;
use crate::base::text::is_unprintable;
use crate::base::{Error, ErrorKind, Result};
use crate::image::{KernelFilter, Variant};
use crate::target::TargetId;

/// One code object, with the kernels that are saved of it.
struct Image<'a> {
    unit: &'a Unit,
    records: Vec<&'a Record>,
}

/// What was compiled together, on all its targets.
#[derive(Default)]
struct Section<'a> {
    variant: Option<&'a str>,
    kernels: BTreeMap<KernelCopy<'a>, BTreeMap<&'a str, &'a Record>>,
}

/// The static kernels of units that were linked into one code object can share a name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct KernelCopy<'a> {
    name: Cow<'a, str>,
    number: usize,
}

/// What the images of one section have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kinship<'a> {
    variant: Option<&'a str>,
    bundle: Option<usize>,
    /// Outside a bundle, only their kernels tell.
    contents: Option<u64>,
}

impl Inventory {
    /// The kernels that `filter` keeps, as a baseline that is quiet in version control. It has a
    /// line for each kernel, in an order and with paths that do not depend on where it was built.
    ///
    /// It is an error if a part of the input could not be read, and one of the kind
    /// [`NoMatch`](ErrorKind::NoMatch) if there is no kernel to save.
    ///
    /// ```
    /// use gfxbin::analysis::diff::{Diff, Inventory};
    /// use gfxbin::{Input, Walk};
    ///
    /// # std::env::set_current_dir("../..")?;
    /// let build = Inventory::read(&Walk::new("examples/libdemo.so"));
    /// let text = build.to_baseline(&Default::default())?;
    /// let saved = Inventory::read(&Walk::new(Input::Memory("saved".into(), text.into_bytes().into())));
    /// assert!(Diff::between(&saved, &build, &Default::default(), &Default::default()).passed());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_baseline(&self, filter: &KernelFilter) -> Result<String> {
        if let Some(error) = self.errors.first() {
            return Err(error.clone());
        }
        if self.records.iter().any(|record| record.is_first_format) {
            return Err(Error::invalid(
                "the first release saved these rows, and rated occupancy in another way; \
                 they still serve as they are, or save the baseline from the binaries",
            ));
        }
        let files = self.images_by_file(filter);
        if files.values().flatten().all(|image| image.records.is_empty()) {
            return Err(Error::new(ErrorKind::NoMatch, "there are no kernels to save"));
        }

        let figures = COLUMNS.iter().map(|column| column.key.to_owned()).collect();
        let mut text = String::new();
        push(&mut text, &Line::GfxbinBaseline { version: VERSION, figures });
        for (file, images) in files {
            push(&mut text, &Line::File(file));
            push_kernelless(&mut text, &images);
            sections(&images).into_iter().for_each(|section| push_section(&mut text, section));
        }
        push(&mut text, &Line::End {});
        Ok(text)
    }

    /// The selected images under each file's name, which counts from the inputs' common folder.
    fn images_by_file(&self, filter: &KernelFilter) -> BTreeMap<String, Vec<Image<'_>>> {
        let images = self.units.iter().map(|unit| Image { unit, records: Vec::new() });
        let mut images = Vec::from_iter(images);
        for record in &self.records {
            let image = &mut images[record.unit];
            if filter.matches_variant(image.unit.variant.as_ref()) || filter.matches(&record.name) {
                image.records.push(record);
            }
        }

        let names = HashSet::from_iter(self.units.iter().map(|unit| &unit.file));
        let paths: HashMap<&Arc<str>, String> =
            names.into_iter().map(|name| (name, absolute(name))).collect();
        let roots = Vec::from_iter(self.roots.iter().map(|root| absolute(root)));
        let folder = common_folder(paths.values().chain(&roots).filter(|path| !path.is_empty()));

        let mut files: BTreeMap<String, Vec<Image>> = BTreeMap::new();
        for image in images.into_iter().filter(|image| image.unit.is_selected) {
            let name = paths[&image.unit.file].strip_prefix(folder).unwrap_or_default();
            files.entry(name.to_owned()).or_default().push(image);
        }
        files
    }
}

/// `file` from the root, with `/` on any system. The rows of a baseline may name no file.
fn absolute(file: &str) -> String {
    let path = path::absolute(file).unwrap_or_default();
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// The longest start of all the `paths` that ends a folder or a package.
fn common_folder<'a>(mut paths: impl Iterator<Item = &'a String> + Clone) -> &'a str {
    let first = paths.next().map_or("", String::as_str);
    let mut folders = first.rmatch_indices(['/', '!']).map(|(at, _)| &first[..=at]);
    folders.find(|folder| paths.clone().all(|path| path.starts_with(folder))).unwrap_or_default()
}

fn target_of(unit: &Unit) -> &str {
    unit.target.as_ref().map_or("", TargetId::as_str)
}

/// The sections of one file, sorted by what they hold, so that the order of linking does not show.
fn sections<'a>(images: &[Image<'a>]) -> Vec<Section<'a>> {
    let mut sections: Vec<Section> = Vec::new();
    // Like images for one target go to one section after another.
    let mut counts = HashMap::default();
    let mut indices = HashMap::default();
    for image in images.iter().filter(|image| !image.records.is_empty()) {
        let Unit { bundle, contents, .. } = *image.unit;
        let variant = image.unit.variant.as_ref().map(Variant::name);
        let kinship = Kinship { variant, bundle, contents: bundle.is_none().then_some(contents) };
        let count = counts.entry((kinship, target_of(image.unit))).or_insert(0);
        let index = *indices.entry((kinship, *count)).or_insert(sections.len());
        *count += 1;
        if index == sections.len() {
            sections.push(Section { variant, ..Section::default() });
        }
        sections[index].add(image);
    }

    // Only their order tells namesakes apart, so that is kept.
    let namesakes = unlike_namesakes(images);
    let has_namesake = |section: &Section| {
        let mut records = section.kernels.values().flat_map(BTreeMap::values);
        records.any(|record| namesakes.contains(&record.identity))
    };
    let (in_order, mut sorted): (Vec<_>, Vec<_>) = sections.into_iter().partition(has_namesake);
    sorted.sort_by(|a, b| {
        let by_variant = a.variant.cmp(&b.variant);
        let by_names = || a.kernels.keys().cmp(b.kernels.keys());
        by_variant.then_with(by_names).then_with(|| a.targets().cmp(b.targets()))
    });
    sorted.extend(in_order);
    sorted
}

/// The identities that several kernels for one target have, with different figures.
fn unlike_namesakes(images: &[Image]) -> HashSet<u64> {
    let mut first_figures = HashMap::default();
    let mut namesakes = HashSet::default();
    for image in images {
        for record in &image.records {
            let key = (record.identity, target_of(image.unit));
            if *first_figures.entry(key).or_insert(&record.figures) != &record.figures {
                namesakes.insert(record.identity);
            }
        }
    }
    namesakes
}

impl<'a> Section<'a> {
    fn add(&mut self, image: &Image<'a>) {
        let mut counts = HashMap::default();
        for &record in &image.records {
            let count = counts.entry(record.identity).or_insert(0);
            let copy = KernelCopy { name: with_neutral_hash(&record.name), number: *count };
            *count += 1;
            self.kernels.entry(copy).or_default().insert(target_of(image.unit), record);
        }
    }

    fn targets(&self) -> impl Iterator<Item = &str> {
        self.kernels.values().flat_map(BTreeMap::keys).copied()
    }
}

/// Adds the targets that no kernel of the file tells of.
fn push_kernelless(text: &mut String, images: &[Image]) {
    let targets = |is_wanted: fn(&Image) -> bool| -> BTreeSet<String> {
        let wanted = images.iter().filter(|image| is_wanted(image));
        wanted.map(|image| target_of(image.unit).to_owned()).collect()
    };
    let compiled = targets(|image| image.unit.is_compiled);
    let kernelless = &compiled - &targets(|image| !image.records.is_empty());
    if !kernelless.is_empty() {
        push(text, &Line::NoKernels(Vec::from_iter(kernelless)));
    }
    let uncompiled = targets(|image| !image.unit.is_compiled);
    if !uncompiled.is_empty() {
        push(text, &Line::Uncompiled(Vec::from_iter(uncompiled)));
    }
}

fn push_section(text: &mut String, section: Section) {
    push(text, &Line::Unit(section.variant.map(str::to_owned)));
    for (copy, builds) in section.kernels {
        let builds = builds.into_iter().map(|(target, record)| (target.to_owned(), values(record)));
        push(text, &Line::Kernel(copy.name.into_owned(), builds.collect()));
    }
}

fn values(record: &Record) -> Values {
    let mut values = Vec::from_iter(COLUMNS.iter().map(|column| (column.get)(record)));
    while values.pop_if(|last| last.is_none()).is_some() {}
    values
}

fn push(text: &mut String, line: &Line) {
    let json = serde_json::to_string(line).expect("every key of a line is a string");
    // JSON must escape only the ASCII controls, and a terminal obeys more than those.
    for c in json.chars() {
        if is_unprintable(c) {
            text.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            text.push(c);
        }
    }
    text.push('\n');
}
