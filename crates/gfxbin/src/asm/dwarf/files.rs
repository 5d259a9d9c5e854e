//! The directories and files in the header of a line table.

use std::collections::BTreeMap;

use foldhash::HashMap;
use gimli::constants::*;

use super::chunk::{Address, Chunk};

/// A file as `.file` describes it.
#[derive(Clone, Default)]
pub(super) struct SourceFile {
    pub directory: Vec<u8>,
    pub name: Vec<u8>,
    pub md5: Option<[u8; 16]>,
    /// Its text, if that is to be embedded.
    pub source: Option<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct FileTable {
    /// Directory 0. If it is empty, the working directory stands there.
    compilation_directory: Vec<u8>,
    /// The others, each with its number.
    directories: HashMap<Vec<u8>, u32>,
    /// By number. Only DWARF 5 has file 0, the root of the compilation.
    files: BTreeMap<u32, SourceFile>,
}

impl FileTable {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn contains(&self, number: u32) -> bool {
        self.files.contains_key(&number)
    }

    pub fn set_root(&mut self, mut file: SourceFile) {
        self.compilation_directory = std::mem::take(&mut file.directory);
        self.files.insert(0, file);
    }

    /// Sets a file other than the root.
    pub fn set(&mut self, number: u32, mut file: SourceFile) {
        if file.directory == self.compilation_directory || file.name.is_empty() {
            file.directory.clear();
        }
        if file.name.is_empty() {
            file.name = b"<stdin>".into();
        }
        if file.directory.is_empty()
            && let Some(slash) = memchr::memrchr(b'/', &file.name)
            && slash + 1 < file.name.len()
        {
            file.directory = file.name[..slash.max(1)].into();
            file.name.drain(..=slash);
        }
        if !file.directory.is_empty() {
            let next = self.directories.len() as u32 + 1;
            self.directories.entry(file.directory.clone()).or_insert(next);
        }
        self.files.insert(number, file);
    }

    /// Gives a file the number after all others.
    pub fn add(&mut self, file: SourceFile) -> u32 {
        let last = self.files.last_key_value().map_or(0, |(&number, _)| number);
        let number = last.saturating_add(1);
        self.set(number, file);
        number
    }

    /// The first number that has no file although a later one does.
    pub fn first_gap(&self) -> Option<u32> {
        let mut pairs = (1..).zip(self.files.range(1..));
        pairs.find(|(expected, (number, _))| expected != *number).map(|(expected, _)| expected)
    }

    fn numbered_files(&self) -> impl Iterator<Item = &SourceFile> {
        self.files.range(1..).map(|(_, file)| file)
    }

    fn numbered_directories(&self) -> Vec<&[u8]> {
        let mut names: Vec<&[u8]> = self.directories.keys().map(Vec::as_slice).collect();
        names.sort_by_key(|name| self.directories[*name]);
        names
    }

    fn directory_number(&self, file: &SourceFile) -> u32 {
        self.directories.get(&file.directory).copied().unwrap_or(0)
    }

    /// The tables of DWARF 2 to 4.
    pub fn write_inline(&self, out: &mut Chunk) {
        for directory in self.numbered_directories() {
            out.string(directory);
        }
        out.u8(0);
        for file in self.numbered_files() {
            out.string(&file.name);
            out.uleb(self.directory_number(file));
            // Neither its time nor its size is known.
            out.bytes.extend([0, 0]);
        }
        out.u8(0);
    }

    /// The tables of DWARF 5, which describe their own columns.
    pub fn write_described<'a>(
        &'a self,
        working_directory: &'a [u8],
        out: &mut Chunk,
        strings: &mut LineStrings<'a>,
    ) {
        write_columns(&[(DW_LNCT_path, DW_FORM_line_strp)], out);
        let mut directories = self.numbered_directories();
        let is_stated = !self.compilation_directory.is_empty();
        directories
            .insert(0, if is_stated { &self.compilation_directory } else { working_directory });
        out.uleb(directories.len() as u64);
        for directory in directories {
            out.section_offset(strings.add(directory));
        }

        // A source for DWARF 4 has no root, and its first file serves as that.
        let files: Vec<_> = self.files.values().take(1).chain(self.numbered_files()).collect();
        let have_md5 = files.iter().all(|file| file.md5.is_some());
        let have_source = files.iter().any(|file| file.source.is_some());
        let mut columns =
            vec![(DW_LNCT_path, DW_FORM_line_strp), (DW_LNCT_directory_index, DW_FORM_udata)];
        columns.extend(have_md5.then_some((DW_LNCT_MD5, DW_FORM_data16)));
        columns.extend(have_source.then_some((DW_LNCT_LLVM_source, DW_FORM_line_strp)));
        write_columns(&columns, out);
        out.uleb(files.len() as u64);
        for file in files {
            out.section_offset(strings.add(&file.name));
            out.uleb(self.directory_number(file));
            out.bytes.extend(file.md5.iter().filter(|_| have_md5).flatten());
            if have_source {
                out.section_offset(strings.add(embedded_text(file)));
            }
        }
    }
}

/// No text at all means that there is no source, so an empty file gets one line.
fn embedded_text(file: &SourceFile) -> &[u8] {
    match file.source.as_deref() {
        None => b"",
        Some([]) => b"\n",
        Some(text) => text,
    }
}

fn write_columns(columns: &[(DwLnct, DwForm)], out: &mut Chunk) {
    out.u8(columns.len() as u8);
    for (content, form) in columns {
        out.uleb(content.0);
        out.uleb(form.0);
    }
}

/// `.debug_line_str`, which holds each string once.
pub(super) struct LineStrings<'a> {
    pub chunk: Chunk,
    addresses: HashMap<&'a [u8], Address>,
}

impl<'a> LineStrings<'a> {
    pub fn new(chunk: Chunk) -> Self {
        Self { chunk, addresses: HashMap::default() }
    }

    fn add(&mut self, text: &'a [u8]) -> Address {
        *self.addresses.entry(text).or_insert_with(|| {
            let address = self.chunk.here();
            self.chunk.string(text);
            address
        })
    }
}
