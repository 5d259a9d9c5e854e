//! The functions that list code, and those that follow its control flow.

use gfxbin::analysis::{ImageRow, explain as explaining};
use gfxbin::disasm::{Listing, Options};
use gfxbin::{Error, ErrorKind, Image, KernelFilter, Result};
use gfxbin_cli::embed::{self, Gathered};
use pyo3::prelude::*;
use serde::Serialize;

use crate::background::wait;
use crate::error::{Raise, bad_argument, no_match};
use crate::messages::streamed;
use crate::query::Query;
use crate::rows::Rows;

#[pyfunction]
pub fn disassemble(
    source: &Bound<PyAny>,
    query: &Query,
    labels: bool,
    lines: bool,
    live: bool,
) -> PyResult<Rows> {
    let options = Options { labels, lines, live };
    Rows::start("ListingRow", source, query, move |walk, filter| {
        streamed(walk.stream_images(move |image| ListingRow::read(image, &filter, options)))
    })
}

#[derive(Serialize)]
struct ListingRow {
    #[serde(flatten)]
    image: ImageRow,
    text: String,
}

impl ListingRow {
    /// Nothing if the image has no code that `filter` keeps.
    fn read(image: &Image, filter: &KernelFilter, options: Options) -> Result<Vec<Self>> {
        let listing = Listing::new(image, filter, options)?;
        let Some(listing) = listing.filter(|listing| !listing.is_empty()) else {
            return Ok(Vec::new());
        };
        let mut text = Vec::new();
        listing.for_each_line(|line| listing.print(line, &mut text));
        let image = ImageRow::with_data(image, &image.data()?);
        Ok(vec![Self { image, text: embed::into_text(text) }])
    }
}

#[pyfunction(name = "source")]
pub fn source_text(source: &Bound<PyAny>, query: &Query) -> PyResult<String> {
    let py = source.py();
    let images = query.gather(source, |walk, filter| {
        let keep = move |image: &Image| Ok(filter.matches_image(image)?.then(|| image.clone()));
        Gathered::of(walk.stream_images(keep), |images| Vec::from_iter(images))
    })?;
    let image = match &images[..] {
        [] => return Err(no_match(py, "no image matches")),
        [image] => image.clone(),
        several => {
            let advice = "choose one with `target`, `kernel` or its URI";
            return Err(bad_argument(py, format_args!("{} images match; {advice}", several.len())));
        }
    };
    let threads = query.threads;
    let write = move || {
        let none = || Error::new(ErrorKind::Unsupported, "only a code object has a source");
        let mut text = Vec::new();
        let object = image.code_object()?.ok_or_else(none);
        let written = object.and_then(|object| object.write_source(&mut text, threads));
        written.map(|_| embed::into_text(text)).map_err(|error| error.within(image.location()))
    };
    wait(py, &query.monitor, write)?.or_raise(py)
}

#[pyfunction]
pub fn explain(source: &Bound<PyAny>, query: &Query) -> PyResult<Rows> {
    Rows::start("FunctionRow", source, query, |walk, filter| {
        streamed(explaining::functions(walk, filter))
    })
}

#[pyfunction]
pub fn loops(source: &Bound<PyAny>, query: &Query) -> PyResult<Rows> {
    Rows::start("LoopRow", source, query, |walk, filter| streamed(explaining::loops(walk, filter)))
}

#[pyfunction]
pub fn blocks(source: &Bound<PyAny>, query: &Query) -> PyResult<Rows> {
    Rows::start("BlockRow", source, query, |walk, filter| {
        streamed(explaining::blocks(walk, filter))
    })
}

#[pyfunction]
pub fn instructions(source: &Bound<PyAny>, query: &Query) -> PyResult<Rows> {
    Rows::start("InstructionRow", source, query, |walk, filter| {
        streamed(explaining::instructions(walk, filter))
    })
}

#[pyfunction]
pub fn explain_text(source: &Bound<PyAny>, query: &Query) -> PyResult<String> {
    query.gather(source, embed::explanations)
}

#[pyfunction]
pub fn dot(source: &Bound<PyAny>, query: &Query) -> PyResult<String> {
    query.gather(source, embed::graphs)
}
