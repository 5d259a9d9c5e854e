//! Instructions that name no symbol, which other threads encode before the pass comes to them.
//!
//! Such a line means the same wherever it stands. The threads do not know whether it is in a
//! comment, a macro's body or a branch that is skipped, so the pass takes a run of these lines only
//! if it gets to a statement at the very address where the run starts.

use std::ops::Range;

use gfxbin_isa::{Assembled, Encoder, NextFree};

use super::assembler::Assembler;
use super::problem::SourceRange;
use super::scanner::Scanner;
use super::statement::Flow;
use crate::base::Monitor;
use crate::base::parallel::{self, Work};

/// From this many bytes on, a text is worth further threads.
pub(super) const LONG_TEXT: usize = 4 * BATCH_TEXT;
const BATCH_TEXT: usize = 64 << 10;

/// What one task has made of its lines.
#[derive(Default)]
struct Batch {
    runs: Vec<Run>,
    code: Vec<u8>,
}

/// Plain instructions with no other statement between them.
struct Run {
    /// From the first mnemonic to the end of the last line.
    text: SourceRange,
    /// In [`Batch::code`].
    code: Range<usize>,
    next_free: NextFree,
    statements: u64,
}

impl Assembler<'_> {
    /// Reads as much of a long text as other threads can help with. Returns the count of statements.
    pub fn read_with_help(&mut self, scanner: &mut Scanner) -> u64 {
        let mut count = 0;
        // The directives at the top may still choose the encoder.
        while !self.instructions.have_begun && self.has_statement(scanner) {
            self.read_statement(scanner);
            count += 1;
        }
        let threads = parallel::thread_count(None);
        let Some(encoder) = self.plain_encoder().filter(|_| threads > 1) else { return count };
        let work = scanner
            .pieces(BATCH_TEXT)
            .map(|piece| Work::task(0, move || vec![Work::done(Batch::of(piece, &encoder))]));
        parallel::read_scoped(threads, work.collect(), Monitor::default(), |batches| {
            while self.flow == Flow::Reading
                && let Some(batch) = batches.next()
            {
                count += self.read_through(&batch, &encoder, scanner);
            }
        });
        count
    }

    /// The current encoder, unless a plain instruction can now be more than its bytes.
    fn plain_encoder(&self) -> Option<Encoder> {
        let is_only_bytes = self.macros.is_empty()
            && !self.conditions.is_skipping()
            && self.listing.is_none()
            && !self.describes_instructions();
        self.instructions.spelling.encoder.filter(|_| is_only_bytes)
    }

    /// Reads up to the end of the last run of `batch`. Returns the count of statements.
    fn read_through(&mut self, batch: &Batch, encoder: &Encoder, scanner: &mut Scanner) -> u64 {
        let mut count = 0;
        for run in &batch.runs {
            while self.has_statement(scanner) && scanner.position() < run.text.start {
                self.read_statement(scanner);
                count += 1;
            }
            let is_valid = self.flow == Flow::Reading
                && scanner.position() == run.text.start
                && self.plain_encoder().as_ref() == Some(encoder);
            // If there is no room, the lines are read one by one, and the error gets its place.
            if is_valid && self.emit(&batch.code[run.code.clone()], 1).is_ok() {
                self.count_registers(run.next_free);
                scanner.seek(run.text.end);
                count += run.statements;
            }
        }
        count
    }
}

impl Batch {
    fn of(mut scanner: Scanner, encoder: &Encoder) -> Self {
        let mut batch = Self::default();
        let mut run = None;
        while scanner.next_statement() {
            let start = scanner.position();
            match plain_instruction(&mut scanner, encoder) {
                Some(assembled) => {
                    let run = run.get_or_insert_with(|| Run::new(start, batch.code.len()));
                    run.add(&assembled, scanner.position(), &mut batch.code);
                }
                None => {
                    batch.runs.extend(run.take());
                    scanner.skip_line();
                }
            }
        }
        batch.runs.extend(run);
        batch
    }
}

/// Reads the statement up to its line break, if it is a plain instruction.
#[inline]
fn plain_instruction(scanner: &mut Scanner, encoder: &Encoder) -> Option<Assembled> {
    if !scanner.peek()?.is_ascii_alphabetic() {
        return None;
    }
    let assembled = encoder.assemble_plain(scanner.rest_bytes())?;
    scanner.advance(assembled.len);
    (scanner.peek() == Some(b'\n') && assembled.warning.is_none()).then_some(assembled)
}

impl Run {
    fn new(address: usize, offset: usize) -> Self {
        let next_free = NextFree::default();
        Self { text: address..address, code: offset..offset, next_free, statements: 0 }
    }

    #[inline]
    fn add(&mut self, assembled: &Assembled, line_end: usize, code: &mut Vec<u8>) {
        for word in assembled.instruction.words() {
            code.extend(word.to_le_bytes());
        }
        self.text.end = line_end;
        self.code.end = code.len();
        self.next_free.vgpr = self.next_free.vgpr.max(assembled.next_free.vgpr);
        self.next_free.agpr = self.next_free.agpr.max(assembled.next_free.agpr);
        self.next_free.sgpr = self.next_free.sgpr.max(assembled.next_free.sgpr);
        self.statements += 1;
    }
}
