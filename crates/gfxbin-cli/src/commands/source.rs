//! `gfxbin disasm --source`

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::{Result, bail};
use gfxbin::Image;

use crate::args::{Inputs, Length};
use crate::render::text::or_dash;
use crate::run::{self, Run, Status};

/// Prints the source of the one image that the selection keeps.
pub fn print(inputs: &Inputs, length: Length) -> Result<Status> {
    let kernels = inputs.selection.kernels();
    let mut results = inputs
        .walk()?
        .stream_images(move |image| Ok(kernels.matches_image(image)?.then(|| image.clone())));
    let mut run = Run::default();
    let images = Vec::from_iter(run.report_errors(&mut results).flatten());
    // What could not be read may be the image that is meant.
    let status = run.finish(results.survey(), &inputs.selection, !images.is_empty())?;
    match &images[..] {
        _ if status != Status::Done => Ok(status),
        [] => Ok(Status::No),
        [image] => write(image, inputs, length).map(|()| Status::Done),
        several => {
            bail!("{} images match, and a source is of one: {}", several.len(), advice(several))
        }
    }
}

fn write(image: &Image, inputs: &Inputs, length: Length) -> Result<()> {
    let Some(object) = image.code_object()? else {
        bail!("{}: only a code object has a source, and this is none", image.location());
    };
    let mut out = length.listing();
    let caveats = object.write_source(&mut out, inputs.selection.threads());
    let caveats = caveats.map_err(|error| error.within(image.location()))?;
    out.flush()?;
    caveats.iter().for_each(run::note);
    Ok(())
}

fn advice(images: &[Image]) -> String {
    let targets =
        BTreeSet::from_iter(images.iter().map(|image| or_dash(image.target()).to_string()));
    let others = "--kernel, or a URI from `gfxbin ls -l`";
    match Vec::from_iter(targets) {
        targets if targets.len() > 1 => {
            format!("choose with --target ({}), {others}", targets.join(", "))
        }
        _ => format!("choose with {others}"),
    }
}
