//! Kernels that `edit` has grown, in the HIP runtime and in pip.

use std::fs;

use anyhow::{Context as _, Result, ensure};

use super::loading::{COMPILATIONS, Link, PACKAGING_TOOLS, PATCHELF};
use super::wheels::{WHEEL, check_record};
use super::workshop::{ALL_GPUS, KEPT, Workshop};
use crate::conformance::runtime::{Loaded, Sameness};
use crate::context::Context;
use crate::tools::Run;

/// Adds several pages of instructions that differ, also from those of an earlier edit, so that a
/// compressed bundle grows too.
const EDITOR: &str = r"sed -i '0,/s_endpgm/s//.set n, .-first_kernel\n.rept 3000\n.set n, (n * 1664525 + 1013904223) \& 0x7fffffff\nv_mov_b32 v40, n\n.endr\n&/'";

/// The forms that are checked without `--full`.
const SAMPLE: [&str; 4] = ["gnu.so", "lld.so", "gnu-fixed", "compressed.so"];

/// `patchelf` breaks this form once its symbol table has moved. The manual says so.
const UNFIT_FOR_PATCHELF: &str = "lld-fixed";

/// Each x86-64 form gives the runtime the grown code, runs and unwinds, whatever is done to it next.
pub fn linked_files(context: &Context) -> Result<String> {
    let workshop = Workshop::new(context)?;
    let mut forms = 0;
    let mut loads = 0;
    for compilation in COMPILATIONS {
        let is_wanted = |link: &&Link| context.full || SAMPLE.contains(&link.output);
        let links: Vec<_> = compilation.links.iter().filter(is_wanted).collect();
        if links.is_empty() {
            continue;
        }
        let objects = workshop.compile("unit", compilation.flags)?;
        for Link { output, flags } in links {
            let flags = format!("{flags} -o {output}");
            workshop.link(&objects, compilation.flags, ALL_GPUS, &flags)?;
            loads += load_every_way(&workshop, output).with_context(|| format!("form {output}"))?;
            forms += 1;
        }
    }
    workshop.run(&format!("{PATCHELF} gnu.so"))?;
    loads += load_every_way(&workshop, "gnu.so").context("gnu.so after patchelf")?;
    forms += 1;
    Ok(format!("{forms} forms, loaded in {loads} states; no patchelf on {UNFIT_FOR_PATCHELF}"))
}

/// A patched wheel has a right `RECORD`, pip installs it, and the installed library loads.
pub fn wheel(context: &Context) -> Result<String> {
    let workshop = Workshop::new(context)?;
    let objects = workshop.compile("unit", "-fPIC")?;
    workshop.link(&objects, "-fPIC", ALL_GPUS, "-shared -o lib.so")?;
    let expected = grow_and_load(&workshop, "lib.so", "grown.so")?;

    fs::write(workshop.path("make_wheel.py"), include_str!("make_wheel.py"))?;
    workshop.run("python3 make_wheel.py plain")?;
    grow(&workshop, "in.whl", WHEEL)?;
    check_record(&workshop.path(WHEEL))?;
    workshop.run(&format!("python3 -m pip install --no-index --no-deps --target site {WHEEL}"))?;
    workshop.ensure_loads("site/demo/lib.so", &expected, Sameness::EveryByte)?;
    Ok("a patched wheel installs and loads".into())
}

/// Returns the number of states in which the file was loaded.
fn load_every_way(workshop: &Workshop, name: &str) -> Result<usize> {
    let grown = format!("grown-{name}");
    let copy = format!("copy-{name}");
    let expected = grow_and_load(workshop, name, &grown)?;
    let mut tools = PACKAGING_TOOLS.to_vec();
    tools.retain(|&tool| name != UNFIT_FOR_PATCHELF || tool != PATCHELF);
    for tool in &tools {
        fs::copy(workshop.path(&grown), workshop.path(&copy))?;
        workshop.run(&format!("{tool} {copy}"))?;
        workshop
            .ensure_loads(&copy, &expected, Sameness::EveryByte)
            .with_context(|| format!("after {tool}"))?;
    }
    grow_and_load(workshop, &grown, &format!("again-{name}")).context("grown twice")?;
    Ok(tools.len() + 2)
}

/// Checks that the runtime takes from `output` the code that gfxbin finds there, which is new.
fn grow_and_load(workshop: &Workshop, input: &str, output: &str) -> Result<Loaded> {
    grow(workshop, input, output)?;
    ensure!(workshop.size(output)? > workshop.size(input)?, "{input} is no larger");
    let extract = format!("gfxbin extract {output} -k first_kernel -t {KEPT} -o -");
    fs::write(workshop.path("new.co"), workshop.command(&extract)?.bytes()?)?;

    let new = workshop.load("new.co")?;
    let loaded = workshop.load(output)?;
    ensure!(loaded.holds(&new), "{output} does not give the runtime the new code");
    ensure!(!workshop.load(input)?.holds(&new), "the code of {input} has not changed");
    Ok(loaded)
}

fn grow(workshop: &Workshop, input: &str, output: &str) -> Result<()> {
    let edit = format!("gfxbin edit {input} -k first_kernel -t {KEPT} -o {output}");
    workshop.command(&edit)?.env("VISUAL", EDITOR).bytes().map(drop)
}
