//! Reading each form of bundle into an image set.

use super::nested::TELLING_SIZE;
use super::node::Node;
use super::reader::{Checks, Extent, SetReader, Sighting};
use super::sniff::starts_bundle;
use crate::base::{Result, Span, Step};
use crate::format::bundle::binary::EntryTable;
use crate::format::bundle::compressed::{CompressedHeader, InnerBundle};
use crate::format::bundle::kpack::{self, KpackObject};
use crate::format::bundle::offload_binary::OffloadHeader;
use crate::format::bundle::{Entry, Form, text};
use crate::image::{Bundle, Image, ImageSet, Payload};
use crate::io::Bytes;
use crate::io::codec::Codec;
use crate::target::{EntryId, TargetId};

impl SetReader {
    pub fn binary_bundle(&mut self, rest: &Node) -> Result<Extent> {
        let available = rest.size();
        let table = EntryTable::parse(&rest.data)?;
        let entries: Vec<_> = (table.entries.iter())
            .map(|entry| table.check(entry, available).map(|()| entry.clone()))
            .collect();
        let is_intact = entries.iter().all(Result::is_ok);
        let size = table.extent(available);
        let bundle = rest.part(Span::new(0, size), "the bundle")?;
        self.plain_bundle(&bundle, Form::Binary, entries);
        if is_intact {
            return Ok(Extent::intact(size));
        }
        // An entry that was cut short must not be found again as a bare code object.
        let past_starts = table.entries.iter().map(|entry| entry.span.offset.saturating_add(1));
        let size = past_starts.filter(|&offset| offset <= available).fold(size, u64::max);
        Ok(Extent { size, is_intact })
    }

    pub fn compressed_bundle(&mut self, rest: &Node) -> Result<Extent> {
        let header = CompressedHeader::parse(&rest.data)?;
        let size = header.payload.end();
        let bundle = rest.part(Span::new(0, size), "the bundle")?;
        let peek_size = if self.options.searches_data { TELLING_SIZE } else { 0 };
        let preview = header.preview(&bundle.data, peek_size)?;
        let checks = self.options.checks;
        let images = match preview.contents {
            InnerBundle::Binary(table) => {
                let mut images = packed_images(&bundle, header, &table, checks);
                for image in images.iter_mut().flatten() {
                    mark_if_it_starts_bundle(image, &preview.start, peek_size);
                }
                images
            }
            InnerBundle::Text { comment } => {
                let inflated = bundle.inflated(inflate(header, &bundle.data, checks)?);
                plain_images(&inflated, text::entries(&inflated.data, comment), entry_target)
            }
        };
        self.push_bundle(&bundle, Form::Compressed(header), images);
        Ok(Extent::intact(size))
    }

    pub fn offload_binary(&mut self, rest: &Node) -> Result<Extent> {
        let header = OffloadHeader::parse(&rest.data)?;
        let stored = rest.part(Span::new(0, header.size), "the OffloadBinary")?;
        let plain = match header.inflate(&stored.data)? {
            Some(data) => {
                stored.allowance.spend(data.len() as u64)?;
                stored.inflated(data)
            }
            None => stored.clone(),
        };
        let images = plain_images(&plain, header.entries(&plain.data), offload_target);
        self.push_bundle(&stored, Form::OffloadBinary, images);
        Ok(Extent::intact(header.size))
    }

    pub fn text_bundle(&mut self, file: &Node, comment: &[u8]) {
        let bundle = self.next_bundle(file);
        self.plain_bundle(&bundle, Form::Text, text::entries(&file.data, comment));
    }

    pub fn kpack(&mut self, file: &Node) {
        for binary in self.or_note(file, kpack::parse(&file.data)).unwrap_or_default() {
            let archive = file.clone().then(Step::Member(binary.key));
            let images = binary.objects.into_iter().map(|object| kpack_image(&archive, object?));
            self.push_bundle(&archive, Form::Kpack, images.collect());
        }
    }

    /// A bundle whose entries lie in it uncompressed.
    pub fn plain_bundle(
        &mut self,
        bundle: &Node,
        form: Form,
        entries: impl IntoIterator<Item = Result<Entry>>,
    ) {
        let images = plain_images(bundle, entries, entry_target);
        self.push_bundle(bundle, form, images);
    }

