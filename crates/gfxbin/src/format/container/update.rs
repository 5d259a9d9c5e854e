//! Making an image's configurations, manifests and indexes true of its new layers.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::digest::{SHA256_PREFIX, hash_in_name, sha256_of};
use super::document::{Blob, Blobs, Document};
use super::layout::{self, DOCKER_TAGS};
use super::skopeo;
use crate::base::{Error, ErrorKind, Result};
use crate::io::Bytes;

/// The starts of the annotations that locate or hash a part of the old blob.
const STALE_ANNOTATIONS: [&str; 5] = [
    "containerd.io/snapshot/stargz/",
    "containerd.io/uncompressed",
    "io.containers.estargz.",
    "io.containers.zstd-chunked.",
    "io.github.containers.zstd-chunked.",
];

pub(crate) struct NewLayer {
    pub contents: Bytes,
    /// The SHA-256 of the tar file before it is compressed.
    pub diff_id: String,
}

/// What becomes of one of the image's files.
pub(crate) enum BlobChange {
    Remove,
    /// Most are named after their contents, and so move.
    Replace {
        path: String,
        contents: Bytes,
    },
}

/// The changes to an image's files, by their old paths.
pub(crate) struct Update<'a> {
    blobs: &'a dyn Blobs,
    diff_ids: HashMap<String, String>,
    /// What each blob that has been looked at has become, if it has changed.
    moved: HashMap<String, Option<Moved>>,
    changes: BTreeMap<String, BlobChange>,
    /// The blobs that the new image refers to under their old paths.
    still_used: HashSet<String>,
}

#[derive(Clone)]
struct Moved {
    path: String,
    hash: String,
    size: usize,
}

impl Moved {
    fn digest(&self) -> Value {
        format!("{SHA256_PREFIX}{}", self.hash).into()
    }

    fn describe_in(&self, descriptor: &mut Value) {
        let Some(fields) = descriptor.as_object_mut() else { return };
        fields.insert("digest".into(), self.digest());
        fields.insert("size".into(), self.size.into());
        fields.retain(|key, _| key != "data" && key != "urls");
        if let Some(Value::Object(annotations)) = fields.get_mut("annotations") {
            annotations
                .retain(|key, _| !STALE_ANNOTATIONS.iter().any(|start| key.starts_with(start)));
        }
    }
}

impl<'a> Update<'a> {
    /// What must change in `blobs`, whose layout has been read, for it to have these `layers` in
    /// place of those at their paths.
    pub fn for_layers(
        blobs: &'a dyn Blobs,
        layers: Vec<(String, NewLayer)>,
    ) -> Result<BTreeMap<String, BlobChange>> {
        let mut update = Self {
            blobs,
            diff_ids: HashMap::default(),
            moved: HashMap::default(),
            changes: BTreeMap::new(),
            still_used: HashSet::default(),
        };
        for (path, layer) in layers {
            update.replace(&path, layer.contents)?;
            update.diff_ids.insert(path, layer.diff_id);
        }
        if let Some(index) = layout::oci_index(blobs)? {
            let index = Document::parse(index)?;
            let json = update.index(&index)?;
            update.replace_document(&index, json)?;
        }
        if let Some(manifest) = layout::docker_manifest(blobs)? {
            update.docker_manifest(&Document::parse(manifest)?)?;
            update.docker_tags()?;
        }
        if let Some(top) = skopeo::top_manifest(blobs)? {
            update.manifest_or_index(top)?;
        }
        let Self { mut changes, still_used, .. } = update;
        changes.retain(|path, change| {
            !(matches!(change, BlobChange::Remove) && still_used.contains(path))
        });
        Ok(changes)
    }

