//! Triton's `CompiledKernel`, which is known by its attributes so that Triton is never imported.

use gfxbin::Input;
use pyo3::prelude::*;
use serde::Serialize;

use crate::arguments::bytes;
use crate::error::bad_argument;

/// The start of its hash tells a kernel from the other configurations of the same function.
const HASH_DIGITS: usize = 8;

/// The part of a kernel's `metadata` that makes its launch. Triton's cache has the same as JSON.
#[derive(FromPyObject, Serialize)]
struct Launch {
    name: String,
    shared: u32,
    num_warps: u32,
    #[pyo3(default)]
    warp_size: Option<u32>,
}

/// The code object and the launch of `source`, if it is a compiled kernel.
pub fn input(source: &Bound<PyAny>) -> PyResult<Option<Input>> {
    let py = source.py();
    let Some(stages) = source.getattr_opt("asm")? else { return Ok(None) };
    let Some(metadata) = source.getattr_opt("metadata")? else { return Ok(None) };
    if !stages.contains("hsaco")? {
        return Err(bad_argument(py, "this Triton kernel has no `hsaco`, so it is not for AMD"));
    }
    let launch: Launch = metadata.extract()?;
    let hash: Option<String> = source.getattr("hash").and_then(|hash| hash.extract()).ok();
    let name = match hash {
        Some(hash) => format!("<triton {} {hash:.HASH_DIGITS$}>", launch.name),
        None => format!("<triton {}>", launch.name),
    };
    let sidecar = serde_json::to_vec(&launch).map_err(|error| bad_argument(py, error))?;
    let code = bytes(&stages.get_item("hsaco")?)?;
    Ok(Some(Input::WithSidecar { name, code, sidecar: sidecar.into() }))
}
