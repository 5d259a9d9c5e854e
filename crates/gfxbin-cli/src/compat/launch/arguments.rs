//! The command lines of clang that only assemble one source for an AMD GPU.
//!
//! Every argument must be known, and mean here what it means to clang. One that clang would refuse
//! or warn about counts as unknown, since generators judge a GPU by the compiler's answer.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gfxbin::asm::Options;
use gfxbin::isa::Processor;
use gfxbin::plumbing::os_of_triple;

use crate::compat::mc::{Features, Job};

/// Clang's, where `llvm-mc` has 4.
const DWARF_VERSION: u16 = 5;

/// The job that `args` describe, if they describe nothing else.
pub fn understand(args: &[OsString]) -> Option<Job> {
    let args: Vec<&str> = args.iter().map(|arg| arg.to_str()).collect::<Option<_>>()?;
    let mut args = args.into_iter();
    let mut reader = Reader::default();
    while let Some(arg) = args.next() {
        reader.read(arg, &mut args)?;
    }
    reader.into_job()
}

#[derive(Default)]
struct Reader<'a> {
    input: Option<&'a str>,
    output: Option<&'a str>,
    /// That of the inputs from here on.
    language: Option<&'a str>,
    stops_before_link: bool,
    describes_source: bool,
    target_id: Option<&'a str>,
    /// Those of the driver's own flags, which `-target-feature` overrides.
    wave64: bool,
    cu_mode: Option<bool>,
    tg_split: bool,
    target_features: Vec<&'a str>,
    /// The words for the assembler: from `-Wa,` and `-Xassembler`, and from `-Xclangas`.
    assembler_args: Vec<&'a str>,
    internal_args: Vec<&'a str>,
    has_unused: bool,
    ignores_unused: bool,
    options: Options,
}

impl<'a> Reader<'a> {
    fn read(&mut self, arg: &'a str, rest: &mut impl Iterator<Item = &'a str>) -> Option<()> {
        match arg {
            // Tensile passes the empty argument in place of `-g`.
            "" | "-fPIC" | "-fpic" | "-pipe" | "-Wall" => {}
            "-c" => self.stops_before_link = true,
            "-o" => self.output = Some(rest.next()?),
            "-x" => self.set_language(rest.next()?)?,
            "-I" => self.options.include_directories.push(rest.next()?.into()),
            "-target" => self.options.os_abi = Some(os_of_triple(rest.next()?)?),
            "-Xassembler" => self.assembler_args.push(rest.next()?),
            "-Xclangas" => self.internal_args.push(rest.next()?),
            "-mwavefrontsize64" | "-mno-wavefrontsize64" => self.wave64 = !arg.starts_with("-mno-"),
            "-mcumode" | "-mno-cumode" => self.cu_mode = Some(arg == "-mcumode"),
            "-mtgsplit" | "-mno-tgsplit" => self.tg_split = arg == "-mtgsplit",
            "-g" | "-g1" | "-g2" | "-g3" | "-ggdb" | "-gline-tables-only" => {
                self.describes_source = true;
            }
            "-g0" => self.describes_source = false,
            "-w" | "-Qunused-arguments" | "-Wno-unused-command-line-argument" => {
                self.ignores_unused = true;
            }
            "-O0" | "-O1" | "-O2" | "-O3" | "-Os" | "-nogpulib" => self.has_unused = true,
            "-" => self.set_input(arg)?,
            _ if arg.starts_with('-') => self.read_joined(arg)?,
            _ if arg.starts_with('@') => return None,
            _ => self.set_input(arg)?,
        }
        Some(())
    }

