//! `slim` on real packages whose code is in files of its own.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use gfxbin::Walk;

use super::packages::{hashes, slim};
use super::wheels::check_record;
use crate::context::Context;
use crate::tools::{Run, command};

/// aiter has a folder of code objects for each GPU, with Python files and tables among them.
pub fn aiter(context: &Context) -> Result<String> {
    let original = context.corpus.package("amd-aiter")?.archive()?;
    let wheel = slim_wheel(context, &original, "gfx950", 1332)?;
    let gone = &members(&original)? - &members(&wheel)?;
    let is_other_code = |name: &&String| name.contains("/gfx942/") && name.ends_with(".co");
    let wrongly_gone = gone.iter().find(|name| !is_other_code(name) && !name.ends_with('/'));
    ensure!(wrongly_gone.is_none(), "{wrongly_gone:?} is gone");

    let site = wheel.with_file_name("site");
    let flags = "-m pip install --no-index --no-deps --no-compile --ignore-requires-python";
    let mut pip = command("python3", flags.split(' '));
    pip.args(["--python-version", "3.12", "--target"]).arg(&site).arg(&wheel).bytes()?;
    ensure!(hashes(&site, "gfx*")?.len() == 1332, "pip installed other code");
    fs::remove_dir_all(wheel.with_file_name(""))?;
    Ok(format!("1332 images are left and {} members are gone; pip installs it", gone.len()))
}

/// Each of hipengine's AOTriton archives has the code of eight GPUs.
pub fn hipengine(context: &Context) -> Result<String> {
    let original = context.corpus.package("hipengine")?.archive()?;
    let wheel = slim_wheel(context, &original, "gfx1151", 204)?;
    ensure!(members(&wheel)? == members(&original)?, "its members differ");
    let megabytes = fs::metadata(&wheel)?.len() as f64 / 1e6;
    fs::remove_dir_all(wheel.with_file_name(""))?;
    Ok(format!("204 images are left, in a wheel of {megabytes:.1} MB"))
}

/// Returns the result, which has `images` images: those that the original has for `gpu`.
fn slim_wheel(context: &Context, original: &Path, gpu: &str, images: usize) -> Result<PathBuf> {
    let wheel = context.scratch()?.join(original.file_name().unwrap_or_default());
    slim(context, original, &format!("--keep {gpu}"), &wheel)?;
    let left = Walk::new(&wheel).images().count();
    ensure!(left == images, "{left} images are left, not {images}");
    ensure!(hashes(&wheel, gpu)? == hashes(original, gpu)?, "the code for {gpu} has changed");
    check_record(&wheel)?;
    Ok(wheel)
}

fn members(wheel: &Path) -> Result<BTreeSet<String>> {
    Ok(command("unzip", ["-Z1"]).arg(wheel).text()?.lines().map(str::to_owned).collect())
}
