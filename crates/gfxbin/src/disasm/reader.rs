//! Going through a listing's code, line by line.

use std::borrow::Borrow;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use gfxbin_isa::{Cache, Class, Context, Decoder, Instruction};

use super::labels::Labels;
use super::layout::{ListedFunction, ListedSection};
use super::live::LiveTable;
use super::{BranchTarget, Content, Line, Listing};
use crate::code::cursor::{CodeCursor, CodeItem};

/// Enough to spread the cost of finding the place again, and few enough to stop in good time.
const INSTRUCTIONS_PER_STEP: usize = 32;

/// A position in a listing. It borrows nothing, so a task can hand it on to the next.
pub(super) struct LineReader {
    /// The indices of those that are still to be read, starting with the present one.
    functions: Range<usize>,
    /// The index of the present symbol in its section, once the function is entered.
    symbol: Option<usize>,
    /// In the section, up to the next symbol.
    cursor: CodeCursor,
    vgpr_banks: u8,
    labels: Labels,
    live: Option<Arc<LiveTable>>,
    /// The index in the source table of the line that was last in force.
    source_range: Option<usize>,
}

/// Lends this thread's cache, which stays warm from one task to the next.
pub(super) fn with_cache<T>(work: impl FnOnce(&mut Cache) -> T) -> T {
    thread_local!(static CACHE: Cell<Option<Cache>> = const { Cell::new(None) });
    let mut cache = CACHE.take().unwrap_or_default();
    let result = work(&mut cache);
    CACHE.set(Some(cache));
    result
}

/// The function that is being read, and what it is part of.
#[derive(Clone, Copy)]
struct Scope<'a> {
    listing: &'a Listing,
    function: &'a ListedFunction,
    section: &'a ListedSection,
    /// The section's bytes.
    code: &'a [u8],
}

/// An instruction with the text that it has wherever the code around it adds nothing.
struct Printed<'c> {
    instruction: &'c Instruction,
    text: &'c [u8],
}

/// How a branch's line names its target.
#[derive(Default)]
struct TargetName<'a> {
    /// In the place of the distance.
    label: Option<&'a str>,
    /// After the encoding.
    comment: Option<BranchTarget<'a>>,
}

impl LineReader {
    pub fn new(functions: Range<usize>) -> Self {
        Self {
            functions,
            symbol: None,
            cursor: CodeCursor::default(),
            vgpr_banks: 0,
            labels: Labels::default(),
            live: None,
            source_range: None,
        }
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.functions.is_empty()
    }

