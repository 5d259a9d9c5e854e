//! `.file` and `.loc`.

use super::files::SourceFile;
use super::lines::Location;
use crate::asm::assembler::Assembler;
use crate::asm::expression::Integer;
use crate::asm::problem::{Problem, Result};
use crate::asm::scanner::Scanner;

impl Assembler<'_> {
    /// `.file NUMBER "DIRECTORY" "NAME" md5 CHECKSUM source "TEXT"`
    pub(super) fn source_file(&mut self, scanner: &mut Scanner) -> Result {
        let start = scanner.position();
        let Some(number) = plain_number::<u32>("a file's number", scanner)? else {
            // Other targets make a symbol of a name that has no number.
            return scanner.string().map(drop);
        };
        let span = scanner.since(start);
        let file = read_file(scanner)?;

        // A source with its own line table is a compiler's output, and not the one to describe.
        self.debug.source = None;
        let files = &mut self.debug.lines.files;
        if number == 0 {
            self.debug.version = 5;
            files.set_root(file);
        } else if files.contains(number) {
            return Err(Problem::new(span, format_args!("file {number} is already defined")));
        } else {
            files.set(number, file);
        }
        Ok(())
    }

    /// `.loc FILE LINE COLUMN`, and then flags and settings.
    pub(super) fn location(&mut self, scanner: &mut Scanner) -> Result {
        let start = scanner.position();
        let Some(file) = plain_number("a file's number", scanner)? else {
            return Err(scanner.expected("a file's number"));
        };
        let files = &self.debug.lines.files;
        let is_implied_root = file == 0 && self.debug.version >= 5 && !files.is_empty();
        if !files.contains(file) && !is_implied_root {
            let message = format_args!("no .file before this line has the number {file}");
            return Err(Problem::new(scanner.since(start), message));
        }
        let mut location = Location {
            file,
            line: plain_number("a line", scanner)?.unwrap_or(0),
            // As in LLVM, where generated code has lines that are longer than that.
            column: plain_number::<u32>("a column", scanner)?.unwrap_or(0) as u16,
            is_stmt: self.debug.location.is_stmt,
            ..Location::default()
        };
        while !scanner.is_at_line_end() {
            self.location_setting(&mut location, scanner)?;
        }
        // Of two in a row, the first gets a row as well.
        self.before_data();
        self.debug.location = location;
        self.debug.is_pending = true;
        Ok(())
    }

    fn location_setting(&mut self, location: &mut Location, scanner: &mut Scanner) -> Result {
        let before = scanner.clone();
        match scanner.word() {
            "basic_block" => location.basic_block = true,
            "prologue_end" => location.prologue_end = true,
            "epilogue_begin" => location.epilogue_begin = true,
            "isa" => location.isa = self.integer(scanner)?.ranged("isa")?,
            "discriminator" => {
                location.discriminator = self.integer(scanner)?.ranged("a discriminator")?
            }
            "is_stmt" => {
                let flag = self.integer(scanner)?;
                let flag = bool::try_from(flag.value).map_err(|_| flag.span);
                location.is_stmt = flag.map_err(|span| Problem::new(span, "is_stmt is 0 or 1"))?;
            }
            _ => {
                return Err(before.expected(
                    "basic_block, prologue_end, epilogue_begin, is_stmt, isa or discriminator",
                ));
            }
        }
        Ok(())
    }
}

/// A number, if one is next. These stand side by side with no commas, so none is an expression.
fn plain_number<T: TryFrom<i64>>(what: &str, scanner: &mut Scanner) -> Result<Option<T>> {
    let start = scanner.position();
    if !scanner.peek().is_some_and(|byte| byte.is_ascii_digit()) {
        return Ok(None);
    }
    let value = scanner.decimal().map_or_else(|| scanner.number(), Ok)?;
    Integer { value, span: scanner.since(start) }.ranged(what).map(Some)
}

fn read_file(scanner: &mut Scanner) -> Result<SourceFile> {
    let mut file = SourceFile { name: scanner.string()?, ..SourceFile::default() };
    if scanner.peek() == Some(b'"') {
        file.directory = std::mem::replace(&mut file.name, scanner.string()?);
    }
    while !scanner.is_at_line_end() {
        let before = scanner.clone();
        match scanner.word() {
            "md5" => file.md5 = Some(scanner.wide_integer()?.to_be_bytes()),
            "source" => file.source = Some(scanner.string()?),
            _ => return Err(before.expected("md5 or source")),
        }
    }
    Ok(file)
}
