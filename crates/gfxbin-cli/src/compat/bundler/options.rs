//! The flags, and the environment variables that give them their defaults.

use std::ffi::{OsStr, OsString};

use anyhow::{Context, Result, anyhow, bail};
use clap_lex::OsStrExt;
use gfxbin::bundle::{Compression, FileType, Matching};

use crate::compat::flags::{Flag, number, text, unknown_argument};

pub const HELP: &str = "\
OVERVIEW: Bundles the files that one source gives for several targets into one file,
or takes such a file apart. This is gfxbin, standing in for LLVM 22's tool.

USAGE: clang-offload-bundler [options]

OPTIONS (one dash or two; a value follows `=` or a space; @FILE reads more from FILE):

  --type=<string>         - What the files are:
                              text:    i, ii, cui, hipi, d, s, ll
                              binary:  bc, gch, ast
                              object:  o
                              archive: a (only to unbundle)
  --targets=<string>      - [<offload kind>-<target triple>[-<target id>],...]
  --input=<string>        - An input file, or `-`. To bundle, one for each target.
  --output=<string>       - An output file, or `-`. To unbundle, one for each target.
  --inputs=<string>       - [<input file>,...] (deprecated)
  --outputs=<string>      - [<output file>,...] (deprecated)
  --unbundle              - Take the targets' entries out of the input.
  --list                  - Print the ID of each entry of the input.
  --allow-missing-bundles - Write an empty file for a target that has no entry.
  --hip-openmp-compatible - Let hip and hipv4 entries serve openmp, and the reverse.
  --check-input-archive   - Check that each member follows the rules for target IDs.
  --bundle-align=<uint>   - Start each entry of a binary bundle at a multiple of this.
  --compress              - Compress the bundle with zstd.
  --compression-level=<n> - zstd's level; the default is 3.
  --verbose               - Describe each compressed bundle.
  --###                   - Accepted. There is no external command to print.
  --help                  - Print this.
  --version               - Print the version.

EXAMPLE:

  clang-offload-bundler -unbundle -type=o -input=kernels.hipfb \\
    -targets=hipv4-amdgcn-amd-amdhsa--gfx942 -output=gfx942.hsaco
";

#[derive(Default)]
pub struct Options {
    type_name: Option<String>,
    pub targets: Vec<String>,
    pub input: FileFlags,
    pub output: FileFlags,
    pub unbundle: bool,
    pub list: bool,
    pub matching: Matching,
    pub check_input_archive: bool,
    pub align: u32,
    pub compress: bool,
    pub compression: Compression,
    pub verbose: bool,
    pub help: bool,
    pub version: bool,
}

/// The values of a flag that is repeated, and of its deprecated plural.
#[derive(Default)]
pub struct FileFlags {
    pub singular: Vec<OsString>,
    pub plural: Vec<OsString>,
}

impl Options {
    /// The defaults. Each variable that makes no sense adds to `warnings`.
    pub fn from_environment(warnings: &mut Vec<String>) -> Self {
        let mut options = Self::default();
        if is_variable_on("OFFLOAD_BUNDLER_IGNORE_ENV_VAR") {
            return options;
        }
        options.compress = is_variable_on("OFFLOAD_BUNDLER_COMPRESS");
        options.verbose = is_variable_on("OFFLOAD_BUNDLER_VERBOSE");

        let name = "OFFLOAD_BUNDLER_COMPRESSION_LEVEL";
        if let Some(value) = variable(name) {
            match value.parse() {
                Ok(level) => options.compression.level = Some(level),
                Err(_) => warnings.push(format!("Invalid value for {name}: {value}. Ignoring it.")),
            }
        }
        let name = "COMPRESSED_BUNDLE_FORMAT_VERSION";
        if let Some(value) = variable(name) {
            match value.parse() {
                Ok(version @ (2 | 3)) => options.compression.version = version,
                _ => warnings.push(format!(
                    "Invalid value for {name}: {value}. Valid values are 2 or 3. \
                     Using default version {}.",
                    options.compression.version
                )),
            }
        }
        options
    }

    /// The value of `-type`.
    pub fn type_name(&self) -> &str {
        self.type_name.as_deref().unwrap_or_default()
    }

    /// LLVM looks at `-type` only after the other flags, so an unknown one is an error only here.
    pub fn file_type(&self) -> Result<FileType> {
        let name = self.type_name();
        name.parse().map_err(|_| anyhow!("'{name}': invalid file type specified"))
    }

    pub fn parse(&mut self, program: &str, args: &[OsString]) -> Result<()> {
        let mut args = args.iter().map(OsString::as_os_str);
        while let Some(arg) = args.next() {
            let flag = Flag::of(arg).ok_or_else(|| unknown_argument(program, arg))?;
            let is_known = self
                .set(&flag, &mut args)
                .with_context(|| format!("for the --{} option", flag.name))?;
            if !is_known {
                return Err(unknown_argument(program, arg));
            }
        }
        if self.type_name.is_none() && !self.help && !self.version {
            bail!("for the --type option: must be specified at least once!");
        }
        Ok(())
    }

    /// Applies a flag, which may take the next of `rest`. Returns whether there is such a flag.
    fn set<'a>(
        &mut self,
        flag: &Flag<'a>,
        rest: &mut impl Iterator<Item = &'a OsStr>,
    ) -> Result<bool> {
        match &*flag.name {
            "type" => self.type_name = Some(text(flag.value(rest)?)),
            "targets" => self.targets.extend(flag.value(rest)?.split(",").map(text)),
            "input" => self.input.singular.push(flag.value(rest)?.into()),
            "output" => self.output.singular.push(flag.value(rest)?.into()),
            "inputs" => self.input.plural.extend(flag.value(rest)?.split(",").map(OsString::from)),
            "outputs" => {
                self.output.plural.extend(flag.value(rest)?.split(",").map(OsString::from))
            }
            "bundle-align" => self.align = number(flag.value(rest)?, "uint")?,
            "compression-level" => {
                self.compression.level = Some(number(flag.value(rest)?, "integer")?)
            }
            "unbundle" => self.unbundle = flag.switch()?,
            "list" => self.list = flag.switch()?,
            "allow-missing-bundles" => self.matching.allow_missing = flag.switch()?,
            "hip-openmp-compatible" => self.matching.hip_openmp_compatible = flag.switch()?,
            "check-input-archive" => self.check_input_archive = flag.switch()?,
            "compress" => self.compress = flag.switch()?,
            "verbose" => self.verbose = flag.switch()?,
            "###" => _ = flag.switch()?,
            "version" => self.version = true,
            _ if flag.asks_for_help() => self.help = true,
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| text(&value))
}

fn is_variable_on(name: &str) -> bool {
    variable(name).is_some_and(|value| value == "1")
}
