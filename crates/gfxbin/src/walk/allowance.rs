//! The limit on what one file may inflate to.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::base::Result;
use crate::base::limits::{self, Limit};

/// What everything inside one file may inflate to, so that nested archives cannot multiply.
pub(crate) struct Allowance {
    limit: Limit,
    used: AtomicU64,
}

impl Allowance {
    pub fn for_file_of(size: u64) -> Self {
        let max = limits::TOTAL_INFLATED.max.max(limits::EXPANSION.saturating_mul(size));
        Self { limit: Limit { max, ..limits::TOTAL_INFLATED }, used: 0.into() }
    }

    /// The same limit with nothing spent, for another pass over the same file.
    pub fn renewed(&self) -> Self {
        Self { limit: self.limit, used: 0.into() }
    }

    pub fn left(&self) -> u64 {
        self.limit.max.saturating_sub(self.used.load(Relaxed))
    }

    /// Fails as [`Allowance::spend`] would, but spends nothing.
    pub fn check_room_for(&self, bytes: u64) -> Result<()> {
        self.limit.check(self.used.load(Relaxed).saturating_add(bytes))
    }

    pub fn spend(&self, bytes: u64) -> Result<()> {
        let used_before = self.used.fetch_add(bytes, Relaxed);
        self.limit.check(used_before.saturating_add(bytes))
    }
}
