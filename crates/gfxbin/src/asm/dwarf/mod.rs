//! Debug information that the assembler has to encode, since it depends on addresses: line tables,
//! call frames, and with `-g` a description of the source itself.

mod chunk;
mod files;
mod frame_directives;
mod frames;
mod line_directives;
mod lines;
mod rules;
mod source;
mod unit;

use std::env;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use chunk::Address;
use frame_directives::Frames;
use lines::{LineTable, Location};
use source::SourceDescription;

use super::assembler::Assembler;
use super::problem::{Problem, Result};
use super::scanner::Scanner;
use crate::base::Error;

const VERSIONS: RangeInclusive<u16> = 2..=5;
const DEFAULT_VERSION: u16 = 4;

/// How debug information is written.
#[derive(Clone, Debug, Default)]
pub struct DebugOptions {
    /// The name of the source. With one, the object says which line each instruction and label is
    /// on, unless the source has a line table of its own.
    pub source: Option<PathBuf>,
    /// That of DWARF, from 2 to 5. The default is 4, and `.file 0` raises any to 5.
    pub version: Option<u16>,
    /// What the working directory is called.
    pub directory: Option<PathBuf>,
}

#[derive(Default)]
pub(super) struct Debug {
    version: u16,
    lines: LineTable,
    /// What the last `.loc` said.
    location: Location,
    /// Whether that still waits for the bytes that it describes.
    is_pending: bool,
    frames: Frames,
    /// `None` without `-g`.
    source: Option<SourceDescription>,
}

impl Debug {
    /// `saved` is the source as its file holds it.
    pub fn new(options: &DebugOptions, saved: &[u8]) -> Result<Self> {
        let version = options.version.unwrap_or(DEFAULT_VERSION);
        if !VERSIONS.contains(&version) {
            let message = format_args!("DWARF version {version} is not one of 2 to 5");
            return Err(Problem::new(None, message));
        }
        let source =
            options.source.as_ref().map(|name| SourceDescription::new(name, version, saved));
        Ok(Self { version, source, ..Self::default() })
    }

    /// A `.loc` describes nothing in another section.
    pub fn leave_section(&mut self) {
        self.is_pending = false;
    }
}

impl Assembler<'_> {
    /// `None` if the directive is not one of these.
    pub fn debug_directive(&mut self, name: &str, scanner: &mut Scanner) -> Option<Result> {
        match name {
            ".loc" => Some(self.location(scanner)),
            ".file" => Some(self.source_file(scanner)),
            _ => self.frame_directive(name.strip_prefix(".cfi_")?, scanner),
        }
    }

    #[inline]
    pub fn describes_instructions(&self) -> bool {
        self.debug.source.is_some()
    }

    #[inline]
    pub fn before_instruction(&mut self) {
        self.before_data();
        if self.describes_instructions() {
            self.describe_instruction();
        }
    }

    #[inline]
    pub fn before_data(&mut self) {
        if self.debug.is_pending {
            self.add_pending_row();
        }
    }

    fn add_pending_row(&mut self) {
        self.debug.is_pending = false;
        self.debug.lines.add_row(self.address(), self.debug.location);
    }

    fn address(&self) -> Address {
        Address { section: self.section, offset: self.offset() }
    }

    pub fn finish_debug(&mut self) {
        let result = self.write_lines().and_then(|()| self.write_frames());
        self.record(result.map_err(|error| Problem::new(None, error)));
        let result = self.check_frame_is_closed();
        self.record(result);
    }

    fn write_lines(&mut self) -> crate::base::Result<()> {
        if let Some(description) = self.debug.source.take() {
            return self.write_description(description);
        }
        if self.debug.lines.files.is_empty() {
            return Ok(());
        }
        if let Some(number) = self.debug.lines.files.first_gap() {
            return Err(Error::invalid(format_args!("no .file has the number {number}")));
        }
        let directory = self.working_directory();
        let directory = directory.as_os_str().as_encoded_bytes();
        self.debug.lines.write(self.debug.version, directory, &mut self.builder.contents).map(drop)
    }

    /// Empty if it is gone.
    fn working_directory(&self) -> PathBuf {
        let stated = self.options.debug.directory.clone();
        stated.unwrap_or_else(|| env::current_dir().unwrap_or_default())
    }
}
