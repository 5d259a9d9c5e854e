//! 300 damaged bundles, unbundled by LLVM 22 and by gfxbin.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use anyhow::{Result, ensure};
use gfxbin::Walk;
use gfxbin_fuzz::damage::damaged;
use gfxbin_testkit::{DEMO, HOST, hip_id};

use super::{CAPS, Folder, ending};
use crate::context::Context;
use crate::tools::{Run, llvm};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Crashed,
    /// Status 0, with an output that is changed or missing.
    Wrong,
    Refused,
    Right,
}

const FORMS: [(&str, &str); 3] =
    [("plain", "-bundle-align=8"), ("version 2", "-compress"), ("version 3", "-compress")];

pub fn against_llvm(context: &Context) -> Result<String> {
    let ours = Folder::new(context)?;
    let theirs = Folder { path: ours.path.clone(), program: llvm(22, "clang-offload-bundler")? };
    let (mut targets, mut inputs, mut payloads) = (Vec::new(), String::new(), Vec::new());
    for (index, image) in Walk::new([DEMO]).images().enumerate() {
        let (image, name) = (image?, format!("in{index}"));
        targets.extend(image.target().map(|target| hip_id(target.as_str())));
        payloads.push(image.data()?);
        ours.write(&name, image.data()?)?;
        write!(inputs, " -input={name}")?;
    }
    let targets = targets.join(",");
    let outputs: String = (0..payloads.len()).map(|index| format!(" -output=out{index}")).collect();
    let unbundle = |tool: &Folder, caps, name: &str| -> Result<Outcome> {
        (0..payloads.len()).for_each(|index| tool.remove(&format!("out{index}")));
        let args = format!("{name} -type=bc -unbundle -targets={targets} -input=in{outputs}");
        let is_right = |(index, payload): (usize, &gfxbin::Bytes)| {
            fs::read(tool.join(&format!("out{index}"))).is_ok_and(|written| written == **payload)
        };
        Ok(match ending(&tool.command(caps, &args).output()?).0 {
            0 if payloads.iter().enumerate().all(is_right) => Outcome::Right,
            0 => Outcome::Wrong,
            1 => Outcome::Refused,
            _ => Outcome::Crashed,
        })
    };

    let mut summary = String::new();
    for (form, flag) in FORMS {
        let args = format!(
            "-type=bc {flag} -targets={HOST},{targets} -input=/dev/null{inputs} -output=in"
        );
        let version = form.strip_prefix("version ").unwrap_or("2");
        theirs.command("", &args).env("COMPRESSED_BUNDLE_FORMAT_VERSION", version).bytes()?;
        let whole = fs::read(ours.join("in"))?;
        // Nothing in a plain bundle can show that a payload changed, so there the table is hit.
        let table =
            whole.windows(4).position(|bytes| bytes == b"\x7fELF").filter(|_| form == "plain");
        let mut tallies = [BTreeMap::new(), BTreeMap::new()];
        for number in 0..if context.full { 100 } else { 16 } {
            let is_in_head = table.is_some() || number / 8 % 2 == 0;
            let hit = if is_in_head && number % 8 != 0 { table.unwrap_or(64) } else { whole.len() };
            ours.write("in", [&damaged(&whole[..hit], number), &whole[hit..]].concat())?;
            let outcomes =
                [unbundle(&theirs, "--as=4294967296", "")?, unbundle(&ours, CAPS, "bundler")?];
            // Bytes that slip in after a plain table leave it valid. Only the images show that.
            let is_excused = table.is_some()
                && outcomes == [Outcome::Wrong; 2]
                && ours.run(CAPS, "verify in")?.0 != 0;
            ensure!(outcomes[1] > Outcome::Wrong || is_excused, "{form}, {number}: {outcomes:?}");
            for (tally, outcome) in tallies.iter_mut().zip(outcomes) {
                *tally.entry(outcome).or_insert(0) += 1;
            }
        }
        write!(summary, "\n          {form}: LLVM {:?}, gfxbin {:?}", tallies[0], tallies[1])?;
    }
    Ok(summary)
}
