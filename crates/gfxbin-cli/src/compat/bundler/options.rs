//! LLVM's flag grammar, and the environment variables that give the flags their defaults.

use std::ffi::{OsStr, OsString};

use anyhow::{Context, Result, anyhow, bail};
use clap_lex::OsStrExt;
use gfxbin::bundle::Matching;
use gfxbin::bundle::compressed::Compression;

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
    pub file_type: Option<String>,
    pub targets: Vec<String>,
    pub input: Files,
    pub output: Files,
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
pub struct Files {
    pub single: Vec<OsString>,
    pub listed: Vec<OsString>,
}

impl Options {
    /// The defaults, and a warning for each variable that makes no sense.
    pub fn from_environment() -> (Self, Vec<String>) {
        let (mut options, mut warnings) = (Self::default(), Vec::new());
        let variable =
            |name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        let is_set = |name| variable(name).is_some_and(|value| value == "1");
        if is_set("OFFLOAD_BUNDLER_IGNORE_ENV_VAR") {
            return (options, warnings);
        }
        options.compress = is_set("OFFLOAD_BUNDLER_COMPRESS");
        options.verbose = is_set("OFFLOAD_BUNDLER_VERBOSE");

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
        (options, warnings)
    }

    pub fn parse(&mut self, program: &str, args: &[OsString]) -> Result<()> {
        let mut args = args.iter().map(OsString::as_os_str);
        while let Some(arg) = args.next() {
            let unknown = || {
                anyhow!(
                    "Unknown command line argument '{}'.  Try: '{program} --help'",
                    arg.display()
                )
            };
            let flag =
                arg.strip_prefix("--").or_else(|| arg.strip_prefix("-")).ok_or_else(unknown)?;
            let (name, attached) = flag.split_once("=").map_or((flag, None), |(n, v)| (n, Some(v)));
            let name = name.to_string_lossy();
            let is_known = self.set(&name, attached, &mut args);
            if !is_known.with_context(|| format!("for the --{name} option"))? {
                return Err(unknown());
            }
        }
        if self.file_type.is_none() && !self.help && !self.version {
            bail!("for the --type option: must be specified at least once!");
        }
        Ok(())
    }

    /// Returns whether there is such a flag.
    fn set<'a>(
        &mut self,
        name: &str,
        attached: Option<&'a OsStr>,
        rest: &mut impl Iterator<Item = &'a OsStr>,
    ) -> Result<bool> {
        let mut value = || attached.or_else(|| rest.next()).context("requires a value!");
        let text = |value: &OsStr| value.to_string_lossy().into_owned();
        match name {
            "type" => self.file_type = Some(text(value()?)),
            "targets" => self.targets.extend(value()?.split(",").map(text)),
            "input" => self.input.single.push(value()?.into()),
            "output" => self.output.single.push(value()?.into()),
            "inputs" => self.input.listed.extend(value()?.split(",").map(OsString::from)),
            "outputs" => self.output.listed.extend(value()?.split(",").map(OsString::from)),
            "bundle-align" => self.align = number(&text(value()?), "uint")?,
            "compression-level" => {
                self.compression.level = Some(number(&text(value()?), "integer")?)
            }
            "unbundle" => self.unbundle = switch(attached)?,
            "list" => self.list = switch(attached)?,
            "allow-missing-bundles" => self.matching.allow_missing = switch(attached)?,
            "hip-openmp-compatible" => self.matching.hip_openmp_compatible = switch(attached)?,
            "check-input-archive" => self.check_input_archive = switch(attached)?,
            "compress" => self.compress = switch(attached)?,
            "verbose" => self.verbose = switch(attached)?,
            "###" => _ = switch(attached)?,
            "h" | "help" | "help-hidden" | "help-list" | "help-list-hidden" => self.help = true,
            "version" => self.version = true,
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn switch(value: Option<&OsStr>) -> Result<bool> {
    match &*value.unwrap_or_default().to_string_lossy() {
        "" | "1" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "false" | "False" | "FALSE" => Ok(false),
        other => bail!("'{other}' is invalid value for boolean argument! Try 0 or 1"),
    }
}

/// An integer whose prefix gives its base.
fn number<T: TryFrom<i64>>(text: &str, kind: &str) -> Result<T> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', b'o', ..] => (&text[2..], 8),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    let number = i64::from_str_radix(digits, radix).ok().and_then(|n| n.try_into().ok());
    number.with_context(|| format!("'{text}' value invalid for {kind} argument!"))
}
