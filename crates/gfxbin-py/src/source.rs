//! A code object as assembler source.

use gfxbin::{Error, ErrorKind, Image, Result};
use pyo3::prelude::*;

use crate::background::wait;
use crate::error::Raise;
use crate::query::{Options, Query};

/// One code object as text that `assemble` turns back into it, with `shared=True` if it is linked.
///
/// `target` and `kernel` must leave one image, and the text is of all its kernels. Its first lines
/// say what it leaves out, and whether its code cannot grow.
#[pyfunction(name = "source")]
#[pyo3(signature = (source, **options))]
pub fn source_text(source: &Bound<PyAny>, options: Option<&Options>) -> PyResult<String> {
    let py = source.py();
    let query = Query::new(options)?;
    let walk = query.walk(source)?;
    let kernels = query.kernels.clone();
    let keep = move |image: &Image| Ok(kernels.matches_image(image)?.then(|| image.clone()));
    let results: Vec<Result<_>> =
        wait(py, &query.monitor, move || walk.stream_images(keep).collect())?;
    let mut images = Vec::new();
    for result in results {
        match result {
            Ok(image) => images.extend(image),
            Err(error) => query.handle(py, &error)?,
        }
    }
    wait(py, &query.monitor, move || text_of(&only_one(images)?))?.or_raise(py)
}

fn only_one(mut images: Vec<Image>) -> Result<Image> {
    match images.len() {
        0 => Err(Error::new(ErrorKind::NoMatch, "no image matches")),
        1 => Ok(images.remove(0)),
        count => Err(Error::new(
            ErrorKind::InvalidArgument,
            format_args!("{count} images match; choose one with `target`, `kernel` or its URI"),
        )),
    }
}

fn text_of(image: &Image) -> Result<String> {
    let none = || Error::new(ErrorKind::Unsupported, "only a code object has a source");
    let source = image.code_object()?.ok_or_else(none).and_then(|object| object.source());
    Ok(source.map_err(|error| error.within(image.location()))?.text)
}
