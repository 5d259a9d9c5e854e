//! Why a comparison may prove nothing.

use std::fmt;
use std::sync::Arc;

use super::Side;
use crate::target::TargetId;

/// Evidence that a comparison lacks. With any gap, a regression may have gone unseen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Gap {
    /// Some part of this side could not be read.
    Unread(Side),
    /// This side has no kernels at all.
    NoKernels(Side),
    /// No kernel that the filters keep is on both sides.
    NothingCompared,
    /// Kernels gave way to bitcode or SPIR-V, which have no figures.
    NotCompiled {
        /// The library.
        file: Arc<str>,
        /// The target that the kernels were for.
        target: TargetId,
    },
    /// Some kernels lack a figure that the policy needs.
    MissingFigure {
        /// The figure's key in a kernel row.
        key: &'static str,
        /// How many kernels lack it.
        kernels: usize,
        /// The mangled name of one of them.
        example: Arc<str>,
    },
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unread(side) => write!(f, "the {side} side could not be read in full"),
            Self::NoKernels(Side::Old) => {
                f.write_str("the old side has no kernels to check against")
            }
            Self::NoKernels(Side::New) => f.write_str("the new side has no kernels to check"),
            Self::NothingCompared => {
                f.write_str("no kernel is on both sides, so none was compared")
            }
            Self::NotCompiled { file, target } => {
                write!(f, "{file}: the code for {target} is now bitcode or SPIR-V, with no figures")
            }
            Self::MissingFigure { key: "launch_lds", example, .. } => write!(
                f,
                "the occupancy of kernels such as {example} is only an upper bound; give as NEW \
                 the rows of `kernels --launch-lds BYTES --json`, or ignore them"
            ),
            Self::MissingFigure { key, kernels: 1, example } => {
                write!(f, "`{key}` is missing for {example}")
            }
            Self::MissingFigure { key, kernels, example } => {
                write!(f, "`{key}` is missing for {kernels} kernels, such as {example}")
            }
        }
    }
}
