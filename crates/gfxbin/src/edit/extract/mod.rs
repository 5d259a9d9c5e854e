//! Writing each image to a file of its own.

mod names;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;

use crate::analysis::ImageRow;
use crate::base::{Error, Result, platform};
use crate::image::{Image, KernelFilter};
use crate::io::Bytes;
use crate::io::staged::Staged;
use crate::rewrite::{Content, Guard};
use crate::walk::{Results, Survey, Walk};

/// Which of a walk's images [`extract`] writes. By default that is all of them.
#[derive(Clone, Debug, Default)]
pub struct ExtractOptions {
    /// Only the images that have a kernel which this keeps.
    pub kernels: KernelFilter,
}

/// An image that has been written.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Extracted {
    /// The new file.
    #[serde(serialize_with = "serialize_lossily")]
    pub path: PathBuf,
    /// The image.
    #[serde(flatten)]
    pub image: ImageRow,
}

fn serialize_lossily<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// Writes each image to `directory` as the result is iterated, as `FILE.BUNDLE.TARGET.hsaco` or,
/// from a kernel store, `FILE.VARIANT.TARGET.hsaco`. The directory is made when the first one is
/// written.
///
/// Names are portable, differ even where letter case is ignored, and never lead out of the
/// directory. An older file of the same name is replaced, unless it is an input or holds GPU code
/// of another kind.
pub fn extract(walk: &Walk, directory: impl AsRef<Path>, options: ExtractOptions) -> Extraction {
    let directory = directory.as_ref().to_owned();
    Extraction {
        directory: directory.clone(),
        guard: Guard::new().reading(walk.inputs().to_vec()),
        uses: HashMap::new(),
        staged: walk.flat_map_images(move |image| match options.kernels.matches_image(image) {
            Ok(true) => Some(StagedImage::write(image, &directory)),
            Ok(false) => None,
            Err(error) => Some(Err(error)),
        }),
    }
}

/// The images that [`extract`] writes, in file order.
#[must_use = "nothing is written until it is iterated"]
pub struct Extraction {
    staged: Results<StagedImage>,
    directory: PathBuf,
    guard: Guard,
    /// How often each stem has been tried, in lower case.
    uses: HashMap<String, usize>,
}

/// An image under a temporary name. Any thread writes these, but they are named in order.
struct StagedImage {
    file: Staged,
    stem: String,
    content: Content,
    row: ImageRow,
}

impl Extraction {
    /// What the walk has passed so far.
    pub fn survey(&self) -> &Survey {
        self.staged.survey()
    }

    fn give_name(&mut self, image: StagedImage) -> Result<Extracted> {
        let path = self.free_path(&image);
        image.file.rename(&path)?;
        Ok(Extracted { path, image: image.row })
    }

    fn free_path(&mut self, image: &StagedImage) -> PathBuf {
        let stem = &image.stem;
        let extension = names::extension(image.row.format);
        let uses = self.uses.entry(stem.to_ascii_lowercase()).or_default();
        loop {
            *uses += 1;
            // No stem has a `~`, so a numbered name cannot be another image's plain one.
            let number = if *uses == 1 { String::new() } else { format!("~{uses}") };
            let path = self.directory.join(format!("{stem}{number}.{extension}"));
            if self.guard.check(&path, image.content).is_ok() {
                return path;
            }
        }
    }
}

impl Iterator for Extraction {
    type Item = Result<Extracted>;

    fn next(&mut self) -> Option<Self::Item> {
        let staged = self.staged.next()?;
        Some(staged.and_then(|image| self.give_name(image)))
    }
}

impl StagedImage {
    fn write(image: &Image, directory: &Path) -> Result<Self> {
        let data = image.data()?;
        Ok(Self {
            file: stage(&data, directory).map_err(|error| Error::io(directory, error))?,
            stem: names::stem(image),
            content: Content::of(&data),
            row: ImageRow::with_data(image, &data),
        })
    }
}

fn stage(data: &Bytes, directory: &Path) -> io::Result<Staged> {
    let (mut file, staged) = Staged::create(directory).or_else(|_| {
        fs::create_dir_all(directory)?;
        Staged::create(directory)
    })?;
    platform::reserve(&file, data.len() as u64);
    data.write_to(&mut file)?;
    Ok(staged)
}
