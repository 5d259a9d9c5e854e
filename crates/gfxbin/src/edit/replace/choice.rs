//! Telling from a new code object which image it is meant for.

use foldhash::HashSet;

use super::parse_new;
use super::policy::has_changed;
use crate::base::{Error, ErrorKind, Result};
use crate::image::Image;
use crate::io::Bytes;
use crate::io::directory::canonical_or_given;
use crate::target::TargetId;
use crate::walk::{Container, Walk};

/// The only image of `walk` or, if it has several, the only one for the target of `new` that has
/// one of its kernels.
///
/// The error is of the kind [`NoMatch`](ErrorKind::NoMatch) if there is none.
pub fn image_to_replace(walk: &Walk, new: &Bytes) -> Result<Image> {
    let mut images: Vec<Image> = walk.images().collect::<Result<_>>()?;
    if images.len() > 1 {
        images = likely_originals(images, new)?;
    }
    match images.len() {
        1 => Ok(images.remove(0)),
        0 => Err(Error::new(
            ErrorKind::NoMatch,
            "no image has the target and a kernel of the new code",
        )),
        count => Err(Error::invalid(format_args!(
            "{count} images have the target and a kernel of the new code; name one by its URI"
        ))),
    }
}

/// `old`, as a walk of all that must be written with it finds it. A URI leads into one layer of an
/// image's folder, but the manifests must follow that layer.
pub(super) fn as_part_of_whole(old: &Image) -> Result<Image> {
    let wanted = old.location();
    let Some(file) = wanted.file_on_disk() else {
        return Err(Error::invalid("only the code of a file on the disk can be replaced there"));
    };
    // It has been found through the folder.
    if file != wanted.path() {
        return Ok(old.clone());
    }
    let Some(folder) = Container::folder_around(file)? else { return Ok(old.clone()) };
    let layer = Some(canonical_or_given(file));
    let is_old = |image: &Image| {
        image.location().spans().eq(wanted.spans())
            && image.location().file_on_disk().map(canonical_or_given) == layer
    };
    let Some(found) = Walk::new(folder).images().flatten().find(is_old) else {
        let cause = "it is in a blob of a container image, but not in that image's file system";
        return Err(Error::invalid(cause).within(wanted));
    };
    // The engine compares what it finds with these bytes.
    if *found.data()? != *old.data()? {
        return Err(has_changed());
    }
    Ok(found)
}

fn likely_originals(images: Vec<Image>, new: &Bytes) -> Result<Vec<Image>> {
    let new = parse_new(new)?;
    let target = new.target();
    let processor = target.as_ref().map(TargetId::processor_name);
    let kernels = new.kernels()?;
    let names: HashSet<&str> = kernels.iter().map(|kernel| &*kernel.name).collect();

    let mut sharing = Vec::new();
    let mut same = Vec::new();
    for image in images {
        // This much is known without inflating it.
        if image.target().map(TargetId::processor_name) != processor {
            continue;
        }
        let Some(old) = image.code_object()?.filter(|old| old.target() == target) else { continue };
        let old_kernels = old.kernels().map_err(|error| error.within(image.location()))?;
        let shared = old_kernels.iter().filter(|kernel| names.contains(&*kernel.name)).count();
        if shared == names.len() && shared == old_kernels.len() {
            same.push(image.clone());
        } else if shared > 0 {
            sharing.push(image.clone());
        }
    }
    // Each unit has its own copy of a template that it uses, so one shared name says less.
    Ok(if same.is_empty() { sharing } else { same })
}
