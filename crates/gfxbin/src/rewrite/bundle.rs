//! Carrying out the decisions for one image set. A bundle keeps the form and version that it has.

use super::check::EntrySummary;
use super::engine::unsupported;
use super::{Decision, Place, RewriteOptions};
use crate::base::{Error, Result};
use crate::bundle::compress_bundle;
use crate::format::bundle::compressed::{CompressedHeader, Compression, InnerBundle};
use crate::format::bundle::{Form, binary, text};
use crate::format::host::pack::alignment;
use crate::image::{Bundle, Image, ImageSet};
use crate::io::Rope;
use crate::target::EntryId;

/// For a bundle that would otherwise grow, since its maker tried harder than the default does.
const THOROUGH_LEVEL: i32 = 19;

/// What a bundle or a bare image becomes.
#[derive(Default)]
pub(super) struct NewSet {
    /// Its new bytes, if they differ. They are empty if it goes.
    pub contents: Option<Rope>,
    /// For an object bundle, the IDs of the entries that go.
    pub dropped_sections: Vec<String>,
    /// For a set of a store, what is to become of each entry.
    pub store_decisions: Vec<Decision>,
    /// For a bundle, the entries that it has afterwards.
    pub entries: Vec<EntrySummary>,
    pub was_compressed: bool,
}

/// An entry that is not dropped.
struct KeptEntry<'a> {
    image: &'a Image,
    replacement: Option<Rope>,
}

/// `decisions` has one for each entry of `set`.
pub(super) fn rewrite_set(
    set: &ImageSet,
    place: Place,
    mut decisions: Vec<Decision>,
    options: &RewriteOptions,
) -> Result<NewSet> {
    check_possible(set, place, &decisions)?;
    let ImageSet::Bundle(bundle) = set else {
        let Some(Decision::Replace(contents)) = decisions.pop() else {
            return Ok(NewSet::default());
        };
        return Ok(NewSet { contents: Some(contents), ..NewSet::default() });
    };

    let is_edited = !decisions.iter().all(Decision::is_keep);
    let mut new = NewSet::default();
    if place == Place::Store {
        new.store_decisions = decisions.clone();
    }
    let mut kept = Vec::new();
    for (image, decision) in bundle.entries.iter().zip(decisions) {
        match decision {
            Decision::Keep => kept.push(KeptEntry { image, replacement: None }),
            Decision::Replace(data) => kept.push(KeptEntry { image, replacement: Some(data) }),
            Decision::Drop if place == Place::Sections => {
                new.dropped_sections.push(id(image).into())
            }
            Decision::Drop => {}
        }
    }
    new.entries = kept.iter().map(KeptEntry::summary).collect();
    if matches!(place, Place::Sections | Place::Store | Place::Fixed(_)) {
        return Ok(new);
    }
    if bundle.form == Form::OffloadBinary {
        new.contents = is_edited.then(Rope::default);
        return Ok(new);
    }

    let compresses = options.compress && bundle.form == Form::Binary && can_compress(&kept);
    if !is_edited && !compresses {
        return Ok(new);
    }
    let plain = write_plain(bundle, kept)?;
    if let Form::Compressed(header) = bundle.form {
        new.contents = Some(compress_as_before(&plain, header, bundle, options.level)?);
    } else if compresses && let Some(packed) = compress_if_smaller(&plain, options.level)? {
        new.contents = Some(packed);
        new.was_compressed = true;
    } else if is_edited {
        new.contents = Some(plain);
    }
    Ok(new)
}

fn check_possible(set: &ImageSet, place: Place, decisions: &[Decision]) -> Result<()> {
    assert_eq!(decisions.len(), set.entries().len(), "a policy decides on each entry");
    let any_stays = !decisions.iter().all(Decision::is_drop);
    if decisions.iter().any(Decision::is_drop)
        && place.obstacle_to_dropping(set, any_stays).is_some()
    {
        return Err(unsupported("an image cannot be removed from here"));
    }
    let any_is_replaced = decisions.iter().any(|decision| matches!(decision, Decision::Replace(_)));
    if any_is_replaced && !place.allows_replacing(set) {
        return Err(unsupported("an image cannot be replaced here"));
    }
    Ok(())
}

/// Entries that overlap would each get a copy, so a small file could ask for a huge one.
pub(crate) fn check_no_overlap<'a>(
    bundle: &Bundle,
    kept: impl Iterator<Item = &'a Image>,
) -> Result<()> {
    let room = match bundle.form {
        Form::Compressed(header) => header.inflated_size,
        _ => bundle.location.span().size,
    };
    if kept.map(Image::size).fold(0, u64::saturating_add) > room {
        return Err(Error::unsupported(0, "the bundle's entries overlap"));
    }
    Ok(())
}

impl KeptEntry<'_> {
    fn summary(&self) -> EntrySummary {
        let size = self.replacement.as_ref().map_or(self.image.size(), Rope::len);
        EntrySummary { size, ..EntrySummary::of(self.image) }
    }
}

fn id(entry: &Image) -> &str {
    entry.id().unwrap_or_default()
}

/// The runtime finds no `hcc` entry in a compressed bundle.
fn can_compress(entries: &[KeptEntry]) -> bool {
    entries.iter().all(|entry| EntryId::parse(id(entry.image)).kind != "hcc")
}

/// A binary or text bundle of `kept`, like the one that `bundle` is or inflates to.
fn write_plain(bundle: &Bundle, kept: Vec<KeptEntry>) -> Result<Rope> {
    check_no_overlap(bundle, kept.iter().map(|entry| entry.image))?;
    let mut entries = Vec::new();
    for KeptEntry { image, replacement } in kept {
        let contents = match replacement {
            Some(contents) => contents,
            None => image.data()?.into(),
        };
        entries.push((id(image), contents));
    }
    let Some(comment) = text_comment(bundle)? else {
        return Ok(binary::write(&entries, entry_alignment(bundle)));
    };
    let texts: Vec<_> = entries.iter().map(|(id, text)| (id, text.to_bytes())).collect();
    text::write(&texts, comment)
}

/// What the comments start with, if the bundle is text, compressed or not.
fn text_comment(bundle: &Bundle) -> Result<Option<&'static [u8]>> {
    let Form::Compressed(header) = bundle.form else { return Ok(text::comment_of(&bundle.stored)) };
    Ok(match header.contents(&bundle.stored)? {
        InnerBundle::Text { comment } => Some(comment),
        InnerBundle::Binary(_) => None,
    })
}

fn entry_alignment(bundle: &Bundle) -> u32 {
    // The entries of a compressed bundle count from its inflated start already.
    let start = if bundle.form == Form::Binary { bundle.location.span().offset } else { 0 };
    alignment(bundle.entries.iter().map(|entry| entry.location().span().offset - start))
}

fn compress_as_before(
    plain: &Rope,
    header: CompressedHeader,
    old: &Bundle,
    level: Option<i32>,
) -> Result<Rope> {
    let compression = Compression { version: header.version, method: header.method, level };
    let packed = compress_bundle(compression, plain)?;
    if packed.len() <= old.location.span().size {
        return Ok(packed);
    }
    compress_bundle(Compression { level: Some(THOROUGH_LEVEL), ..compression }, plain)
}

fn compress_if_smaller(plain: &Rope, level: Option<i32>) -> Result<Option<Rope>> {
    // From 4 GiB on, a bundle needs a version that no runtime reads.
    if plain.len() >= u32::MAX.into() {
        return Ok(None);
    }
    let packed = compress_bundle(Compression { level, ..Compression::default() }, plain)?;
    Ok((packed.len() < plain.len()).then_some(packed))
}
