//! Reading a quiet baseline.

use foldhash::HashMap;

use super::{COLUMNS, Column, Line, VERSION, Values};
use crate::analysis::diff::Inventory;
use crate::analysis::diff::baseline::{self, BadRow};
use crate::analysis::diff::inventory::{Record, SavedUnit};
use crate::target::TargetFilter;

/// Whether `data` starts as a quiet baseline does.
pub(in crate::analysis::diff) fn is_quiet(data: &[u8]) -> bool {
    let head = baseline::head(data);
    let first_key = head.trim_start().strip_prefix('{').map(str::trim_start);
    first_key.is_some_and(|key| key.starts_with("\"gfxbin_baseline\""))
}

/// What the lines so far say of the next one.
#[derive(Default)]
struct Context {
    /// For each place in the values, its column if this release has it.
    columns: Vec<Option<&'static Column>>,
    file: String,
    variant: Option<String>,
    /// The current unit on each target; `None` if the filter drops it.
    units: HashMap<String, Option<usize>>,
    /// Whether a header has been read, and its end has not.
    is_open: bool,
}

impl Inventory {
    /// Adds the quiet baseline in `data`, or several that follow one another.
    pub(in crate::analysis::diff) fn add_quiet(
        &mut self,
        data: &[u8],
        selection: &TargetFilter,
    ) -> Result<(), BadRow> {
        let text = baseline::decode(data);
        let mut context = Context::default();
        let mut lines = serde_json::Deserializer::from_str(&text).into_iter();
        while let Some(line) = lines.next() {
            self.add_line(line.map_err(BadRow::new)?, &mut context, selection).map_err(
                |cause| {
                    let number = text[..lines.byte_offset()].lines().count();
                    BadRow(format!("{cause} at line {number}"))
                },
            )?;
        }
        if context.is_open {
            return Err(BadRow::new("it has no `end` line, so it was cut short"));
        }
        Ok(())
    }

    fn add_line(
        &mut self,
        line: Line,
        context: &mut Context,
        selection: &TargetFilter,
    ) -> Result<(), String> {
        match line {
            Line::GfxbinBaseline { .. } if context.is_open => {
                return Err("it was cut short, and another begins".to_owned());
            }
            Line::GfxbinBaseline { version: VERSION, figures } => {
                let columns = figures.iter().map(|key| COLUMNS.iter().find(|it| it.key == key));
                *context =
                    Context { columns: columns.collect(), is_open: true, ..Context::default() };
            }
            Line::GfxbinBaseline { version, .. } => {
                return Err(format!("this release reads version {VERSION}, but found {version}"));
            }
            _ if !context.is_open => return Err("it goes on after its end".to_owned()),
            Line::End {} => context.is_open = false,
            Line::File(file) => {
                context.file = file;
                context.begin_unit(None);
            }
            Line::Unit(variant) => context.begin_unit(variant),
            Line::NoKernels(targets) => {
                for target in &targets {
                    self.add_saved_unit(context.unit_for(target), selection);
                }
            }
            Line::Uncompiled(targets) => {
                for target in &targets {
                    let unit = SavedUnit { is_compiled: false, ..context.unit_for(target) };
                    self.add_saved_unit(unit, selection);
                }
            }
            Line::Kernel(name, builds) => {
                for (target, values) in builds {
                    let record = context.record(values)?;
                    if let Some(unit) = self.current_unit(context, target, selection) {
                        self.add(&name, Record { unit, ..record });
                    }
                }
            }
        }
        Ok(())
    }

    fn current_unit(
        &mut self,
        context: &mut Context,
        target: String,
        selection: &TargetFilter,
    ) -> Option<usize> {
        if let Some(&unit) = context.units.get(&target) {
            return unit;
        }
        let unit = self.add_saved_unit(context.unit_for(&target), selection);
        context.units.insert(target, unit);
        unit
    }
}

impl Context {
    fn begin_unit(&mut self, variant: Option<String>) {
        self.variant = variant;
        self.units = HashMap::default();
    }

    fn unit_for<'a>(&'a self, target: &'a str) -> SavedUnit<'a> {
        SavedUnit {
            file: &self.file,
            target: Some(target).filter(|target| !target.is_empty()),
            variant: self.variant.as_deref(),
            is_compiled: true,
        }
    }

    fn record(&self, values: Values) -> Result<Record, String> {
        if values.len() > self.columns.len() {
            return Err("there are more figures than the header names".to_owned());
        }
        let mut record = Record::default();
        for (column, value) in self.columns.iter().zip(values) {
            if let (Some(column), Some(value)) = (column, value) {
                (column.set)(&mut record, value);
            }
        }
        Ok(record)
    }
}
