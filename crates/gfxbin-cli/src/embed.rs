//! What the command shares with the Python package: mostly its texts for people, as plain strings.

use std::io;

use gfxbin::analysis::diff::Diff;
use gfxbin::analysis::explain::{self, Subject};
use gfxbin::plumbing::{CodePair, Guard, KernelDetails, map_metadata};
use gfxbin::{Error, Input, KernelFilter, Results, Survey, Walk};

use crate::args::RowFormat;
use crate::commands::metadata::render_document;
use crate::render::changes::Changes;
use crate::render::code_diff::write_code_diff;
use crate::render::details::write_kernel;
use crate::render::explain::{Extent, Page, dot, write_each};
pub use crate::render::hints::suggest_processor;
use crate::render::names;

/// What was made of a whole walk.
pub struct Gathered<T> {
    /// What was made.
    pub value: T,
    /// The parts that could not be read.
    pub errors: Vec<Error>,
    /// What the walk passed.
    pub survey: Survey,
}

impl<T> Gathered<T> {
    /// Gives `make` the rows of `results`. What it leaves is still read, so no damage is missed.
    pub fn of<Rows: IntoIterator + Send + 'static>(
        mut results: Results<Rows>,
        make: impl FnOnce(&mut dyn Iterator<Item = Rows::Item>) -> T,
    ) -> Self {
        let mut errors = Vec::new();
        let good =
            results.by_ref().filter_map(|rows| rows.map_err(|error| errors.push(error)).ok());
        let mut rows = good.flatten();
        let value = make(&mut rows);
        rows.for_each(drop);
        Self { value, errors, survey: results.survey().clone() }
    }
}

/// What keeps a baseline of `walk` from replacing an input.
pub fn baseline_guard(walk: &Walk) -> Guard {
    // A search of a directory passes an earlier baseline, but takes nothing from it.
    let is_named = |input: &&Input| !matches!(input, Input::Path(path) if path.is_dir());
    Guard::new().reading(walk.inputs().iter().filter(is_named).cloned())
}

/// A kernel's page of `show`.
pub fn kernel_page(kernel: &KernelDetails) -> String {
    written(|out| write_kernel(out, kernel))
}

/// The pages of `explain --all`.
pub fn explanations(walk: &Walk, filter: KernelFilter) -> Gathered<String> {
    let describe = |subject: &Subject, pages: &mut Vec<_>| pages.push(Page::of(subject));
    Gathered::of(explain::for_functions(walk, filter, describe), |pages| {
        written(|out| write_each(out, pages, Extent::ALL))
    })
}

/// The output of `explain --dot`.
pub fn graphs(walk: &Walk, filter: KernelFilter) -> Gathered<String> {
    let draw = |subject: &Subject, graphs: &mut Vec<_>| graphs.push(dot::graph(subject));
    Gathered::of(explain::for_functions(walk, filter, draw), |graphs| {
        written(|out| dot::write(out, graphs))
    })
}

/// The YAML of `metadata`.
pub fn metadata(walk: &Walk, filter: KernelFilter) -> Gathered<String> {
    let yaml = RowFormat { json: false, csv: false };
    let documents = map_metadata(walk, filter, move |document| render_document(document, yaml));
    Gathered::of(documents, |documents| documents.map(into_text).collect())
}

/// The output of `diff --markdown`.
pub fn markdown(diff: &Diff, top: usize) -> String {
    written(|out| Changes::new(diff, top).write_markdown(out))
}

/// The hunks that `diff --code` prints under a function's title.
pub fn code_diff(pair: &CodePair) -> String {
    written(|out| write_code_diff(out, pair)).split_inclusive('\n').skip(1).collect()
}

/// Mangled names with their variants, or paths, as a column of the command's tables shows them.
pub fn short_names(column: &[(String, Option<String>)], width: usize) -> Vec<String> {
    let whole = column.iter().map(|(name, variant)| names::with_variant(name, variant.as_ref()));
    let whole = Vec::from_iter(whole);
    names::fit_apart(&Vec::from_iter(whole.iter().map(String::as_str)), width)
}

/// Text that should be UTF-8, with no copy if it is.
pub fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}

/// What `write` writes, without the colours that it adds if the process has a terminal.
fn written(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let mut out = Vec::new();
    // Writing to a vector cannot fail.
    let _ = write(&mut out);
    let text = into_text(out);
    if text.contains('\x1b') { anstream::adapter::strip_str(&text).to_string() } else { text }
}