    fn index(&mut self, index: &Document) -> Result<Value> {
        let old = index.list(&index.json, "manifests")?;
        let mut new = Vec::new();
        for descriptor in old {
            let mut descriptor = descriptor.clone();
            if let Some(blob) = self.blobs.find(&index.path_in(self.blobs, &descriptor)?)?
                && layout::is_manifest(&descriptor)
                && let Some(moved) = self.manifest_or_index(blob)?
            {
                moved.describe_in(&mut descriptor);
                self.follow_digest(descriptor.pointer_mut("/annotations/config.digest"));
            }
            new.push(descriptor);
        }
        let mut kept = Vec::new();
        for descriptor in new {
            if self.keeps(index, &descriptor)? {
                kept.push(descriptor);
            }
        }
        let mut json = index.json.clone();
        if kept != old {
            json["manifests"] = kept.into();
        }
        Ok(json)
    }

    /// An attestation or a signature of a manifest that has changed would be false, so it goes.
    fn keeps(&mut self, index: &Document, descriptor: &Value) -> Result<bool> {
        let blob = self.blobs.find(&index.path_in(self.blobs, descriptor)?)?;
        let blob = blob.filter(|_| layout::is_manifest(descriptor));
        let manifest = blob.map(Document::parse).transpose()?;
        let subject =
            manifest.as_ref().and_then(|manifest| manifest.json["subject"]["digest"].as_str());
        let is_stale = layout::attested_digest(descriptor)
            .or(subject)
            .and_then(|of| self.moved_digest(of))
            .is_some();
        let Some(manifest) = manifest else { return Ok(!is_stale) };

        let layers = manifest.json["layers"].as_array().into_iter().flatten();
        let parts = layers
            .chain([&manifest.json["config"]])
            .flat_map(|part| manifest.path_in(self.blobs, part));
        for path in parts.chain([manifest.blob.path.clone()]) {
            if is_stale && !layout::is_file_system(&manifest.json) {
                self.changes.entry(path).or_insert(BlobChange::Remove);
            } else {
                self.still_used.insert(path);
            }
        }
        Ok(!is_stale || layout::is_file_system(&manifest.json))
    }

    fn manifest_or_index(&mut self, blob: Blob) -> Result<Option<Moved>> {
        if let Some(moved) = self.moved.get(&blob.path) {
            return Ok(moved.clone());
        }
        self.moved.insert(blob.path.clone(), None);
        let document = Document::parse(blob)?;
        let json = match layout::is_index(&document) {
            true => self.index(&document)?,
            false => self.manifest(&document)?,
        };
        self.replace_document(&document, json)
    }

    fn manifest(&mut self, manifest: &Document) -> Result<Value> {
        let mut json = manifest.json.clone();
        let mut layers = Vec::new();
        for descriptor in json["layers"].as_array_mut().into_iter().flatten() {
            let layer = manifest.described(self.blobs, descriptor)?;
            if let Some(moved) = self.moved_path(&layer.path) {
                moved.describe_in(descriptor);
            }
            layers.push(layer.path);
        }
        if !self.has_new_layer(&layers) {
            return Ok(manifest.json.clone());
        }
        let config = manifest.described(self.blobs, &json["config"])?;
        if let Some(moved) = self.configuration(config, &layers)? {
            moved.describe_in(&mut json["config"]);
        }
        Ok(json)
    }

    fn docker_manifest(&mut self, manifest: &Document) -> Result<()> {
        let mut json = manifest.json.clone();
        for image in json.as_array_mut().into_iter().flatten() {
            let mut layers = Vec::new();
            for path in image["Layers"].as_array_mut().into_iter().flatten() {
                let layer = manifest.listed(self.blobs, path)?;
                if let Some(moved) =
                    self.moved_path(&layer.path).filter(|new| new.path != layer.path)
                {
                    *path = moved.path.as_str().into();
                }
                layers.push(layer.path);
            }
            if !self.has_new_layer(&layers) {
                continue;
            }
            let config = manifest.listed(self.blobs, &image["Config"])?;
            if let Some(moved) = self.configuration(config, &layers)? {
                image["Config"] = moved.path.into();
            }
            // These say where else the old layers are to be had, and what the old parent was.
            if let Some(fields) = image.as_object_mut() {
                fields.retain(|key, _| key != "LayerSources" && key != "Parent");
            }
        }
        self.replace_document(manifest, json).map(drop)
    }

