//! Putting a kernel's new text into the source of its code object.

use std::borrow::Cow;
use std::ops::Range;

use crate::asm::{self, AssemblyError, Options};
use crate::base::{Error, ErrorKind, Result};
use crate::metadata::Value;
use crate::metadata::hsa;
use crate::metadata::yaml::{self, Dialect};
use crate::source::{KernelText, Source};

/// What diagnostics call the part of the source that was not given out.
const THE_REST: &str = "the rest of the code object";

/// The sections, macros and settings of the kernel's text must not change the other functions.
const OPEN_SCOPE: &str = ".gfxbin_scope\n";
/// Nor must data at its end leave the next function between two words.
const CLOSE_SCOPE: &str = ".gfxbin_end_scope\n.p2align 2\n";

/// A source, and new text for some ranges of it.
pub struct Splice<'a> {
    source: &'a Source,
    pieces: Vec<Piece<'a>>,
}

struct Piece<'a> {
    range: Range<usize>,
    text: Cow<'a, str>,
    /// How many lines of the kernel's text come before it; `None` if it is not from there.
    lines_before: Option<usize>,
}

impl Piece<'_> {
    fn inserted(position: usize, text: &'static str) -> Self {
        Self { range: position..position, text: text.into(), lines_before: None }
    }
}

impl<'a> Splice<'a> {
    /// The descriptor's block is in another section, so it is taken out of `text` wherever it is.
    pub fn new(source: &'a Source, kernel: &KernelText, text: &'a str) -> Self {
        let block = descriptor_block(text).unwrap_or(text.len()..text.len());
        let blank = "\n".repeat(count_lines(&text[block.clone()]));
        let code = Piece {
            range: kernel.code.clone(),
            text: [&text[..block.start], &blank, &text[block.end..], "\n"].concat().into(),
            lines_before: Some(0),
        };
        let mut pieces = vec![
            Piece::inserted(kernel.code.start, OPEN_SCOPE),
            code,
            Piece::inserted(kernel.code.end, CLOSE_SCOPE),
        ];
        if !block.is_empty() {
            pieces.push(Piece {
                range: kernel.descriptor.clone(),
                lines_before: Some(count_lines(&text[..block.start])),
                text: format!("{}\n", &text[block]).into(),
            });
        }
        Self { source, pieces }
    }

    /// Sets these keys in the metadata of the kernel `name`.
    pub fn amend_metadata(
        &mut self,
        name: &str,
        changes: &[(&'static str, Value<'static>)],
    ) -> Result<()> {
        for range in &self.source.metadata {
            let mut document = yaml::parse(&self.source.text[range.clone()], Dialect::Llvm)
                .map_err(|error| Error::from_source(ErrorKind::Malformed, error))?;
            let Some(Value::List(kernels)) = document.get_mut("amdhsa.kernels") else { continue };
            let is_wanted =
                |kernel: &&mut Value| hsa::Kernel::new(kernel).link_name() == Some(name);
            let Some(Value::Map(keys)) = kernels.iter_mut().find(is_wanted) else { continue };
            for (key, value) in changes {
                match keys.iter_mut().find(|(other, _)| other.is(key)) {
                    Some((_, stated)) => *stated = value.clone(),
                    None => keys.push(((*key).into(), value.clone())),
                }
            }
            let text = yaml::to_string(&document, Dialect::Llvm).into();
            self.pieces.push(Piece { range: range.clone(), text, lines_before: None });
            return Ok(());
        }
        let cause = "the metadata must change with the code, but it cannot be written as text";
        Err(Error::new(ErrorKind::Unsupported, cause))
    }

    pub fn assemble(&mut self) -> Result<Vec<u8>, AssemblyError> {
        self.pieces.sort_by_key(|piece| piece.range.start);
        let old = &self.source.text;
        let mut whole = String::with_capacity(old.len());
        let mut starts = Vec::new();
        let mut position = 0;
        for piece in &self.pieces {
            whole.push_str(&old[position..piece.range.start]);
            starts.push(whole.len());
            whole.push_str(&piece.text);
            position = piece.range.end;
        }
        whole.push_str(&old[position..]);

        let options = Options { shared: self.source.is_shared, ..Options::default() };
        asm::assemble(&whole, &options).map_err(|error| {
            let first_lines: Vec<_> =
                starts.iter().map(|&at| count_lines(&whole[..at]) + 1).collect();
            error.renumbered(|line| self.line_of_kernel(line, &first_lines), THE_REST.as_ref())
        })
    }

    /// The line of the kernel's text that `line` of the whole came from.
    fn line_of_kernel(&self, line: usize, first_lines: &[usize]) -> Option<usize> {
        self.pieces.iter().zip(first_lines).find_map(|(piece, &first)| {
            let index =
                line.checked_sub(first).filter(|&index| index < count_lines(&piece.text))?;
            Some(piece.lines_before? + index + 1)
        })
    }
}

/// A kernel's text up to the `.size` at its end. That stays in the source, so that code which is
/// added at the end is the kernel's too, and has its registers counted and its waits checked.
pub fn before_size(code: &str) -> &str {
    let ending = code.split_inclusive('\n').rev().take_while(|line| !line.contains('\t'));
    let mut start = code.len();
    let mut end = code.len();
    for line in ending {
        start -= line.len();
        if line.starts_with(".size ") {
            end = start;
        }
    }
    &code[..end]
}

/// The whole lines from `.amdhsa_kernel` to `.end_amdhsa_kernel`, or else to the end.
pub fn descriptor_block(text: &str) -> Option<Range<usize>> {
    let mut start = None;
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        let directive = line.trim_start();
        if start.is_none() && directive.starts_with(".amdhsa_kernel") {
            start = Some(end);
        }
        end += line.len();
        if start.is_some() && directive.starts_with(".end_amdhsa_kernel") {
            break;
        }
    }
    Some(start?..end)
}

fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}
