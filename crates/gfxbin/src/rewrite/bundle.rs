//! Carrying out the decisions for one image set. A bundle keeps the form and version that it has.

use super::check::EntrySummary;
use super::engine::unsupported;
use super::place::plain_span;
use super::{Aim, Decision, Place, RewriteOptions};
use crate::base::{Error, Location, Result, Span};
use crate::bundle::compress_bundle;
use crate::format::bundle::compressed::{CompressedHeader, Compression, InnerBundle};
use crate::format::bundle::offload_binary::OffloadHeader;
use crate::format::bundle::{Form, binary, text};
use crate::format::host::pack::alignment;
use crate::image::{Bundle, Image, ImageSet};
use crate::io::patch::padded;
use crate::io::{Bytes, Rope};
use crate::target::EntryId;
use crate::walk::Node;

/// For a bundle that would otherwise grow, since its maker tried harder than the default does.
const THOROUGH_LEVEL: i32 = 19;

/// What a bundle or a bare image becomes.
#[derive(Default)]
pub(super) struct NewSet {
    /// Its new bytes, if they differ. They are empty if it goes.
    pub contents: Option<Rope>,
    /// For a set that cannot be written anew as a whole, the parts of the file that change.
    pub overwrites: Vec<Overwrite>,
    /// For an object bundle, the IDs of the entries that go.
    pub dropped_sections: Vec<String>,
    /// For a set of a store, what is to become of each entry.
    pub store_decisions: Vec<Decision>,
    /// For a bundle, the entries that it has afterwards.
    pub entries: Vec<EntrySummary>,
    pub was_compressed: bool,
}

/// New contents for a range of the file: a whole section, or as many bytes as there were.
pub(super) struct Overwrite {
    pub span: Span,
    pub contents: Rope,
}

/// An entry that is not dropped.
struct KeptEntry<'a> {
    image: &'a Image,
    replacement: Option<Rope>,
}

/// Where one set is, and how it is to be rewritten.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub file: &'a Node,
    pub place: Place,
    pub aim: Aim,
    pub options: &'a RewriteOptions,
}

/// `decisions` has one for each entry of `set`.
pub(super) fn rewrite_set(
    set: &ImageSet,
    decisions: Vec<Decision>,
    setting: Setting,
) -> Result<NewSet> {
    let Setting { file, place, .. } = setting;
    check_dropping(set, place, &decisions)?;
    let is_edited = !decisions.iter().all(Decision::is_keep);
    let mut new = NewSet::default();
    if place == Place::Store {
        new.store_decisions = decisions.clone();
    }
    let mut kept = Vec::new();
    for (image, decision) in set.entries().iter().zip(decisions) {
        match decision {
            Decision::Keep => kept.push(KeptEntry { image, replacement: None }),
            Decision::Replace(data) => kept.push(KeptEntry { image, replacement: Some(data) }),
            Decision::Drop if place == Place::Sections => {
                new.dropped_sections.push(id(image).into())
            }
            Decision::Drop => {}
        }
    }

    let is_fixed = matches!(place, Place::Fixed(_));
    let is_plain = set.images().all(|image| plain_span(image.location(), file).is_some());
    if place == Place::Sections || (is_fixed && is_plain) {
        for KeptEntry { image, replacement } in &mut kept {
            let Some(contents) = replacement else { continue };
            if is_fixed {
                *contents = filling(image.size(), contents.clone())?;
            }
            new.overwrites.push(Overwrite::of(image.location(), file, contents.clone())?);
        }
    }
    if let ImageSet::Bundle(_) = set {
        new.entries = kept.iter().map(|entry| entry.summary(setting.aim)).collect();
    }
    match place {
        Place::Sections | Place::Store => {}
        Place::Fixed(_) if is_plain || !is_edited => {}
        Place::Fixed(_) => {
            let contents = rebuild(set, kept, is_edited, setting)?.contents.unwrap_or_default();
            let contents = filling(set.location().span().size, contents)?;
            new.overwrites.push(Overwrite::of(set.location(), file, contents)?);
        }
        Place::Alone | Place::Sequence(_) => {
            let rebuilt = rebuild(set, kept, is_edited, setting)?;
            new.contents = rebuilt.contents;
            new.was_compressed = rebuilt.was_compressed;
        }
    }
    Ok(new)
}

