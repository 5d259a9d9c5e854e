//! Learning every instruction set and merging them into the text of the tables.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use gfxbin_isa::Processor;

use super::field::TextField;
use super::layout::encodings;
use super::learn::{Form, OperandSource};
use super::llvm::Llvm;
use super::names::NamedValue;
use super::rules::Rules;
use super::rules::aliases::Alias;
use super::sets::{self, LearnedSet, RuledOpcode};
use super::word::{ranges, spell};

const HEADER: &str = "# Written by `cargo xtask isa`. Do not edit.\n";

const ENCODINGS: &str = "\
# SETS NAME PREFIX OPCODE
# PREFIX is the top bits of the first word. Bits are written LOW:COUNT, with bit 32 the lowest of
# the second word; `-` is no bits.
";

const OPCODES: &str = "\
# SETS ENCODING OPCODE MNEMONIC FORM/RULES...
# Of the forms that fit, the longest decodes the instruction, and of those the first.
# `::` joins a VOPD pair. RULES is a name from rules.txt, or `-` if no text is assembled to the
# form. A form with halves of registers has a second: for text that names whole registers instead.
";

const FORMS: &str = "\
# NAME SUFFIX WORDS FIXED OPERAND... | MODIFIER...
# SUFFIX ends the mnemonic, WORDS leaves out any literal, and FIXED is BITS=HEX,... Bit 224 stands
# for wave64. A modifier is a name from fields.txt. So is an operand, unless it is a source:
#   s(BITS,...)      scalar registers and constants below 256, vector registers from there
#   v(BITS,...)      the same plus 256
#   base=, shift=    the source is base + (BITS << shift)
#   width=           the count of registers
#   widths=BITS/...  the count in base 36 for each value of BITS; at `!` the instruction is invalid
#                    if `strict`, and otherwise every operand has its `width`
#   F16, I64, ...    the type of a constant (`Number`)
#   others           the members of `Slot` in src/table.rs; a flag gives its bit
# Commas separate operands in the text, except at `_` and `__` (one or two spaces), `+` (within an
# image address) and `::` (the second half of a VOPD pair).
";

const FIELDS: &str = "\
# NAME BITS FORMAT, or NAME BITS = TEXT;TEXT;... with a text for each value, where `!` is invalid.
# `+` joins scattered bits, the least significant first. FORMAT is a `Format` in src/table.rs.
";

const RULES: &str = "\
# NAME SUFFIXES CANONICAL CLASS... | EXCEPTION...
# What the assembler takes in a form. SUFFIXES may end the mnemonic. CANONICAL is the words, in
# hexadecimal, of the bits that the text leaves open: the ignored ones, and the defaults of the
# modifiers. Each operand has a CLASS from classes.txt. The form's modifiers are optional, but for:
#   required:M     M must be there
#   refused:M      M must not be there
#   neutral:M      M may be there only with the value that it has by default
#   dropped:M      M may be there, though the form has no bits for it
#   zero:M[N]      element N of M must be 0
#   either:true16  LLVM takes the text with its feature real-true16 on, and also with it off
";

const CLASSES: &str = "\
# NAME WORD...
# What may stand as an operand. A word in lower case is one of `Kinds` in src/table/rules.rs.
#   F16, I64, ...    the type to which a constant is converted (`Number`)
#   tested=TYPE      the type by which a constant is taken or refused, before it is converted
#   counts=N,...     the counts of registers that are taken, in the place of the form's width
";

const ALIASES: &str = "# SETS ALIAS MNEMONIC\n";

const NAMES: &str = "# SETS TABLE VALUE NAME\n";

/// A generated file.
pub struct Table {
    pub name: &'static str,
    pub text: String,
}

impl Table {
    fn new(name: &'static str, syntax: &str, rows: &str) -> Self {
        Self { name, text: format!("{HEADER}{syntax}{rows}") }
    }
}

