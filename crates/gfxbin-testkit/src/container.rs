//! Container images, and tar files with more than regular files in them.

use std::collections::BTreeMap;
use std::io::Read;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

use crate::gzip;

/// One entry of a tar file. A link has its name, and then its target.
#[derive(Clone, Copy)]
pub enum TarEntry<'a> {
    /// A regular file.
    File(&'a str, &'a [u8]),
    /// A directory.
    Folder(&'a str),
    /// A symbolic link.
    Symlink(&'a str, &'a str),
    /// A hard link.
    HardLink(&'a str, &'a str),
    /// PAX records for the next entry.
    Pax(&'a [(&'a str, &'a [u8])]),
}

/// A tar file in which everything belongs to user 7, and has the mode 751.
pub fn tar_of(entries: &[TarEntry]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &entry in entries {
        let header = |kind, size: usize| {
            let mut header = Header::new_gnu();
            header.set_entry_type(kind);
            header.set_size(size as u64);
            header.set_mode(0o751);
            header.set_uid(7);
            header
        };
        let appended = match entry {
            TarEntry::File(name, data) => {
                builder.append_data(&mut header(EntryType::Regular, data.len()), name, data)
            }
            TarEntry::Folder(name) => {
                builder.append_data(&mut header(EntryType::Directory, 0), name, &[][..])
            }
            TarEntry::Symlink(name, to) => {
                builder.append_link(&mut header(EntryType::Symlink, 0), name, to)
            }
            TarEntry::HardLink(name, to) => {
                builder.append_link(&mut header(EntryType::Link, 0), name, to)
            }
            TarEntry::Pax(records) => builder.append_pax_extensions(records.iter().copied()),
        };
        appended.unwrap();
    }
    builder.into_inner().unwrap()
}

/// What a gzip or zstd file holds. Anything else is returned as it is.
pub fn inflated(data: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    match data {
        [0x1f, 0x8b, ..] => _ = flate2::read::GzDecoder::new(data).read_to_end(&mut out).unwrap(),
        [0x28, 0xb5, ..] => out = zstd::decode_all(data).unwrap(),
        _ => out.extend(data),
    }
    out
}

/// The name of each entry of a tar file, plain or compressed, with its contents or a link's target.
pub fn untar(data: &[u8]) -> BTreeMap<String, Vec<u8>> {
    let data = inflated(data);
    let mut entries = BTreeMap::new();
    for entry in tar::Archive::new(&data[..]).entries().unwrap() {
        let mut entry = entry.unwrap();
        let mut contents = entry.link_name_bytes().unwrap_or_default().into_owned();
        entry.read_to_end(&mut contents).unwrap();
        entries.insert(entry.path().unwrap().display().to_string(), contents);
    }
    entries
}

/// The SHA-256 of `data`, in hexadecimal.
pub fn sha256(data: &[u8]) -> String {
    Sha256::digest(data).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// An OCI layout. Each method that adds a blob returns its descriptor.
#[derive(Default)]
pub struct OciLayout {
    /// By their paths.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl OciLayout {
    /// One image with these tar files for layers, lowest first, as Docker 25 saves it.
    pub fn of(layers: &[&[u8]]) -> Self {
        let mut layout = Self::default();
        let image = layout.image(layers);
        let manifest: Value = serde_json::from_slice(&layout.files[&blob_path(&image)]).unwrap();
        let layers = Vec::from_iter(manifest["layers"].as_array().unwrap().iter().map(blob_path));
        let config = blob_path(&manifest["config"]);
        let docker = json!([{"Config": config, "RepoTags": ["app:1"], "Layers": layers}]);
        layout.files.insert("manifest.json".into(), docker.to_string().into());
        layout.with_top(&[image])
    }

    /// A blob whose media type is `application/vnd.KIND`.
    pub fn blob(&mut self, kind: &str, data: Vec<u8>) -> Value {
        let digest = format!("sha256:{}", sha256(&data));
        let descriptor = json!({"mediaType": format!("application/vnd.{kind}"), "digest": digest, "size": data.len()});
        self.files.insert(blob_path(&descriptor), data);
        descriptor
    }

    /// An image with these tar files for layers, lowest first. They are stored with gzip.
    pub fn image(&mut self, layers: &[&[u8]]) -> Value {
        let stored =
            layers.iter().map(|layer| self.blob("oci.image.layer.v1.tar+gzip", gzip(layer)));
        let stored = Vec::from_iter(stored);
        self.manifest(configuration(layers), &stored)
    }

    /// BuildKit's attestation of the image that `subject` describes.
    pub fn attestation(&mut self, subject: &Value) -> Value {
        let statement = self.blob("in-toto+json", json!({"subject": subject}).to_string().into());
        let mut descriptor =
            self.manifest(json!({"os": "unknown"}).to_string().into(), &[statement]);
        descriptor["annotations"] = json!({"vnd.docker.reference.digest": subject["digest"]});
        descriptor
    }

    fn manifest(&mut self, config: Vec<u8>, layers: &[Value]) -> Value {
        let config = self.blob("oci.image.config.v1+json", config);
        let kind = "oci.image.manifest.v1+json";
        let media_type = format!("application/vnd.{kind}");
        let manifest = json!({"schemaVersion": 2, "mediaType": media_type, "config": config, "layers": layers});
        self.blob(kind, manifest.to_string().into())
    }

    /// An index inside another.
    pub fn index(&mut self, manifests: &[Value]) -> Value {
        self.blob("oci.image.index.v1+json", index(manifests))
    }

    /// Makes it whole, with these descriptors in its `index.json`.
    pub fn with_top(mut self, manifests: &[Value]) -> Self {
        self.files.insert("index.json".into(), index(manifests));
        self.files.insert("oci-layout".into(), br#"{"imageLayoutVersion":"1.0.0"}"#.into());
        self
    }

    /// As one tar file.
    pub fn tar(&self) -> Vec<u8> {
        tar_of(&Vec::from_iter(self.files.iter().map(|(path, data)| TarEntry::File(path, data))))
    }

    /// As a folder.
    pub fn write_to(&self, folder: &std::path::Path) {
        std::fs::create_dir_all(folder.join("blobs/sha256")).unwrap();
        for (path, data) in &self.files {
            std::fs::write(folder.join(path), data).unwrap();
        }
    }
}

/// Where the blob of `descriptor` is.
pub fn blob_path(descriptor: &Value) -> String {
    format!("blobs/{}", descriptor["digest"].as_str().unwrap().replace(':', "/"))
}

fn index(manifests: &[Value]) -> Vec<u8> {
    json!({"schemaVersion": 2, "manifests": manifests}).to_string().into()
}

fn configuration(layers: &[&[u8]]) -> Vec<u8> {
    let diff_ids = Vec::from_iter(layers.iter().map(|layer| format!("sha256:{}", sha256(layer))));
    let rootfs = json!({"type": "layers", "diff_ids": diff_ids});
    json!({"architecture": "amd64", "os": "linux", "config": {}, "rootfs": rootfs})
        .to_string()
        .into()
}

/// What Docker saved before version 25: a folder for each layer, with a link for a repeated one.
pub fn legacy_docker_archive(layers: &[&[u8]]) -> Vec<u8> {
    let paths = Vec::from_iter((0..layers.len()).map(|index| format!("{index:064x}/layer.tar")));
    let links = Vec::from_iter(paths.iter().map(|path| format!("../{path}")));
    let config = configuration(layers);
    let config_path = format!("{}.json", sha256(&config));
    let manifest =
        json!([{"Config": config_path, "RepoTags": ["app:1"], "Layers": paths}]).to_string();

    let mut entries = Vec::new();
    for (index, layer) in layers.iter().enumerate().rev() {
        entries.push(match layers[..index].iter().position(|lower| lower == layer) {
            Some(first) => TarEntry::Symlink(&paths[index], &links[first]),
            None => TarEntry::File(&paths[index], layer),
        });
    }
    entries.push(TarEntry::File(&config_path, &config));
    entries.push(TarEntry::File("manifest.json", manifest.as_bytes()));
    tar_of(&entries)
}
