//! Compiles the text files in `tables/` to the static arrays that `src/table.rs` includes.
//!
//! Each file's opening comment gives its syntax. A malformed table stops the build.

mod class;
mod effects;
mod forms;
#[path = "../src/table/hash.rs"]
mod hash;
mod isas;
mod mnemonics;
mod places;
mod pool;
mod rules;
mod syntax;

use std::collections::HashMap;
use std::path::Path;
use std::{env, fs};

use forms::{KnownField, KnownForm};
use isas::IsaLines;
use mnemonics::Meanings;
use pool::{Pool, Strings};
use rules::{KnownClass, KnownRules};
use syntax::{for_isa, read};

/// The arrays under construction. An item is the Rust expression that stands for it.
#[derive(Default)]
struct Tables {
    strings: Strings,
    texts: Pool,
    fields: Pool,
    slots: Pool,
    slot_lists: Pool,
    field_lists: Pool,
    forms: Pool,
    opcodes: Pool,
    candidates: Pool,
    routes: Pool,
    isas: Pool,
    effects: effects::Effects,
    classes: Pool,
    class_lists: Pool,
    exceptions: Pool,
    rules: Pool,
    choices: Pool,
    modifier_sets: Pool,
    meaning_lists: Pool,
    mnemonics: Pool,
    buckets: Pool,
    meanings: Meanings,
    classes_by_name: HashMap<String, KnownClass>,
    rules_by_name: HashMap<String, KnownRules>,
    fields_by_name: HashMap<String, KnownField>,
    forms_by_name: HashMap<String, KnownForm>,
}

fn main() {
    println!("cargo::rerun-if-changed=tables");
    let mut tables = Tables::default();
    for field in read("fields") {
        tables.add_field(&field);
    }
    for form in read("forms") {
        tables.add_form(&form);
    }
    for class in read("classes") {
        tables.add_class(&class);
    }
    for rules in read("rules") {
        tables.add_rules(&rules);
    }

    let isas = read("isas");
    let encodings = read("encodings");
    let opcodes = read("opcodes");
    let aliases = read("aliases");
    let names = read("names");
    for (index, isa) in isas.iter().enumerate() {
        tables.add_isa(IsaLines {
            index,
            isa,
            encodings: for_isa(&encodings, index, &isas),
            opcodes: for_isa(&opcodes, index, &isas),
            aliases: for_isa(&aliases, index, &isas),
            names: for_isa(&names, index, &isas),
        });
    }
    tables.add_mnemonics();

    let directory = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&directory).join("tables.rs"), tables.render()).expect("writing tables.rs");
    let effects = tables.effects.render();
    fs::write(Path::new(&directory).join("effects.rs"), effects).expect("writing effects.rs");
}

impl Tables {
    fn render(&self) -> String {
        [
            self.isas.render("ISAS", "Isa"),
            self.routes.render("ROUTES", "Route"),
            self.candidates.render("CANDIDATES", "Span"),
            self.opcodes.render("OPCODES", "Opcode"),
            self.forms.render("FORMS", "Form"),
            self.slot_lists.render("SLOT_LISTS", "u16"),
            self.slots.render("SLOTS", "Slot"),
            self.field_lists.render("FIELD_LISTS", "u16"),
            self.fields.render("FIELDS", "FieldSpec"),
            self.buckets.render("BUCKETS", "u16"),
            self.mnemonics.render("MNEMONICS", "Mnemonic"),
            self.meaning_lists.render("MEANINGS", "Meaning"),
            self.modifier_sets.render("MODIFIER_SETS", "ModifierSet"),
            self.choices.render("CHOICES", "Choice"),
            self.rules.render("RULES", "Rules"),
            self.exceptions.render("EXCEPTIONS", "Exceptions"),
            self.class_lists.render("CLASS_LISTS", "OperandClass"),
            self.classes.render("CLASSES", "OperandClass"),
            self.texts.render("TEXTS", "Text"),
            self.strings.render("STRINGS"),
        ]
        .concat()
    }
}
