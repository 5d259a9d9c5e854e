//! Writing a kpack archive again, with some of its code objects. Whatever else its table of
//! contents says is carried over.

use std::collections::{HashMap, HashSet};

use super::{Blobs, MAGIC, Toc, VERSION};
use crate::base::{Error, ErrorKind, Result, Span};
use crate::io::codec::compress_zstd;
use crate::io::{Bytes, Rope};
use crate::metadata::{Value, msgpack};

/// The header is padded to here.
const BLOBS_OFFSET: u32 = 64;

/// The code of an object that stays.
pub(crate) enum KeptCode {
    Same,
    New(Rope),
}

/// `objects` has one for each that [`parse`](super::parse) gives, in that order, and `None` for
/// each that goes. Code that stays the same is not inflated.
pub(crate) fn rewrite(
    archive: &Bytes,
    mut objects: impl Iterator<Item = Option<KeptCode>>,
) -> Result<Rope> {
    let toc = Toc::parse(archive)?;
    let old = toc.blobs(archive)?;
    let mut blobs = NewBlobs { archive, old, stored: Vec::new(), ordinals: HashMap::new() };
    let mut bundles = Vec::new();
    let mut targets_kept = HashSet::new();
    let mut targets_dropped = HashSet::new();
    for (key, targets) in toc.root.pairs("toc") {
        let mut kept = Vec::new();
        for (target, fields) in targets.as_map().unwrap_or_default() {
            let Some(code) = objects.next().flatten() else {
                targets_dropped.insert(target.as_str());
                continue;
            };
            targets_kept.insert(target.as_str());
            let span = toc.object(target, fields, &blobs.old)?.entry.span;
            kept.push((target.clone(), blobs.add(span, code, fields.clone())?));
        }
        if !kept.is_empty() {
            bundles.push((key.clone(), Value::Map(kept)));
        }
    }

    // The runtime stops at the first archive that lists its GPU, whatever that holds.
    let targets_gone = &targets_dropped - &targets_kept;
    let mut root = toc.root.clone();
    if let Some(Value::List(targets)) = root.get_mut("gfx_arches") {
        targets.retain(|target| !targets_gone.contains(&target.as_str()));
    }
    set(&mut root, "toc", Value::Map(bundles));
    blobs.into_archive(root)
}

/// The stored bytes of the new archive's code objects, by ordinal.
struct NewBlobs<'a> {
    archive: &'a Bytes,
    old: Blobs,
    stored: Vec<Rope>,
    /// Of the old blobs that stay. Objects that shared one go on sharing it.
    ordinals: HashMap<Span, u64>,
}

impl NewBlobs<'_> {
    /// Adds the object that was at `span`, and returns its `fields` as they are now.
    fn add<'v>(&mut self, span: Span, code: KeptCode, mut fields: Value<'v>) -> Result<Value<'v>> {
        let next = self.stored.len() as u64;
        let mut ordinal = next;
        match code {
            KeptCode::Same => {
                ordinal = *self.ordinals.entry(span).or_insert(next);
                if ordinal == next {
                    self.stored.push(self.archive.slice(span, "the code object")?.into());
                }
            }
            KeptCode::New(code) => {
                set(&mut fields, "original_size", code.len().into());
                let is_plain = !self.old.are_compressed;
                self.stored.push(if is_plain { code } else { compress_zstd(&code, None)?.into() });
            }
        }
        set(&mut fields, "ordinal", ordinal.into());
        Ok(fields)
    }

    fn into_archive(self, mut root: Value) -> Result<Rope> {
        // Blobs that overlap would each get a copy, so a small file could ask for a huge one.
        if self.ordinals.keys().map(|span| span.size).sum::<u64>() > self.archive.len() as u64 {
            return Err(Error::unsupported(0, "the archive's code objects overlap"));
        }
        let area = if self.old.are_compressed {
            framed_area(self.stored, &mut root)?
        } else {
            plain_area(self.stored, &mut root)
        };
        let toc_offset = u64::from(BLOBS_OFFSET) + area.len();
        let mut archive =
            Rope::from([MAGIC, &VERSION.to_le_bytes(), &toc_offset.to_le_bytes()].concat());
        archive.align(BLOBS_OFFSET);
        archive.append(area);
        archive.push(msgpack::encode_exactly(&root));
        Ok(archive)
    }
}

fn plain_area(blobs: Vec<Rope>, root: &mut Value) -> Rope {
    let mut area = Rope::default();
    let mut spans = Vec::new();
    for blob in blobs {
        let offset = u64::from(BLOBS_OFFSET) + area.len();
        spans.push(Value::map([("offset", offset.into()), ("size", blob.len().into())]));
        area.append(blob);
    }
    set(root, "blobs", Value::List(spans));
    area
}

fn framed_area(frames: Vec<Rope>, root: &mut Value) -> Result<Rope> {
    let mut area = Rope::from(length_field(frames.len() as u64)?);
    for frame in frames {
        area.push(length_field(frame.len())?);
        area.append(frame);
    }
    set(root, "zstd_offset", u64::from(BLOBS_OFFSET).into());
    set(root, "zstd_size", area.len().into());
    Ok(area)
}

fn length_field(length: u64) -> Result<Vec<u8>> {
    let length = u32::try_from(length)
        .map_err(|_| Error::new(ErrorKind::Limit, "a kpack archive holds no frame of 4 GiB"))?;
    Ok(length.to_le_bytes().into())
}

/// Changes the value of a key that `map` has.
fn set<'a>(map: &mut Value<'a>, key: &str, value: Value<'a>) {
    if let Some(old) = map.get_mut(key) {
        *old = value;
    }
}
