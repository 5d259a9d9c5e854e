//! From the top of an image to the layers of each file system that it holds.

use foldhash::{HashMap, HashSet};
use memchr::memmem;
use serde_json::Value;

use super::document::{Blob, Blobs, Document};
use super::skopeo;
use crate::base::{Error, ErrorKind, Result, limits};

const OCI_MARKER: &str = "oci-layout";
const OCI_INDEX: &str = "index.json";
const DOCKER_MANIFEST: &str = "manifest.json";
pub(super) const DOCKER_TAGS: &str = "repositories";
/// A folder is no image without one of these.
pub(crate) const MARKERS: [&str; 2] = [OCI_MARKER, DOCKER_MANIFEST];
/// The files of an image that are not named after a digest.
pub(crate) const TOP_FILES: [&str; 5] =
    [OCI_MARKER, OCI_INDEX, DOCKER_MANIFEST, DOCKER_TAGS, skopeo::VERSION_FILE];

const NAME_ANNOTATIONS: [&str; 2] =
    ["io.containerd.image.name", "org.opencontainers.image.ref.name"];

/// What an image's manifests say.
#[derive(Default)]
pub(crate) struct Layout {
    /// One for each tag and platform, unless they have the same layers.
    pub stacks: Vec<Stack>,
    /// Each layer once, however many stacks have it.
    pub layers: Vec<Blob>,
    /// The blobs of attestations and other artifacts, which are no file systems.
    pub artifacts: Vec<Blob>,
}

/// The layers of one file system.
pub(crate) struct Stack {
    /// What tells it from the others, such as `app:1` or `linux/arm64`; `None` if it is alone.
    pub label: Option<String>,
    /// Indices into [`Layout::layers`], lowest first.
    pub layers: Vec<usize>,
}

/// What the way to a manifest says about it.
#[derive(Clone, Default)]
struct Naming {
    tag: Option<String>,
    platform: Option<String>,
}

struct Reader<'a> {
    blobs: &'a dyn Blobs,
    layout: Layout,
    /// One for each stack.
    namings: Vec<Naming>,
    layer_indices: HashMap<String, usize>,
    visited: HashSet<String>,
}

impl Layout {
    /// `None` if `blobs` are no image.
    pub fn read(blobs: &dyn Blobs) -> Result<Option<Self>> {
        let index = oci_index(blobs)?;
        let manifest = docker_manifest(blobs)?;
        let skopeos = skopeo::top_manifest(blobs)?;
        if index.is_none() && manifest.is_none() && skopeos.is_none() {
            return Ok(None);
        }
        let mut reader = Reader {
            blobs,
            layout: Self::default(),
            namings: Vec::new(),
            layer_indices: HashMap::default(),
            visited: HashSet::default(),
        };
        if let Some(index) = index {
            reader.index(&Document::parse(index)?, &Naming::default(), 0)?;
        }
        if let Some(manifest) = manifest {
            reader.docker_manifest(&Document::parse(manifest)?)?;
        }
        if let Some(top) = skopeos {
            reader.manifest_or_index(top, Naming::default(), 0)?;
        }
        Ok(Some(reader.finish()))
    }
}

pub(super) fn oci_index(blobs: &dyn Blobs) -> Result<Option<Blob>> {
    let Some(marker) = blobs.find(OCI_MARKER)? else { return Ok(None) };
    let missing = || Error::new(ErrorKind::Malformed, "the OCI layout has no index.json");
    blobs.find(OCI_INDEX)?.ok_or_else(|| missing().within(&marker.location)).map(Some)
}

/// Many things have a `manifest.json`. Docker's is known even when it is damaged.
pub(super) fn docker_manifest(blobs: &dyn Blobs) -> Result<Option<Blob>> {
    let Some(manifest) = blobs.find(DOCKER_MANIFEST)? else { return Ok(None) };
    let mentions = |key: &str| memmem::find(&manifest.data, key.as_bytes()).is_some();
    let is_dockers = (mentions("\"Config\"")
        && (mentions("\"Layers\"") || mentions("\"RepoTags\"")))
        || blobs.find(DOCKER_TAGS)?.is_some();
    Ok(is_dockers.then_some(manifest))
}

