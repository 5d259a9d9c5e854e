//! Working out what to say about a statement that is no instruction. None of this needs to be fast.

use std::collections::BTreeSet;

use super::error::series;
use super::fit::{self, Fault, Misfit};
use super::statement::{Span, Statement};
use super::{Encoder, Problem, SyntaxError};
use crate::Processor;
use crate::table::{
    Choice, Format, Halves, Isa, Joint, Kinds, Mnemonic, Modifier, SixteenBits, Suffix,
};

/// Of more names than this, only the most similar are offered.
const MAX_LISTED_NAMES: usize = 8;
const MAX_GUESSES: usize = 3;
/// A name that takes more changes than this to become another is no misspelling of it.
const MAX_TYPOS: usize = 2;
/// No name is longer, so no more of a word is compared.
const MAX_NAME_LEN: usize = 64;

#[cold]
pub(super) fn unknown_mnemonic(encoder: &Encoder, name: &[u8]) -> Problem {
    let name = name.to_ascii_lowercase();
    let stem = &name[..name.len() - Suffix::of(&name).map_or(0, |suffix| suffix.text().len())];
    let isa = encoder.decoder.isa;
    let own = Mnemonic::all().iter().filter(|mnemonic| mnemonic.meaning(isa).is_some());
    let nearest = nearest(stem, own.map(|mnemonic| mnemonic.name.as_str()), MAX_TYPOS);
    let Some(mnemonic) = Mnemonic::named(stem) else { return Problem::UnknownMnemonic { nearest } };

    let has_it =
        |gpu: &&Processor| Isa::of(gpu.name).is_some_and(|isa| mnemonic.meaning(isa).is_some());
    let others: Vec<_> =
        Processor::all().iter().filter(|gpu| !gpu.is_generic()).filter(has_it).collect();
    if others.is_empty() {
        return Problem::Pair { available: Vec::new() };
    }
    Problem::OtherProcessors { processor: encoder.processor.name, others, nearest }
}

/// All the names if they are few, or else those most like `word`. Empty names are none.
pub(super) fn likeliest(
    word: &[u8],
    names: impl Iterator<Item = &'static str>,
) -> Vec<&'static str> {
    let mut seen = BTreeSet::new();
    let names: Vec<_> = names.filter(|name| !name.is_empty() && seen.insert(*name)).collect();
    if names.len() <= MAX_LISTED_NAMES {
        names
    } else {
        nearest(word, names.into_iter(), usize::MAX)
    }
}

/// The names that the fewest changes turn `word` into, if those are at most `max_changes`.
fn nearest(
    word: &[u8],
    names: impl Iterator<Item = &'static str>,
    max_changes: usize,
) -> Vec<&'static str> {
    let word = &word[..word.len().min(MAX_NAME_LEN)];
    let mut least = max_changes;
    let mut nearest = Vec::new();
    for name in names {
        if name.len().abs_diff(word.len()) > least {
            continue;
        }
        let changes = edit_distance(word, name.as_bytes());
        if changes < least {
            least = changes;
            nearest.clear();
        }
        if changes == least && nearest.len() < MAX_GUESSES {
            nearest.push(name);
        }
    }
    nearest
}

/// Levenshtein's, for a `word` of at most [`MAX_NAME_LEN`] bytes.
fn edit_distance(word: &[u8], name: &[u8]) -> usize {
    let mut row: [usize; MAX_NAME_LEN + 1] = std::array::from_fn(|index| index);
    for &letter in name {
        let mut diagonal = row[0];
        row[0] += 1;
        for (index, &other) in word.iter().enumerate() {
            let replaced = diagonal + usize::from(letter != other);
            diagonal = row[index + 1];
            row[index + 1] = replaced.min(diagonal + 1).min(row[index] + 1);
        }
    }
    row[word.len()]
}

#[cold]
pub(super) fn operand_count(statement: &Statement) -> Problem {
    let mut counts = BTreeSet::new();
    for choice in statement.choices().iter().filter(|choice| choice.opcode().dual == statement.dual)
    {
        counts.insert(
            choice.opcode().form().slots().filter(|slot| slot.joint != Joint::List).count(),
        );
    }
    if counts.is_empty() {
        pair(statement)
    } else {
        Problem::OperandCount { expected: counts.into_iter().collect() }
    }
}

#[cold]
pub(super) fn pair(statement: &Statement) -> Problem {
    let duals = statement.choices().iter().map(|choice| choice.opcode().dual.as_str());
    let available: BTreeSet<_> = duals.filter(|dual| !dual.is_empty()).collect();
    Problem::Pair { available: available.into_iter().collect() }
}

