//! The saved rows of `gfxbin kernels`: JSON Lines, a JSON array, or CSV.
//!
//! Users keep these files, so every one that a release wrote must go on opening: keys may be added
//! to a kernel row, but none of those that are read here may change its name or its meaning.

use std::borrow::Cow;
use std::fmt::{self, Display};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::Figures;
use crate::base::{Error, ErrorKind};

/// How much of a file is looked at to tell whether it is a baseline.
const HEAD: usize = 4096;

/// Why an input that was meant as a baseline is none. It is the [`Error::detail`] of such an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BaselineError {
    /// It starts as a baseline does, but has something that is no kernel's row.
    BadRow {
        /// The input's name.
        input: String,
        /// What is wrong, and at which line.
        cause: String,
    },
    /// It starts as a quiet baseline does, but does not go on so.
    BadLine {
        /// The input's name.
        input: String,
        /// What is wrong, and at which line.
        cause: String,
    },
    /// It is some other text.
    OtherText {
        /// The input's name.
        input: String,
    },
}

impl Display for BaselineError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadRow { input, cause } => write!(f, "{input}: not the rows of kernels: {cause}"),
            Self::BadLine { input, cause } => {
                write!(f, "{input}: the baseline cannot be read: {cause}")
            }
            Self::OtherText { input } => write!(
                f,
                "{input}: this text is no baseline, or has something before its first line"
            ),
        }
    }
}

impl std::error::Error for BaselineError {}

impl From<BaselineError> for Error {
    fn from(error: BaselineError) -> Self {
        Self::from_source(ErrorKind::Malformed, error)
    }
}

/// The cause of a [`BaselineError::BadRow`] or a [`BaselineError::BadLine`].
pub(super) struct BadRow(pub String);

impl BadRow {
    pub fn new(cause: impl Display) -> Self {
        Self(cause.to_string())
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a kernel's row")]
pub(super) struct BaselineRow<'a> {
    #[serde(borrow, default)]
    pub file: Cow<'a, str>,
    /// It may be null, but must be there.
    #[serde(deserialize_with = "Option::deserialize")]
    pub target: Option<String>,
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    #[serde(default)]
    pub uri: Option<String>,
    #[serde(default)]
    pub variant: Option<String>,
    #[serde(default)]
    pub limited_by: Option<String>,
    #[serde(default)]
    dynamic_stack: Option<bool>,
    #[serde(default)]
    pub occupancy_is_upper_bound: Option<bool>,
    #[serde(flatten)]
    saved: SavedFigures,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SavedFigures {
    vgprs: SavedFigure,
    agprs: SavedFigure,
    sgprs: SavedFigure,
    vgpr_spills: SavedFigure,
    sgpr_spills: SavedFigure,
    scratch: SavedFigure,
    lds: SavedFigure,
    wavefront_size: SavedFigure,
    code_size: SavedFigure,
    occupancy: SavedFigure,
    max_workgroup_size: SavedFigure,
    launch_lds: SavedFigure,
    launch_workgroup_size: SavedFigure,
}

/// One figure of a row. A key that is left out tells the format's version, and a null does not.
#[derive(Clone, Copy, Default)]
struct SavedFigure {
    is_there: bool,
    value: Option<u32>,
}

impl<'de> Deserialize<'de> for SavedFigure {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let saved = Value::deserialize(deserializer)?;
        let count = match &saved {
            Value::Null => return Ok(Self { is_there: true, value: None }),
            // pandas writes 8 as 8.0 in a column that has a null. 8.000 may be eight thousand.
            Value::String(text) => text.strip_suffix(".0").unwrap_or(text).parse::<u64>().ok(),
            other => other.as_f64().filter(|n| *n >= 0.0 && n.fract() == 0.0).map(|n| n as u64),
        };
        let count = count.ok_or_else(|| D::Error::custom(format_args!("{saved} is no count")))?;
        Ok(Self { is_there: true, value: Some(u32::try_from(count).unwrap_or(u32::MAX)) })
    }
}

impl BaselineRow<'_> {
    pub fn figures(&self) -> Figures {
        let saved = &self.saved;
        Figures {
            vgprs: saved.vgprs.value,
            agprs: saved.agprs.value,
            sgprs: saved.sgprs.value,
            vgpr_spills: saved.vgpr_spills.value,
            sgpr_spills: saved.sgpr_spills.value,
            scratch: saved.scratch.value,
            lds: saved.lds.value,
            wavefront_size: saved.wavefront_size.value,
            code_size: saved.code_size.value,
            occupancy: saved.occupancy.value,
            dynamic_stack: self.dynamic_stack,
            max_workgroup_size: saved.max_workgroup_size.value,
            launch_lds: saved.launch_lds.value,
            launch_workgroup_size: saved.launch_workgroup_size.value,
        }
    }

    /// Whether the first release wrote this row, and it still has what its occupancy came from.
    pub fn is_first_format(&self) -> bool {
        let SavedFigures { launch_lds, occupancy, vgprs, sgprs, lds, wavefront_size, .. } =
            self.saved;
        let is_whole = [occupancy, vgprs, sgprs, lds, wavefront_size].iter().all(|c| c.is_there);
        is_whole && !launch_lds.is_there
    }
}

