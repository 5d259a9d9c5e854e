//! Entry IDs as a bundler takes them: checked, and spelt one way.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::str::FromStr;

use gfxbin_isa::Processor;

use super::normal_id::NormalId;
use super::triple::Triple;
use crate::base::{Error, ErrorKind, limits};
use crate::target::{EntryId, SPIRV_TARGET, TargetId, feature_name};

const KINDS: [&str; 4] = ["host", "hip", "hipv4", "openmp"];

/// The kind, and the four parts of the triple.
const MIN_PARTS: usize = 5;
/// Room for the parts of the triple that are written out in the stored spelling.
const MAX_GROWTH: u64 = 32;

/// The ID of an entry to write or to look for, spelt as LLVM 22 stores it.
///
/// ```
/// use gfxbin::bundle::BundleId;
///
/// let id: BundleId = "hip-amdgcn-amd-amdhsa-unknown-gfx90a:xnack+".parse()?;
/// assert_eq!(id.as_str(), "hip-amdgcn-amd-amdhsa--gfx90a:xnack+");
/// # Ok::<(), gfxbin::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BundleId(String);

/// Why an ID, or a set of them, cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IdError {
    /// This ID lacks a kind or a part of the triple, or is too long, or is not one line.
    Shape(String),
    /// The kind, the triple or both are unknown.
    Unknown {
        /// The ID, as it was given.
        id: String,
        /// The kind, if that is at fault.
        kind: Option<String>,
        /// The triple, if that is at fault.
        triple: Option<String>,
    },
    /// Two IDs mean the same as this one.
    Duplicate(String),
    /// These are for one processor, but do not set the same features.
    Conflict(String, String),
    /// There are this many host entries, where there must be one.
    Hosts(usize),
}

impl BundleId {
    /// The host entry that clang gives a HIP fat binary, whatever the host is.
    pub fn host() -> Self {
        Self("host-x86_64-unknown-linux-gnu-".into())
    }

    /// The entry that the HIP runtime looks for on `target`.
    pub fn hip(target: &TargetId) -> Self {
        let arch = if target.as_str() == SPIRV_TARGET { "spirv64" } else { "amdgcn" };
        Self(format!("hipv4-{arch}-amd-amdhsa--{target}"))
    }

    /// The ID as it is stored.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The kind, the triple and the target ID.
    #[doc(hidden)]
    pub fn parts(&self) -> EntryId<'_> {
        EntryId::parse(&self.0)
    }

    /// Checks that `ids` can be asked of one bundle: none twice, and at most one host.
    #[doc(hidden)]
    pub fn check_request<'a>(ids: impl IntoIterator<Item = &'a Self>) -> Result<(), IdError> {
        let mut seen = HashSet::new();
        let mut hosts = 0;
        for id in ids {
            // One bundle may have a `hip` entry and a `hipv4` entry for the same target.
            let kind_as_spelt = id.parts().kind;
            if !seen.insert((kind_as_spelt, NormalId::of(id.as_str()))) {
                return Err(IdError::Duplicate(id.0.clone()));
            }
            if id.parts().is_host() {
                hosts += 1;
            }
        }
        if hosts > 1 { Err(IdError::Hosts(hosts)) } else { Ok(()) }
    }

    /// Checks that `ids` can be the entries of one bundle. Only HIP's needs no host.
    #[doc(hidden)]
    pub fn check_bundle<'a>(ids: impl Iterator<Item = &'a Self> + Clone) -> Result<(), IdError> {
        Self::check_request(ids.clone())?;
        check_features(ids.clone().map(Self::as_str))?;
        let kinds: Vec<_> = ids.map(|id| NormalId::of(id.as_str()).kind).collect();
        let is_hip = !kinds.is_empty() && kinds.iter().all(|&kind| kind == "hip");
        if is_hip || kinds.contains(&"host") { Ok(()) } else { Err(IdError::Hosts(0)) }
    }
}

/// Checks that the entries for a processor all set the same features, so that no GPU fits two.
pub(crate) fn check_features<'a>(ids: impl Iterator<Item = &'a str>) -> Result<(), IdError> {
    let mut first_ids = HashMap::new();
    // Sorted, so that the error does not depend on the order of the entries.
    for id in ids.collect::<BTreeSet<_>>() {
        let first_id = *first_ids.entry(ProcessorKey::of(id)).or_insert(id);
        if feature_names(first_id) != feature_names(id) {
            return Err(IdError::Conflict(first_id.to_owned(), id.to_owned()));
        }
    }
    Ok(())
}

/// All of an ID but its features.
#[derive(PartialEq, Eq, Hash)]
struct ProcessorKey<'a> {
    kind_as_spelt: &'a str,
    triple: Triple<'a>,
    processor: String,
}

impl<'a> ProcessorKey<'a> {
    fn of(id: &'a str) -> Self {
        let normal = NormalId::of(id);
        Self {
            kind_as_spelt: EntryId::parse(id).kind,
            triple: normal.triple,
            processor: normal.processor().to_owned(),
        }
    }
}

/// The features that `id` sets, whether on or off.
fn feature_names(id: &str) -> Vec<String> {
    let target = NormalId::of(id).target;
    target.features().map(|feature| feature_name(feature).to_owned()).collect()
}

impl FromStr for BundleId {
    type Err = IdError;

    fn from_str(text: &str) -> Result<Self, IdError> {
        let is_too_short = text.split('-').count() < MIN_PARTS;
        let is_too_long = text.len() as u64 + MAX_GROWTH > limits::ID_LENGTH.max;
        let has_gaps = text.contains(|c: char| c.is_control() || c.is_whitespace());
        if is_too_short || is_too_long || has_gaps {
            return Err(IdError::Shape(text.to_owned()));
        }

        let id = EntryId::parse(text);
        let triple = Triple::for_storing(&id);
        let is_known_kind = KINDS.contains(&id.kind);
        let is_known_arch = triple.has_known_architecture();
        if !is_known_kind || !is_known_arch {
            return Err(IdError::Unknown {
                id: text.to_owned(),
                kind: (!is_known_kind).then(|| id.kind.to_owned()),
                triple: (!is_known_arch).then(|| triple.to_string()),
            });
        }

        // The features stay in the order given, as LLVM leaves them.
        let features_start = id.target.find(':').unwrap_or(id.target.len());
        let (processor, features) = id.target.split_at(features_start);
        let processor = Processor::named(processor).map_or(processor, |known| known.name);
        Ok(Self(format!("{}-{triple}-{processor}{features}", id.kind)))
    }
}

impl AsRef<str> for BundleId {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for BundleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Display for IdError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shape(id) => {
                write!(f, "`{id}` is not an entry ID like hipv4-amdgcn-amd-amdhsa--gfx942")
            }
            Self::Unknown { id, kind: Some(_), .. } => {
                write!(f, "entry ID `{id}` starts with none of {}", KINDS.join(", "))
            }
            Self::Unknown { id, .. } => write!(f, "entry ID `{id}` has an unknown architecture"),
            Self::Duplicate(id) => write!(f, "entry {id} is named twice"),
            Self::Conflict(first, second) => {
                write!(f, "entries {first} and {second} must set the same features")
            }
            Self::Hosts(count) => write!(f, "a bundle has one host entry, not {count}"),
        }
    }
}

impl std::error::Error for IdError {}

impl From<IdError> for Error {
    fn from(error: IdError) -> Self {
        Self::from_source(ErrorKind::InvalidArgument, error)
    }
}
