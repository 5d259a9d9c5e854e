//! `size` and `diff` on the corpus.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::Check;
use crate::context::{Context, json_lines};
use crate::tools::Run;

pub(super) const CHECKS: &[Check] =
    &[Check::new("explaining/sizes", sizes), Check::new("explaining/releases", releases)];

/// A run without `--full` leaves out the packages with this many kernels.
const MANY_KERNELS: usize = 50_000;

fn total(rows: &[Value], key: &str) -> u64 {
    rows.iter().filter_map(|row| row[key].as_u64()).sum()
}

/// By every key, the rows add up to the images.
pub fn sizes(context: &Context) -> Result<String> {
    let mut checked = 0;
    for package in &context.corpus.packages {
        if !context.full && package.kernels >= MANY_KERNELS {
            continue;
        }
        let folder = package.folder();
        let expected = total(&context.rows("ls", &folder)?, "size");
        for key in ["target", "file", "section", "kernel", "template"] {
            let bytes = total(&context.rows(&format!("size --by {key}"), &folder)?, "bytes");
            ensure!(bytes == expected, "{} by {key}: {bytes}, not {expected}", folder.display());
        }
        checked += 1;
    }
    Ok(format!("5 keys on {checked} packages"))
}

/// Two releases of one package differ by exactly their kernel counts, also through a baseline.
pub fn releases(context: &Context) -> Result<String> {
    let old = context.corpus.package("jax-rocm7-plugin-previous")?;
    let new = context.corpus.package("jax-rocm7-plugin")?;
    let baseline = context.scratch()?.join("baseline");
    fs::write(&baseline, context.gfxbin_on("kernels --json", &old.archive()?).bytes()?)?;

    let mut rows = diff(context, &old.archive()?, &new.archive()?)?;
    // A baseline knows the figures, but not the code.
    rows.retain(|row| row["old"] != row["new"] || !row["old_name"].is_null());
    for row in &mut rows {
        row["same_code"] = Value::Null;
    }
    let through_baseline = diff(context, &baseline, &new.archive()?)?;
    ensure!(rows == through_baseline, "the baseline gives another answer than its package");

    let added = count_changes(&rows, "added");
    let removed = count_changes(&rows, "removed");
    let changed = count_changes(&rows, "changed");
    ensure!(old.kernels + added == new.kernels + removed, "{added} added and {removed} removed");
    Ok(format!("{added} kernels added, {removed} removed and {changed} changed"))
}

fn diff(context: &Context, old: &Path, new: &Path) -> Result<Vec<Value>> {
    json_lines(&context.gfxbin_on("diff --json", old).arg(new).text()?)
}

fn count_changes(rows: &[Value], change: &str) -> usize {
    rows.iter().filter(|row| row["change"] == change).count()
}
