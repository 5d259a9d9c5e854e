//! The instructions of the same kernels in two builds.

use std::collections::BTreeMap;

use super::inventory::without_unit_hash;
use crate::disasm::{Content, Listing, Options};
use crate::{Image, KernelFilter, Result, TargetId, Walk};

/// One function on one GPU, listed with branch labels and no addresses, so that it can be diffed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodePair {
    /// The GPU.
    pub target: Option<TargetId>,
    /// The mangled name.
    pub name: String,
    /// The old instructions; empty if it is new.
    pub old: String,
    /// The new instructions; empty if it is gone.
    pub new: String,
}

/// The functions that `filter` keeps, paired as kernels are. Copies of one are paired in order.
pub fn code(old: &Walk, new: &Walk, filter: &KernelFilter) -> Result<Vec<CodePair>> {
    let mut copies: BTreeMap<_, [Vec<String>; 2]> = BTreeMap::new();
    for (side, walk) in [old, new].into_iter().enumerate() {
        let filter = filter.clone();
        let listed =
            walk.map_images(move |image| Ok((image.target().cloned(), functions(image, &filter)?)));
        for image in listed {
            let (target, functions) = image?;
            for (name, text) in functions {
                let key = (target.clone(), without_unit_hash(&name).into_owned());
                let texts = &mut copies.entry(key).or_default()[side];
                if !texts.contains(&text) {
                    texts.push(text);
                }
            }
        }
    }
    let pairs = copies.into_iter().flat_map(|((target, name), [old, new])| {
        let nth = |texts: &[String], index| {
            texts.get(index).or(texts.last()).cloned().unwrap_or_default()
        };
        (0..old.len().max(new.len())).map(move |index| CodePair {
            target: target.clone(),
            name: name.clone(),
            old: nth(&old, index),
            new: nth(&new, index),
        })
    });
    Ok(pairs.collect())
}

fn functions(image: &Image, filter: &KernelFilter) -> Result<Vec<(String, String)>> {
    let options = Options { labels: true, ..Options::default() };
    let Some(listing) = Listing::new(image, filter, options)? else { return Ok(Vec::new()) };
    let mut functions: Vec<(String, Vec<u8>)> = Vec::new();
    listing.for_each_line(|line| match (line.content, functions.last_mut()) {
        (Content::Heading | Content::Section(_), _) => {}
        (Content::Symbol(name), _) if name == line.function => {
            functions.push((name.into(), Vec::new()))
        }
        (_, Some((_, text))) => listing.print(line, text),
        (_, None) => {}
    });
    Ok(functions
        .into_iter()
        .map(|(name, text)| (name, String::from_utf8_lossy(&text).into()))
        .collect())
}
