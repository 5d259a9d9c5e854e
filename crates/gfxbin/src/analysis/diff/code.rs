//! The instructions of the same kernels in two builds.

use foldhash::HashSet;

use super::fingerprint::hash;
use super::inventory::{Record, Unit};
use super::names::without_unit_hash;
use super::pairing::Pairing;
use super::{Inventory, Sides, gpus};
use crate::base::Result;
use crate::disasm::{Content, Listing, Options};
use crate::image::{Image, KernelFilter, Variant};
use crate::target::TargetId;
use crate::walk::Walk;

/// One function on one GPU, listed with branch labels and no addresses, so that it can be diffed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodePair {
    /// The GPU.
    pub target: Option<TargetId>,
    /// The mangled name.
    pub name: String,
    /// Which build of the function this is, if it is from a kernel store.
    pub variant: Option<Variant>,
    /// The old instructions; empty if it is new.
    pub old: String,
    /// The new instructions; empty if it is gone.
    pub new: String,
}

/// One function's instructions.
struct FunctionText {
    name: String,
    text: Vec<u8>,
}

/// One build's functions, with the text of each.
struct Listings {
    inventory: Inventory,
    texts: Vec<String>,
}

/// The functions that `filter` keeps, paired as kernels are. Equal pairs are given once.
pub fn code(old: &Walk, new: &Walk, filter: &KernelFilter) -> Result<Vec<CodePair>> {
    let listings = Sides { old: Listings::read(old, filter)?, new: Listings::read(new, filter)? };
    let inventories = listings.as_ref().map(|side| &side.inventory);
    let pairing = Pairing::new(inventories, &KernelFilter::default());
    let singles = pairing.singles();
    let removed = singles.old.into_iter().map(|old| Sides { old: Some(old), new: None });
    let added = singles.new.into_iter().map(|new| Sides { old: None, new: Some(new) });

    let mut pairs = Vec::new();
    let mut seen = HashSet::default();
    for pair in pairing.pairs.iter().map(|pair| pair.map(Some)).chain(removed).chain(added) {
        let is_selected = pair.both().flatten().any(|entry| entry.unit.is_selected);
        let Some(entry) = pair.new.or(pair.old).filter(|_| is_selected) else { continue };
        let texts = listings
            .as_ref()
            .zip(pair)
            .map(|(side, entry)| entry.map_or("", |entry| side.texts[entry.index].as_str()));
        if seen.insert((entry.target(), entry.record.identity, texts)) {
            pairs.push(CodePair {
                target: entry.target().cloned(),
                name: without_unit_hash(&entry.record.name).into_owned(),
                variant: entry.unit.variant.clone(),
                old: texts.old.to_owned(),
                new: texts.new.to_owned(),
            });
        }
    }
    pairs.sort_by(|a, b| (&a.target, &a.name).cmp(&(&b.target, &b.name)));
    Ok(pairs)
}

impl Listings {
    fn read(walk: &Walk, filter: &KernelFilter) -> Result<Self> {
        let filter = filter.clone();
        let selection = walk.target_filter().clone();
        let wider = walk.clone().targets(gpus::with_relatives(&selection));
        let listed = wider.stream_images(move |image| {
            let is_selected = selection.matches(image.target());
            Ok((Unit::of(image, is_selected), functions(image, &filter)?))
        });
        let mut listings = Self { inventory: Inventory::default(), texts: Vec::new() };
        for image in listed {
            let (unit, functions) = image?;
            let unit = listings.inventory.add_unit(unit);
            for FunctionText { name, text } in functions {
                let text = String::from_utf8_lossy(&text).into_owned();
                let fingerprint = Some(hash(text.as_bytes()));
                listings.inventory.add(&name, Record { unit, fingerprint, ..Record::default() });
                listings.texts.push(text);
            }
        }
        Ok(listings)
    }
}

fn functions(image: &Image, filter: &KernelFilter) -> Result<Vec<FunctionText>> {
    let options = Options { labels: true, ..Options::default() };
    let Some(listing) = Listing::new(image, filter, options)? else { return Ok(Vec::new()) };
    let mut functions: Vec<FunctionText> = Vec::new();
    listing.for_each_line(|line| match (line.content, functions.last_mut()) {
        (Content::Heading | Content::Section(_), _) => {}
        (Content::Symbol(name), _) if name == line.function => {
            functions.push(FunctionText { name: name.into(), text: Vec::new() })
        }
        (_, Some(function)) => listing.print(line, &mut function.text),
        (_, None) => {}
    });
    Ok(functions)
}
