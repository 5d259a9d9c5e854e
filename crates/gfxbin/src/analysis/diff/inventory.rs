//! One side of a comparison: every kernel's figures, in little memory.

use std::sync::Arc;

use foldhash::HashMap;

use super::baseline::{self, BadRow, BaselineError, BaselineFormat};
use super::fingerprint::{Fingerprints, hash};
use super::names::without_unit_hash;
use super::{Figures, first_format, gpus, quiet};
use crate::analysis::kernels::RowMaker;
use crate::analysis::{Launch, Limiter};
use crate::base::platform::path_text;
use crate::base::{Error, Result};
use crate::format::archive::zip;
use crate::image::{Image, Variant};
use crate::target::{TargetFilter, TargetId};
use crate::walk::{Input, Survey, Walk};

/// One kernel.
#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    /// An index into [`Inventory::units`].
    pub unit: usize,
    pub name: Arc<str>,
    /// The same for names that differ only in a compilation unit's hash, and not for two variants.
    pub identity: u64,
    pub figures: Figures,
    /// A baseline has none.
    pub fingerprint: Option<u64>,
    pub is_limited_by_vgprs: bool,
    pub may_hide_spills: bool,
    pub occupancy_is_upper_bound: bool,
    /// Whether it is a row of a baseline in the first format.
    pub is_first_format: bool,
}

/// One image: a compilation unit's code for one target.
#[derive(Clone, Debug)]
pub(super) struct Unit {
    pub file: Arc<str>,
    pub target: Option<TargetId>,
    pub variant: Option<Variant>,
    /// The index of its bundle in the file. A baseline has none.
    pub bundle: Option<usize>,
    /// The processor's number in the code object's header. A baseline has none.
    pub elf_machine: Option<u8>,
    /// Whether the target filter keeps it. The others are read only to be paired with those.
    pub is_selected: bool,
    /// Bitcode and SPIR-V are not, and have no kernels yet.
    pub is_compiled: bool,
    /// Whether a baseline in the first format may lack it, although the build had it.
    pub may_be_unlisted: bool,
    /// The sum of its kernels' identities, by which it is known in another build.
    pub contents: u64,
}

/// An image's kernels, as a worker thread has read them.
struct ImageKernels {
    unit: Unit,
    kernels: Vec<NamedRecord>,
}

/// A record whose name is not yet shared with the other kernels of that name.
struct NamedRecord {
    name: String,
    record: Record,
}

/// What the rows of one image have in common in a baseline.
#[derive(PartialEq, Eq, Hash)]
struct SavedImage {
    file: String,
    target: Option<String>,
    uri: Option<String>,
    variant: Option<String>,
}

/// What a baseline says of one image.
pub(super) struct SavedUnit<'a> {
    pub file: &'a str,
    pub target: Option<&'a str>,
    pub variant: Option<&'a str>,
    pub is_compiled: bool,
}

/// The kernels of a build, from its binaries or from a baseline.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// The parts that could not be read. With any, a comparison has a [`Gap`](super::Gap).
    pub errors: Vec<Error>,
    /// What the inputs hold, whether or not the target filter kept it.
    pub survey: Survey,
    pub(super) records: Vec<Record>,
    pub(super) units: Vec<Unit>,
    /// The files of the directories and wheels among the inputs, with GPU code or without.
    pub(super) files: Vec<Arc<str>>,
    /// What the names of the files in each directory or package among the inputs start with.
    pub(super) roots: Vec<String>,
    /// The selected targets, and those that they may be paired with.
    relatives: TargetFilter,
    /// A library has each name once for every GPU.
    names: HashMap<Arc<str>, u64>,
}

impl Inventory {
    /// Reads all that can be read of the walk's inputs.
    pub fn read(walk: &Walk) -> Self {
        Self::read_along(walk, |_| Ok(()), drop)
    }

