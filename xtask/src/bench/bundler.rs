//! `bundler`, on a small file and on a large one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use gfxbin::Walk;

use super::{Benchmark, Reference, SMALL_FILE_RATIO};
use crate::context::Context;
use crate::tools::{Run, command, llvm, root};

/// How much larger than LLVM's a compressed bundle may be.
const MAX_GROWTH_PERCENT: f64 = 2.0;

pub fn benchmarks(context: &Context) -> Result<Vec<Benchmark>> {
    let setup = Setup::new(context)?;
    let small = setup.split_first_bundle("small", &root().join("examples/libdemo.so"))?;
    let cub = setup.split_first_bundle("cub", &context.corpus.cub()?)?;
    setup.command(&setup.theirs, &format!("{} -output=small", small.bundle)).bytes()?;
    setup.command(&setup.theirs, &format!("{} -output=cub", cub.bundle)).bytes()?;
    setup.command(&setup.ours, &format!("{} -compress -output=ours", cub.bundle)).bytes()?;
    setup.command(&setup.theirs, &format!("{} -compress -output=theirs", cub.bundle)).bytes()?;

    let growth = 100.0 * (setup.size("ours")? / setup.size("theirs")? - 1.0);
    ensure!(
        growth <= MAX_GROWTH_PERCENT,
        "the compressed bundle is {growth:.1}% larger than LLVM's"
    );

    Ok(vec![
        setup.bundle("bundle, small", &small, "", SMALL_FILE_RATIO),
        setup.bundle("`-compress`, small", &small, "-compress", SMALL_FILE_RATIO),
        setup.unbundle("unbundle, small", &small, "small", SMALL_FILE_RATIO),
        setup.list("`-list`, small", "small", SMALL_FILE_RATIO),
        setup.bundle("bundle, cub", &cub, "", 2.5).within_mib(64),
        setup.unbundle("unbundle, cub", &cub, "cub", 2.5).within_mib(64),
        setup.bundle(&format!("`-compress`, cub (size {growth:+.1}%)"), &cub, "-compress", 1.5),
        setup.list("`-list`, cub compressed", "theirs", 50.0),
        setup.unbundle("unbundle and check, cub as LLVM compressed it", &cub, "theirs", 1.2),
        setup.unbundle("unbundle and check, cub as gfxbin compressed it", &cub, "ours", 2.0),
        setup.against_its_hash(&cub),
    ])
}

/// The two bundlers, and the directories that they read and write.
struct Setup {
    ours: PathBuf,
    theirs: PathBuf,
    inputs: PathBuf,
    out: PathBuf,
}

/// The arguments that bundle and unbundle one set of entries, but for the bundle's own name.
struct EntryArguments {
    bundle: String,
    unbundle: String,
}

impl Setup {
    fn new(context: &Context) -> Result<Self> {
        let inputs = context.scratch()?;
        context.gfxbin_on("link-tools", &inputs).bytes()?;
        Ok(Self {
            ours: inputs.join("clang-offload-bundler"),
            theirs: llvm(22, "clang-offload-bundler")?,
            inputs,
            out: context.scratch()?,
        })
    }

    /// Writes each entry of a library's first bundle to the inputs, as `prefix` and a number.
    fn split_first_bundle(&self, prefix: &str, library: &Path) -> Result<EntryArguments> {
        let first =
            Walk::new([library]).search_data(false).image_sets().next().context("no bundle")??;
        let ids: Vec<_> = first.entries().iter().filter_map(|entry| entry.id()).collect();
        let mut bundle = format!("-type=o -bundle-align=4096 -targets={}", ids.join(","));
        let mut unbundle = format!("{bundle} -unbundle");
        for (index, entry) in first.entries().iter().enumerate() {
            fs::write(self.inputs.join(format!("{prefix}{index}")), entry.data()?)?;
            bundle += &format!(" -input={prefix}{index}");
            unbundle += &format!(" -output={}/{index}", self.out.display());
        }
        Ok(EntryArguments { bundle, unbundle })
    }

    fn size(&self, input: &str) -> Result<f64> {
        Ok(fs::metadata(self.inputs.join(input))?.len() as f64)
    }

    fn command(&self, bundler: &Path, words: &str) -> Command {
        let mut command = command(bundler, words.split_whitespace());
        command.current_dir(&self.inputs);
        command
    }

    fn bundle(
        &self,
        name: &str,
        entries: &EntryArguments,
        flag: &str,
        min_ratio: f64,
    ) -> Benchmark {
        let words = format!("{} {flag} -output={}/bundle", entries.bundle, self.out.display());
        self.benchmark(name, &words, min_ratio)
    }

    fn unbundle(
        &self,
        name: &str,
        entries: &EntryArguments,
        input: &str,
        min_ratio: f64,
    ) -> Benchmark {
        self.benchmark(name, &format!("{} -input={input}", entries.unbundle), min_ratio)
    }

    /// No reader that checks LLVM's compressed bundle can be faster than its hash.
    fn against_its_hash(&self, entries: &EntryArguments) -> Benchmark {
        let ours = self.command(&self.ours, &format!("{} -input=theirs", entries.unbundle));
        let md5 = Reference::new("`md5sum` of the payload", self.command("md5sum".as_ref(), "cub"));
        let name = "`bundler`, unbundle and check, cub as LLVM compressed it";
        Benchmark::new(name, ours, md5, 1.0 / 1.15).writing_to(&self.out)
    }

    fn list(&self, name: &str, input: &str, min_ratio: f64) -> Benchmark {
        self.benchmark(name, &format!("-type=o -list -input={input}"), min_ratio)
    }

    fn benchmark(&self, name: &str, words: &str, min_ratio: f64) -> Benchmark {
        let ours = self.command(&self.ours, words);
        let reference =
            Reference::new("`clang-offload-bundler`", self.command(&self.theirs, words));
        Benchmark::new(format!("`bundler`, {name}"), ours, reference, min_ratio)
            .writing_to(&self.out)
    }
}