/// The set's own new bytes, with only the `kept` entries.
fn rebuild(
    set: &ImageSet,
    mut kept: Vec<KeptEntry>,
    is_edited: bool,
    Setting { aim, options, .. }: Setting,
) -> Result<NewSet> {
    let mut new = NewSet::default();
    let ImageSet::Bundle(bundle) = set else {
        new.contents = kept.pop().and_then(|image| image.replacement);
        return Ok(new);
    };
    if bundle.form == Form::OffloadBinary {
        new.contents = is_edited.then(|| write_offload_binary(bundle, kept)).transpose()?;
        return Ok(new);
    }

    let compresses = options.compress && bundle.form == Form::Binary && can_compress(&kept);
    if !is_edited && !compresses {
        return Ok(new);
    }
    let plain = write_plain(bundle, kept)?;
    if let Form::Compressed(header) = bundle.form {
        let wanted_size = (aim == Aim::Shrink).then_some(bundle.location.span().size);
        new.contents = Some(compress_as_before(&plain, header, wanted_size, options.level)?);
    } else if compresses && let Some(packed) = compress_if_smaller(&plain, options.level)? {
        new.contents = Some(packed);
        new.was_compressed = true;
    } else if is_edited {
        new.contents = Some(plain);
    }
    Ok(new)
}

fn check_dropping(set: &ImageSet, place: Place, decisions: &[Decision]) -> Result<()> {
    assert_eq!(decisions.len(), set.entries().len(), "a policy decides on each entry");
    let any_stays = !decisions.iter().all(Decision::is_drop);
    if decisions.iter().any(Decision::is_drop)
        && place.obstacle_to_dropping(set, any_stays).is_some()
    {
        return Err(unsupported("an image cannot be removed from here"));
    }
    Ok(())
}

/// `contents` with zeros after it, for a place of `size` bytes that cannot change.
fn filling(size: u64, contents: Rope) -> Result<Rope> {
    if contents.len() > size {
        return Err(unsupported(format_args!(
            "it lies among other data, whose places are fixed, so it cannot grow from {size} to {} bytes",
            contents.len()
        )));
    }
    Ok(padded(contents, size))
}

impl Overwrite {
    fn of(location: &Location, file: &Node, contents: Rope) -> Result<Self> {
        let span = plain_span(location, file)
            .ok_or_else(|| unsupported("it is in compressed data that cannot be written again"))?;
        Ok(Self { span, contents })
    }
}

/// Its entries all go, or all stay.
fn write_offload_binary(bundle: &Bundle, kept: Vec<KeptEntry>) -> Result<Rope> {
    let mut blob = if kept.is_empty() { Bytes::from(Vec::new()) } else { bundle.stored.clone() };
    for (index, entry) in kept.into_iter().enumerate() {
        if let Some(contents) = entry.replacement {
            blob = OffloadHeader::parse(&blob)?.with_image(&blob, index, contents)?.to_bytes();
        }
    }
    Ok(blob.into())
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
    fn summary(&self, aim: Aim) -> EntrySummary {
        let summary = EntrySummary::of(self.image);
        match &self.replacement {
            Some(contents) if aim == Aim::Substitute => summary.with_contents(contents),
            Some(contents) => summary.with_size(contents.len()),
            None => summary,
        }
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
    wanted_size: Option<u64>,
    level: Option<i32>,
) -> Result<Rope> {
    let compression = Compression { version: header.version, method: header.method, level };
    let packed = compress_bundle(compression, plain)?;
    if wanted_size.is_none_or(|size| packed.len() <= size) {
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
