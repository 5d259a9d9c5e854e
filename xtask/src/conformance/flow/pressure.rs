//! The peak of live registers in the corpus, against each kernel's own count.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::{Context as _, Result, ensure};
use serde::Deserialize;

use crate::context::Context;

/// Small packages, from an old compiler and a new one.
const SAMPLE: [&str; 2] = ["librocrand1", "jax-rocm7-plugin"];

#[derive(Deserialize)]
struct Row {
    name: String,
    target: Option<String>,
    vgprs: Option<u64>,
    peak_vgprs: u64,
    unresolved: Vec<Unresolved>,
}

#[derive(Deserialize)]
struct Unresolved {
    kind: String,
}

pub fn check(context: &Context) -> Result<String> {
    let mut shares = Vec::new();
    let mut unresolved = BTreeMap::<String, usize>::new();
    let mut excesses = Vec::new();
    let packages = context.corpus.packages.iter().chain(&context.corpus.incomplete);
    for package in packages.filter(|package| context.full || SAMPLE.contains(&&*package.name)) {
        let mut explain = context.gfxbin_on("explain --json", &package.folder());
        let mut child = explain.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        for line in BufReader::new(child.stdout.take().context("no output")?).lines() {
            let row: Row = serde_json::from_str(&line?)?;
            for Unresolved { kind } in row.unresolved {
                *unresolved.entry(kind).or_default() += 1;
            }
            let Some(vgprs) = row.vgprs else { continue };
            shares.push((100 * row.peak_vgprs).checked_div(vgprs).unwrap_or(100));
            if row.peak_vgprs > vgprs {
                let gpu = row.target.unwrap_or_default();
                excesses.push(format!(
                    "{}, {gpu} {}: {} of {vgprs}",
                    package.name, row.name, row.peak_vgprs
                ));
            }
        }
        ensure!(child.wait()?.success(), "{explain:?} failed");
    }
    let first = excesses[..excesses.len().min(10)].join("\n");
    ensure!(excesses.is_empty(), "{} peaks exceed the kernel's count:\n{first}", excesses.len());

    shares.sort_unstable();
    let median = shares.get(shares.len() / 2).context("no kernels")?;
    Ok(format!(
        "no peak exceeds the count in {} kernels, and the median is {median}% of it; functions with \
         something unresolved: {unresolved:?}",
        shares.len()
    ))
}