/// The ways in which rows are saved.
#[derive(Clone, Copy)]
pub(super) enum BaselineFormat {
    /// Objects, one after another, on any number of lines.
    Json,
    JsonArray,
    Csv {
        delimiter: u8,
    },
}

impl BaselineFormat {
    /// The form that `data` starts like, as no binary does.
    pub fn of(data: &[u8]) -> Option<Self> {
        let head = head(data);
        let heading = head.trim_start().lines().next()?;
        match heading.as_bytes().first()? {
            b'{' => Some(Self::Json),
            b'[' => Some(Self::JsonArray),
            // A spreadsheet saves with the delimiter of its locale.
            _ => {
                let mut delimiters = b",;\t".iter().copied();
                let delimiter = delimiters.find(|&delimiter| is_heading(heading, delimiter))?;
                Some(Self::Csv { delimiter })
            }
        }
    }

    /// Calls `visit` with every row. The error names the line.
    pub fn read(self, data: &[u8], mut visit: impl FnMut(BaselineRow)) -> Result<(), BadRow> {
        let text = decode(data);
        let json = serde_json::Deserializer::from_str(&text);
        match self {
            Self::Json => {
                for row in json.into_iter() {
                    visit(row.map_err(BadRow::new)?);
                }
            }
            Self::JsonArray => {
                for rows in json.into_iter::<Vec<BaselineRow>>() {
                    rows.map_err(BadRow::new)?.into_iter().for_each(&mut visit);
                }
            }
            Self::Csv { delimiter } => read_csv(&text, delimiter, visit)?,
        }
        Ok(())
    }
}

/// Whether `data` starts with some text. If that is no baseline, it was probably meant as one.
pub(super) fn is_text(data: &[u8]) -> bool {
    let head = head(data);
    !head.trim().is_empty() && !head.contains('\0')
}

pub(super) fn head(data: &[u8]) -> Cow<'_, str> {
    decode(&data[..data.len().min(HEAD)])
}

/// PowerShell saves a command's output as UTF-16, with a byte order mark.
pub(super) fn decode(data: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(data).0
}

fn csv_reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).trim(csv::Trim::All).flexible(true).from_reader(text.as_bytes())
}

/// Whether `line` has the titles of the two columns that every baseline has.
fn is_heading(line: &str, delimiter: u8) -> bool {
    let mut reader = csv_reader(line, delimiter);
    let Ok(titles) = reader.headers() else { return false };
    ["target", "name"].iter().all(|key| titles.iter().any(|title| key_of(title) == *key))
}

fn key_of(title: &str) -> String {
    title.to_ascii_lowercase().replace([' ', '-'], "_")
}

fn read_csv(text: &str, delimiter: u8, mut visit: impl FnMut(BaselineRow)) -> Result<(), BadRow> {
    let mut reader = csv_reader(text, delimiter);
    let keys: Vec<String> = reader.headers().map_err(BadRow::new)?.iter().map(key_of).collect();
    for record in reader.records() {
        let record = record.map_err(BadRow::new)?;
        // Outputs that were appended to one another each have the heading.
        if record.iter().all(str::is_empty) || record.iter().map(key_of).eq(keys.iter().cloned()) {
            continue;
        }
        if is_summary(&keys, &record) {
            continue;
        }
        let line = record.position().map_or(0, csv::Position::line);
        if record.len() != keys.len() {
            let cause = format!("line {line} has {} cells, not {}", record.len(), keys.len());
            return Err(BadRow(cause));
        }
        let fields = keys.iter().zip(&record).map(|(key, cell)| (key.clone(), value_of(key, cell)));
        let row = BaselineRow::deserialize(Value::Object(fields.collect()));
        visit(row.map_err(|cause| BadRow(format!("{cause} at line {line}")))?);
    }
    Ok(())
}

/// Whether this is a row of totals, as a spreadsheet's user adds one. A kernel may be called
/// `total` too, but it has a target or an address.
fn is_summary(keys: &[String], record: &csv::StringRecord) -> bool {
    for identifying_key in ["target", "name", "uri"] {
        let column = keys.iter().position(|key| key == identifying_key);
        let cell = column.and_then(|column| record.get(column)).unwrap_or_default();
        if !cell.is_empty() && !is_summary_label(cell) {
            return false;
        }
    }
    // A row that is short and has no label was cut off.
    record.len() == keys.len() || record.iter().any(is_summary_label)
}

fn is_summary_label(cell: &str) -> bool {
    const LABELS: [&str; 7] = ["total", "totals", "subtotal", "sum", "average", "mean", "max"];
    let last_word = cell.trim_end_matches(':').rsplit(' ').next().unwrap_or_default();
    LABELS.iter().any(|label| last_word.eq_ignore_ascii_case(label))
}

/// The JSON value that a CSV cell was written from.
fn value_of(key: &str, cell: &str) -> Value {
    match key {
        // An apostrophe keeps a spreadsheet from running a name as a formula.
        "variant" if cell.is_empty() => Value::Null,
        "file" | "name" | "variant" => {
            let formula = cell.strip_prefix('\'').filter(|s| s.starts_with(['=', '+', '-', '@']));
            formula.unwrap_or(cell).into()
        }
        _ if cell.is_empty() => Value::Null,
        "dynamic_stack" | "occupancy_is_upper_bound" => {
            cell.to_ascii_lowercase().parse().unwrap_or_else(|_| cell.into())
        }
        _ => cell.into(),
    }
}
