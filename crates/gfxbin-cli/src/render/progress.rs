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

static PROGRESS: OnceLock<Progress> = OnceLock::new();

#[derive(Clone)]
struct Progress {
    bar: ProgressBar,
    monitor: Monitor,
}

impl Progress {
    fn start() -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {elapsed:>4}");
        let bar = ProgressBar::hidden().with_style(style.expect("the template is valid"));
        bar.set_length(STEPS);
        let progress = Self { bar, monitor: Monitor::default() };
        let drawn = progress.clone();
        // If there is no thread to be had, the work goes on with no bar.
        let _ = thread::Builder::new().spawn(move || drawn.draw_until_finished());
        progress
    }

    fn draw_until_finished(&self) {
        thread::sleep(DELAY);
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
        while !self.bar.is_finished() {
            self.bar.set_position((self.monitor.fraction() * STEPS as f64) as u64);
            thread::sleep(TICK);
        }
    }
}

/// A monitor whose progress the bar shows.
pub fn monitor() -> Monitor {
    if !io::stderr().is_terminal() {
        return Monitor::default();
    }
    PROGRESS.get_or_init(Progress::start).monitor.clone()
}

/// Takes the bar off the screen while `print` runs.
pub fn suspend<T>(print: impl FnOnce() -> T) -> T {
    match PROGRESS.get() {
        Some(progress) => progress.bar.suspend(print),
        None => print(),
    }
}

/// Takes the bar off the screen for good.
pub fn finish() {
    if let Some(progress) = PROGRESS.get()
        && !progress.bar.is_finished()
    {
        progress.bar.finish_and_clear();
    }
}