    /// Like [`Inventory::read`]. In the same pass `inspect` sees every image that the walk keeps,
    /// on any thread, and `collect` gets what it returns, in file order.
    #[doc(hidden)]
    pub fn read_along<T: Send + 'static>(
        walk: &Walk,
        inspect: impl Fn(&Image) -> Result<T> + Send + Sync + 'static,
        mut collect: impl FnMut(T),
    ) -> Self {
        let relatives = gpus::with_relatives(walk.target_filter());
        let mut inventory = Self { relatives, ..Self::default() };
        let mut binaries = Vec::new();
        let mut texts = Vec::new();
        for input in walk.inputs() {
            match inventory.add_if_baseline(input, walk, &mut texts) {
                Ok(binary) => binaries.extend(binary),
                Err(error) => inventory.errors.push(error),
            }
        }

        inventory.roots = binaries.iter().filter_map(root_of).collect();

        let selection = walk.target_filter().clone();
        let wider = walk.over(binaries).targets(inventory.relatives.clone());
        let mut results = wider.stream_images(move |image| {
            let is_selected = selection.matches(image.target());
            let kernels = ImageKernels::of(image, is_selected)?;
            let inspected = if is_selected { Some(inspect(image)?) } else { None };
            Ok((kernels, inspected))
        });
        for result in &mut results {
            match result {
                Ok((kernels, inspected)) => {
                    inventory.add_image(kernels);
                    inspected.into_iter().for_each(&mut collect);
                }
                Err(error) => inventory.errors.push(error),
            }
        }
        inventory.add_survey(results.survey().clone(), &texts);
        inventory
    }

    /// Whether there are no kernels.
    #[doc(hidden)]
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// Adds what the walk over the binaries passed. Those of `texts` with no GPU code are errors.
    fn add_survey(&mut self, mut survey: Survey, texts: &[String]) {
        for input in survey.empty_inputs.extract_if(.., |input| texts.contains(input)) {
            self.errors.push(BaselineError::OtherText { input }.into());
        }
        self.files.extend(survey.moved.iter().map(|moved| moved.location.file().into()));
        self.survey += survey;
        self.survey.kept -= self.units.iter().filter(|unit| !unit.is_selected).count();
    }

    /// Every kernel's name, once, and every variant's.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let variants = self.units.iter().filter_map(|unit| unit.variant.as_ref());
        self.names.keys().map(|name| &**name).chain(variants.map(Variant::name))
    }

    /// Returns the input to walk, if it is not a baseline. Any other text's name goes to `texts`.
    fn add_if_baseline(
        &mut self,
        input: &Input,
        walk: &Walk,
        texts: &mut Vec<String>,
    ) -> Result<Option<Input>> {
        let Some((data, again)) = input.peek()? else {
            let files = walk.over(vec![input.clone()]).files();
            self.files.extend(files.iter().map(|path| path_text(path).into()));
            return Ok(Some(input.clone()));
        };
        if let Some(format) = BaselineFormat::of(&data) {
            let earlier_records = self.records.len();
            let selection = walk.target_filter();
            let input = input.to_string();
            let added = if quiet::is_quiet(&data) {
                let added = self.add_quiet(&data, selection);
                added.map_err(|BadRow(cause)| BaselineError::BadLine { input, cause })
            } else {
                let added = self.add_rows(format, &data, selection);
                added.map_err(|BadRow(cause)| BaselineError::BadRow { input, cause })
            };
            // The rows before a bad one would pass for a smaller build.
            added.inspect_err(|_| self.records.truncate(earlier_records))?;
            return Ok(None);
        }
        if data.starts_with(zip::MAGIC) {
            let members = zip::members(&data).into_iter().flatten();
            self.files.extend(members.map(|member| format!("{input}!{}", member.name).into()));
        } else if baseline::is_text(&data) {
            texts.push(input.to_string());
        }
        Ok(Some(again))
    }

    fn add_rows(
        &mut self,
        format: BaselineFormat,
        data: &[u8],
        selection: &TargetFilter,
    ) -> Result<(), BadRow> {
        // The rows may have been sorted, so an image's need not follow one another.
        let mut units: HashMap<SavedImage, Option<usize>> = HashMap::default();
        format.read(data, |row| {
            let record = Record {
                figures: row.figures(),
                occupancy_is_upper_bound: row.occupancy_is_upper_bound == Some(true),
                is_limited_by_vgprs: row.limited_by.as_deref() == Some("vgprs"),
                is_first_format: row.is_first_format(),
                ..Record::default()
            };
            let image = SavedImage {
                file: row.file.into_owned(),
                target: row.target,
                uri: row.uri,
                variant: row.variant,
            };
            let unit = *units.entry(image).or_insert_with_key(|image| {
                let saved = SavedUnit {
                    file: &image.file,
                    target: image.target.as_deref(),
                    variant: image.variant.as_deref(),
                    is_compiled: true,
                };
                self.add_saved_unit(saved, selection)
            });
            if let Some(unit) = unit {
                self.add(&row.name, Record { unit, ..record });
            }
        })
    }

    /// `None` if the unit is neither selected nor needed to be paired with one that is.
    pub(super) fn add_saved_unit(
        &mut self,
        saved: SavedUnit,
        selection: &TargetFilter,
    ) -> Option<usize> {
        let target = saved.target.map(first_format::target);
        self.survey.images += 1;
        self.survey.targets.extend(target.clone());
        let is_selected = selection.matches(target.as_ref());
        if !is_selected && !self.relatives.matches(target.as_ref()) {
            return None;
        }
        self.survey.kept += 1;
        Some(self.add_unit(Unit {
            variant: saved.variant.map(Variant::named),
            is_compiled: saved.is_compiled,
            ..Unit::new(saved.file, target, is_selected)
        }))
    }

    fn add_image(&mut self, ImageKernels { unit, kernels }: ImageKernels) {
        let unit = self.add_unit(unit);
        for NamedRecord { name, record } in kernels {
            self.add(&name, Record { unit, ..record });
        }
    }

    pub(super) fn add_unit(&mut self, unit: Unit) -> usize {
        self.units.push(unit);
        self.units.len() - 1
    }

    pub(super) fn add(&mut self, name: &str, mut record: Record) {
        if let Some((known, identity)) = self.names.get_key_value(name) {
            record.name = known.clone();
            record.identity = *identity;
        } else {
            record.name = name.into();
            record.identity = hash(without_unit_hash(name).as_bytes());
            self.names.insert(record.name.clone(), record.identity);
        }
        let unit = &mut self.units[record.unit];
        record.identity ^= unit.variant_identity();
        unit.contents = unit.contents.wrapping_add(record.identity);
        self.records.push(record);
    }
}

