//! The text that `llvm-mc` prints: the source once macros and conditions are resolved.
//!
//! It looks on from outside, at what each statement reads and appends, so that no directive needs
//! to know of it.

mod directive;
mod instruction;

use foldhash::{HashMap, HashSet};
use gfxbin_isa::Decoder;

use super::assembler::Assembler;
use super::conditions::Conditional;
use super::expression::Expression;
use super::problem::{Result, SourceRange};
use super::scanner::{Scanner, is_name_byte};
use super::text::push_as_saved;
use super::{AssemblyError, Observer, Options};
use crate::code_object::OsAbi;
use crate::code_object::builder::contents::{Contents, SymbolId};

const TEMPORARY_PREFIX: &str = ".Ltmp";

/// Reads every statement of `source`, and fills `listing` with the good ones.
///
/// It makes no object, so like `llvm-mc` it takes a label that is never defined.
pub fn check_source(
    source: &[u8],
    options: &Options,
    observer: &mut dyn Observer,
    listing: &mut Option<Listing>,
) -> std::result::Result<(), AssemblyError> {
    let like = listing.take();
    let prepare = |assembler: &mut Assembler| {
        assembler.is_dry = true;
        if let Some(like) = &like {
            assembler.start_listing(like);
        }
    };
    let is_final = super::run(source, options, observer, prepare, |mut assembler| {
        *listing = assembler.listing.take().map(|filled| *filled);
        let contents = &assembler.builder.contents;
        if let Some(listing) = listing.as_mut().filter(|listing| listing.has_clash(contents)) {
            listing.avoid_names_of(contents);
            return Ok(false);
        }
        assembler.conclude(|_| Ok(true))
    })?;
    if is_final { Ok(()) } else { check_source(source, options, observer, listing) }
}

/// The text of one run.
#[derive(Default)]
pub struct Listing {
    text: String,
    show_encoding: bool,
    /// The second part of the triple.
    vendor: &'static str,
    /// Those of the statement that is being read.
    operands: Vec<Operand>,
    /// The names that are given to `.` and to numeric labels.
    temporaries: HashMap<SymbolId, String>,
    next_temporary: usize,
    /// The names of that kind which the source has itself, if an earlier run has found them.
    avoided: HashSet<String>,
}

/// An expression, as it was written and as it is printed.
struct Operand {
    span: SourceRange,
    text: String,
    /// The lines that define the names which `.` has in it.
    labels: String,
}

