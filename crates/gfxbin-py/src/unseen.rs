//! Warnings of GPU code that is known to exist, and gives no rows.

use gfxbin::analysis::verify::Findings;
use gfxbin::{Results, Survey};
use pyo3::prelude::*;

/// The results of a walk, which know what it passed over.
pub trait Surveyed {
    /// A message for each file whose code is left out without an error.
    fn unseen(&self) -> Vec<String>;
}

impl Surveyed for Survey {
    fn unseen(&self) -> Vec<String> {
        let messages = self.moved.iter().map(|moved| {
            let archives = moved.archives.join(", ");
            format!(
                "{}: its GPU code was moved to kpack archives: {archives}",
                moved.location.file()
            )
        });
        messages.collect()
    }
}

impl<T: Send + 'static> Surveyed for Results<T> {
    fn unseen(&self) -> Vec<String> {
        self.survey().unseen()
    }
}

impl Surveyed for Findings {
    fn unseen(&self) -> Vec<String> {
        self.survey().unseen()
    }
}

pub fn warn(py: Python<'_>, messages: &[String]) -> PyResult<()> {
    for message in messages {
        let category = py.import("gfxbin.errors")?.getattr("UnreadCodeWarning")?;
        py.import("warnings")?.call_method1("warn", (message, category))?;
    }
    Ok(())
}
