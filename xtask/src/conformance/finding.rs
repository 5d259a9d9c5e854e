//! `ls`, `extract`, `kernels` and `--offloading` on the corpus.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use gfxbin::analysis::verify::{Severity, verify};
use gfxbin::bundle::Form;
use gfxbin::{ImageSet, KernelFilter, Survey, Walk};
use serde_json::Value;

use super::Check;
use crate::context::Context;
use crate::corpus::Package;
use crate::tools::{Run, command, ensure_same_text, llvm};

pub(super) const CHECKS: &[Check] = &[
    Check::new("finding/counts", counts),
    Check::new("finding/incomplete", incomplete),
    Check::new("finding/offloading", offloading),
    Check::new("finding/payloads", payloads),
    Check::new("finding/kernels", kernels),
];

/// The table leaves out the kernels of the three oldest images in libhsa. `llvm-readelf --syms`
/// lists ten `AMDGPU_HSA_KERNEL` symbols in each.
const UNCOUNTED_V2_KERNELS: usize = 30;

/// Each package, as an archive and as a folder, has the images and kernels of `corpus.tsv`.
pub fn counts(context: &Context) -> Result<String> {
    let mut total_images = 0;
    let mut total_kernels = 0;
    for package in &context.corpus.packages {
        let uncounted = if is_libhsa(package) { UNCOUNTED_V2_KERNELS } else { 0 };
        let expected_kernels = package.kernels + uncounted;
        for path in [package.archive()?, package.folder()] {
            ensure_row_count(context, "ls", &path, package.images)?;
            ensure_row_count(context, "kernels", &path, expected_kernels)?;
        }
        total_images += package.images;
        total_kernels += expected_kernels;
    }
    Ok(format!("{total_images} images and {total_kernels} kernels, as archives and as folders"))
}

fn is_libhsa(package: &Package) -> bool {
    package.name.starts_with("libhsa")
}

/// The rows are not parsed, as there can be hundreds of thousands.
fn ensure_row_count(context: &Context, command: &str, path: &Path, expected: usize) -> Result<()> {
    let output = context.gfxbin([command, "--json"]).arg(path).bytes()?;
    let rows = output.iter().filter(|&&byte| byte == b'\n').count();
    ensure!(rows == expected, "{}: `{command}` gives {rows} rows, not {expected}", path.display());
    Ok(())
}

/// Each package with stores or moved code lists without an error, as an archive and as a folder,
/// and what is missing from the list is accounted for.
pub fn incomplete(context: &Context) -> Result<String> {
    let mut listed = 0;
    for package in &context.corpus.incomplete {
        for path in [package.archive()?, package.folder()] {
            check_incomplete(context, package, &path)
                .with_context(|| path.display().to_string())?;
        }
        listed += package.images;
    }
    let packages = context.corpus.incomplete.len();
    Ok(format!("{packages} packages: {listed} images listed"))
}

fn check_incomplete(context: &Context, package: &Package, path: &Path) -> Result<()> {
    let rows = context.rows("ls", path)?.len();
    ensure!(rows == package.images, "{rows} images, not {}", package.images);
    ensure_only_notes(path)?;

    let mut images = Walk::new([path]).images();
    for image in images.by_ref() {
        image?;
    }
    let Survey { moved, empty_inputs, .. } = images.survey();
    ensure!(moved.len() == package.moved, "{} libraries with moved code", moved.len());
    ensure!(empty_inputs.is_empty(), "it is said to have no GPU code");
    Ok(())
}

/// `verify` finds no error.
pub fn ensure_only_notes(path: &Path) -> Result<()> {
    for finding in verify(&Walk::new([path]), KernelFilter::default()) {
        let finding = finding?;
        ensure!(finding.severity == Severity::Note, "{finding}");
    }
    Ok(())
}

/// On ELF files with plain bundles, both layouts of `--offloading` are LLVM's to the byte.
pub fn offloading(context: &Context) -> Result<String> {
    let folders = context.corpus.packages.iter().map(|package| package.folder());
    let mut files = Vec::new();
    for found in Walk::new(folders).search_data(false).image_sets() {
        let ImageSet::Bundle(bundle) = found? else { continue };
        if bundle.form == Form::Binary && bundle.location.section() == Some(".hip_fatbin") {
            files.push(bundle.location.path().to_owned());
        }
    }
    files.dedup();
    ensure!(!files.is_empty(), "the corpus has no plain bundles");

    for one_file in files.chunks(1) {
        compare_offloading(context, one_file)?;
    }
    compare_offloading(context, &files)?;
    Ok(format!("{} libraries", files.len()))
}

fn compare_offloading(context: &Context, files: &[PathBuf]) -> Result<()> {
    for tool in ["readobj", "readelf"] {
        let ours = context.gfxbin([tool, "--offloading"]).args(files).text()?;
        let llvm_tool = llvm(22, &format!("llvm-{tool}"))?;
        let theirs = command(llvm_tool, ["--offloading"]).args(files).text()?;
        ensure_same_text(format_args!("{tool} {files:?}"), &ours, &theirs)?;
    }
    Ok(())
}