    /// Gives the next lines, of which there are at most a few dozen.
    pub fn step(
        &mut self,
        listing: &Listing,
        cache: &mut Cache,
        visit: &mut impl FnMut(&Line<'_>),
    ) {
        match self.live.clone() {
            None => self.step_plainly(listing, cache, visit),
            Some(table) => self.step_with_live(&table, listing, cache, visit),
        }
    }

    #[cold]
    fn step_with_live(
        &mut self,
        table: &LiveTable,
        listing: &Listing,
        cache: &mut Cache,
        visit: &mut dyn FnMut(&Line<'_>),
    ) {
        self.step_plainly(listing, cache, &mut |line| {
            let is_code = matches!(line.content, Content::Instruction { .. });
            let live = table.before(line.address).filter(|_| is_code);
            visit(&Line { live: live.as_ref(), ..*line });
        });
    }

    #[inline]
    fn step_plainly(
        &mut self,
        listing: &Listing,
        cache: &mut Cache,
        visit: &mut impl FnMut(&Line<'_>),
    ) {
        if self.is_done() {
            return;
        }
        let scope = Scope::new(listing, self.functions.start);
        match self.symbol {
            None => self.enter_function(scope, visit),
            Some(symbol) if !self.cursor.is_at_end() => {
                let decoder = scope.section.symbols[symbol].decoder(scope.function);
                for _ in 0..INSTRUCTIONS_PER_STEP {
                    self.read_instruction(scope, decoder.as_ref(), cache, visit);
                    if self.cursor.is_at_end() {
                        break;
                    }
                }
            }
            Some(symbol) if symbol + 1 < scope.function.symbols.end => {
                self.enter_symbol(scope, symbol + 1, visit);
            }
            Some(_) => *self = Self::new(self.functions.start + 1..self.functions.end),
        }
    }

    fn enter_function(&mut self, scope: Scope<'_>, visit: &mut impl FnMut(&Line<'_>)) {
        let Scope { listing, function, section, code } = scope;
        let start = section.bytes_of(function).start;
        let previous = listing.layout.functions[..self.functions.start].last();
        if previous.is_none() {
            visit(&scope.line(start, Content::Heading));
        }
        if previous.is_none_or(|previous| previous.section != function.section) {
            visit(&scope.line(start, Content::Section(&section.name)));
        }
        if listing.options.labels {
            self.labels = Labels::find(function, section, code);
        }
        if listing.options.live {
            self.live = LiveTable::of(listing, function).map(Arc::new);
        }
        self.enter_symbol(scope, function.symbols.start, visit);
    }

    fn enter_symbol(&mut self, scope: Scope<'_>, index: usize, visit: &mut impl FnMut(&Line<'_>)) {
        let symbol = &scope.section.symbols[index];
        visit(&scope.line(symbol.bytes.start, Content::Symbol(&symbol.name)));
        if symbol.header_size > 0 {
            visit(&scope.line(symbol.bytes.start, Content::KernelHeader));
        }
        self.symbol = Some(index);
        self.cursor = CodeCursor::new(symbol.code());
        self.vgpr_banks = 0;
    }

    /// Gives the lines of one instruction, or of whatever is in its place.
    #[inline]
    fn read_instruction(
        &mut self,
        scope: Scope<'_>,
        decoder: Option<&Decoder>,
        cache: &mut Cache,
        visit: &mut impl FnMut(&Line<'_>),
    ) {
        let offset = self.cursor.offset();
        if let Some(label) = self.labels.at(offset) {
            visit(&scope.line(offset, Content::Label(label)));
        }
        if let Some(size) = self.cursor.skip_zeros(scope.code) {
            visit(&scope.line(offset, Content::Zeros(size)));
            return;
        }
        let sources = &scope.listing.sources;
        if !sources.is_empty()
            && let Some(source) = sources.change_at(scope.place(offset), &mut self.source_range)
        {
            visit(&scope.line(offset, Content::Source(source)));
        }

        let item = self.cursor.read(scope.code, |code| {
            let (instruction, text) = cache.decode(decoder?, code)?;
            Some(Printed { instruction, text })
        });
        match item {
            CodeItem::Instruction(Printed { instruction, text }) => {
                if instruction.class() != Class::Branch && self.vgpr_banks == 0 {
                    let content = Content::Instruction { instruction, text, target: None };
                    visit(&scope.line(offset, content));
                } else {
                    self.visit_in_context(scope, offset, Printed { instruction, text }, visit);
                }
                self.vgpr_banks = instruction.vgpr_banks_after(self.vgpr_banks);
            }
            CodeItem::Data(data) => {
                visit(&scope.line(offset, Content::Data(data)));
                self.vgpr_banks = 0;
            }
        }
    }

    /// Gives an instruction whose line depends on where it is.
    fn visit_in_context(
        &self,
        scope: Scope<'_>,
        offset: usize,
        printed: Printed<'_>,
        visit: &mut impl FnMut(&Line<'_>),
    ) {
        let Printed { instruction, mut text } = printed;
        let target = self.target_name(scope, instruction, offset);
        let label = target.label.map(str::as_bytes);
        let context = Context { label, vgpr_banks: self.vgpr_banks };
        let mut text_in_context = Vec::new();
        if context != Context::default() {
            instruction.print(context, &mut text_in_context);
            text = &text_in_context;
        }
        let content = Content::Instruction { instruction, text, target: target.comment };
        visit(&scope.line(offset, content));
    }

    fn target_name<'a>(
        &'a self,
        scope: Scope<'a>,
        instruction: &Instruction,
        offset: usize,
    ) -> TargetName<'a> {
        let Some(target) = scope.section.branch_target(instruction, offset) else {
            return TargetName::default();
        };
        let own = self.symbol.map(|index| &scope.section.symbols[index]);
        let own = own.filter(|symbol| symbol.bytes.contains(&target));
        let symbol = own.unwrap_or_else(|| scope.section.symbol_at(target));
        let distance = (target - symbol.bytes.start) as u64;
        let symbol_label = match distance {
            0 if scope.listing.options.labels => Some(symbol.name.as_str()),
            0 => symbol.label.as_deref(),
            _ => None,
        };
        let label = symbol_label.or_else(|| self.labels.at(target));
        // LLVM names the target only where it is the sole operand.
        let has_comment = label.is_none() && instruction.encoding() == "sopp";
        let comment = has_comment.then_some(BranchTarget { symbol: &symbol.name, distance });
        TargetName { label, comment }
    }
}

impl<'a> Scope<'a> {
    #[inline]
    fn new(listing: &'a Listing, function: usize) -> Self {
        let function = &listing.layout.functions[function];
        let section = &listing.layout.sections[function.section];
        Self { listing, function, section, code: &listing.data[section.bytes.clone()] }
    }

    #[inline]
    fn address(self, offset: usize) -> u64 {
        self.section.address.wrapping_add(offset as u64)
    }

    #[inline]
    fn place(self, offset: usize) -> u64 {
        self.section.place.wrapping_add(offset as u64)
    }

    #[inline]
    fn line(self, offset: usize, content: Content<'a>) -> Line<'a> {
        Line {
            address: self.address(offset),
            function: &self.function.name,
            content,
            live: None,
            place: self.place(offset),
        }
    }
}

impl Borrow<Instruction> for Printed<'_> {
    #[inline]
    fn borrow(&self) -> &Instruction {
        self.instruction
    }
}