enum StatementKind<'t> {
    Label(&'t str),
    NumericLabel(i64),
    Assignment(&'t str),
    Directive(&'t str),
    Instruction,
    /// It leaves nothing, or only other statements.
    Resolved,
}

impl Listing {
    /// An empty one, which may show each instruction's bytes.
    pub fn new(show_encoding: bool, vendor: &'static str) -> Self {
        Self { show_encoding, vendor, ..Self::default() }
    }

    /// The text, in the encoding of the source.
    pub fn into_bytes(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        push_as_saved(&mut bytes, &self.text);
        bytes
    }

    fn line<const N: usize>(&mut self, parts: [&str; N]) {
        self.text.extend(parts);
        self.text.push('\n');
    }

    /// Lists the labels that the statement's operands need before it.
    fn operand_labels(&mut self) {
        self.text.extend(self.operands.iter().map(|operand| operand.labels.as_str()));
    }

    fn name_of(&mut self, id: SymbolId, contents: &Contents) -> String {
        let name = &contents.symbols[id].name;
        if contents.find_symbol(name).is_some() {
            return quoted_if_odd(name);
        }
        let name = self.temporaries.entry(id).or_insert_with(|| {
            loop {
                let name = format!("{TEMPORARY_PREFIX}{}", self.next_temporary);
                self.next_temporary += 1;
                if contents.find_symbol(&name).is_none() && !self.avoided.contains(&name) {
                    return name;
                }
            }
        });
        name.clone()
    }

    /// Whether the source went on to use a name that had been made up.
    fn has_clash(&self, contents: &Contents) -> bool {
        self.temporaries.values().any(|name| contents.find_symbol(name).is_some())
    }

    fn avoid_names_of(&mut self, contents: &Contents) {
        let made_up = self.temporaries.values().cloned();
        let own = contents.symbols.iter().map(|symbol| symbol.name.to_string());
        let alike = own.filter(|name| name.starts_with(TEMPORARY_PREFIX)).chain(made_up);
        self.avoided.extend(alike.filter(|name| contents.find_symbol(name).is_some()));
    }
}

fn quoted_if_odd(name: &str) -> String {
    let is_plain =
        name.bytes().all(is_name_byte) && !name.starts_with(|c: char| c.is_ascii_digit());
    if is_plain { name.to_owned() } else { format!("\"{name}\"") }
}

impl Assembler<'_> {
    /// Has the pass list its statements, in the manner of `like`.
    fn start_listing(&mut self, like: &Listing) {
        let listing = self.listing.insert(Box::new(Listing::new(like.show_encoding, like.vendor)));
        listing.avoided.clone_from(&like.avoided);
        for definition in &self.options.definitions {
            let name = quoted_if_odd(&definition.name);
            listing.line([".set ", &name, ", ", &definition.value.to_string()]);
        }
        if self.builder.os_abi() == OsAbi::Hsa {
            let target = self.builder.target().as_str();
            listing.line(["\t.amdgcn_target \"amdgcn-", like.vendor, "-amdhsa--", target, "\""]);
        }
    }

    /// Takes note of an expression that has just been read. `known` counts the symbols before that.
    #[cold]
    pub(super) fn list_expression(&mut self, expression: &Expression, known: usize) {
        let Some(listing) = &mut self.listing else { return };
        let contents = &self.builder.contents;
        let mut labels = String::new();
        let text = expression.node.to_text(&mut |id| {
            let name = listing.name_of(id, contents);
            let is_location_counter = id >= known && contents.symbols[id].name.is_empty();
            if is_location_counter {
                labels.extend([&name, ":\n"]);
            }
            name
        });
        listing.operands.push(Operand { span: expression.span.clone(), text, labels });
    }

    /// Reads a statement, and lists it if it is good.
    pub(super) fn listed_statement(&mut self, scanner: &mut Scanner) -> Result {
        let mut operands = scanner.clone();
        let kind = self.statement_kind(&mut operands);
        let start = self.offset() as usize;
        let earlier_fixups = self.deferred.fixups.len();
        if let Some(listing) = &mut self.listing {
            listing.operands.clear();
        }
        self.statement(scanner)?;

        let Some(mut listing) = self.listing.take() else { return Ok(()) };
        let contents = &self.builder.contents;
        let span = scanner.since(operands.position());
        match kind {
            StatementKind::Label(name) => listing.line([&quoted_if_odd(name), ":"]),
            StatementKind::NumericLabel(number) => {
                if let Some(id) = self.numeric_labels[&number].backward {
                    let name = listing.name_of(id, contents);
                    listing.line([&name, ":"]);
                }
            }
            StatementKind::Assignment(name) => listing.assignment(name),
            StatementKind::Directive(name) => listing.directive(name, span, scanner),
            StatementKind::Instruction => {
                let code = &contents.sections[self.section].data[start..];
                let fixup = self.deferred.fixups.get(earlier_fixups);
                let wavefront_size = self.instructions.spelling.wavefront_size;
                let decoder = Decoder::new(self.builder.processor(), wavefront_size);
                listing.instruction(code, fixup, decoder, scanner.text(span));
            }
            StatementKind::Resolved => {}
        }
        self.listing = Some(listing);
        Ok(())
    }

    /// Reads up to a statement's operands.
    fn statement_kind<'t>(&self, scanner: &mut Scanner<'t>) -> StatementKind<'t> {
        let Ok(name) = scanner.name() else {
            return scanner.number().map_or(StatementKind::Resolved, StatementKind::NumericLabel);
        };
        if name.starts_with('.') && Conditional::named(name).is_some() {
            StatementKind::Resolved
        } else if scanner.eat(":") {
            StatementKind::Label(name)
        } else if scanner.eat_assignment() {
            StatementKind::Assignment(name)
        } else if self.macros.find(name).is_some() {
            StatementKind::Resolved
        } else if name.starts_with('.') {
            StatementKind::Directive(name)
        } else {
            StatementKind::Instruction
        }
    }
}
