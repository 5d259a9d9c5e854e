//! Rewriting one file that is no archive.

use std::collections::HashSet;

use super::bundle::{NewSet, Overwrite, Setting, rewrite_set};
use super::check::Expected;
use super::engine::{Engine, Level};
use super::place::{places, span_in_file};
use super::plan::{Change, Fate, Plan};
use super::source::Source;
use super::stores::rewrite_store;
use super::{Aim, FileOutcome, Place, Policy, SetOutcome, WholeFile};
use crate::base::{Error, Result, Span};
use crate::format::Format;
use crate::format::bundle::{Form, binary, offload_binary};
use crate::format::host::pack::{Item, Packed};
use crate::format::host::{self, resize, sections};
use crate::image::ImageSet;
use crate::io::patch::{Patch, padded};
use crate::io::{Bytes, Rope};
use crate::walk::{FileFormat, Node, image_sets_in};

/// What the compiler aligns bundles to, and what `roc-obj-ls` counts on.
const BUNDLE_ALIGN: u32 = 4096;

/// One image set of the file, once it has been decided on.
struct Part<Note> {
    place: Place,
    old_span: Span,
    form: Option<Form>,
    new: NewSet,
    note: Note,
}

impl<P: Policy> Engine<'_, P> {
    pub fn plan_code_file(&self, source: &Source, format: FileFormat) -> Result<Plan<P::Report>> {
        let file = &source.node;
        let mut sets: Vec<ImageSet> =
            image_sets_in(file, format, source.threads).collect::<Result<_>>()?;
        sets.retain(|set| !is_loose_module(set));
        let places = if sets.is_empty() { Vec::new() } else { places(&sets, file, format)? };
        if source.is_removable
            && holds_nothing_else(format, &places)
            && let Some(WholeFile { goes, report }) = self.policy.decide_whole(file, &sets)
        {
            let fate = if goes { Fate::Drop } else { Fate::Keep };
            return Ok(Plan { fate, reports: vec![report] });
        }
        if sets.is_empty() {
            return Ok(Plan::unchanged(Vec::new()));
        }

        // Each task owns its set, so that an inflated bundle is freed as soon as it is done.
        let parts = self.try_map(
            Level::inside(source),
            sets.into_iter().zip(places),
            |(set, _)| set.pack_size().unwrap_or(0),
            |(set, place)| self.part(&set, place, file).map_err(|e| e.within(set.location())),
        )?;
        let fate = if parts[0].place == Place::Store {
            let decisions = parts.iter().flat_map(|part| part.new.store_decisions.clone());
            rewrite_store(file, format, decisions.collect())?
        } else {
            assemble(&file.data, format, &parts, P::AIM)?.map_or(Fate::Keep, Fate::Replace)
        };

        let mut entries = Vec::new();
        let mut sets = Vec::new();
        for Part { new, note, .. } in parts {
            entries.extend(new.entries);
            sets.push(SetOutcome { note, was_compressed: new.was_compressed });
        }
        let size_after = match &fate {
            Fate::Keep => file.size(),
            Fate::Drop => 0,
            Fate::Replace(contents) => contents.len(),
        };
        let is_removed = fate.is_drop();
        let outcome = FileOutcome { location: &file.location, size_after, is_removed, sets };
        let plan = Plan { fate, reports: vec![self.policy.report(outcome)] };
        plan.try_map(|contents| {
            Ok(Change { contents, expected: Expected::Entries { entries, aim: P::AIM } })
        })
    }

    fn part(&self, set: &ImageSet, place: Place, file: &Node) -> Result<Part<P::Note>> {
        let decision = self.policy.decide_set(set, place)?;
        let setting = Setting { file, place, aim: P::AIM, options: self.options };
        Ok(Part {
            place,
            old_span: span_in_file(set, file),
            form: set.form(),
            new: rewrite_set(set, decision.entries, setting)?,
            note: decision.note,
        })
    }
}

/// Whether a file is all GPU code, or has none. Nothing for the host is ever that.
fn holds_nothing_else(format: FileFormat, places: &[Place]) -> bool {
    format != FileFormat::Host && !places.iter().any(|place| matches!(place, Place::Fixed(_)))
}

