//! What the command does differently on each operating system.

#[cfg(unix)]
mod unix;
#[cfg(any(windows, test))]
#[cfg_attr(unix, allow(dead_code, reason = "its tests need no Windows"))]
mod wildcards;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use {wildcards::*, windows::*};
