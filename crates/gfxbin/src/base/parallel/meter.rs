//! Progress within one long task.

use crate::base::{Monitor, Result};

/// A part of the whole work that is still to do. Dropping it says that it is done.
#[derive(Default)]
pub(crate) struct Meter {
    monitor: Monitor,
    fraction: f64,
}

impl Meter {
    pub fn new(monitor: Monitor, fraction: f64) -> Self {
        Self { monitor, fraction }
    }

    /// Takes out the share of `part` bytes, where all that is left stands for `left` bytes.
    pub fn split_off(&mut self, part: u64, left: u64) -> Self {
        let fraction = self.fraction * part.min(left) as f64 / left.max(1) as f64;
        self.fraction -= fraction;
        Self::new(self.monitor.clone(), fraction)
    }

    /// Takes out all that is left.
    pub fn take(&mut self) -> Self {
        self.split_off(1, 1)
    }

    /// One meter for each of some parts of these sizes.
    pub fn divide(mut self, sizes: impl Iterator<Item = u64> + Clone) -> Vec<Self> {
        let mut left = sizes.clone().fold(0, u64::saturating_add);
        let parts = sizes.map(|size| {
            let part = self.split_off(size, left);
            left = left.saturating_sub(size);
            part
        });
        parts.collect()
    }

    /// Fails if the work has been cancelled.
    pub fn check(&self) -> Result<()> {
        self.monitor.check()
    }

    /// What is left, which the caller now accounts for.
    pub(super) fn into_fraction(mut self) -> f64 {
        std::mem::take(&mut self.fraction)
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.monitor.add_fraction(self.fraction);
    }
}
