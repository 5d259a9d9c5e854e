//! Every integrity and consistency check.
//!
//! ```
//! use gfxbin::{KernelFilter, Walk, analysis::verify};
//!
//! # std::env::set_current_dir("../..")?;
//! let walk = Walk::new("examples/libdemo.so");
//! for finding in verify::verify(&walk, KernelFilter::default()) {
//!     assert_ne!(finding?.severity, verify::Severity::Error);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod code;
mod cores;
mod finding;
mod image;
mod kernel;
mod loadable;
mod log;
mod metadata;
mod table;
mod target;

pub use finding::{Check, Finding, Severity};

use crate::base::{Location, Result};
use crate::image::KernelFilter;
use crate::walk::{Results, Survey, Walk};
use cores::Cores;

/// What [`verify`] checks. A [`KernelFilter`] converts to one that leaves out the instructions.
#[derive(Clone, Debug, Default)]
pub struct VerifyQuery {
    /// The kernels to check.
    pub filter: KernelFilter,
    /// Whether to check their instructions too, and those of the functions that they call.
    pub code: bool,
}

impl From<KernelFilter> for VerifyQuery {
    fn from(filter: KernelFilter) -> Self {
        Self { filter, code: false }
    }
}

/// Checks everything that `walk` finds. Of the kernels, only those that `query` keeps are checked.
/// If that is nothing, it is an error finding.
pub fn verify(walk: &Walk, query: impl Into<VerifyQuery>) -> Findings {
    let query = query.into();
    let needs_kernel = !query.filter.texts().is_empty();
    let cores = Cores::new(walk.thread_count());
    let check_image = move |image: &_| image::check(image, &query, &cores);
    Findings {
        parts: walk.clone().strict().stream_sets_and_images(table::check, check_image),
        pending: Vec::new().into_iter(),
        kernels: 0,
        if_empty: Some(nothing_checked(walk, needs_kernel)),
        needs_kernel,
    }
}

fn nothing_checked(walk: &Walk, has_kernel_filter: bool) -> Finding {
    let message = if has_kernel_filter || !walk.target_filter().is_empty() {
        "nothing was checked: the filter matches no GPU code"
    } else {
        "nothing was checked: there is no GPU code"
    };
    let names: Vec<_> = walk.inputs().iter().map(ToString::to_string).collect();
    let inputs = Location::of_memory(&names.join(", "), 0);
    Finding::new(Severity::Error, Check::Input, &inputs, message)
}

/// What came of checking one image, or one bundle's table.
struct CheckedPart {
    findings: Vec<Finding>,
    kernels: usize,
}

/// The findings of [`verify`], in file order. An `Err` is something that could not be checked.
pub struct Findings {
    parts: Results<CheckedPart>,
    pending: std::vec::IntoIter<Finding>,
    kernels: usize,
    /// What is said if the walk ends with nothing checked and nothing else to say.
    if_empty: Option<Finding>,
    needs_kernel: bool,
}

impl Findings {
    /// What the walk has passed so far.
    pub fn survey(&self) -> &Survey {
        self.parts.survey()
    }

    /// How many kernels have been checked so far.
    pub fn kernels(&self) -> usize {
        self.kernels
    }

    /// What follows the last part: silence must not pass for evidence.
    fn next_omission(&mut self) -> Option<Result<Finding>> {
        let survey = self.parts.survey();
        let is_empty = survey.kept == 0 || (self.needs_kernel && self.kernels == 0);
        self.if_empty.take().filter(|_| is_empty).map(Ok)
    }
}

impl Iterator for Findings {
    type Item = Result<Finding>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(finding) = self.pending.next() {
                return Some(Ok(finding));
            }
            match self.parts.next() {
                None => return self.next_omission(),
                Some(Ok(part)) => {
                    self.pending = part.findings.into_iter();
                    self.kernels += part.kernels;
                }
                Some(Err(error)) => {
                    self.if_empty = None;
                    return Some(Finding::of_error(error));
                }
            }
        }
    }
}
