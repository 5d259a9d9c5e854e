//! What each library says of one GPU, in a few lines however many libraries there are.

use std::io::{self, Write};

use gfxbin::TargetId;
use gfxbin::runtime::{Answer, Caveat, Fit, Reason, Support, Verdict};

use super::names::{heading, libraries};
use crate::render::names::{self, SEPARATORS};
use crate::render::style::{self, paint};
use crate::render::text::{list, plural, printable};
use crate::render::{group_by, screen};

/// Beyond this, libraries that say the same are shown as one.
pub const MOST_LIBRARIES: usize = 8;
const MOST_ANSWERS: usize = 4;
const KERNEL_WIDTH: usize = 32;
/// Where the text starts after a mark.
const INDENT: usize = 7;

/// Writes at most `most` blocks. With no limit, each block is whole too.
pub fn write(
    out: &mut impl Write,
    support: &Support,
    gpu: &TargetId,
    most: usize,
) -> io::Result<()> {
    let all = most == usize::MAX;
    let answers = support.listed().filter(|answer| answer.gpu == *gpu);
    let mut blocks = group_by(answers, |answer| &answer.library);
    if blocks.len() <= most {
        return blocks.iter().try_for_each(|block| write_block(out, block, all));
    }
    let alike = group_by(blocks, |block| first_gap(block).map(Kind::of));
    blocks = alike.iter().map(|blocks| blocks.concat()).collect();
    blocks.sort_by_key(|block| {
        first_gap(block).map(|gap| !gap.required || gap.allowed).unwrap_or(true)
    });
    let hidden = blocks.split_off(blocks.len().min(most));
    blocks.iter().try_for_each(|block| write_block(out, block, false))?;
    match library_names(&hidden.concat()).len() {
        0 => writeln!(out, "Libraries with the same answer are shown as one; --all lists each."),
        count => writeln!(out, "This leaves out {}; --all lists each.", libraries(count)),
    }
}

fn first_gap<'a>(block: &[&'a Answer]) -> Option<&'a Answer> {
    block.iter().copied().find(|answer| !answer.runs)
}

/// What the gaps of libraries that are shown as one have in common.
#[derive(PartialEq, Eq, Hash)]
struct Kind<'a> {
    reason: &'a Option<Reason>,
    available: &'a [TargetId],
    required: bool,
    allowed: bool,
}

impl<'a> Kind<'a> {
    fn of(gap: &'a Answer) -> Self {
        let Answer { reason, available, required, allowed, .. } = gap;
        Self { reason, available, required: *required, allowed: *allowed }
    }
}

/// What an answer says, whichever bundle it is for.
#[derive(PartialEq, Eq, Hash)]
struct Gist<'a> {
    id: &'a Option<String>,
    target: &'a Option<TargetId>,
    caveats: &'a [Caveat],
    gap: Option<Kind<'a>>,
}

impl<'a> Gist<'a> {
    fn of(answer: &'a Answer) -> Self {
        Self {
            id: &answer.id,
            target: &answer.target,
            caveats: &answer.caveats,
            gap: (!answer.runs).then(|| Kind::of(answer)),
        }
    }
}

fn write_block(out: &mut impl Write, block: &[&Answer], all: bool) -> io::Result<()> {
    writeln!(
        out,
        "{}",
        paint(style::HEADING, screen::hang(&printable(&heading(&library_names(block))), 0))
    )?;
    // A library has hundreds of bundles, and few different answers.
    let mut groups = group_by(block.iter().copied(), |answer| Gist::of(answer));
    let mut hidden = Vec::new();
    if !all && groups.len() > MOST_ANSWERS {
        groups.sort_by_key(|group| group[0].runs);
        hidden = groups.split_off(MOST_ANSWERS).concat();
    }
    groups.iter().try_for_each(|group| write_group(out, group))?;
    if !hidden.is_empty() {
        let loaded = hidden.iter().filter(|answer| answer.runs).count();
        writeln!(
            out,
            "       there are {} more, of which {loaded} would load; --all lists them",
            hidden.len()
        )?;
    }
    Ok(())
}