/// For a modifier that none of `choices` takes.
#[cold]
pub(super) fn modifiers(choices: impl Iterator<Item = &'static Choice>) -> Problem {
    let mut available = Vec::new();
    for choice in choices {
        let exceptions = choice.rules().exceptions();
        for modifier in choice.opcode().form().modifiers().filter_map(|field| field.modifier) {
            let is_taken = !exceptions.refused.has(modifier) && !exceptions.neutral.has(modifier);
            if is_taken && !available.contains(&spelling(modifier)) {
                available.push(spelling(modifier));
            }
        }
    }
    Problem::Modifier { available }
}

/// The name by which people know a modifier.
fn spelling(modifier: Modifier) -> &'static str {
    match modifier {
        Modifier::Omod => "mul",
        Modifier::DppCtrl => "quad_perm",
        _ => modifier.name(),
    }
}

/// A choice, and why the statement does not fit it.
struct Attempt {
    choice: &'static Choice,
    misfit: Misfit,
}

/// The fault of the choice that the statement comes nearest to.
#[cold]
pub(super) fn misfit(encoder: &Encoder, statement: &Statement) -> SyntaxError {
    let mut attempts = Vec::new();
    for choice in statement.choices() {
        attempts.extend(
            fit::fit(encoder, statement, choice).err().map(|misfit| Attempt { choice, misfit }),
        );
    }
    let best = attempts.iter().rev().max_by_key(|attempt| attempt.nearness(statement));
    let whole = Span::new(statement.mnemonic_span.start as usize, statement.len);
    let Some(&Attempt { choice, misfit }) = best else { return error(whole, Problem::Expression) };

    let argument_span = |index: u8| {
        statement.arguments().get(usize::from(index)).map_or(whole, |argument| argument.span)
    };
    match misfit {
        Misfit::Pair if statement.dual.len() > 0 => error(statement.dual_span, pair(statement)),
        Misfit::Pair => error(whole, pair(statement)),
        Misfit::Suffix => error(statement.mnemonic_span, suffixes(statement)),
        Misfit::WaveSize => {
            let needed = if encoder.decoder.is_wave64 { 32 } else { 64 };
            error(statement.mnemonic_span, Problem::WaveSize { needed })
        }
        Misfit::OperandCount => {
            let most = statement.meaning.map_or(0, |meaning| meaning.most_operands);
            error(argument_span(most), operand_count(statement))
        }
        Misfit::MissingModifier(modifier) => {
            error(whole, Problem::MissingModifier(spelling(modifier)))
        }
        Misfit::Setting { index, fault } => {
            error(statement.settings()[usize::from(index)].span, problem(fault, choice, statement))
        }
        Misfit::Argument { index, fault } => {
            error(argument_span(index), problem(fault, choice, statement))
        }
        Misfit::Conflict { index, rule } => error(argument_span(index), Problem::Rule(rule)),
        Misfit::SixteenBits if encoder.takes_halves => {
            error(whole, Problem::Rule("with real-true16, 16-bit registers have `.l` or `.h`"))
        }
        Misfit::SixteenBits => {
            error(whole, Problem::Rule("`.l` and `.h` need the feature real-true16"))
        }
    }
}

fn error(span: Span, problem: Problem) -> SyntaxError {
    SyntaxError { span: span.range(), problem }
}

/// How near a statement comes to a choice. The fields are in the order of their weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Nearness {
    /// Whether the choice is of the kind that the statement asks for.
    stage: u8,
    has_the_count: bool,
    has_the_halves: bool,
    /// How far fitting has got.
    step: usize,
    /// A broken rule says more than a wrong class, and a wide class more than a narrow one.
    detail: u32,
}

impl Attempt {
    fn nearness(&self, statement: &Statement) -> Nearness {
        const MODIFIERS: usize = 2;
        const OPERANDS: usize = 100;
        const RULES: usize = 200;
        let lacks_lanes =
            matches!(self.misfit, Misfit::MissingModifier(Modifier::DppCtrl | Modifier::Dpp8));
        let stage = match self.misfit {
            Misfit::Pair => 0,
            _ if lacks_lanes && !asks_for_dpp(statement) => 0,
            Misfit::Suffix => 1,
            Misfit::WaveSize => 2,
            _ => 3,
        };
        let step = match self.misfit {
            _ if lacks_lanes => RULES,
            Misfit::MissingModifier(_) => 1,
            Misfit::Setting { fault: Fault::Rule(_), .. } | Misfit::Conflict { .. } => RULES,
            Misfit::Setting { index, .. } => MODIFIERS + usize::from(index),
            Misfit::OperandCount => OPERANDS - 1,
            Misfit::Argument { index, .. } => OPERANDS + usize::from(index),
            Misfit::SixteenBits => RULES + 1,
            _ => 0,
        };
        let detail = match self.misfit {
            Misfit::Argument { fault: Fault::Class { slot, .. }, .. } => {
                self.choice.rules().classes()[usize::from(slot)].kinds.len()
            }
            Misfit::Setting { fault: Fault::Unknown, .. } => 0,
            _ => u32::MAX,
        };
        let arguments = statement.arguments();
        let names_halves =
            arguments.iter().any(|argument| argument.vector().is_some_and(|v| v.half.is_some()));
        Nearness {
            stage,
            has_the_count: self.choice.kind.is_image()
                || self.choice.opcode().form().slots().len() == arguments.len(),
            has_the_halves: names_halves == (self.choice.sixteen_bits == SixteenBits::Halves),
            step,
            detail,
        }
    }
}

