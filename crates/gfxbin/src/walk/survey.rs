//! What a walk has passed, and the GPU code that it knows to be elsewhere.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use crate::base::Location;
use crate::target::TargetId;

/// What a walk has passed so far, whether or not the target filter kept it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// The number of device images.
    pub images: usize,
    /// How many of them the target filter kept.
    pub kept: usize,
    /// The targets of all of them.
    pub targets: BTreeSet<TargetId>,
    /// The inputs that were read without an error, and hold no GPU code.
    pub empty_inputs: Vec<String>,
    /// The libraries whose GPU code is elsewhere.
    pub moved: Vec<Moved>,
}

/// Adds what another walk passed.
impl AddAssign for Survey {
    fn add_assign(&mut self, other: Survey) {
        self.images += other.images;
        self.kept += other.kept;
        self.targets.extend(other.targets);
        self.empty_inputs.extend(other.empty_inputs);
        self.moved.extend(other.moved);
    }
}

/// A library whose GPU code was moved to kpack archives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Moved {
    /// The marker in the library.
    pub location: Location,
    /// The library's name in the archives.
    pub key: String,
    /// The archives, relative to the library. `@GFXARCH@` stands for a target ID.
    pub archives: Vec<String>,
}
