//! The parts of an answer that say why, and their words.

use std::fmt;

#[cfg(feature = "serde")]
use serde::{Serialize, Serializer};

use super::{Ability, Flaw, Obstacle, PLAIN_TABLE_LIMIT, Release};
use crate::target::{TargetId, feature_name};

/// An answer in one word, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "lowercase"))]
pub enum Verdict {
    /// It loads.
    Yes,
    /// There is no evidence either way.
    Unknown,
    /// Some of it loads, and some does not.
    Partly,
    /// It does not load.
    No,
}

impl Verdict {
    /// The verdict for the whole that has these parts. With none, nothing loads.
    pub(super) fn of_all(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = Vec::from_iter(parts);
        match parts.iter().max() {
            Some(Self::No) if parts.contains(&Self::Yes) || parts.contains(&Self::Partly) => {
                Self::Partly
            }
            worst => worst.copied().unwrap_or(Self::No),
        }
    }
}

/// Why an answer is not yes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text says what its fields are")]
pub enum Reason {
    /// Nothing is for `gpu`'s processor or its generic target.
    NoCode { gpu: TargetId },
    /// A store, which takes no generic target, has nothing for `gpu`'s processor.
    NoOwnCode { gpu: TargetId },
    /// `target` is for the right processor, with settings that `device` does not have. The device's
    /// are the usual ones, unless they were `stated`.
    OtherSettings { target: TargetId, device: TargetId, stated: bool },
    /// The entry `id` suits the GPU, and the runtime does not see that.
    PassedOver { id: String, obstacle: Obstacle },
    /// The entry for `target` is chosen, and then refused. There is no second try.
    Refused { target: TargetId, refusal: Refusal },
    /// `release` lacks `ability`, or is not known to have it.
    Needs { ability: Ability, release: Release },
    /// The bundle is a compressed one of version 1.
    CompressedV1,
    /// It is not known whether `gpu` loads code for `target`, as one of them is newer than gfxbin.
    UnknownProcessor { target: TargetId, gpu: TargetId },
    /// The code is an input to the linker, so no runtime is given it as it is.
    Unlinked,
    /// The library's code for the GPU was moved to one of these kpack `archives`, and none is there.
    MovedAway { archives: Vec<String> },
    /// The kpack `archive` for the GPU has nothing under this bundle's `key`.
    NoKey { archive: String, key: String },
    /// The library keeps its kernels in this `folder` beside it, which is not there.
    NoStore { folder: &'static str },
    /// The store lacks this `file`, the master index for the GPU.
    NoIndex { file: String },
    /// The index `file` is damaged, or is a link.
    UnreadIndex { file: String },
    /// The master index `file` has no solutions for `gpu`.
    NoSolutions { file: String, gpu: TargetId },
    /// The index leads to these `files`, which are not there or hold no code.
    MissingFiles { files: Vec<String> },
    /// Of the AOTriton archives that `gpu` opens, `count` have nothing for it.
    SomeArchives { gpu: TargetId, count: usize },
    /// The code is stored in a `format` that gfxbin does not read.
    Unread { format: &'static str },
}

/// Why the loader refuses the entry that the runtime chose. It displays as a clause.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Refusal(pub(super) RefusalKind);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum RefusalKind {
    /// It is not an AMDGPU ELF file or, under SPIR-V's ID, not SPIR-V.
    NoCodeObject,
    /// It cannot be read, for this cause.
    Damaged(String),
    /// Its ELF header names this other target, or none.
    OtherTarget(Option<TargetId>),
    /// It is for a generic target, and has no generic version.
    NoGenericVersion,
    /// No GPU would load it.
    Flaw(Flaw),
}

/// What else an answer depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Caveat {
    /// Older releases lack this.
    Needs(Ability),
    /// With any of these settings, the code loads although the answer is no.
    LoadsWith(Vec<String>),
    /// With any of these settings, the code does not load although the answer is yes.
    FailsWith(Vec<String>),
    /// The entry was found, but the table goes on past the 4096 bytes that the runtime reads.
    LongTable,
}

impl Reason {
    /// Whether a library's own lookup fails, before any code is given to the runtime.
    pub fn is_of_library(&self) -> bool {
        matches!(
            self,
            Self::MovedAway { .. }
                | Self::NoStore { .. }
                | Self::NoIndex { .. }
                | Self::UnreadIndex { .. }
                | Self::NoSolutions { .. }
                | Self::MissingFiles { .. }
                | Self::SomeArchives { .. }
                | Self::Unread { .. }
        )
    }