fn asks_for_dpp(statement: &Statement) -> bool {
    let of_dpp = [Modifier::RowMask, Modifier::BankMask, Modifier::BoundCtrl, Modifier::Fi];
    let has = |modifier| statement.modifiers.has(modifier);
    let is_meant = matches!(statement.suffix, Some(Suffix::Dpp | Suffix::E64Dpp))
        || of_dpp.into_iter().any(has);
    // With one of the two ways to choose lanes, the other is not missing.
    is_meant && !has(Modifier::DppCtrl) && !has(Modifier::Dpp8)
}

fn suffixes(statement: &Statement) -> Problem {
    let is_taken =
        |suffix: &Suffix| statement.choices().iter().any(|choice| choice.takes(Some(*suffix)));
    let mut available: Vec<_> =
        Suffix::ALL.into_iter().filter(is_taken).map(Suffix::text).collect();
    // Whatever has only one encoding takes `_e32`, but is not written so.
    if available == ["_e32"] {
        available.clear();
    }
    Problem::Suffix { available }
}

fn problem(fault: Fault, choice: &Choice, statement: &Statement) -> Problem {
    match fault {
        Fault::Class { slot, count } => Problem::Expected(class(choice, slot.into(), count)),
        Fault::Unknown => {
            modifiers(statement.choices().iter().filter(|other| std::ptr::eq(*other, choice)))
        }
        Fault::After(modifier) => Problem::ModifierOrder { before: spelling(modifier) },
        Fault::Range { min, max } => Problem::OutOfRange { min: min.into(), max: max.into() },
        Fault::Rule(rule) => Problem::Rule(rule),
    }
}

/// What may stand in a slot of `count` registers, in words.
fn class(choice: &Choice, index: usize, count: u8) -> String {
    let Some(slot) = choice.opcode().form().slots().nth(index) else { return String::new() };
    let class = choice.rules().classes()[index];
    match slot.field() {
        Some(field) if field.is_off() => return "`off`".to_owned(),
        Some(field) if field.format == Format::Branch => return "a label".to_owned(),
        Some(_) => return "a number".to_owned(),
        None => {}
    }
    let counts = match class.counts {
        0 => count.to_string(),
        set => series(&Vec::from_iter((0..u32::BITS).filter(|count| set >> count & 1 != 0)), "or"),
    };
    let is_half = !matches!(slot.half, Halves::Whole) && choice.sixteen_bits == SixteenBits::Halves;
    let mut alternatives = Vec::new();
    for (kind, one, many) in [
        (Kinds::VGPR, if is_half { "half of a VGPR" } else { "a VGPR" }, "VGPRs"),
        (Kinds::AGPR, "an accumulator", "accumulators"),
        (Kinds::SGPR, "an SGPR", "SGPRs"),
    ] {
        if class.kinds.has(kind) {
            alternatives.push(if counts == "1" {
                one.to_owned()
            } else {
                format!("{counts} {many}")
            });
        }
    }
    if alternatives.is_empty() {
        let vcc = if count == 1 { "`vcc_lo`" } else { "`vcc`" };
        let names = [(Kinds::VCC, vcc), (Kinds::M0, "`m0`"), (Kinds::NULL, "`null`")];
        alternatives.extend(
            names
                .iter()
                .filter(|(kind, _)| class.kinds.has(*kind))
                .map(|(_, name)| name.to_string()),
        );
    }
    if class.kinds.has(Kinds::LITERAL) {
        alternatives.push("a number".to_owned());
    } else if class.kinds.has(Kinds::INLINE) {
        alternatives.push("an inline constant".to_owned());
    }
    let reason = match slot.widths {
        Some((bits, _)) if bits.is_wave_size() => " at this wave size",
        Some(_) => " with these modifiers",
        None => "",
    };
    series(&alternatives, "or") + reason
}
