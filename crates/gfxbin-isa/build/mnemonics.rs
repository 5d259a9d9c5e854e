//! The index from mnemonics to opcodes, which is the encoder's way into the tables.

use std::collections::{BTreeMap, BTreeSet};

use crate::Tables;
use crate::class::{bus_of, kind_of};
use crate::hash;
use crate::syntax::{Line, modifier_set};

/// A form of an opcode with one of its rules.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Choice {
    /// Choices are tried in the order of this.
    rank: Rank,
    expression: String,
    fewest_operands: usize,
    most_operands: usize,
    field_operands: u16,
    takes_off: bool,
    modifiers: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    first_suffix: u32,
    words: i8,
    /// Keeps the order of `opcodes.txt` otherwise.
    position: usize,
}

/// A form of an opcode that the decoder has been given.
pub struct PlacedForm<'a> {
    /// `SETS ENCODING OPCODE MNEMONIC FORM...`.
    pub line: &'a Line,
    /// One of those: `FORM/RULES`, or `FORM/RULES/RULES`.
    pub item: &'a str,
    /// Its index in `OPCODES`.
    pub opcode: usize,
    pub identity: u32,
}

/// The choices of each mnemonic in one instruction set.
pub type ChoicesByName = BTreeMap<String, Vec<Choice>>;

/// For each mnemonic, the lists of choices that it has, and a bit for each set that has that list.
pub type Meanings = BTreeMap<String, BTreeMap<Vec<Choice>, u32>>;

impl Tables {
    pub fn add_choices(&mut self, placed: &PlacedForm, by_name: &mut ChoicesByName) {
        let &PlacedForm { line, item, opcode, identity } = placed;
        let names: Vec<&str> = item.split('/').collect();
        let form = &self.forms_by_name[names[0]];
        let mnemonics = line.word(3);
        let (stem, dual) = mnemonics.split_once("::").unwrap_or((mnemonics, ""));
        if !dual.is_empty() {
            // The second of a pair is looked up too, though it may never be the first.
            self.meanings.entry(dual.to_owned()).or_default();
        }
        let kind = kind_of(line.word(1), stem);
        let bus = if form.ends_in_vcc { "WithVcc" } else { bus_of(line.word(1), mnemonics) };

        let ways: &[&str] = if names.len() > 2 { &["Halves", "Wholes"] } else { &["None"] };
        for (way, name) in ways.iter().zip(&names[1..]) {
            let Some(rules) = self.rules_by_name.get(*name) else { continue };
            let suffixes = rules.suffixes;
            let choices = by_name.entry(stem.to_owned()).or_default();
            choices.push(Choice {
                rank: Rank {
                    first_suffix: suffixes.trailing_zeros(),
                    words: form.words,
                    position: choices.len(),
                },
                expression: format!(
                    "Choice{{identity:{identity},opcode:{opcode},rules:{},suffixes:{suffixes},\
                     sixteen_bits:SixteenBits::{way},kind:Kind::{kind},bus:Bus::{bus}}}",
                    rules.index
                ),
                fewest_operands: form.operands - rules.optional_operands,
                most_operands: form.operands,
                field_operands: form.field_operands,
                takes_off: form.takes_off || stem.starts_with("image_sample"),
                modifiers: [&form.modifiers[..], &rules.extra_modifiers].concat(),
            });
        }
    }

    /// Each of `aliases` is `SETS ALIAS MNEMONIC`.
    pub fn add_meanings(&mut self, isa: usize, mut by_name: ChoicesByName, aliases: &[&Line]) {
        by_name.values_mut().for_each(|choices| choices.sort());
        for alias in aliases {
            by_name.insert(alias.word(1).to_owned(), by_name[alias.word(2)].clone());
        }
        for (name, choices) in by_name {
            *self.meanings.entry(name).or_default().entry(choices).or_default() |= 1 << isa;
        }
    }

    /// Lays out the hash table, once every instruction set has been added.
    pub fn add_mnemonics(&mut self) {
        let mut buckets = vec![u16::MAX; hash::BUCKETS];
        assert!(2 * self.meanings.len() <= hash::BUCKETS, "the table of mnemonics is too full");
        for (name, lists) in std::mem::take(&mut self.meanings) {
            let meanings =
                lists.iter().map(|(choices, &isas)| self.meaning(choices, isas)).collect();
            let meanings = self.meaning_lists.span(meanings);
            let text = self.strings.text(&name);
            let index =
                self.mnemonics.index(format!("Mnemonic{{name:{text},meanings:{meanings}}}"));

            let mut bucket = hash::bucket(name.as_bytes());
            while buckets[bucket] != u16::MAX {
                bucket = (bucket + 1) % hash::BUCKETS;
            }
            buckets[bucket] = index as u16;
        }
        self.buckets.span(buckets.iter().map(u16::to_string).collect());
    }

    fn meaning(&mut self, choices: &[Choice], isas: u32) -> String {
        let expressions = choices.iter().map(|choice| choice.expression.clone()).collect();
        let first_choice = self.choices.start(expressions);
        let choice_count = choices.len();
        let fewest_operands =
            choices.iter().map(|choice| choice.fewest_operands).min().unwrap_or(0);
        let most_operands = choices.iter().map(|choice| choice.most_operands).max().unwrap_or(0);
        let takes_off = choices.iter().any(|choice| choice.takes_off);
        let field_operands = choices[0].field_operands;
        let modifiers = choices.iter().flat_map(|choice| &choice.modifiers).map(String::as_str);
        let modifiers = self.modifier_sets.index(modifier_set(BTreeSet::from_iter(modifiers)));
        format!(
            "Meaning{{isas:{isas},first_choice:{first_choice},choice_count:{choice_count},\
             fewest_operands:{fewest_operands},most_operands:{most_operands},\
             field_operands:{field_operands},takes_off:{takes_off},modifiers:{modifiers}}}"
        )
    }
}
