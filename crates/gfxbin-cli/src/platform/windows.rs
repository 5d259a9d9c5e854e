//! Windows. Each function does what its namesake in `unix.rs` describes.

use std::ffi::OsStr;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{fs, io, panic, thread};

use windows_sys::Win32::Foundation::{FALSE, TRUE};
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::core::BOOL;

/// What Linux gives the main thread. Windows gives it 1 MiB.
const STACK_SIZE: usize = 8 << 20;

pub const DEFAULT_EDITOR: &str = "notepad";

pub fn with_full_stack(main: fn() -> ExitCode) -> ExitCode {
    match thread::Builder::new().stack_size(STACK_SIZE).spawn(main) {
        Ok(thread) => thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
        Err(_) => main(),
    }
}

#[allow(unsafe_code)]
pub fn handle_signals() {
    // SAFETY: the handler gets a thread of its own, so it may take locks like any other code.
    unsafe { SetConsoleCtrlHandler(Some(clean_up), TRUE) };
}

/// Runs on Ctrl-C, on Ctrl-Break and when the console closes. Windows then ends the process.
extern "system" fn clean_up(_event: u32) -> BOOL {
    gfxbin::plumbing::discard_unfinished();
    crate::render::progress::finish();
    FALSE
}

/// A symbolic link needs a privilege here.
pub fn make_link(program: &Path, link: &Path) -> io::Result<()> {
    fs::copy(program, link).map(drop)
}

pub fn hand_over_to(program: &mut Command) -> io::Error {
    match program.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

pub fn shell_command(line: &OsStr, file: &Path) -> Command {
    let mut command = Command::new("cmd");
    // In a variable, a `%` of the file's name stays what it is.
    command.raw_arg(format!(r#"/d /s /c "{} "%GFXBIN_FILE%"""#, line.display()));
    command.env("GFXBIN_FILE", std::path::absolute(file).as_deref().unwrap_or(file));
    // Or else a `notepad.exe` among the files under study would be run.
    command.env("NoDefaultCurrentDirectoryInExePath", "1");
    command
}

pub fn tune_allocator() {}
