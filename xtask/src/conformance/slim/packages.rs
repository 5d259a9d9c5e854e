//! `slim` on real packages.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use gfxbin::{ImageSet, Walk};

use super::STRIP_AND_COMPRESS;
use super::wheels::check_record;
use crate::conformance::finding::ensure_only_notes;
use crate::context::Context;
use crate::corpus::Package;
use crate::tools::Run;

/// Inflating its bundles takes gigabytes.
const HUGE_PACKAGE: &str = "jax-rocm7-pjrt";

/// The slowest to write.
const LARGE_WHEELS: [&str; 4] = [HUGE_PACKAGE, "cupy-rocm-7-0", "cupy-rocm-4-0", "cyllama-rocm"];

pub(super) fn slim(context: &Context, input: &Path, flags: &str, output: &Path) -> Result<String> {
    context.gfxbin(["slim"]).arg(input).args(flags.split_whitespace()).arg("-o").arg(output).text()
}

/// The sizes that the two best-known libraries must come down to.
pub fn sizes(context: &Context) -> Result<String> {
    let rocsparse = context.corpus.rocsparse()?;
    let ggml = context.corpus.ggml()?;
    let output = context.scratch()?.join("slim.so");
    let mut results = Vec::new();
    for (name, input, flags, max_megabytes) in [
        ("rocSPARSE", &rocsparse, "--keep gfx1030".to_owned(), 206.0),
        (
            "stripped and compressed",
            &rocsparse,
            format!("--keep gfx1030 {STRIP_AND_COMPRESS}"),
            25.0,
        ),
        ("ggml", &ggml, "--keep gfx1100".to_owned(), 75.0),
    ] {
        slim(context, input, &flags, &output)?;
        let megabytes = fs::metadata(&output)?.len() as f64 / 1e6;
        ensure!(
            megabytes <= max_megabytes,
            "{name}: {megabytes:.1} MB, not at most {max_megabytes}"
        );
        results.push(format!("{name} {megabytes:.1} MB"));
    }
    fs::remove_file(output)?;
    Ok(results.join(", "))
}

/// Every package with bundles slims, keeps its code to the byte, passes `verify`, and does not
/// change when it is slimmed again.
pub fn packages(context: &Context) -> Result<String> {
    let mut inputs = 0;
    let mut images = 0;
    for package in &context.corpus.packages {
        let Some(gpu) = commonest_gpu(&package.folder())? else { continue };
        for path in inputs_of(package, context.full)? {
            images += check(context, &path, &gpu).with_context(|| path.display().to_string())?;
            inputs += 1;
        }
    }
    Ok(format!("{inputs} folders and wheels, with {images} kept images unchanged"))
}

/// The folder, and the archive if it is a wheel. Only a `full` run takes the largest.
fn inputs_of(package: &Package, full: bool) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    if full || package.name != HUGE_PACKAGE {
        paths.push(package.folder());
    }
    let archive = package.archive()?;
    if is_wheel(&archive) && (full || !LARGE_WHEELS.contains(&package.name.as_str())) {
        paths.push(archive);
    }
    Ok(paths)
}

fn is_wheel(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "whl")
}

/// Returns the number of images that are kept.
fn check(context: &Context, input: &Path, gpu: &str) -> Result<usize> {
    let scratch = context.scratch()?;
    let output = scratch.join("slim");
    slim(context, input, &format!("--keep {gpu}"), &output)?;
    let kept = hashes(input, gpu)?;
    ensure!(hashes(&output, gpu)? == kept, "the code for {gpu} has changed");
    let again = context.gfxbin(["slim", "--keep", gpu, "--dry-run"]).arg(&output).text()?;
    ensure!(again.starts_with("Nothing to save"), "slimming again gives: {again}");
    ensure_only_notes(&output)?;
    if is_wheel(input) {
        check_record(&output)?;
    }
    fs::remove_dir_all(scratch)?;
    Ok(kept.len())
}

/// The processor that the most bundles have code for; `None` if there are no bundles.
fn commonest_gpu(path: &Path) -> Result<Option<String>> {
    let mut counts = BTreeMap::<String, usize>::new();
    for found in Walk::new([path]).search_data(false).image_sets() {
        let ImageSet::Bundle(bundle) = found? else { continue };
        let targets = bundle.entries.iter().filter_map(|entry| entry.target());
        let processors: HashSet<_> = targets.map(|target| target.processor_name()).collect();
        for name in processors {
            *counts.entry(name.to_owned()).or_default() += 1;
        }
    }
    Ok(counts.into_iter().max_by_key(|&(_, count)| count).map(|(name, _)| name))
}

/// A hash of each image for `gpu`, in order.
pub(super) fn hashes(path: &Path, gpu: &str) -> Result<Vec<u64>> {
    let hashes = Walk::new([path]).targets(gpu.parse()?).stream_images(|image| {
        let mut hasher = DefaultHasher::new();
        hasher.write(&image.data()?);
        Ok(hasher.finish())
    });
    Ok(hashes.collect::<Result<_, _>>()?)
}
