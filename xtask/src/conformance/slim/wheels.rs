//! Slimmed wheels, in pip.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::workshop::{ALL_GPUS, Workshop};
use crate::conformance::runtime::Sameness;
use crate::context::Context;
use crate::tools::{Run, command};

pub const WHEEL: &str = "demo-1-py3-none-any.whl";

/// A slimmed wheel has a right `RECORD`, pip installs it, and the installed library loads.
pub fn wheels(context: &Context) -> Result<String> {
    let workshop = Workshop::new(context)?;
    let objects = workshop.compile("unit", "-fPIC")?;
    workshop.link(&objects, "-fPIC", ALL_GPUS, "-shared -o lib.so")?;
    let original = workshop.load("lib.so")?;

    fs::write(workshop.path("make_wheel.py"), include_str!("make_wheel.py"))?;
    for kind in ["plain", "zip64", "streamed"] {
        workshop.run(&format!("python3 make_wheel.py {kind}"))?;
        workshop.slim("in.whl", "", WHEEL)?;
        check_record(&workshop.path(WHEEL))?;
        let listing = command("unzip", ["-t"]).arg(workshop.path(WHEEL)).text()?;
        ensure!(!listing.contains("miopen"), "another GPU's files are left: {listing}");
        workshop
            .run(&format!("python3 -m pip install --no-index --no-deps --target {kind} {WHEEL}"))?;
        workshop.ensure_loads(&format!("{kind}/demo/lib.so"), &original, Sameness::EveryByte)?;
    }
    Ok("plain, Zip64 and streamed wheels install and load".into())
}

pub fn check_record(wheel: &Path) -> Result<()> {
    command("python3", ["-c", include_str!("check_record.py")]).arg(wheel).bytes()?;
    Ok(())
}
