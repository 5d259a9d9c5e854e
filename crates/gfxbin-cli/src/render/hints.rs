//! What to say when a filter matched nothing: what the input has instead, and what may be meant.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use gfxbin::analysis::Condition;
use gfxbin::isa::Processor;
use gfxbin::plumbing::template_name;
use gfxbin::{KernelFilter, Survey, TargetFilter};

use super::text::{list, plural};

const MAX_KERNELS_NAMED: usize = 8;
/// More would hide the kernels that are suggested.
const MAX_TARGETS_NAMED: usize = 6;
/// How many slips of the keyboard may lie between a name and the processor that is suggested.
const MAX_EDITS: usize = 2;

pub fn no_such_target(filter: &TargetFilter, survey: &Survey) -> String {
    let mut message = format!("no code for {filter}");
    for hint in filter.patterns().filter_map(|pattern| suggest_processor(&pattern, survey)) {
        message += &format!(" ({hint})");
    }
    format!("{message}; {}", holdings(survey))
}

pub fn no_such_kernel(filter: &KernelFilter, survey: &Survey) -> String {
    let texts = list(filter.texts().iter().map(|text| format!("`{text}`")), "or");
    let has_glob = filter.texts().iter().any(|text| TargetFilter::is_glob(text));
    let verb = if has_glob { "contains or matches" } else { "contains" };
    let held = match survey.targets.len() {
        ..=MAX_TARGETS_NAMED => holdings(survey),
        count => format!("the input has {}, for {count} GPUs", plural(survey.images, "image")),
    };
    let message = format!("no kernel's name {verb} {texts}; {held}");
    let others = other_kernels(filter);
    if others.is_empty() {
        return message;
    }
    format!("{message}; its kernels are {}", list(others, "and"))
}

/// `selected` is the number of kernels that were tested.
pub fn no_such_figures(selected: usize, conditions: &[Condition]) -> String {
    let conditions = list(conditions.iter().map(|condition| format!("`{condition}`")), "and");
    format!("of {}, none meets {conditions}", plural(selected, "kernel"))
}

/// Some of the kernels that `filter` turned down, the most like what was asked for first.
fn other_kernels(filter: &KernelFilter) -> Vec<String> {
    let all: BTreeSet<String> = filter.rejected().iter().map(|name| identifier(name)).collect();
    let wanted = filter.texts().concat().to_lowercase();
    let mut names = Vec::from_iter(all);
    names.sort_by_cached_key(|name| Reverse(likeness(&wanted, name)));
    if names.len() > MAX_KERNELS_NAMED {
        let more = names.len() - MAX_KERNELS_NAMED;
        names.truncate(MAX_KERNELS_NAMED);
        names.push(format!("{more} more"));
    }
    names
}

/// The kernel's own name, without its namespaces and arguments.
fn identifier(mangled: &str) -> String {
    template_name(mangled).rsplit("::").next().unwrap_or_default().to_owned()
}

/// How like `wanted` a name is, in thousandths.
fn likeness(wanted: &str, name: &str) -> u32 {
    (strsim::sorensen_dice(wanted, &name.to_lowercase()) * 1000.0) as u32
}

fn holdings(survey: &Survey) -> String {
    let images = plural(survey.images, "image");
    if survey.targets.is_empty() {
        return format!("the input has {images}");
    }
    format!("the input has {images}, for {}", list(&survey.targets, "and"))
}

/// A guess at what was meant by a name that is no known processor. The input's own come first.
pub fn suggest_processor(target: &str, survey: &Survey) -> Option<String> {
    let name = target.split(':').next()?;
    // A word or a product's name is not a slip for a processor that is spelt somewhat like it.
    let is_like_processor = name.starts_with(['g', 'f']) || u16::from_str_radix(name, 16).is_ok();
    if !is_like_processor || TargetFilter::is_glob(name) || Processor::named(name).is_some() {
        return None;
    }
    let held = survey.targets.iter().map(|target| target.processor_name());
    let known = held.chain(Processor::all().iter().map(|gpu| gpu.name));
    let known = known.filter(|known| known.starts_with("gfx"));
    let nearest = known.min_by_key(|known| edit_distance(name, known))?;
    let is_near = edit_distance(name, nearest) <= MAX_EDITS && nearest != name;
    is_near.then(|| format!("did you mean {nearest}?"))
}

/// Leaving out the `gfx` counts as no edit.
fn edit_distance(typed: &str, processor: &str) -> usize {
    if processor.strip_prefix("gfx") == Some(typed) {
        return 0;
    }
    strsim::damerau_levenshtein(typed, processor)
}
