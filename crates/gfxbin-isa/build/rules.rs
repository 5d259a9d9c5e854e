//! `classes.txt` and `rules.txt`: what the assembler takes in a form.

use crate::Tables;
use crate::syntax::{Line, modifier_set};

/// In the order of `Suffix` in `src/table/mnemonic.rs`, which is that in which LLVM tries them.
const SUFFIXES: [&str; 5] = ["_e32", "_e64", "_sdwa", "_dpp", "_e64_dpp"];

/// In the order of `Exceptions::ARRAYS` in `src/table/rules.rs`.
const ARRAYS: [&str; 4] = ["op_sel", "op_sel_hi", "neg_lo", "neg_hi"];

pub struct KnownClass {
    index: usize,
    is_optional: bool,
}

pub struct KnownRules {
    pub index: usize,
    /// A bit for each of [`SUFFIXES`].
    pub suffixes: u8,
    /// The modifiers that are taken whether or not the form has them.
    pub extra_modifiers: Vec<String>,
    pub optional_operands: usize,
}

impl Tables {
    /// `line` is `NAME WORD...`.
    pub fn add_class(&mut self, line: &Line) {
        let mut kinds = Vec::new();
        let mut number = "B32";
        let mut tested_as = "None".to_owned();
        let mut counts = 0;
        for word in line.words(1).filter(|&word| word != "-") {
            if let Some(list) = word.strip_prefix("counts=") {
                let numbers = list.split(',').map(|count| count.parse::<u32>().expect("a count"));
                counts = numbers.map(|count| 1 << count).sum();
            } else if let Some(other) = word.strip_prefix("tested=") {
                tested_as = format!("Some(Number::{other})");
            } else if word.starts_with(char::is_uppercase) {
                number = word;
            } else {
                kinds.push(format!("Kinds::{}", word.to_uppercase()));
            }
        }
        let kinds = kinds.join(",");
        let index = self.classes.index(format!(
            "OperandClass{{kinds:Kinds::all_of(&[{kinds}]),number:Number::{number},\
             tested_as:{tested_as},counts:{counts}}}"
        ));
        let is_optional = line.words(1).any(|word| word == "optional");
        self.classes_by_name.insert(line.word(0).to_owned(), KnownClass { index, is_optional });
    }

    /// `line` is `NAME SUFFIXES CANONICAL CLASS... | EXCEPTION...`.
    pub fn add_rules(&mut self, line: &Line) {
        let mut items = line.words(3);
        let classes = items.by_ref().take_while(|&item| item != "|");
        let classes: Vec<&KnownClass> = classes.map(|name| &self.classes_by_name[name]).collect();
        let optional_operands = classes.iter().filter(|class| class.is_optional).count();
        let classes = classes.iter().map(|class| format!("CLASSES[{}]", class.index)).collect();
        let classes = self.class_lists.span(classes);
        let exceptions = Exceptions(items.collect());

        let mut canonical = [0; 4];
        for (index, digits) in line.word(2).split(',').filter(|&word| word != "-").enumerate() {
            canonical[index] = u32::from_str_radix(digits, 16).expect("hex digits");
        }
        let is_for_either_true16 = exceptions.names("either").any(|name| name == "true16");
        let needs_modifiers = exceptions.names("required").next().is_some();
        let extra_modifiers = exceptions.names("neutral").chain(exceptions.names("dropped"));
        let extra_modifiers = extra_modifiers.map(str::to_owned).collect();
        let exceptions = self.exceptions.index(exceptions.expression());
        let index = self.rules.index(format!(
            "Rules{{canonical:{canonical:?},classes:{classes},exceptions:{exceptions},\
             optional_operands:{optional_operands},is_for_either_true16:{is_for_either_true16},\
             needs_modifiers:{needs_modifiers}}}"
        ));

        let listed = line.word(1).split(',');
        let positions = listed.filter_map(|suffix| SUFFIXES.iter().position(|&s| s == suffix));
        let suffixes = positions.map(|position| 1 << position).sum();
        let known = KnownRules { index, suffixes, extra_modifiers, optional_operands };
        self.rules_by_name.insert(line.word(0).to_owned(), known);
    }
}

/// Each is `STATE:NAME`.
struct Exceptions<'a>(Vec<&'a str>);

impl Exceptions<'_> {
    fn names(&self, state: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(move |item| item.strip_prefix(state)?.strip_prefix(':'))
    }

    fn expression(&self) -> String {
        let states = ["required", "refused", "neutral", "dropped"];
        let sets = states.map(|state| format!("{state}:{}", modifier_set(self.names(state))));
        let zero_elements = ARRAYS.map(|array| {
            let is_zero =
                |element: &u8| self.0.contains(&format!("zero:{array}[{element}]").as_str());
            (0..4).filter(is_zero).map(|element| 1 << element).sum::<u8>()
        });
        format!("Exceptions{{{},zero_elements:{zero_elements:?}}}", sets.join(","))
    }
}
