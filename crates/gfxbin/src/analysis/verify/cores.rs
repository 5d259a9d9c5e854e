//! Lending the threads that a walk has no image for to the images that it has.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(super) struct Cores {
    count: usize,
    busy: AtomicUsize,
}

/// One core is busy until this is dropped.
pub(super) struct Lease<'a>(&'a Cores);

impl Cores {
    pub fn new(count: usize) -> Self {
        Self { count, busy: AtomicUsize::new(0) }
    }

    /// For one of the walk's own threads, which never waits.
    pub fn occupy(&self) -> Lease<'_> {
        self.busy.fetch_add(1, Relaxed);
        Lease(self)
    }

    /// For a further thread, if a core is idle.
    pub fn spare(&self) -> Option<Lease<'_>> {
        let was_busy = self.busy.fetch_add(1, Relaxed);
        Some(Lease(self)).filter(|_| was_busy < self.count)
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.0.busy.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_idle_cores_are_lent() {
        let cores = Cores::new(2);
        let _own = cores.occupy();
        let lent = cores.spare();
        assert!(lent.is_some() && cores.spare().is_none());
        drop(lent);
        assert!(cores.spare().is_some());
    }
}
