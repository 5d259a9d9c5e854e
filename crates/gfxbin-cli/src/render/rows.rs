//! Rows for programs: JSON Lines or CSV, from the same values.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::text::{is_plain_ascii, is_unprintable, printable};
use crate::args::RowFormat;

type Stdout = BufWriter<super::Stdout>;

pub enum Rows {
    Json { out: Stdout, line: Vec<u8> },
    Csv { writer: Box<csv::Writer<Stdout>>, has_heading: bool },
}

impl Rows {
    /// A writer for the chosen format, or `None` if the output is for people.
    pub fn new(format: RowFormat) -> Option<Self> {
        if format.csv {
            let writer = Box::new(csv::Writer::from_writer(super::stdout()));
            return Some(Self::Csv { writer, has_heading: false });
        }
        format.json.then(|| Self::Json { out: super::stdout(), line: Vec::new() })
    }

    /// Writes every row, and returns whether there were any.
    pub fn write_all(mut self, rows: impl IntoIterator<Item = impl Serialize>) -> Result<bool> {
        let mut any = false;
        for row in rows {
            self.write(&row)?;
            any = true;
        }
        self.finish()?;
        Ok(any)
    }

    /// Writes rows that other threads have rendered as JSON Lines.
    pub fn write_json_lines(&mut self, lines: &[u8]) -> Result<()> {
        let mut rows = serde_json::Deserializer::from_slice(lines).into_iter::<Value>();
        rows.try_for_each(|row| self.write(&row?))
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Json { mut out, .. } => out.flush(),
            Self::Csv { mut writer, .. } => writer.flush(),
        }
    }

    fn write(&mut self, row: &impl Serialize) -> Result<()> {
        match self {
            Self::Json { out, line } => {
                line.clear();
                write_json_line(line, row)?;
                out.write_all(line)?;
            }
            Self::Csv { writer, has_heading } => {
                let Value::Object(fields) = serde_json::to_value(row)? else {
                    unreachable!("every row is a struct")
                };
                if !*has_heading {
                    *has_heading = true;
                    writer.write_record(fields.keys()).map_err(csv_error)?;
                }
                writer.write_record(fields.into_values().map(csv_cell)).map_err(csv_error)?;
            }
        }
        Ok(())
    }
}

/// Appends one value as a line of JSON.
pub fn write_json_line(out: &mut Vec<u8>, value: &impl Serialize) -> io::Result<()> {
    write_json(out, value)?;
    out.write_all(b"\n")
}

/// Appends one value as JSON.
#[inline]
pub fn write_json(out: &mut Vec<u8>, value: &impl Serialize) -> io::Result<()> {
    let start = out.len();
    serde_json::to_writer(&mut *out, value)?;
    // JSON must escape only the ASCII controls, and a terminal obeys more than those.
    let highest_byte = out[start..].iter().copied().fold(0, u8::max);
    if highest_byte > b'~' {
        let json = out.split_off(start);
        for c in String::from_utf8_lossy(&json).chars() {
            if is_unprintable(c) {
                write!(out, "\\u{:04x}", u32::from(c))?;
            } else {
                write!(out, "{c}")?;
            }
        }
    }
    Ok(())
}

fn csv_cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        // A spreadsheet would run such a name as a formula.
        Value::String(text)
            if text != "-" && text.trim_start().starts_with(['=', '+', '-', '@']) =>
        {
            format!("'{}", printable(&text))
        }
        Value::String(text) if is_plain_ascii(&text) => text,
        Value::String(text) => printable(&text).into_owned(),
        other => printable(&other.to_string()).into_owned(),
    }
}

/// Keeps a closed pipe recognisable.
fn csv_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
