//! `verify --code`: it is silent on compiler output, and speaks once a wait is taken out of that.

mod corpus;
mod removal;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::Check;
use crate::context::json_lines;

pub(super) const CHECKS: &[Check] = &[
    Check::new("verifying/corpus", corpus::check),
    Check::new("verifying/removal", removal::check),
];

/// Runs `verify --code --json`, and gives the findings that are about instructions.
fn code_findings(verify: &mut std::process::Command) -> Result<Vec<Value>> {
    let output = verify.output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(matches!(output.status.code(), Some(0 | 1)), "{verify:?} failed:\n{stderr}");
    let mut rows = json_lines(str::from_utf8(&output.stdout)?)?;
    rows.retain(|row| !row["address"].is_null());
    Ok(rows)
}
