//! The progress bar. It is on standard error, only on a terminal, and only once work takes long.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use gfxbin::Monitor;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const DELAY: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);
const STEPS: u64 = 1000;

static BAR: OnceLock<(ProgressBar, Monitor)> = OnceLock::new();

/// A monitor whose progress the bar shows.
pub fn monitor() -> Monitor {
    if io::stderr().is_terminal() { BAR.get_or_init(start).1.clone() } else { Monitor::default() }
}

fn start() -> (ProgressBar, Monitor) {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {elapsed:>4}");
    let bar = ProgressBar::hidden().with_style(style.expect("the template is valid"));
    bar.set_length(STEPS);
    let started = (bar.clone(), Monitor::default());
    let monitor = started.1.clone();
    let _ = thread::Builder::new().spawn(move || {
        thread::sleep(DELAY);
        bar.set_draw_target(ProgressDrawTarget::stderr());
        while !bar.is_finished() {
            bar.set_position((monitor.fraction() * STEPS as f64) as u64);
            thread::sleep(TICK);
        }
    });
    started
}

/// Takes the bar off the screen while `print` runs.
pub fn suspend(print: impl FnOnce()) {
    match BAR.get() {
        Some((bar, _)) => bar.suspend(print),
        None => print(),
    }
}

/// Takes the bar off the screen for good.
pub fn finish() {
    if let Some((bar, _)) = BAR.get().filter(|(bar, _)| !bar.is_finished()) {
        bar.finish_and_clear();
    }
}