fn library_names<'a>(answers: &[&'a Answer]) -> Vec<&'a str> {
    let mut names: Vec<_> = answers.iter().map(|answer| &*answer.library).collect();
    names.dedup();
    names
}

fn write_group(out: &mut impl Write, group: &[&Answer]) -> io::Result<()> {
    let answer = group[0];
    let mark = match answer.verdict {
        Verdict::Yes => paint(style::PLAIN, "yes"),
        _ if !answer.required => paint(style::PLAIN, "-  "),
        Verdict::Unknown => paint(style::BAD, "?  "),
        Verdict::Partly => paint(style::BAD, "gap"),
        Verdict::No => paint(style::BAD, "no "),
    };
    let text = format!("{}{}", subject(group), outcome(answer));
    writeln!(out, "  {mark}  {}", screen::hang(&printable(&text), INDENT))?;
    for detail in details(group) {
        writeln!(out, "{:INDENT$}{}", "", screen::hang(&printable(&detail), INDENT))?;
    }
    Ok(())
}

/// What the line is about, with its colon. A store's own rule is about the store.
fn subject(group: &[&Answer]) -> String {
    const NAMED_BUNDLES: usize = 6;
    let answer = group[0];
    let count: usize = group.iter().map(|answer| answer.count).sum();
    let is_one_file = group.iter().all(|other| other.file == answer.file);
    let numbers: Vec<_> = group.iter().filter_map(|answer| answer.bundle).collect();
    let inner_file = answer.file.strip_prefix(&answer.library).filter(|_| is_one_file);
    let inner_file = inner_file.map(|file| file.trim_start_matches(SEPARATORS));
    match numbers.len() {
        _ if let Some(file) = inner_file.filter(|file| !file.is_empty()) => format!("{file}: "),
        _ if answer.reason.as_ref().is_some_and(Reason::is_of_library) => String::new(),
        0 => format!("{}: ", plural(count, "image")),
        1 if group.len() == 1 => format!("bundle {}: ", numbers[0]),
        2..=NAMED_BUNDLES if !answer.runs && is_one_file => {
            format!("bundles {}: ", list(numbers, "and"))
        }
        all if all == group.len() => format!("{}: ", plural(all, "bundle")),
        _ => format!("{count} bundles and images: "),
    }
}

fn outcome(answer: &Answer) -> String {
    if let Some(reason) = &answer.reason {
        return reason.to_string();
    }
    let target = answer.target.as_ref().map(TargetId::as_str);
    let chosen = answer.id.as_deref().or(target).unwrap_or_default();
    match answer.fit {
        Some(Fit::Generic) => format!("loads {chosen} (generic)"),
        Some(Fit::Spirv) => format!("loads {chosen} (SPIR-V)"),
        _ => format!("loads {chosen}"),
    }
}

fn details(group: &[&Answer]) -> Vec<String> {
    const MOST_KERNELS: usize = 3;
    let answer = group[0];
    let mut details = Vec::new();
    if !answer.runs && !answer.available.is_empty() {
        details.push(format!("there is code for {}", list(&answer.available, "and")));
    }
    let kernels = group_by(group.iter().flat_map(|answer| &answer.kernels), |&name| name);
    let kernels = kernels.iter().take(MOST_KERNELS).map(|same| names::display(same[0]));
    let kernels = Vec::from_iter(kernels);
    let kernels =
        names::fit_apart(&Vec::from_iter(kernels.iter().map(String::as_str)), KERNEL_WIDTH);
    if !kernels.is_empty() {
        details.push(format!("this affects kernels such as {}", list(kernels, "and")));
    }
    details.extend(answer.caveats.iter().map(Caveat::to_string));
    if !answer.runs && !answer.required {
        details.push("it is only a cache: the first call compiles what is missing".to_owned());
    }
    details.extend(answer.allowed.then(|| "this gap is allowed".to_owned()));
    details
}
