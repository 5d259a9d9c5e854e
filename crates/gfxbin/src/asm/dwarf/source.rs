//! What `-g` says of an assembler source: the line of each instruction and label.
//!
//! What a macro or a repetition makes is on the line that started it.

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use md5::{Digest, Md5};
use object::elf;

use super::chunk::Address;
use super::files::{FileTable, SourceFile};
use super::lines::Location;
use super::unit::{Label, Unit};
use crate::asm::assembler::Assembler;
use crate::asm::sources::{Entry, Origin, Sources};
use crate::base::Result;

pub(super) struct SourceDescription {
    name: PathBuf,
    /// Only DWARF 5 has checksums.
    md5: Option<[u8; 16]>,
    instructions: Vec<Statement>,
    labels: Vec<(String, Statement)>,
}

#[derive(Clone, Copy)]
struct Statement {
    /// Its address in the source map.
    position: usize,
    /// That of its bytes.
    address: Address,
}

impl SourceDescription {
    pub fn new(name: &Path, version: u16, saved: &[u8]) -> Self {
        let md5 = (version >= 5).then(|| Md5::digest(saved).into());
        Self { name: name.to_owned(), md5, instructions: Vec::new(), labels: Vec::new() }
    }
}

/// Finds the files and lines of statements, and lists those files.
struct Locator<'a> {
    sources: &'a Sources<'a>,
    files: FileTable,
    has_checksums: bool,
    /// The file number of the source itself.
    main_file: u32,
    included_files: HashMap<&'a Path, u32>,
}

impl<'a> Locator<'a> {
    fn locate(&mut self, mut position: usize) -> Location {
        while let Some(text) = self.sources.text_at(position) {
            let file = match &text.entry {
                None => self.main_file,
                Some(Entry { origin: Origin::File(path), .. }) => self.included_file(path),
                Some(expansion) => {
                    position = expansion.statement.start;
                    continue;
                }
            };
            return Location {
                file,
                line: text.line_of(position) as u32 + 1,
                ..Location::default()
            };
        }
        Location { file: self.main_file, line: 0, ..Location::default() }
    }

    fn included_file(&mut self, path: &'a Path) -> u32 {
        *self.included_files.entry(path).or_insert_with(|| {
            let saved = self.has_checksums.then(|| fs::read(path).ok()).flatten();
            let md5 = saved.map(|saved| Md5::digest(saved).into());
            self.files.add(SourceFile { name: bytes_of(path).into(), md5, ..SourceFile::default() })
        })
    }
}

fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

impl Assembler<'_> {
    pub(super) fn describe_instruction(&mut self) {
        if let Some(statement) = self.statement_in_code()
            && let Some(description) = &mut self.debug.source
        {
            description.instructions.push(statement);
        }
    }

    /// Is called for each label that has a name.
    #[inline]
    pub fn describe_label(&mut self, name: &str) {
        if self.debug.source.is_some()
            && !name.starts_with(".L")
            && let Some(statement) = self.statement_in_code()
            && let Some(description) = &mut self.debug.source
        {
            description.labels.push((name.to_owned(), statement));
        }
    }

    /// The statement that is being read, unless it is in data.
    fn statement_in_code(&mut self) -> Option<Statement> {
        let flags = self.builder.contents.sections[self.section].flags;
        flags.contains(elf::SHF_ALLOC | elf::SHF_EXECINSTR).then(|| {
            self.sources.keep();
            Statement { position: self.directive.start, address: self.address() }
        })
    }

    pub(super) fn write_description(&mut self, description: SourceDescription) -> Result<()> {
        let version = self.debug.version;
        let directory = self.working_directory();
        let name = bytes_of(description.name.strip_prefix(&directory).unwrap_or(&description.name));
        let directory = bytes_of(&directory);

        let mut files = FileTable::default();
        let md5 = description.md5;
        let root = SourceFile { directory: directory.into(), name: name.into(), md5, source: None };
        files.set_root(root.clone());
        let mut locator = Locator {
            sources: &self.sources,
            main_file: if version >= 5 { 0 } else { files.add(root) },
            files,
            has_checksums: md5.is_some(),
            included_files: HashMap::default(),
        };
        let lines = &mut self.debug.lines;
        for Statement { position, address } in description.instructions {
            lines.add_row(address, locator.locate(position));
        }
        let mut labels = Vec::new();
        for (name, Statement { position, address }) in description.labels {
            let Location { file, line, .. } = locator.locate(position);
            labels.push(Label { name, file, line, address });
        }
        lines.files = locator.files;

        let contents = &mut self.builder.contents;
        let line_table = lines.write(version, directory, contents)?;
        let sections = &lines.sections();
        if sections.is_empty() {
            return Ok(());
        }
        Unit { version, name, directory, line_table, sections, labels: &labels }.write(contents)
    }
}