    /// It is [`Verdict::Yes`] only for an ability that the release has, which is then no reason.
    pub(super) fn verdict(&self) -> Verdict {
        match self {
            Self::Needs { ability, release } => ability.in_release(*release),
            Self::UnknownProcessor { .. }
            | Self::Unlinked
            | Self::UnreadIndex { .. }
            | Self::Unread { .. } => Verdict::Unknown,
            _ => Verdict::No,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCode { gpu } => {
                write!(f, "no code for {}", gpu.processor_name())?;
                let generic = gpu.processor().and_then(|gpu| gpu.generic());
                generic.map_or(Ok(()), |generic| write!(f, " or {generic}"))
            }
            Self::NoOwnCode { gpu } => write!(f, "no code for {}", gpu.processor_name()),
            Self::OtherSettings { target, device, stated } => {
                write_other_settings(f, target, device, *stated)
            }
            Self::PassedOver { id, obstacle } => write!(f, "entry {id} is passed over: {obstacle}"),
            Self::Refused { target, refusal } => {
                write!(f, "the entry for {target} is chosen and then refused: {refusal}")
            }
            Self::Needs { ability, release } => match self.verdict() {
                Verdict::Unknown => write!(f, "{ability}; {release} is not known either way"),
                _ => write!(f, "{ability}"),
            },
            Self::CompressedV1 => {
                f.write_str("no ROCm release reads a compressed bundle of version 1")
            }
            Self::UnknownProcessor { target, gpu } => {
                write!(f, "it is not known whether {} loads {target}", gpu.processor_name())
            }
            Self::Unlinked => f.write_str("the code has yet to be linked"),
            Self::MovedAway { archives } => {
                write!(
                    f,
                    "its code is in a kpack archive that is missing: {}",
                    archives.join(" or ")
                )
            }
            Self::NoKey { archive, key } => write!(f, "the kpack archive {archive} lacks {key}"),
            Self::NoStore { folder } => {
                write!(f, "its kernels are in a folder that is missing: {folder}")
            }
            Self::NoIndex { file } => write!(f, "the index {file} is missing"),
            Self::UnreadIndex { file } => write!(f, "the index {file} could not be read"),
            Self::NoSolutions { file, gpu } => {
                write!(f, "the index {file} has no solutions for {}", gpu.processor_name())
            }
            Self::MissingFiles { files } => {
                let first = files.first().map_or("", String::as_str);
                match files.len().saturating_sub(1) {
                    0 => write!(f, "the index leads to {first}, which is missing"),
                    more => {
                        write!(f, "the index leads to {first} and {more} more that are missing")
                    }
                }
            }
            Self::SomeArchives { gpu, count } => {
                write!(f, "no code for {} in {count} of the archives", gpu.processor_name())
            }
            Self::Unread { format } => write!(f, "gfxbin does not read {format}"),
        }
    }
}

fn write_other_settings(
    f: &mut fmt::Formatter<'_>,
    target: &TargetId,
    device: &TargetId,
    stated: bool,
) -> fmt::Result {
    let needed: Vec<_> = target.features().filter(|&need| !device.has_feature(need)).collect();
    let is_contrary =
        |had: &&str| needed.iter().any(|need| feature_name(need) == feature_name(had));
    let had: Vec<_> = device.features().filter(is_contrary).collect();
    write!(f, "{target} needs {}, ", needed.join(" and "))?;
    match had.is_empty() {
        true => f.write_str("which the GPU lacks"),
        false if stated => write!(f, "but the GPU has {}", had.join(" and ")),
        false => write!(f, "but the GPU usually has {}", had.join(" and ")),
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kind => {
                f.write_str("its offload kind is not one that HIP loads from such a bundle")
            }
            Self::Triple => f.write_str("its triple is not spelt amdgcn-amd-amdhsa--"),
            Self::Processor => f.write_str("it does not name the processor as HIP spells it"),
            Self::OldTriple => {
                write!(f, "{}, which only ROCm 5.7 and earlier put up with", Self::Triple)
            }
            Self::PastTableLimit => {
                write!(f, "it is past the first {PLAIN_TABLE_LIMIT} bytes of the entry table")
            }
            Self::GenericLacksSramecc => {
                f.write_str("HIP asks for it with the GPU's sramecc, which that target lacks")
            }
            Self::Empty => f.write_str("it is empty"),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for RefusalKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCodeObject => f.write_str("it is no code object"),
            Self::Damaged(cause) => write!(f, "it is damaged: {cause}"),
            Self::OtherTarget(Some(target)) => write!(f, "its ELF header says {target}"),
            Self::OtherTarget(None) => f.write_str("its ELF header names no processor"),
            Self::NoGenericVersion => f.write_str("it has no generic version"),
            Self::Flaw(flaw) => flaw.fmt(f),
        }
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let any_of =
            |settings: &[String]| settings.join(" or ").replace("xnack+", "xnack+ (HSA_XNACK=1)");
        match self {
            Self::Needs(ability) => ability.fmt(f),
            Self::LoadsWith(modes) => {
                write!(f, "depends on the mode: loads with {}", any_of(modes))
            }
            Self::FailsWith(modes) => {
                write!(f, "depends on the mode: does not load with {}", any_of(modes))
            }
            Self::LongTable => write!(
                f,
                "the entry table is over {PLAIN_TABLE_LIMIT} bytes, on which later ROCm releases may fail"
            ),
        }
    }
}

impl std::error::Error for Reason {}

#[cfg(feature = "serde")]
impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(feature = "serde")]
impl Serialize for Caveat {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
