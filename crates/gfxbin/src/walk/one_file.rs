//! Reading one file without a [`Walk`](super::Walk), for the layers that write.

use std::collections::HashSet;
use std::sync::Arc;

use super::Input;
use super::member_path::{MemberPath, Search};
use super::node::Node;
use super::reader::ReadOptions;
use super::results::Results;
use super::sniff::FileFormat;
use super::task::WalkWork;
use super::walker::{Scope, Walker, consumer};
use crate::base::{Error, Location, Monitor, Result};
use crate::format::bundle::Form;
use crate::image::{Bundle, ImageSet};

/// What a walk finds in `file`, whose level of nesting has been counted.
pub(crate) fn image_sets_in(file: &Node, format: FileFormat, threads: usize) -> Results<ImageSet> {
    let walker = Walker::new(ReadOptions::default(), Scope::Everything, consumer(pass_on));
    Results::new(threads, walker.contents(file.clone(), format), Monitor::default())
}

/// The bundles that clang-offload-bundler reads: those that are files of their own, inside at most
/// `archive_depth` archives. No data is searched, no deeper member opened and no thread started.
pub(crate) fn file_bundles(input: Input, archive_depth: usize) -> Result<Vec<Bundle>> {
    let options = ReadOptions { searches_data: false, ..ReadOptions::default() };
    let walker = Walker::new(options, Scope::ArchiveDepth(archive_depth), consumer(pass_on));
    let work = walker.input(&input, &mut HashSet::new());
    let mut bundles = Vec::new();
    for result in Results::new(1, work, Monitor::default()) {
        match result {
            Ok(ImageSet::Bundle(bundle)) if is_file_bundle(&bundle) => bundles.push(bundle),
            Err(error) if error.location().is_none_or(|at| is_own_file(at, archive_depth)) => {
                return Err(error);
            }
            _ => {}
        }
    }
    Ok(bundles)
}

/// The one file that `path` names.
pub(super) fn open_member(path: MemberPath) -> Result<Node> {
    let search = Arc::new(Search::catching(path));
    let walker = Walker::new(ReadOptions::default(), Scope::Everything, Arc::new(|_| Vec::new()));
    Results::new(1, walker.search(search.clone()), Monitor::default()).collect::<Result<()>>()?;
    search.caught().ok_or_else(|| Error::invalid("the member was not found"))
}

fn pass_on(set: ImageSet) -> Vec<WalkWork<'static, ImageSet>> {
    vec![WalkWork::ready(Ok(set))]
}

fn is_file_bundle(bundle: &Bundle) -> bool {
    !matches!(bundle.form, Form::OffloadBinary | Form::Kpack | Form::Store(_))
        && bundle.location.section().is_none()
        && !bundle.location.is_inflated()
}

fn is_own_file(location: &Location, archive_depth: usize) -> bool {
    location.section().is_none() && location.members().count() <= archive_depth
}