    /// A flag whose value is in the same argument.
    fn read_joined(&mut self, arg: &'a str) -> Option<()> {
        if let Some(triple) = arg.strip_prefix("--target=") {
            self.options.os_abi = Some(os_of_triple(triple)?);
        } else if let Some(name) = arg.strip_prefix("-mcpu=") {
            self.target_id = Some(name);
        } else if let Some(version) = arg.strip_prefix("-mcode-object-version=") {
            self.options.code_object_version = Some(plain_number(version)?);
        } else if let Some(version) = arg.strip_prefix("-gdwarf-") {
            self.options.debug.version = Some(plain_number(version)?.into());
            self.describes_source = true;
        } else if let Some(directory) = arg.strip_prefix("-fdebug-compilation-dir=") {
            self.options.debug.directory = Some(directory.into());
        } else if let Some(words) = arg.strip_prefix("-Wa,") {
            self.assembler_args.extend(words.split(','));
        } else if let Some(directory) = arg.strip_prefix("-I").filter(|&rest| rest != "-") {
            self.options.include_directories.push(directory.into());
        } else if let Some(language) = arg.strip_prefix("-x") {
            self.set_language(language)?;
        } else if arg.starts_with("--rocm-path=") || arg.starts_with("-D") && arg != "-D" {
            self.has_unused = true;
        } else {
            return None;
        }
        Some(())
    }

    fn set_language(&mut self, language: &'a str) -> Option<()> {
        self.input.is_none().then(|| self.language = Some(language))
    }

    fn set_input(&mut self, name: &'a str) -> Option<()> {
        let is_assembly = self.language.map_or(name.ends_with(".s"), |it| it == "assembler");
        (is_assembly && self.input.is_none()).then(|| self.input = Some(name))
    }

    fn read_assembler_args(&mut self) -> Option<()> {
        let mut words = self.assembler_args.iter();
        while let Some(&word) = words.next() {
            match word {
                "-defsym" | "--defsym" => {
                    self.options.definitions.push(words.next()?.parse().ok()?)
                }
                "-I" => self.options.include_directories.push(words.next()?.into()),
                _ => self.options.include_directories.push(word.strip_prefix("-I")?.into()),
            }
        }
        for pair in self.internal_args.chunks(2) {
            let ["-target-feature", feature] = *pair else { return None };
            self.target_features.push(exact_feature(feature)?);
        }
        Some(())
    }

    fn apply_features(&mut self) -> Option<()> {
        let (gpu, mut features) = read_target_id(self.target_id?)?;
        // Before gfx10 there is no other mode.
        if self.cu_mode == Some(false) && gpu.major() < 10 {
            return None;
        }
        let own_flags = [
            self.wave64.then_some("+wavefrontsize64"),
            (self.cu_mode == Some(true)).then_some("+cumode"),
            self.tg_split.then_some("+tgsplit"),
        ];
        for list in own_flags.iter().flatten().chain(&self.target_features) {
            features.add(list).ok()?;
        }
        features.apply(Some(gpu), &mut self.options).ok()
    }

    fn into_job(mut self) -> Option<Job> {
        let is_silent = self.ignores_unused || !self.has_unused;
        if !self.stops_before_link || !is_silent || self.options.os_abi.is_none() {
            return None;
        }
        self.read_assembler_args()?;
        self.apply_features()?;
        let input = PathBuf::from(self.input?);
        let output = match self.output {
            Some(name) => name.into(),
            None => Path::new(input.file_name()?).with_extension("o"),
        };
        self.options.debug.version.get_or_insert(DWARF_VERSION);
        self.options.debug.source = self.describes_source.then(|| input.clone());
        Some(Job { input, output, options: self.options })
    }
}

/// A version, which is one digit.
fn plain_number(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| text.len() == 1)
}

/// `llvm-mc` adds a missing `+` and ignores letter case. Clang does neither.
fn exact_feature(feature: &str) -> Option<&str> {
    let is_exact = feature.starts_with(['+', '-'])
        && !feature.contains(|c: char| c == ',' || c.is_ascii_uppercase());
    is_exact.then_some(feature)
}

/// The processor of a target ID, and its settings. Clang takes only these exact spellings.
fn read_target_id(id: &str) -> Option<(&'static Processor, Features)> {
    let mut parts = id.split(':');
    let name = parts.next()?;
    let gpu = Processor::named(name).filter(|_| name == name.to_ascii_lowercase())?;
    let mut features = Features::default();
    for part in parts {
        let setting = match part {
            "xnack+" | "xnack-" => &mut features.xnack,
            "sramecc+" | "sramecc-" => &mut features.sramecc,
            _ => return None,
        };
        if setting.replace(part.ends_with('+')).is_some() {
            return None;
        }
    }
    Some((gpu, features))
}