/// What a URI into a compressed bundle gives is what LLVM's bundler gets from that bundle alone.
pub fn payloads(context: &Context) -> Result<String> {
    let scratch = context.scratch()?;
    let cut_out = scratch.join("bundle");
    let unbundled = scratch.join("image");
    let mut compared = 0;
    for found in Walk::new([context.corpus.package("jax-rocm7-plugin")?.folder()]).image_sets() {
        let found = found?;
        let location = found.location();
        let file = fs::read(location.path())?;
        fs::write(&cut_out, location.span().of(&file, "the bundle")?)?;
        for image in found.images().step_by(if context.full { 1 } else { 5 }) {
            let id = image.id().context("an entry has an ID")?;
            let mut bundler = command(llvm(22, "clang-offload-bundler")?, ["-unbundle", "-type=o"]);
            bundler
                .args(["-targets", id, "-input"])
                .arg(&cut_out)
                .arg("-output")
                .arg(&unbundled)
                .bytes()?;
            let uri = image.location().uri().context("a file has a URI")?.to_string();
            let ours = context.gfxbin(["extract", &uri, "-o", "-"]).bytes()?;
            ensure!(ours == fs::read(&unbundled)?, "{uri} gives other bytes than LLVM's bundler");
            compared += 1;
        }
    }
    ensure!(compared > 0, "the package has no images");
    Ok(format!("{compared} compressed images"))
}

/// Each key of a row of `kernels`, with the key of the metadata that it comes from.
const METADATA_KEYS: [(&str, &str); 8] = [
    ("vgprs", "vgpr_count"),
    ("agprs", "agpr_count"),
    ("sgprs", "sgpr_count"),
    ("vgpr_spills", "vgpr_spill_count"),
    ("sgpr_spills", "sgpr_spill_count"),
    ("scratch", "private_segment_fixed_size"),
    ("lds", "group_segment_fixed_size"),
    ("wavefront_size", "wavefront_size"),
];

/// Every figure of `kernels` is the one in LLVM's dump of the notes and the symbols.
pub fn kernels(context: &Context) -> Result<String> {
    let file = context.scratch()?.join("image");
    let images_per_package = if context.full { 200 } else { 6 };
    let mut compared = 0;
    for package in context.corpus.packages.iter().filter(|package| !is_libhsa(package)) {
        let step = package.images.div_ceil(images_per_package);
        for image in Walk::new([package.folder()]).images().step_by(step) {
            let image = image?;
            fs::write(&file, image.data()?)?;
            compared +=
                compare_kernels(context, &file).with_context(|| image.location().to_string())?;
        }
    }
    Ok(format!("{compared} kernels"))
}

/// Returns how many kernels the code object has.
fn compare_kernels(context: &Context, file: &Path) -> Result<usize> {
    let dump = command(llvm(22, "llvm-readelf")?, ["--notes", "--syms"]).arg(file).text()?;
    let stated = stated_kernels(&dump);
    let sizes = function_sizes(&dump);
    let rows = context.rows("kernels", file)?;
    ensure!(rows.len() == stated.len(), "the kernel counts differ");

    for (row, stated) in rows.iter().zip(stated) {
        let name = stated["symbol"].trim_end_matches(".kd");
        ensure_value(row, "name", name)?;
        for (key, metadata_key) in METADATA_KEYS {
            ensure_value(row, key, stated.get(metadata_key).unwrap_or(&"0"))?;
        }
        if let Some(&size) = sizes.get(name)
            && size != "0"
        {
            ensure_value(row, "code_size", size)?;
        }
    }
    Ok(rows.len())
}

fn ensure_value(row: &Value, key: &str, theirs: &str) -> Result<()> {
    let ours = row[key].to_string();
    ensure!(ours.trim_matches('"') == theirs, "{}: {key} is {ours}, not {theirs}", row["name"]);
    Ok(())
}

/// The keys of each kernel in LLVM's YAML, which indents them by exactly four columns.
fn stated_kernels(dump: &str) -> Vec<HashMap<&str, &str>> {
    let mut kernels = Vec::new();
    for line in dump.lines() {
        if line.starts_with("  - .") {
            kernels.push(HashMap::new());
        }
        let Some(pair) = line.strip_prefix("  - .").or(line.strip_prefix("    .")) else {
            continue;
        };
        if let Some(kernel) = kernels.last_mut()
            && let Some((key, value)) = pair.split_once(':')
        {
            kernel.insert(key, value.trim().trim_matches('\''));
        }
    }
    kernels
}

/// The size of each `STT_FUNC` symbol, by its name.
fn function_sizes(dump: &str) -> HashMap<&str, &str> {
    let mut sizes = HashMap::new();
    for line in dump.lines() {
        let columns: Vec<&str> = line.split_whitespace().collect();
        if let [_number, _value, size, "FUNC", .., name] = columns[..] {
            sizes.insert(name, size);
        }
    }
    sizes
}
