//! The flag grammar that LLVM's tools share: one dash or two, and a value after `=` or a space.

use std::borrow::Cow;
use std::ffi::OsStr;

use anyhow::{Context, Result, anyhow, bail};
use clap_lex::OsStrExt;
use gfxbin::plumbing::split_llvm_radix;

pub struct Flag<'a> {
    pub name: Cow<'a, str>,
    /// What follows `=`.
    pub attached: Option<&'a OsStr>,
}

impl<'a> Flag<'a> {
    /// `None` if `arg` starts with no dash.
    pub fn of(arg: &'a OsStr) -> Option<Self> {
        let flag = arg.strip_prefix("--").or_else(|| arg.strip_prefix("-"))?;
        Some(match flag.split_once("=") {
            Some((name, value)) => Self { name: name.to_string_lossy(), attached: Some(value) },
            None => Self { name: flag.to_string_lossy(), attached: None },
        })
    }

    /// What is attached, or else the next of `rest`.
    pub fn value(&self, rest: &mut impl Iterator<Item = &'a OsStr>) -> Result<&'a OsStr> {
        self.attached.or_else(|| rest.next()).context("requires a value!")
    }

    /// The value of a flag that needs none.
    pub fn switch(&self) -> Result<bool> {
        match &*self.attached.unwrap_or_default().to_string_lossy() {
            "" | "1" | "true" | "True" | "TRUE" => Ok(true),
            "0" | "false" | "False" | "FALSE" => Ok(false),
            other => bail!("'{other}' is invalid value for boolean argument! Try 0 or 1"),
        }
    }

    pub fn asks_for_help(&self) -> bool {
        matches!(&*self.name, "h" | "help" | "help-hidden" | "help-list" | "help-list-hidden")
    }
}

pub fn text(value: &OsStr) -> String {
    value.to_string_lossy().into_owned()
}

/// An integer whose prefix gives its base. `kind` is LLVM's name for its type.
pub fn number<T: TryFrom<i64>>(value: &OsStr, kind: &str) -> Result<T> {
    let text = value.to_string_lossy();
    let (digits, radix) = split_llvm_radix(&text);
    let number = i64::from_str_radix(digits, radix).ok().and_then(|n| n.try_into().ok());
    number.with_context(|| format!("'{text}' value invalid for {kind} argument!"))
}

pub fn unknown_argument(program: &str, arg: &OsStr) -> anyhow::Error {
    anyhow!("Unknown command line argument '{}'.  Try: '{program} --help'", arg.display())
}