fn root_of(input: &Input) -> Option<String> {
    let Input::Path(path) = input else { return None };
    Some(format!("{input}{}", if path.is_dir() { '/' } else { '!' }))
}

impl Unit {
    pub fn new(file: &str, target: Option<TargetId>, is_selected: bool) -> Self {
        Self {
            file: file.into(),
            target,
            variant: None,
            bundle: None,
            elf_machine: None,
            is_selected,
            is_compiled: true,
            may_be_unlisted: false,
            contents: 0,
        }
    }

    pub fn of(image: &Image, is_selected: bool) -> Self {
        let unit = Self::new(&image.location().file(), image.target().cloned(), is_selected);
        Self { variant: image.variant().cloned(), bundle: image.location().bundle(), ..unit }
    }

    /// The same for one variant on every GPU, and 0 for an image that is no variant.
    pub fn variant_identity(&self) -> u64 {
        self.variant.as_ref().map_or(0, |variant| hash(variant.key().as_bytes()))
    }
}

impl ImageKernels {
    fn of(image: &Image, is_selected: bool) -> Result<Self> {
        let unit = Unit {
            may_be_unlisted: image.variant().is_some()
                || first_format::may_have_missed(image.location()),
            ..Unit::of(image, is_selected)
        };
        let Some(object) = image.code_object()? else {
            return Ok(Self { unit: Unit { is_compiled: false, ..unit }, kernels: Vec::new() });
        };
        let unit = Unit { elf_machine: Some(object.flags().machine), ..unit };
        let kernels = object.kernels()?;
        let mut fingerprints = Fingerprints::new(&object, &kernels)?;
        let maker = RowMaker::new(image, &object, Launch::default());
        let kernels = kernels.iter().map(|kernel| {
            let row = maker.row(kernel);
            let record = Record {
                figures: Figures::from(&row),
                fingerprint: fingerprints.of(kernel),
                is_limited_by_vgprs: row.limited_by == Some(Limiter::Vgprs),
                may_hide_spills: row.resources.may_hide_spills(),
                occupancy_is_upper_bound: row.occupancy_is_upper_bound,
                ..Record::default()
            };
            NamedRecord { name: row.name, record }
        });
        Ok(Self { unit, kernels: kernels.collect() })
    }
}