    /// This older file names the top layer of each tag.
    fn docker_tags(&mut self) -> Result<()> {
        let Some(tags) = self.blobs.find(DOCKER_TAGS)? else { return Ok(()) };
        let tags = Document::parse(tags)?;
        let mut json = tags.json.clone();
        let repositories = json.as_object_mut().into_iter().flat_map(|all| all.values_mut());
        for layer in
            repositories.filter_map(Value::as_object_mut).flat_map(|tags| tags.values_mut())
        {
            let digest = layer.as_str().map(|hash| format!("{SHA256_PREFIX}{hash}"));
            if let Some(moved) = digest.and_then(|digest| self.moved_digest(&digest)) {
                *layer = moved.hash.as_str().into();
            }
        }
        self.replace_document(&tags, json).map(drop)
    }

    /// The configuration of the image with the layers at these old paths.
    fn configuration(&mut self, config: Blob, layers: &[String]) -> Result<Option<Moved>> {
        let config = Document::parse(config)?;
        let mut json = config.json.clone();
        let diff_ids = json.pointer_mut("/rootfs/diff_ids").and_then(Value::as_array_mut);
        let Some(diff_ids) = diff_ids.filter(|diff_ids| diff_ids.len() == layers.len()) else {
            let count = layers.len();
            return Err(config.error(format_args!("expected {count} layers in `rootfs.diff_ids`")));
        };
        for (diff_id, layer) in diff_ids.iter_mut().zip(layers) {
            if let Some(hash) = self.diff_ids.get(layer) {
                *diff_id = format!("{SHA256_PREFIX}{hash}").into();
            }
        }
        self.replace_document(&config, json)
    }

    fn has_new_layer(&self, layers: &[String]) -> bool {
        layers.iter().any(|layer| self.diff_ids.contains_key(layer))
    }

    fn replace_document(&mut self, old: &Document, json: Value) -> Result<Option<Moved>> {
        if json == old.json {
            return Ok(None);
        }
        for signature in skopeo::signatures(self.blobs, &old.blob.path)? {
            self.changes.insert(signature, BlobChange::Remove);
        }
        self.replace(&old.blob.path, json.to_string().into_bytes().into()).map(Some)
    }

    fn replace(&mut self, old_path: &str, contents: Bytes) -> Result<Moved> {
        let hash = sha256_of(&contents)?;
        let path = match hash_in_name(old_path) {
            Some(old_hash) => old_path.replace(old_hash, &hash),
            None if old_path.starts_with("blobs/") => {
                let cause = format_args!("{old_path} has another digest than SHA-256");
                return Err(Error::new(ErrorKind::Unsupported, cause));
            }
            None => old_path.to_owned(),
        };
        if self.moved_path(old_path).is_some_and(|earlier| earlier.hash != hash) {
            let cause =
                format_args!("{old_path} describes different layers in different manifests");
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        let moved = Moved { path: path.clone(), hash, size: contents.len() };
        self.moved.insert(old_path.to_owned(), Some(moved.clone()));
        self.changes.insert(old_path.to_owned(), BlobChange::Replace { path, contents });
        Ok(moved)
    }

    fn moved_path(&self, path: &str) -> Option<&Moved> {
        self.moved.get(path)?.as_ref()
    }

    fn moved_digest(&self, digest: &str) -> Option<&Moved> {
        self.moved_path(&super::digest::path_of(self.blobs, digest).ok()??)
    }

    fn follow_digest(&self, digest: Option<&mut Value>) {
        if let Some(digest) = digest
            && let Some(moved) = digest.as_str().and_then(|old| self.moved_digest(old))
        {
            *digest = moved.digest();
        }
    }
}
