//! The directives that hold HSA and PAL metadata.

use std::borrow::Cow;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, Scope};

use super::assembler::Assembler;
use super::problem::{At, Problem, Result, SourceRange};
use super::scanner::Scanner;
use crate::code_object::builder::EncodedMetadata;
use crate::code_object::builder::pal::PalNote;
use crate::code_object::{OsAbi, notes};
use crate::metadata::Value;
use crate::metadata::yaml::{self, Dialect, Position};

pub(super) const END_HSA_METADATA: &str = ".end_amdgpu_metadata";

/// How many violations get their own line and column. Finding one reads the whole document again.
const MOST_LOCATED: usize = 16;

/// From this many bytes on, a source may have enough metadata for a second thread.
const LONG_SOURCE: usize = 1 << 20;

/// A valid block of HSA metadata that was encoded before the pass came to it.
pub(super) struct EarlyNote {
    /// The address of its YAML.
    start: usize,
    bytes: Vec<u8>,
}

pub(super) type ReadAhead = Receiver<EarlyNote>;

/// Starts on the metadata of a long source. With many kernels, it takes as long as all the rest.
pub(super) fn read_ahead<'s>(scope: &'s Scope<'s, '_>, source: &'s str) -> Option<ReadAhead> {
    if source.len() < LONG_SOURCE {
        return None;
    }
    let (sender, receiver) = mpsc::channel();
    let work = move || first_note(source).and_then(|note| sender.send(note).ok());
    thread::Builder::new().spawn_scoped(scope, work).ok().map(|_| receiver)
}

/// The note of what looks like the first metadata block, if that is valid.
fn first_note(source: &str) -> Option<EarlyNote> {
    let mut scanner = Scanner::new(source, 0);
    scanner.seek(memchr::memmem::find(source.as_bytes(), b".amdgpu_metadata")?);
    scanner.word();
    let span = scanner.block(END_HSA_METADATA)?;
    let block = YamlBlock::new(span.start, scanner.text(span));
    let encoded = EncodedMetadata::new(block.parse().ok()?).ok()?;
    encoded.violations.is_empty().then_some(EarlyNote { start: block.start, bytes: encoded.bytes })
}

impl Assembler<'_> {
    /// `.amd_amdgpu_pal_metadata REGISTER, VALUE, ...`
    pub fn pal_registers(&mut self, scanner: &mut Scanner) -> Result {
        self.builder.pal.is_legacy = true;
        if scanner.is_at_line_end() {
            return Err(scanner.expected("a register and its value"));
        }
        self.comma_separated(scanner, Self::pal_register)
    }

    fn pal_register(&mut self, scanner: &mut Scanner) -> Result {
        let number = self.integer(scanner)?;
        let Some(bits) = self.further_integer(scanner)? else {
            let message = "this register has no value: they come in pairs";
            return Err(Problem::new(number.span, message));
        };
        self.builder.pal.add_register(number.value as u32, bits.value as u32);
        Ok(())
    }

    /// As in LLVM, a document replaces all PAL metadata before it.
    pub fn pal_metadata(&mut self, scanner: &mut Scanner) -> Result {
        let block = self.yaml_block(".end_amdgpu_pal_metadata", scanner)?;
        self.builder.pal = Default::default();
        self.builder.pal.set_document(block.parse()?).at(&self.directive)
    }

    pub fn hsa_metadata(&mut self, scanner: &mut Scanner) -> Result {
        let block = self.yaml_block(END_HSA_METADATA, scanner)?;
        if let Some(note) = self.read_ahead.take().and_then(|notes| notes.recv().ok())
            && note.start == block.start
        {
            return self.builder.add_note(notes::METADATA, &note.bytes).at(&self.directive);
        }
        let encoded = EncodedMetadata::new(block.parse()?).at(&self.directive)?;
        self.builder.add_note(notes::METADATA, &encoded.bytes).at(&self.directive)?;
        for (index, violation) in encoded.violations.iter().enumerate() {
            let mut span = self.directive.clone();
            if index < MOST_LOCATED
                && let Some(position) = yaml::locate(&block.text, &violation.path)
            {
                span = block.word_at(position);
            }
            self.report(Problem::new(span, format_args!("invalid metadata: {violation}")));
        }
        Ok(())
    }

    fn yaml_block<'t>(&self, end: &str, scanner: &mut Scanner<'t>) -> Result<YamlBlock<'t>> {
        // The block is passed even if something stands after its opening directive.
        let line_end = scanner.end_statement();
        let Some(span) = scanner.block(end) else {
            return Err(self.error(format_args!("{end} is missing")));
        };
        line_end?;
        Ok(YamlBlock::new(span.start, scanner.text(span)))
    }
}

/// The contents of the note that this YAML makes in a source, unless it is an error there.
pub(crate) fn note_of_yaml(text: &str, os_abi: OsAbi) -> Option<Vec<u8>> {
    let block = YamlBlock::new(0, text);
    let document = block.parse().ok()?;
    if os_abi == OsAbi::Hsa {
        let encoded = EncodedMetadata::new(document).ok()?;
        return encoded.violations.is_empty().then_some(encoded.bytes);
    }
    let mut note = PalNote::default();
    note.set_document(document).ok()?;
    Some(note.encode()?.data)
}

/// The YAML between two directives.
struct YamlBlock<'s> {
    /// The address of `source`.
    start: usize,
    source: &'s str,
    /// The same lines without the assembler's comments.
    text: Cow<'s, str>,
}

impl<'s> YamlBlock<'s> {
    fn new(start: usize, source: &'s str) -> Self {
        Self { start, source, text: without_comments(source) }
    }

    fn parse(&self) -> Result<Value<'_>> {
        yaml::parse(&self.text, Dialect::Llvm).map_err(|error| {
            let span = self.word_at(error.position);
            Problem::new(span, format_args!("invalid YAML: {}", error.cause))
        })
    }

    fn word_at(&self, position: Position) -> SourceRange {
        let lines_before = self.source.split_inclusive('\n').take(position.line.saturating_sub(1));
        let line_start: usize = lines_before.map(str::len).sum();
        let before = self.source[line_start..].chars().take(position.column.saturating_sub(1));
        let word_start = line_start + before.map(char::len_utf8).sum::<usize>();
        let length = self.source[word_start..].find([':', ' ', '\n']).unwrap_or(0);
        let start = self.start + word_start;
        start..start + length
    }
}

/// The assembler's comments end a line of YAML too, unless they are in quotes.
fn without_comments(text: &str) -> Cow<'_, str> {
    if !text.contains(';') && !text.contains("//") {
        return text.into();
    }
    text.lines().flat_map(|line| [before_comment(line), "\n"]).collect()
}

fn before_comment(line: &str) -> &str {
    let mut open_quote = None;
    let mut index = 0;
    while index < line.len() {
        match (open_quote, &line.as_bytes()[index..]) {
            (None, [b';', ..] | [b'/', b'/', ..]) => return &line[..index],
            (None, [quote @ (b'"' | b'\''), ..]) => open_quote = Some(*quote),
            (Some(b'"'), [b'\\', ..]) => index += 1,
            (Some(quote), [byte, ..]) if quote == *byte => open_quote = None,
            _ => {}
        }
        index += 1;
    }
    line
}
