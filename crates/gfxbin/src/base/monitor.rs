//! Watching and stopping long work from another thread.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::{Error, ErrorKind, Result};

/// A handle on a running [`Walk`](crate::Walk). Clones share their state.
///
/// ```
/// use gfxbin::{ErrorKind, Monitor, Walk};
///
/// let monitor = Monitor::default();
/// let mut images = Walk::new(".").monitor(monitor.clone()).images();
/// monitor.cancel();
/// assert_eq!(images.next().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
/// assert!(images.next().is_none());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Monitor(Arc<Progress>);

#[derive(Debug, Default)]
struct Progress {
    /// An `f64`, of which there is no atomic type.
    fraction_bits: AtomicU64,
    is_cancelled: AtomicBool,
}

impl Monitor {
    /// An estimate of how much of the current walk is done, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        f64::from_bits(self.0.fraction_bits.load(Relaxed))
    }

    /// Makes the walk end with an error of the kind [`ErrorKind::Cancelled`].
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Relaxed)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            return Err(Error::new(ErrorKind::Cancelled, "cancelled"));
        }
        Ok(())
    }

    pub(crate) fn restart(&self) {
        self.0.fraction_bits.store(0.0_f64.to_bits(), Relaxed);
    }

    pub(crate) fn add_fraction(&self, fraction: f64) {
        if fraction > 0.0 {
            let add = |bits| (f64::from_bits(bits) + fraction).min(1.0).to_bits();
            self.0.fraction_bits.update(Relaxed, Relaxed, add);
        }
    }
}