impl Reader<'_> {
    fn index(&mut self, index: &Document, naming: &Naming, depth: u64) -> Result<()> {
        limits::NESTING.check(depth).map_err(|error| error.within(&index.blob.location))?;
        for descriptor in saved_manifests(self.blobs, index, depth > 0)? {
            let blob = index.described(self.blobs, descriptor)?;
            if !self.visited.insert(blob.path.clone()) {
                continue;
            }
            let count = self.visited.len() as u64;
            limits::IMAGE_MANIFESTS.check(count).map_err(|error| error.within(&blob.location))?;
            if !is_manifest(descriptor) {
                self.layout.artifacts.push(blob);
                continue;
            }
            self.manifest_or_index(blob, naming.refined_by(descriptor), depth)?;
        }
        Ok(())
    }

    fn manifest_or_index(&mut self, blob: Blob, naming: Naming, depth: u64) -> Result<()> {
        let document = Document::parse(blob)?;
        if is_index(&document) {
            self.index(&document, &naming, depth + 1)
        } else {
            self.manifest(&document, naming)
        }
    }

    fn manifest(&mut self, manifest: &Document, naming: Naming) -> Result<()> {
        let descriptors = manifest.list(&manifest.json, "layers")?;
        check_layer_count(manifest, descriptors)?;
        let blobs = descriptors.iter().map(|layer| manifest.described(self.blobs, layer));
        let blobs: Vec<_> = blobs.collect::<Result<_>>()?;
        if is_file_system(&manifest.json) {
            self.add_stack(blobs, naming);
        } else {
            let new = blobs.into_iter().filter(|blob| self.visited.insert(blob.path.clone()));
            self.layout.artifacts.extend(new);
        }
        Ok(())
    }

    fn docker_manifest(&mut self, manifest: &Document) -> Result<()> {
        let no_list = || manifest.error("expected a list of images");
        let images = manifest.json.as_array().ok_or_else(no_list)?;
        let locate = |error: Error| error.within(&manifest.blob.location);
        limits::IMAGE_MANIFESTS.check(images.len() as u64).map_err(locate)?;
        for image in images {
            let paths = manifest.list(image, "Layers")?;
            check_layer_count(manifest, paths)?;
            let layers = paths.iter().map(|path| manifest.listed(self.blobs, path));
            let tag = image["RepoTags"][0].as_str().map(String::from);
            self.add_stack(layers.collect::<Result<_>>()?, Naming { tag, platform: None });
        }
        Ok(())
    }

    fn add_stack(&mut self, blobs: Vec<Blob>, naming: Naming) {
        let mut layers = Vec::new();
        for blob in blobs {
            layers.push(*self.layer_indices.entry(blob.path.clone()).or_insert_with(|| {
                self.layout.layers.push(blob);
                self.layout.layers.len() - 1
            }));
        }
        if self.layout.stacks.iter().all(|stack| stack.layers != layers) {
            self.layout.stacks.push(Stack { label: None, layers });
            self.namings.push(naming);
        }
    }

    /// Labels each of several stacks with what differs between them.
    fn finish(self) -> Layout {
        let Self { mut layout, namings, .. } = self;
        let [first, _, ..] = &namings[..] else { return layout };
        let tags_differ = namings.iter().any(|naming| naming.tag != first.tag);
        let platforms_differ = namings.iter().any(|naming| naming.platform != first.platform);
        let mut taken = HashSet::default();
        for (index, (stack, naming)) in layout.stacks.iter_mut().zip(&namings).enumerate() {
            let tag = naming.tag.as_deref().filter(|_| tags_differ);
            let platform = naming.platform.as_deref().filter(|_| platforms_differ);
            let mut label = Vec::from_iter(tag.into_iter().chain(platform)).join("@");
            if label.is_empty() || !taken.insert(label.clone()) {
                label = format!("{label}#{}", index + 1);
            }
            stack.label = Some(label);
        }
        layout
    }
}

impl Naming {
    fn refined_by(&self, descriptor: &Value) -> Self {
        let tag = NAME_ANNOTATIONS.iter().find_map(|key| descriptor["annotations"][key].as_str());
        let parts =
            ["os", "architecture", "variant"].map(|key| descriptor["platform"][key].as_str());
        let platform = Vec::from_iter(parts.into_iter().flatten()).join("/");
        Self {
            tag: self.tag.clone().or(tag.map(String::from)),
            platform: if platform.is_empty() { self.platform.clone() } else { Some(platform) },
        }
    }
}

/// The descriptors of an index that are to be followed. A saved image keeps the whole index that
/// its registry had, but only the platforms that were pulled.
fn saved_manifests<'d>(
    blobs: &dyn Blobs,
    index: &'d Document,
    is_nested: bool,
) -> Result<Vec<&'d Value>> {
    let all = index.list(&index.json, "manifests")?;
    let mut saved = Vec::new();
    for descriptor in all {
        if !is_nested || blobs.find(&index.path_in(blobs, descriptor)?)?.is_some() {
            saved.push(descriptor);
        }
    }
    let has_image = saved.iter().any(|descriptor| attested_digest(descriptor).is_none());
    Ok(if has_image { saved } else { all.iter().collect() })
}

fn check_layer_count(manifest: &Document, layers: &[Value]) -> Result<()> {
    let count = layers.len() as u64;
    limits::IMAGE_LAYERS.check(count).map_err(|error| error.within(&manifest.blob.location))
}

/// Whether `descriptor` stands for a manifest or an index, in OCI's or in Docker's media types.
pub(super) fn is_manifest(descriptor: &Value) -> bool {
    let media_type = descriptor["mediaType"].as_str();
    media_type.is_none_or(|name| name.contains(".manifest.") || name.contains(".index."))
}

pub(super) fn is_index(document: &Document) -> bool {
    document.json.get("manifests").is_some()
}

/// Whether a manifest's layers are all tar files, of something that can be run.
pub(super) fn is_file_system(manifest: &Value) -> bool {
    let has_type = |descriptor: &Value, part| {
        descriptor["mediaType"].as_str().is_none_or(|name| name.contains(part))
    };
    let mut layers = manifest["layers"].as_array().into_iter().flatten();
    has_type(&manifest["config"], ".image.") && layers.all(|layer| has_type(layer, ".tar"))
}

/// The manifest that BuildKit's attestation speaks of.
pub(super) fn attested_digest(descriptor: &Value) -> Option<&str> {
    descriptor["annotations"]["vnd.docker.reference.digest"].as_str()
}