/// `isas` is the text of `isas.txt`, whose rows start with the processor that stands for a set.
pub fn generate(llvm: Llvm, isas: &str) -> Result<Vec<Table>> {
    let mut processors = Vec::new();
    for line in isas.lines().filter(|line| !line.starts_with('#')) {
        let name = line.split(' ').next().unwrap_or_default();
        processors.push(Processor::named(name).with_context(|| format!("no processor {name}"))?);
    }
    let mut merged = MergedSets::default();
    for (index, set) in sets::learn(llvm, &processors)?.iter().enumerate() {
        merged.add_set(index, set);
    }
    Ok(vec![
        Table::new("encodings.txt", ENCODINGS, &merged.encodings.render(&processors)),
        Table::new("opcodes.txt", OPCODES, &merged.opcodes.render(&processors)),
        Table::new("forms.txt", FORMS, &merged.forms.render()),
        Table::new("fields.txt", FIELDS, &merged.fields.render()),
        Table::new("rules.txt", RULES, &merged.rules.render()),
        Table::new("classes.txt", CLASSES, &merged.classes.render()),
        Table::new("aliases.txt", ALIASES, &merged.aliases.render(&processors)),
        Table::new("names.txt", NAMES, &merged.names.render(&processors)),
    ])
}

/// A mnemonic's stem and the suffix that names its encoding, if it has one.
pub fn split_suffix(mnemonic: &str) -> (&str, &'static str) {
    for suffix in ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"] {
        if let Some(stem) = mnemonic.strip_suffix(suffix) {
            return (stem, suffix);
        }
    }
    (mnemonic, "")
}

/// The rows of every table, each written once for all the sets that have it.
#[derive(Default)]
struct MergedSets {
    encodings: SharedRows,
    opcodes: SharedRows,
    names: SharedRows,
    aliases: SharedRows,
    forms: Definitions,
    fields: Definitions,
    rules: Definitions,
    classes: Definitions,
}

impl MergedSets {
    fn add_set(&mut self, index: usize, set: &LearnedSet) {
        for encoding in encodings(set.processor) {
            let opcode_bits = spell(&encoding.opcode.positions());
            let text = format!("{} {} {opcode_bits}", encoding.name, encoding.prefix);
            self.encodings.add(RowKey::new(encoding.name, 0), text, index);
        }
        for opcode in &set.opcodes {
            self.add_opcode(index, opcode);
        }
        for &NamedValue { table, value, ref name } in &set.names {
            self.names.add(RowKey::new(table, value), format!("{table} {value} {name}"), index);
        }
        for Alias { name, stem } in &set.aliases {
            self.aliases.add(RowKey::new(name, 0), format!("{name} {stem}"), index);
        }
    }

    /// An opcode has a row for each stem among its mnemonics.
    fn add_opcode(&mut self, set_index: usize, learned: &RuledOpcode) {
        let &RuledOpcode { encoding, opcode, ref forms } = learned;
        let mut form_names_by_stem = BTreeMap::<&str, Vec<String>>::new();
        for ruled in forms {
            let mut names = vec![self.form_name(encoding, &ruled.form)];
            for rules in &ruled.rules {
                names.push(rules.as_ref().map_or("-".to_owned(), |rules| self.rules_name(rules)));
            }
            let (stem, _) = split_suffix(&ruled.form.mnemonic);
            form_names_by_stem.entry(stem).or_default().push(names.join("/"));
        }
        for (stem, form_names) in form_names_by_stem {
            let text = format!("{encoding} {opcode} {stem} {}", form_names.join(" "));
            self.opcodes.add(RowKey::new(encoding, opcode), text, set_index);
        }
    }

    fn form_name(&mut self, encoding: &str, form: &Form) -> String {
        let (_, suffix) = split_suffix(&form.mnemonic);
        let mut words =
            vec![or_dash(suffix.to_owned()), form.words.to_string(), spell_fixed_bits(form)];
        for operand in &form.operands {
            words.extend(operand.joint.mark().map(str::to_owned));
            words.push(match &operand.source {
                OperandSource::Slot(slot) => slot.clone(),
                OperandSource::Field(field) => self.field_name(field),
            });
        }
        if !form.modifiers.is_empty() {
            words.push("|".to_owned());
        }
        for modifier in &form.modifiers {
            words.push(self.field_name(modifier));
        }
        self.forms.name(encoding, &words.join(" "))
    }

