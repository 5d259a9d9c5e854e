//! Where in its file an image set is, which decides what can be done with it.

use crate::base::{Location, Result, Span};
use crate::format::Format;
use crate::format::bundle::Form;
use crate::format::host::{self, Role};
use crate::image::{Image, ImageSet};
use crate::walk::{FileFormat, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// Among the bundles that fill this section, or this whole file.
    Sequence(Span),
    /// It is the whole file.
    Alone,
    /// In the sections of an object bundle.
    Sections,
    /// In a kernel store or a kpack archive, which is written anew as a whole.
    Store,
    /// Somewhere that cannot change.
    Fixed(Obstacle),
}

/// Why an image cannot be dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// It is embedded in other data.
    Embedded,
    /// It is a file of its own.
    Loose,
    /// It is in a linked OpenMP program, or in one OffloadBinary with an image that stays.
    OffloadBinary,
    /// It is in an RPM package or a cpio archive.
    Packaged,
}

impl Place {
    /// What keeps entries from being dropped from `set`, given whether any of the others stay.
    pub fn obstacle_to_dropping(self, set: &ImageSet, any_stays: bool) -> Option<Obstacle> {
        match (self, set.form()) {
            (Self::Fixed(obstacle), _) => Some(obstacle),
            (Self::Alone, None) => Some(Obstacle::Loose),
            (_, None) => Some(Obstacle::Embedded),
            (_, Some(Form::OffloadBinary)) if any_stays => Some(Obstacle::OffloadBinary),
            (_, Some(_)) => None,
        }
    }

    /// Whether the entries of `set` can be made smaller, so that their file is too.
    pub fn allows_shrinking(self, set: &ImageSet) -> bool {
        match (self, set.form()) {
            (Self::Fixed(_) | Self::Sections, _) | (_, Some(Form::OffloadBinary)) => false,
            (Self::Sequence(_), None) => false,
            (Self::Alone | Self::Store, _) | (Self::Sequence(_), Some(_)) => true,
        }
    }
}

/// The place of each of `sets`, which is everything that was found in `file`.
pub(super) fn places(sets: &[ImageSet], file: &Node, format: FileFormat) -> Result<Vec<Place>> {
    let whole = Span::new(0, file.size());
    let place = match format {
        FileFormat::Host => return places_in_host(sets, file),
        FileFormat::Aks2 | FileFormat::Sqlite => Place::Store,
        FileFormat::Kpack if !sets.iter().any(has_container) => Place::Store,
        FileFormat::Bundles if is_sequence(sets.iter(), whole, file) => Place::Sequence(whole),
        FileFormat::TextBundle { .. } if sets.len() == 1 => Place::Alone,
        FileFormat::Image(Format::Elf) if sets.len() == 1 && fills(&sets[0], file) => Place::Alone,
        _ if format.is_solid() => Place::Fixed(Obstacle::Packaged),
        _ => Place::Fixed(Obstacle::Embedded),
    };
    Ok(vec![place; sets.len()])
}

fn places_in_host(sets: &[ImageSet], file: &Node) -> Result<Vec<Place>> {
    let is_linked = host::is_linked(&file.data);
    let mut places = vec![Place::Fixed(Obstacle::Embedded); sets.len()];
    // The indices of the sets that lie inside a section, in the order of their bytes.
    let mut in_sections = Vec::new();
    for (index, set) in sets.iter().enumerate() {
        if set.form() != Some(Form::Object) || !fills(set, file) {
            in_sections.push(index);
        } else if !is_linked && !has_container(set) {
            places[index] = Place::Sections;
        }
    }
    let starts: Vec<u64> = sets.iter().map(|set| span_in_file(set, file).offset).collect();
    in_sections.sort_by_key(|&index| starts[index]);

    for section in host::regions(&file.data)?.iter().filter(|region| region.role == Role::Bundles) {
        let first = in_sections.partition_point(|&index| starts[index] < section.span.offset);
        let end = in_sections.partition_point(|&index| starts[index] < section.span.end());
        let inside = &in_sections[first..end];
        // An OpenMP program points into its OffloadBinaries from tables of its own.
        let place = if is_linked && section.name.starts_with(b".llvm") {
            Place::Fixed(Obstacle::OffloadBinary)
        } else if is_sequence(inside.iter().map(|&index| &sets[index]), section.span, file) {
            Place::Sequence(section.span)
        } else {
            continue;
        };
        for &index in inside {
            places[index] = place;
        }
    }
    Ok(places)
}

/// Whether `area` holds `sets` one after another, and only zeros besides. Packing it again would
/// lose anything else, and would tear code out of a container.
fn is_sequence<'a>(sets: impl Iterator<Item = &'a ImageSet>, area: Span, file: &Node) -> bool {
    let mut end = area.offset;
    for set in sets {
        let span = span_in_file(set, file);
        if !can_move(set, file) || !is_padding(file, end, span.offset) {
            return false;
        }
        end = span.end();
    }
    is_padding(file, end, area.end())
}

fn can_move(set: &ImageSet, file: &Node) -> bool {
    let has_own_size =
        matches!(set.form(), None | Some(Form::Binary | Form::Compressed(_) | Form::OffloadBinary));
    has_own_size && lies_directly_in(set, file) && !has_container(set)
}

fn is_padding(file: &Node, start: u64, end: u64) -> bool {
    let gap = file.data.get(start as usize..end as usize);
    gap.is_some_and(|gap| gap.iter().all(|&byte| byte == 0))
}

fn fills(set: &ImageSet, file: &Node) -> bool {
    lies_directly_in(set, file) && span_in_file(set, file) == Span::new(0, file.size())
}

/// Whether no entry, archive or compressed stream is between `file` and `set`.
fn lies_directly_in(set: &ImageSet, file: &Node) -> bool {
    let location = set.location();
    !location.is_nested()
        && plain_span(location, file).is_some()
        && location.members().count() == file.location.members().count()
}

/// The bytes of `file` that hold `set`, or that hold the compressed data that it is in.
pub(super) fn span_in_file(set: &ImageSet, file: &Node) -> Span {
    outer_span(set.location(), file)
}

/// The bytes of `file` at `location`, unless they have to be inflated.
pub(super) fn plain_span(location: &Location, file: &Node) -> Option<Span> {
    let is_plain = location.spans().count() == file.location.spans().count();
    is_plain.then(|| outer_span(location, file))
}

fn outer_span(location: &Location, file: &Node) -> Span {
    // A location counts from the outermost file, or from the start of the last inflated data.
    let layer = file.location.spans().count() - 1;
    let span = location.spans().nth(layer).unwrap_or_default();
    Span::new(span.offset.saturating_sub(file.location.span().offset), span.size)
}

fn has_container(set: &ImageSet) -> bool {
    set.entries().iter().any(Image::is_container)
}