/// Loose bitcode or SPIR-V names no GPU, and may well be for none.
fn is_loose_module(set: &ImageSet) -> bool {
    matches!(set, ImageSet::Image(image) if image.format() != Some(Format::Elf))
}

/// The file with its rewritten parts; `None` if none has changed.
fn assemble<N>(
    data: &Bytes,
    format: FileFormat,
    parts: &[Part<N>],
    aim: Aim,
) -> Result<Option<Rope>> {
    let keeps_places = aim == Aim::Substitute && host::is_linked(data);
    let mut sections = Vec::new();
    let mut fixed = Vec::new();
    for group in parts.chunk_by(|a, b| a.place == b.place) {
        let has_changed = group.iter().any(|part| part.new.contents.is_some());
        let overwrites = group.iter().flat_map(|part| &part.new.overwrites);
        match group[0].place {
            Place::Alone => return Ok(group[0].new.contents.clone()),
            Place::Sequence(area) if has_changed => {
                sections.push(pack(data, area, group, keeps_places)?);
            }
            Place::Sections => sections.extend(overwrites.map(whole_section)),
            _ => fixed.extend(overwrites),
        }
    }
    sections.sort_by_key(|section| section.old.offset);

    let mut contents = overwritten(data, &fixed)?;
    match &sections[..] {
        [] => {}
        [whole] if format == FileFormat::Bundles => contents = Some(whole.contents.clone()),
        sections => {
            if aim == Aim::Shrink {
                sections.iter().try_for_each(check_no_larger)?;
            }
            contents = Some(resize::rewrite(&so_far(contents, data)?, sections)?);
        }
    }

    let dropped: HashSet<&str> =
        parts.iter().flat_map(|part| &part.new.dropped_sections).map(String::as_str).collect();
    if dropped.is_empty() {
        return Ok(contents);
    }
    let object = so_far(contents, data)?;
    sections::edit(&object, |name| is_section_of_any(name, &dropped), &[]).map(Some)
}

/// The file after the steps that have changed it, if any has.
fn so_far(contents: Option<Rope>, data: &Bytes) -> Result<Bytes> {
    contents.map_or_else(|| Ok(data.clone()), |contents| contents.spool())
}

fn overwritten(data: &Bytes, overwrites: &[&Overwrite]) -> Result<Option<Rope>> {
    if overwrites.is_empty() {
        return Ok(None);
    }
    let mut patch = Patch::new(data);
    for Overwrite { span, contents } in overwrites {
        patch.replace(*span, contents.clone());
    }
    patch.finish().map(Some)
}

fn whole_section(Overwrite { span, contents }: &Overwrite) -> Packed {
    Packed::new(*span, vec![Item { old: *span, contents: contents.clone(), max_align: 1 }])
}

fn check_no_larger(section: &Packed) -> Result<()> {
    if section.contents.len() <= section.old.size {
        return Ok(());
    }
    let cause = "the rewritten bundles do not fit their section; try a higher compression level";
    Err(Error::unsupported(section.old.offset, cause))
}

/// Whether the section `name` is an object bundle's entry with one of these IDs.
fn is_section_of_any(name: &[u8], ids: &HashSet<&str>) -> bool {
    name.strip_prefix(binary::MAGIC).is_some_and(|id| ids.contains(&*String::from_utf8_lossy(id)))
}

/// Packs everything that lies in `area`, whether it has changed or not. With `keeps_places`, neither
/// a part nor the whole gets smaller.
fn pack<N>(data: &Bytes, area: Span, parts: &[Part<N>], keeps_places: bool) -> Result<Packed> {
    let mut items = Vec::new();
    for part in parts {
        let contents = match &part.new.contents {
            Some(contents) if keeps_places => padded(contents.clone(), part.old_span.size),
            Some(contents) => contents.clone(),
            None => data.slice(part.old_span, "the bundle")?.into(),
        };
        let max_align = match part.form {
            Some(Form::OffloadBinary) => offload_binary::ALIGN,
            _ => BUNDLE_ALIGN,
        };
        items.push(Item { old: part.old_span, contents, max_align });
    }
    let mut packed = Packed::new(area, items);
    if keeps_places {
        packed.contents = padded(packed.contents, area.size);
    }
    Ok(packed)
}
