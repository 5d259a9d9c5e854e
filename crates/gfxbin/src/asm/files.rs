//! `.include` and `.incbin`.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;

use super::assembler::Assembler;
use super::forecast::Sequels;
use super::problem::{At, Problem, Result, SourceRange};
use super::scanner::Scanner;
use super::sources::Origin;
use super::text;
use crate::io::Bytes;

/// The files that have been included, by the name that the source gave.
pub(super) type IncludedFiles = HashMap<String, IncludedFile>;

#[derive(Clone)]
pub(super) struct IncludedFile {
    path: Rc<Path>,
    text: Rc<str>,
}

struct FileName {
    name: String,
    span: SourceRange,
}

impl FileName {
    fn read(scanner: &mut Scanner) -> Result<Self> {
        let start = scanner.position();
        let name = String::from_utf8_lossy(&scanner.string()?).into_owned();
        Ok(Self { name, span: scanner.since(start) })
    }
}

impl Assembler<'_> {
    /// `.include "FILE"`
    pub fn include(&mut self, scanner: &mut Scanner) -> Result {
        let statement = self.directive.clone();
        let name = FileName::read(scanner)?;
        scanner.end_statement()?;
        let file = self.included_file(name)?;
        self.read_nested(&file.text, &statement, Sequels::default(), || Origin::File(file.path))
    }

    fn included_file(&mut self, name: FileName) -> Result<IncludedFile> {
        if let Some(file) = self.included_files.get(&name.name) {
            return Ok(file.clone());
        }
        let path = self.find_file(&name)?;
        let bytes = Bytes::open(&path).at(&name.span)?;
        self.check_room(bytes.len() as u64, 1, &name.span)?;
        let text = text::decode(&bytes).at(&name.span)?.into();
        let file = IncludedFile { path: path.into(), text };
        self.included_files.insert(name.name, file.clone());
        Ok(file)
    }

    /// `.incbin "FILE", SKIP, COUNT`
    pub fn include_binary(&mut self, scanner: &mut Scanner) -> Result {
        let name = FileName::read(scanner)?;
        let skip = self.omissible_integer(scanner)?.map_or(Ok(0), |skip| skip.unsigned())?;
        let count =
            self.further_integer(scanner)?.map_or(Ok(u64::MAX), |count| count.unsigned())?;
        let file = Bytes::open(&self.find_file(&name)?).at(&name.span)?;
        if skip > file.len() as u64 {
            let message = format_args!("cannot skip {skip} bytes of {}", file.len());
            return Err(Problem::new(name.span, message));
        }
        let rest = &file[skip as usize..];
        let count = count.min(rest.len() as u64);
        self.emit(&rest[..count as usize], 1)
    }

    /// The path of a file that the caller lets the source read.
    fn find_file(&mut self, FileName { name, span }: &FileName) -> Result<PathBuf> {
        let directories = &self.options.include_directories;
        let elsewhere = directories.iter().map(|directory| directory.join(name));
        let mut candidates = std::iter::once(PathBuf::from(name)).chain(elsewhere);
        let Some(path) = candidates.find(|path| path.is_file()) else {
            let named = directories.iter().filter(|directory| !directory.as_os_str().is_empty());
            let places: String =
                named.map(|directory| format!(", {}", directory.display())).collect();
            let problem = Problem::new(span.clone(), format_args!("cannot find the file `{name}`"));
            return Err(problem.help(format_args!("looked in the working directory{places}")));
        };
        self.observer.check_include(&path).at(span)?;
        Ok(path)
    }
}
