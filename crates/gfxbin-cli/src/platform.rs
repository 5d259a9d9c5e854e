//! What the command does differently on each operating system.

use std::io;
use std::path::Path;

/// Ends cleanly on a signal, so that no temporary file stays behind.
#[cfg(unix)]
pub fn handle_signals() {
    use signal_hook::consts::{SIGBUS, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level;

    #[allow(unsafe_code)]
    // SAFETY: the default action and ignoring run no code of ours.
    let replace = |signal, action| unsafe { libc::signal(signal, action) };
    // Past a file size limit, a write then fails like any other.
    replace(SIGXFSZ, libc::SIG_IGN);
    // Rust's own SIGBUS handler, if it were chained to, would let the signal kill us.
    replace(SIGBUS, libc::SIG_DFL);
    // A signal that our parent ignores, as `nohup` does, stays ignored.
    let is_heeded = |&signal: &i32| replace(signal, libc::SIG_IGN) != libc::SIG_IGN;
    let heeded = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(is_heeded);
    let Ok(mut signals) = Signals::new(heeded.chain([SIGBUS])) else { return };

    let _ = std::thread::Builder::new().spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        gfxbin::edit::discard_unfinished();
        crate::render::progress::finish();
        if signal == SIGBUS {
            let status = crate::run::report(&"an input was cut short while it was being read");
            low_level::exit(status as i32);
        }
        let _ = low_level::emulate_default_handler(signal);
    });
}

/// Elsewhere, an interrupted run can leave a `.gfxbin-*.tmp` file, but never a partial output.
#[cfg(not(unix))]
pub fn handle_signals() {}

#[cfg(unix)]
pub fn make_link(program: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, link)
}

/// A symbolic link needs a privilege on Windows.
#[cfg(not(unix))]
pub fn make_link(program: &Path, link: &Path) -> io::Result<()> {
    std::fs::copy(program, link).map(drop)
}
