//! What the command does differently on each operating system.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod wildcards;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use {wildcards::*, windows::*};
