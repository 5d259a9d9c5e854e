//! `runs-on` and `slim --dry-run` on a whole install, where most files hold no GPU code.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gfxbin_testkit::DEMO;

use super::{Benchmark, Reference};
use crate::context::Context;
use crate::tools::command;

const FOLDERS: usize = 1000;
const FILES_IN_FOLDER: usize = 100;

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let tree = tree(context)?;
    let mut benchmarks = Vec::new();
    for (job, words) in
        [("runs-on", "runs-on gfx942"), ("slim --dry-run", "slim --keep gfx942 --dry-run")]
    {
        let find = command("find", [&tree, Path::new("-type"), Path::new("f")]);
        let name = format!("`{job}`, a tree of 100,000 files");
        let reference = Reference::new("`find -type f`", find);
        benchmarks.push(Benchmark::new(
            name,
            context.gfxbin_on(words, &tree),
            reference,
            1.0 / 5.0,
        ));
    }
    Ok(benchmarks)
}

/// Small source files, as in `site-packages`, with a fat library in every tenth folder.
fn tree(context: &Context) -> Result<PathBuf> {
    let root = context.scratch()?;
    let source = "def scale(x):\n    return 2 * x\n".repeat(64);
    for folder_index in 0..FOLDERS {
        let folder = root.join(format!("package{}/module{folder_index}", folder_index / 20));
        fs::create_dir_all(&folder)?;
        for file_index in 0..FILES_IN_FOLDER {
            if file_index == 0 && folder_index % 10 == 0 {
                fs::copy(DEMO, folder.join("libdemo.so"))?;
            } else {
                fs::write(folder.join(format!("file{file_index}.py")), &source)?;
            }
        }
    }
    Ok(root)
}
