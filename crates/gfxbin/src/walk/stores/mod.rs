//! Reading each kernel store into one image set.

#[cfg(feature = "databases")]
mod database;

use std::path::Path;

#[cfg(feature = "databases")]
use self::database::list_database;
use super::bundles::packed;
use super::node::Node;
use super::reader::{Checks, SetReader};
use crate::base::{Error, Result};
use crate::format::bundle::Form;
use crate::format::stores::aks2::{self, Aks2Header};
use crate::format::stores::{StoreKind, gpu_in_name, sqlite, tensile};
use crate::image::{Image, Variant};
use crate::io::Bytes;
use crate::target::TargetId;

/// The entries of a store, with an error in the place of each that cannot be listed.
struct Listed {
    kind: StoreKind,
    images: Vec<Result<Image>>,
}

impl SetReader {
    pub fn aks2(&mut self, file: &Node) {
        self.push_store(file, list_aks2(file).map(Some));
    }

    pub fn database(&mut self, file: &Node) {
        self.push_store(file, list_database(file));
    }

    /// Checks a file of no known format that has the name of a store's file.
    pub fn check_store_file(&mut self, file: &Node) {
        let path = file.location.members().last().map_or(file.location.path(), Path::new);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if aks2::is_archive_name(&name) {
            let cause = "expected the magic of an AOTriton archive";
            self.or_note(file, Err::<(), _>(Error::malformed(0, cause)));
        }
        // An index holds no code, so only a strict walk reads it.
        if self.options.checks == Checks::Strict && tensile::is_index_name(&name) {
            self.or_note(file, tensile::Index::parse(&name, &file.data));
        }
    }

    fn push_store(&mut self, file: &Node, listed: Result<Option<Listed>>) {
        if let Some(Listed { kind, images }) = self.or_note(file, listed).flatten()
            && !images.is_empty()
        {
            self.push_bundle(file, Form::Store(kind), images);
        }
    }
}

/// Inflates only the directory, as long as each name states its GPU.
fn list_aks2(file: &Node) -> Result<Listed> {
    let header = Aks2Header::parse(&file.data)?;
    file.allowance.check_room_for(header.inflated_size)?;
    file.charge(header.directory_size)?;
    let inside = file.location.inflated(header.inflated_size);
    let directory = header.inflate_directory(&file.data)?;
    let entries = header.entries(&directory).map_err(|error| error.within(&inside))?;
    let payload = packed(file, header.inflated_size, move |data| header.inflate(data));

    let mut images = Vec::new();
    for entry in entries.into_iter().filter(|entry| entry.span.size > 0) {
        let target = gpu_in_name(&entry.name).map(TargetId::from_stored);
        let variant = Variant { name: entry.name, launch: Some(entry.launch) };
        let image = Image::of_variant(inside.part(entry.span), variant, target, payload.clone());
        images.push(image);
    }
    if images.iter().any(|image| image.target().is_none()) {
        file.charge(header.inflated_size)?;
        for image in images.iter_mut().filter(|image| image.target().is_none()) {
            image.take_target_from(&image.data()?);
        }
    }
    Ok(Listed { kind: StoreKind::Aotriton, images: images.into_iter().map(Ok).collect() })
}

/// The changes to the database `file` that are not yet in it.
pub(crate) fn write_ahead_log(file: &Node) -> Option<Bytes> {
    let siblings = file.siblings.as_deref().filter(|_| sqlite::is_in_wal_mode(&file.data))?;
    let mut name = siblings.own_name().as_os_str().to_owned();
    name.push(sqlite::LOG_SUFFIX);
    siblings.open(name.as_ref(), file.allowance.left()).filter(|log| sqlite::is_journal(log))
}

#[cfg(not(feature = "databases"))]
fn list_database(file: &Node) -> Result<Option<Listed>> {
    if sqlite::looks_like_cache(&file.data) {
        return Err(Error::needs_feature("databases", "a kernel cache"));
    }
    Ok(None)
}
