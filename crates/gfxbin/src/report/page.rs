//! Filling in `templates/report.html`.

use std::io::{self, BufWriter, Write};

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::Report;
use super::data::Data;
use super::header::{Comparison, Subject, Total};

/// Data up to this size stays JSON, which other programs can read too. Beyond it is mostly the
/// names of C++ templates, which compress some thirty times.
const MOST_PLAIN_DATA: usize = 8 << 20;
/// The fastest level that makes codes to suit the data.
const GZIP_LEVEL: u32 = 2;

/// The template engine escapes every value, the JSON data too.
#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    subject: &'a Subject,
    totals: Vec<Total>,
    caveats: Vec<String>,
    comparison: Option<Comparison>,
    data: &'a Data,
    /// The data in gzip and base64, if it is large.
    packed: Option<String>,
}

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let data = &report.data;
    let page = Page {
        subject: &report.subject,
        totals: report.totals(),
        caveats: report.caveats(),
        comparison: report.diff.as_ref().map(Comparison::of),
        data,
        packed: (data.size() > MOST_PLAIN_DATA).then(|| pack(data)).transpose()?,
    };
    page.write_into(out)
}

fn pack(data: &Data) -> io::Result<String> {
    let gzip = GzEncoder::new(Vec::new(), Compression::new(GZIP_LEVEL));
    let mut json = BufWriter::with_capacity(super::WRITE_BUFFER, gzip);
    serde_json::to_writer(&mut json, data)?;
    Ok(BASE64_STANDARD.encode(json.into_inner()?.finish()?))
}
