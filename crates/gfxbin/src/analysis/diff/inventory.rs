//! One side of a comparison: every kernel's figures, in little memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::baseline;
use crate::analysis::{self, KernelRow};
use crate::{Error, Input, KernelFilter, Result, Survey, TargetId, Walk};

/// What is compared of a kernel. See [`KernelRow`] for each; one that is unknown is never a regression.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "these are the fields of a kernel row")]
#[non_exhaustive]
pub struct Figures {
    pub vgprs: Option<u32>,
    pub agprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub vgpr_spills: Option<u32>,
    pub sgpr_spills: Option<u32>,
    pub scratch: Option<u32>,
    pub lds: Option<u32>,
    pub wavefront_size: Option<u32>,
    pub code_size: Option<u32>,
    pub occupancy: Option<u32>,
}

impl Figures {
    /// Spills of both kinds.
    pub fn spills(&self) -> Option<u32> {
        Some(self.vgpr_spills?.saturating_add(self.sgpr_spills?))
    }
}

impl From<&KernelRow> for Figures {
    fn from(row: &KernelRow) -> Self {
        let narrow = |figure: Option<u64>| figure.map(|n| u32::try_from(n).unwrap_or(u32::MAX));
        let needs = &row.resources;
        Self {
            vgprs: narrow(needs.vgprs),
            agprs: narrow(Some(needs.agprs)),
            sgprs: narrow(needs.sgprs),
            vgpr_spills: narrow(Some(needs.vgpr_spills)),
            sgpr_spills: narrow(Some(needs.sgpr_spills)),
            scratch: narrow(needs.scratch),
            lds: narrow(needs.lds),
            wavefront_size: narrow(needs.wavefront_size),
            code_size: narrow(row.code_size),
            occupancy: row.occupancy,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub target: Option<TargetId>,
    pub name: Name,
    pub file: Arc<str>,
    pub figures: Figures,
}

#[derive(Clone, Debug)]
pub(super) struct Name {
    pub text: Arc<str>,
    /// The same for names that differ only in a compilation unit's hash.
    pub identity: u128,
}

/// The kernels of a build, from its binaries or from a saved `kernels --json` file.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    records: Vec<Record>,
    /// A library has each name once for every GPU.
    names: HashMap<Arc<str>, u128>,
    survey: Survey,
}

impl Inventory {
    /// Reads the walk's inputs, and fails at the first damage.
    pub fn read(walk: &Walk) -> Result<Self> {
        let mut first_error = None;
        let inventory = Self::read_all(walk, |error| _ = first_error.get_or_insert(error));
        first_error.map_or(Ok(inventory), Err)
    }

    /// Reads all that can be read of the walk's inputs, and gives every error to `report`.
    pub fn read_all(walk: &Walk, mut report: impl FnMut(Error)) -> Self {
        let mut inventory = Self::default();
        let mut binaries = Vec::new();
        for input in walk.inputs() {
            match inventory.add_if_baseline(input, walk) {
                Ok(binary) => binaries.extend(binary),
                Err(error) => report(error),
            }
        }
        let mut results = analysis::kernels(&walk.over(binaries), KernelFilter::default());
        for rows in &mut results {
            for row in rows.map_err(&mut report).unwrap_or_default() {
                inventory.push(&row);
            }
        }
        inventory.survey.absorb(results.survey().clone());
        inventory
    }

    /// Adds a kernel, for a caller that has the rows already.
    pub fn push(&mut self, row: &KernelRow) {
        if self.records.last().is_none_or(|last| last.target != row.target) {
            self.survey.targets.extend(row.target.clone());
        }
        self.add(row.target.clone(), &row.name, row.file.clone(), row.into());
    }

    /// Returns the input to walk, if it is not a baseline.
    fn add_if_baseline(&mut self, input: &Input, walk: &Walk) -> Result<Option<Input>> {
        let Some((data, again)) = input.peek()? else { return Ok(Some(input.clone())) };
        if !baseline::is_baseline(&data) {
            return Ok(Some(again));
        }
        let mut file: Arc<str> = "".into();
        baseline::read(&data, |row| {
            let target = row.target.as_deref().map(TargetId::from_stored);
            self.survey.images += 1;
            self.survey.targets.extend(target.clone());
            if walk.target_filter().matches(target.as_ref()) {
                self.survey.kept += 1;
                if *file != *row.file {
                    file = row.file.into();
                }
                self.add(target, &row.name, file.clone(), row.figures);
            }
        })
        .map_err(|cause| {
            Error::new(crate::ErrorKind::Malformed, format_args!("{input}: {cause}"))
        })?;
        Ok(None)
    }

    fn add(&mut self, target: Option<TargetId>, name: &str, file: Arc<str>, figures: Figures) {
        let (text, identity) = match self.names.get_key_value(name) {
            Some((text, identity)) => (text.clone(), *identity),
            None => {
                let stable = without_unit_hash(name);
                let (text, identity) =
                    (Arc::from(name), twox_hash::XxHash3_128::oneshot(stable.as_bytes()));
                self.names.insert(Arc::clone(&text), identity);
                (text, identity)
            }
        };
        self.records.push(Record { target, name: Name { text, identity }, file, figures });
    }

    /// Whether there are no kernels.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// What the inputs hold, whether or not the target filter kept it.
    pub fn survey(&self) -> &Survey {
        &self.survey
    }

    pub(super) fn records(&self) -> &[Record] {
        &self.records
    }

    /// The number of kernels for each target.
    pub(super) fn targets(&self) -> BTreeMap<TargetId, usize> {
        let mut counts = BTreeMap::new();
        for run in self.records.chunk_by(|a, b| a.target == b.target) {
            if let Some(target) = &run[0].target {
                *counts.entry(target.clone()).or_default() += run.len();
            }
        }
        counts
    }
}

/// `name` without the part that changes whenever its source file moves or is built anew.
pub(super) fn without_unit_hash(name: &str) -> std::borrow::Cow<'_, str> {
    // OpenMP: `__omp_offloading_<device>_<file>_<function>_l<line>`.
    if let Some(rest) = name.strip_prefix("__omp_offloading_")
        && let Some(function) = rest.splitn(3, '_').nth(2)
    {
        return format!("__omp_offloading_{function}").into();
    }
    // clang and LLVM put these after the name of what is static or is made external.
    const MARKS: [&str; 6] = [".intern.", ".static.", ".anon.", "__intern__", ".llvm.", ".__uniq."];
    let mut stable = name;
    loop {
        let before_hash = stable.trim_end_matches(|c: char| c.is_ascii_hexdigit() || c == '_');
        let stem =
            MARKS.iter().find_map(|mark| before_hash.strip_suffix(mark.trim_end_matches('_')));
        let Some(stem) = stem else { return stable.into() };
        stable = stem;
    }
}