    fn rules_name(&mut self, rules: &Rules) -> String {
        let canonical = rules.canonical;
        let length = canonical.0.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1);
        let canonical = canonical.hex(length).replace(' ', ",");
        let mut words = vec![or_dash(rules.suffixes.join(",")), or_dash(canonical)];
        for class in &rules.classes {
            // The first kind makes the name tell something.
            let first_kind = class.split(' ').next().filter(|&kind| kind != "-");
            words.push(self.classes.name(first_kind.unwrap_or("keyword"), class));
        }
        if !rules.exceptions.is_empty() {
            words.push("|".to_owned());
            words.extend_from_slice(&rules.exceptions);
        }
        self.rules.name("", &words.join(" "))
    }

    fn field_name(&mut self, field: &TextField) -> String {
        self.fields.name(&field.name, &field.definition)
    }
}

/// `BITS=HEX,...`, or `-` for none.
fn spell_fixed_bits(form: &Form) -> String {
    let mut settings = Vec::new();
    for range in ranges(&form.fixed.ones()) {
        settings.push(format!("{range}={:x}", form.example.get(range)));
    }
    or_dash(settings.join(","))
}

fn or_dash(text: String) -> String {
    if text.is_empty() { "-".to_owned() } else { text }
}

/// Rows that start with the instruction sets that have them.
#[derive(Default)]
struct SharedRows(BTreeMap<RowKey, Vec<SharedRow>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RowKey {
    /// An encoding, a table of names or an alias.
    group: String,
    /// An opcode, or a named value.
    number: u32,
}

impl RowKey {
    fn new(group: &str, number: u32) -> Self {
        Self { group: group.to_owned(), number }
    }
}

struct SharedRow {
    text: String,
    /// Indices of instruction sets, ascending.
    sets: Vec<usize>,
}

impl SharedRows {
    fn add(&mut self, key: RowKey, text: String, set: usize) {
        let rows = self.0.entry(key).or_default();
        match rows.iter_mut().find(|row| row.text == text) {
            Some(row) => row.sets.push(set),
            None => rows.push(SharedRow { text, sets: vec![set] }),
        }
    }

    fn render(&self, processors: &[&Processor]) -> String {
        let mut out = String::new();
        for row in self.0.values().flatten() {
            out += &format!("{} {}\n", spell_sets(&row.sets, processors), row.text);
        }
        out
    }
}

/// As in `gfx803,gfx1010..gfx1030`.
fn spell_sets(sets: &[usize], processors: &[&Processor]) -> String {
    let mut parts = Vec::new();
    for run in sets.chunk_by(|previous, next| previous + 1 == *next) {
        parts.push(match *run {
            [first, .., last] => format!("{}..{}", processors[first], processors[last]),
            _ => processors[run[0]].to_string(),
        });
    }
    parts.join(",")
}

/// Definitions that are written once. Each is named by a stem and a hash of its text, so that a new
/// one renames no other.
#[derive(Default)]
struct Definitions {
    by_name: BTreeMap<String, String>,
}

impl Definitions {
    fn name(&mut self, stem: &str, definition: &str) -> String {
        let digest = digest(definition);
        let name = if stem.is_empty() { digest } else { format!("{stem}.{digest}") };
        let known = self.by_name.entry(name.clone()).or_insert_with(|| definition.to_owned());
        assert_eq!(known, definition, "two definitions are named {name}: lengthen the digest");
        name
    }

    fn render(&self) -> String {
        self.by_name.iter().map(|(name, definition)| format!("{name} {definition}\n")).collect()
    }
}

/// Six characters of the text's FNV-1a hash.
fn digest(text: &str) -> String {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    for byte in text.bytes() {
        hash = (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    }
    (0..6)
        .filter_map(|place| char::from_digit((hash / 36_u64.pow(place) % 36) as u32, 36))
        .collect()
}
