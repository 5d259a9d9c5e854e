//! Linux, macOS and their kin.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode};

/// Runs `main` with as much stack as the [limits](gfxbin::limits) on nesting need.
pub fn with_full_stack(main: fn() -> ExitCode) -> ExitCode {
    main()
}

/// The command line, with the patterns among the operands of `grammar`'s commands expanded. Here the
/// shell has done that.
pub fn arguments(_grammar: fn() -> clap::Command) -> Vec<OsString> {
    std::env::args_os().collect()
}

/// The same for a stand-in, without the program's name. Any word may be a pattern.
pub fn stand_in_arguments() -> Vec<OsString> {
    std::env::args_os().skip(1).collect()
}

/// Has glibc keep freed memory for the next function or image. Giving it back to the system and
/// faulting it in again takes up to a third of an analysis.
#[allow(unsafe_code)]
pub fn tune_allocator() {
    // SAFETY: these only set thresholds, and no other thread runs yet.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
    }
}

/// Ends cleanly on a signal, so that no temporary file stays behind.
pub fn handle_signals() {
    use signal_hook::consts::{SIGBUS, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    use signal_hook::iterator::Signals;

    // Past a file size limit, a write then fails like any other.
    set_disposition(SIGXFSZ, Disposition::Ignore);
    // Rust's own SIGBUS handler, if it were chained to, would let the signal kill us.
    set_disposition(SIGBUS, Disposition::Default);
    let mut heeded = Vec::new();
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // A signal that our parent ignores, as `nohup` does, stays ignored.
        if set_disposition(signal, Disposition::Ignore) != libc::SIG_IGN {
            heeded.push(signal);
        }
    }
    heeded.push(SIGBUS);

    let listener = Signals::new(&heeded).and_then(|mut signals| {
        std::thread::Builder::new().spawn(move || signals.forever().next().map(end_on))
    });
    // With no thread to listen, Ctrl-C would do nothing, and a bus error would repeat for ever.
    if listener.is_err() {
        for signal in heeded {
            set_disposition(signal, Disposition::Default);
        }
    }
}

enum Disposition {
    Default,
    Ignore,
}

/// Returns the action that the signal had before.
#[allow(unsafe_code)]
fn set_disposition(signal: i32, disposition: Disposition) -> libc::sighandler_t {
    let action = match disposition {
        Disposition::Default => libc::SIG_DFL,
        Disposition::Ignore => libc::SIG_IGN,
    };
    // SAFETY: the default action and ignoring run no code of ours.
    unsafe { libc::signal(signal, action) }
}

fn end_on(signal: i32) {
    use signal_hook::low_level;

    gfxbin::plumbing::discard_unfinished();
    crate::render::progress::finish();
    if signal == signal_hook::consts::SIGBUS {
        let status = crate::run::report(&"an input was cut short while it was being read");
        low_level::exit(status as i32);
    }
    let _ = low_level::emulate_default_handler(signal);
}

pub fn make_link(program: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, link)
}

/// Lets another program end this run, with its status. Returns only if that cannot be started.
pub fn hand_over_to(program: &mut Command) -> io::Error {
    use std::os::unix::process::CommandExt;

    // An ignored signal would stay ignored there.
    set_disposition(signal_hook::consts::SIGXFSZ, Disposition::Default);
    program.exec()
}

pub const DEFAULT_EDITOR: &str = "vi";

/// Has the shell run `line`, which may have arguments of its own, with `file` as its last.
pub fn shell_command(line: &OsStr, file: &Path) -> Command {
    let mut script = line.to_owned();
    script.push(r#" "$@""#);
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(script).arg(line).arg(file);
    command
}
