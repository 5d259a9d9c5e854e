//! What a caller says besides the source, and what it hears besides the object.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::scanner::parse_integer;
use super::{DebugOptions, Diagnostic};
use crate::base::{Error, Result};
use crate::code_object::OsAbi;
use crate::target::TargetId;

/// What is not in the source.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The GPU. If the source names one too, they must agree.
    pub target: Option<TargetId>,
    /// The runtime. The default is what the source names, or else HSA.
    pub os_abi: Option<OsAbi>,
    /// Whether to make a shared object, instead of a relocatable one.
    pub shared: bool,
    /// Where `.include` and `.incbin` look, after the working directory.
    pub include_directories: Vec<PathBuf>,
    /// Variables that are set before the first line.
    pub definitions: Vec<Definition>,
    /// 32 or 64. The default is 32 from gfx10 on.
    pub wavefront_size: Option<u32>,
    /// 4, 5 or 6, unless the source states one. The default is 6.
    pub code_object_version: Option<u8>,
    /// Whether a 16-bit operand is written `v0.l` or `v0`. The default takes both.
    pub real_true16: Option<bool>,
    /// Whether that default is instead LLVM's for the GPU, which refuses `v0.l` on gfx12.
    pub has_llvm_true16_default: bool,
    /// Whether a descriptor that does not say keeps each workgroup on one compute unit.
    pub cu_mode: bool,
    /// Whether a descriptor that does not say lets a workgroup be split among compute units.
    pub tg_split: bool,
    /// How debug information is written.
    pub debug: DebugOptions,
    /// Whether every line of the source may have an error before the assembler gives up.
    pub all_errors: bool,
}

/// A variable and its value. It parses from `NAME=VALUE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    /// The symbol's name.
    pub name: String,
    /// The number that it stands for.
    pub value: i64,
}

impl FromStr for Definition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((name, number)) = text.split_once('=').filter(|(name, _)| !name.is_empty()) else {
            return Err(Error::invalid(format_args!("`{text}` is not NAME=VALUE")));
        };
        let value = match number.strip_prefix('-') {
            Some(magnitude) => parse_integer(magnitude).map(i64::wrapping_neg),
            None => parse_integer(number),
        };
        match value {
            Some(value) => Ok(Self { name: name.to_owned(), value }),
            None => Err(Error::invalid(format_args!("`{number}` is not an integer of 64 bits"))),
        }
    }
}

/// Takes part in a run of the assembler. `()` is one that allows any file and hears nothing.
pub trait Observer {
    /// Is asked before a file that the source names is read. An error becomes a diagnostic there.
    fn check_include(&mut self, _path: &Path) -> Result<()> {
        Ok(())
    }

    /// Gets the text of each `.print`.
    fn print(&mut self, _text: &str) {}

    /// Gets each warning, also if there are errors.
    fn warning(&mut self, _warning: Diagnostic) {}

    /// Whether anyone will see the warnings. If not, an instruction that cannot hold all that its
    /// text says is an error.
    fn hears_warnings(&self) -> bool {
        true
    }
}

impl Observer for () {
    fn hears_warnings(&self) -> bool {
        false
    }
}