    /// Adds a bundle of the entries that could be read, then an error for each of the others.
    pub fn push_bundle(&mut self, stored: &Node, form: Form, images: Vec<Result<Image>>) {
        let mut entries = Vec::new();
        let mut damage = Vec::new();
        for image in images {
            match image {
                Ok(image) => entries.push(image),
                Err(error) => damage.push(Sighting::Damage(stored.locate(error))),
            }
        }
        let bundle = Bundle {
            location: stored.location.clone(),
            form,
            entries,
            stored: stored.data.clone(),
        };
        self.sightings.push(Sighting::Set(ImageSet::Bundle(bundle)));
        self.sightings.append(&mut damage);
    }
}

fn plain_images(
    bundle: &Node,
    entries: impl IntoIterator<Item = Result<Entry>>,
    target_of: impl Fn(&str) -> Option<TargetId>,
) -> Vec<Result<Image>> {
    let images = entries.into_iter().map(|entry| {
        let Entry { id, span } = entry.map_err(|error| bundle.locate(error))?;
        let stored = bundle.part(span, format_args!("entry {id}"))?;
        let target = target_of(&id);
        Ok(Image::entry(stored.location, id, target, Payload::Plain(stored.data)))
    });
    images.collect()
}

/// The images of a compressed binary bundle, which is inflated when the first of them is read.
fn packed_images(
    bundle: &Node,
    header: CompressedHeader,
    table: &EntryTable,
    checks: Checks,
) -> Vec<Result<Image>> {
    let inside = bundle.location.inflated(header.inflated_size);
    let payload = packed(bundle, header.inflated_size, move |data| inflate(header, data, checks));
    let images = table.entries.iter().map(|entry| {
        table.check(entry, header.inflated_size).map_err(|error| error.within(&inside))?;
        let target = entry_target(&entry.id);
        Ok(Image::entry(inside.part(entry.span), entry.id.clone(), target, payload.clone()))
    });
    images.collect()
}

/// `inflated_start` is as much of the compressed bundle as was inflated along with its table.
fn mark_if_it_starts_bundle(image: &mut Image, inflated_start: &[u8], peek_size: u64) {
    let span = image.location().span();
    let peeked = Span::new(span.offset, span.size.min(peek_size)).of(inflated_start, "");
    if !image.is_host() && peeked.is_ok_and(starts_bundle) {
        image.mark_as_container();
    }
}

fn inflate(header: CompressedHeader, bundle: &[u8], checks: Checks) -> Result<Bytes> {
    match checks {
        Checks::Unhashed => header.inflate_unhashed(bundle),
        Checks::Usual => header.inflate(bundle),
        Checks::Strict => header.inflate_strictly(bundle),
    }
}

fn kpack_image(archive: &Node, object: KpackObject) -> Result<Image> {
    let Entry { id, span } = object.entry;
    let stored = archive.part(span, format_args!("the code for {id}"))?;
    let target = Some(TargetId::from_stored(&id));
    let Some(size) = object.inflated_size else {
        return Ok(Image::entry(stored.location, id, target, Payload::Plain(stored.data)));
    };
    let payload = packed(&stored, size, move |frame| Codec::Zstd.inflate(frame, size));
    Ok(Image::entry(stored.location.inflated(size), id, target, payload))
}

/// A payload that `inflate` makes from `stored` when it is first needed.
pub(super) fn packed(
    stored: &Node,
    inflated_size: u64,
    inflate: impl Fn(&[u8]) -> Result<Bytes> + Send + Sync + 'static,
) -> Payload {
    let data = stored.data.clone();
    let location = stored.location.clone();
    Payload::packed(stored.size(), inflated_size, move || {
        let inflated = inflate(&data).map_err(|error| error.within(&location));
        data.release();
        inflated
    })
}

fn entry_target(id: &str) -> Option<TargetId> {
    EntryId::parse(id).target_id()
}

/// The target in an OffloadBinary's `triple--arch`.
fn offload_target(id: &str) -> Option<TargetId> {
    let (_, arch) = id.rsplit_once("--")?;
    (!arch.is_empty()).then(|| TargetId::from_stored(arch))
}
