//! Slimming. Whether the results load is shown by `cargo xtask conformance slim`.

mod archives;
mod bundles;
mod files;
mod hosts;
mod packages;

use std::fs;

use gfxbin::edit::slim::{SlimOptions, SlimReport, WriteMode};
use gfxbin::{Error, Input, Result, TargetFilter};

use crate::support::{images, targets};

fn keep(gpus: &str) -> SlimOptions {
    keep_and_drop(gpus, "")
}

fn drop_only(gpus: &str) -> SlimOptions {
    keep_and_drop("", gpus)
}

fn keep_and_drop(keep: &str, drop: &str) -> SlimOptions {
    SlimOptions { keep: filter(keep), drop: filter(drop), ..SlimOptions::default() }
}

fn filter(gpus: &str) -> TargetFilter {
    if gpus.is_empty() { TargetFilter::default() } else { gpus.parse().unwrap() }
}

/// The result and the report. After an error, nothing may be left behind.
fn try_slim(settings: &SlimOptions, data: &[u8]) -> Result<(Vec<u8>, SlimReport)> {
    let folder = tempfile::tempdir().unwrap();
    let input = Input::Memory("input".into(), data.to_vec().into());
    let output = folder.path().join("out");
    let report = gfxbin::edit::slim::slim(input, &WriteMode::CopyTo(output.clone()), settings);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), usize::from(report.is_ok()));
    report.map(|report| (fs::read(output).unwrap(), report))
}

/// Also checks the size in the report, and that slimming again changes nothing.
#[track_caller]
fn slim(settings: &SlimOptions, data: &[u8]) -> (Vec<u8>, SlimReport) {
    let (output, report) = try_slim(settings, data).unwrap();
    assert_eq!((report.size_before, report.size_after), (data.len() as u64, output.len() as u64));
    assert!(try_slim(settings, &output).unwrap().0 == output, "slimming again changes it");
    (output, report)
}

#[track_caller]
fn refusal(settings: &SlimOptions, data: &[u8], words: &str) -> Error {
    let error = try_slim(settings, data).map(drop).unwrap_err();
    assert!(error.to_string().contains(words), "{error}");
    error
}

/// The targets that are left, separated by spaces.
#[track_caller]
fn left(settings: &SlimOptions, data: &[u8]) -> String {
    targets(&images(slim(settings, data).0)).join(" ")
}
