//! Compiles the text files in `tables/` to the static arrays that `src/table.rs` includes.
//!
//! Each file's opening comment gives its syntax. A malformed table stops the build.

mod pool;
mod rows;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::{env, fs};

use pool::{Pool, Strings};
use rows::{Row, bit_runs, bits, class, read, run};

const NAME_TABLES: [&str; 6] = ["register", "pair", "hwreg", "sendmsg", "dpp", "version"];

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
    /// By name: the index in `fields`, and whether some values of the field are invalid.
    field_ids: HashMap<String, (usize, bool)>,
    form_ids: HashMap<String, FormId>,
}

struct FormId {
    index: usize,
    suffix: String,
    /// Forms are tried in the order of this.
    rank: i8,
}

fn main() {
    println!("cargo::rerun-if-changed=tables");
    let mut tables = Tables::default();
    read("fields").iter().for_each(|row| tables.add_field(row));
    read("forms").iter().for_each(|row| tables.add_form(row));

    let sets = read("isas");
    let [encodings, opcodes, names] = ["encodings", "opcodes", "names"].map(read);
    let mut isas = Pool::default();
    let mut routes = Pool::default();
    for (index, set) in sets.iter().enumerate() {
        let holds = |row: &&Row| row.holds_for(index, &sets);
        let routes = routes
            .span(tables.routes(encodings.iter().filter(holds), opcodes.iter().filter(holds)));
        let names = NAME_TABLES.map(|table| {
            tables.names(names.iter().filter(|row| row.word(1) == table).filter(holds))
        });
        let (processors, names) = (tables.strings.text(&set.rest(0)), names.join(","));
        isas.index(format!("Isa{{processors:{processors},routes:{routes},names:[{names}]}}"));
    }

    let source = [
        isas.render("ISAS", "Isa"),
        routes.render("ROUTES", "Route"),
        tables.candidates.render("CANDIDATES", "Span"),
        tables.opcodes.render("OPCODES", "Opcode"),
        tables.forms.render("FORMS", "Form"),
        tables.slot_lists.render("SLOT_LISTS", "u16"),
        tables.slots.render("SLOTS", "Slot"),
        tables.field_lists.render("FIELD_LISTS", "u16"),
        tables.fields.render("FIELDS", "FieldSpec"),
        tables.texts.render("TEXTS", "Text"),
        tables.strings.render("STRINGS"),
    ];
    let directory = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&directory).join("tables.rs"), source.concat()).expect("writing tables.rs");
}

impl Tables {
    fn add_field(&mut self, row: &Row) {
        let id = row.word(0);
        let name = self.strings.text(id.split('.').next().unwrap_or(id));
        let (mut texts, mut has_gaps) = (Vec::new(), false);
        let format = match row.word(2) {
            "=" => {
                for text in row.rest(3).split(';') {
                    has_gaps |= text == "!";
                    texts.push(self.strings.text(text));
                }
                "Listed"
            }
            format => format,
        };
        let (bits, texts) = (bits(row.word(1)), self.texts.span(texts));
        let field =
            format!("FieldSpec{{name:{name},bits:{bits},format:Format::{format},texts:{texts}}}");
        self.field_ids.insert(id.to_owned(), (self.fields.index(field), has_gaps));
    }

    fn add_form(&mut self, row: &Row) {
        let (mut mask, mut value) = ([0u32; 8], [0u32; 8]);
        for (place, bits) in row.word(3).split(',').filter_map(|fixed| fixed.split_once('=')) {
            let (low, len) = bit_runs(place)[0];
            mask[low / 32] |= u32::MAX >> (32 - len) << (low % 32);
            value[low / 32] |= u32::from_str_radix(bits, 16).expect("hex digits") << (low % 32);
        }

        assert_eq!(mask[4..7], [0; 3], "the decoder does not test these words");

        let mut items = row.words(4);
        let (mut slots, mut modifiers, mut checked) = (Vec::new(), Vec::new(), Vec::new());
        let mut joint = "Space";
        for item in items.by_ref().take_while(|item| *item != "|") {
            joint = match item {
                "_" => "Space",
                "__" => "TwoSpaces",
                "+" => "List",
                "::" => "Dual",
                _ => {
                    let slot = self.slot(item, joint, &mut checked);
                    slots.push(self.slots.index(slot).to_string());
                    "Comma"
                }
            };
        }
        modifiers.extend(items.map(|name| self.field(name, &mut checked)));

        let words: i8 = row.word(2).parse().expect("a count of words");
        let slots = self.slot_lists.span(slots);
        let [modifiers, checked] = [modifiers, checked].map(|list| self.field_lists.span(list));
        let index = self.forms.index(format!(
            "Form{{mask:{mask:?},value:{value:?},words:{words},\
             slots:{slots},modifiers:{modifiers},checked:{checked}}}"
        ));
        let suffix = row.word(1).trim_matches('-').to_owned();
        // A longer form starts like a shorter one, so it goes first. But the source that announces
        // DPP or SDWA is invalid in a form that reads it, and that form is by far the commonest.
        let reads_source =
            row.words(4).any(|item| item.starts_with(["s(0:9", "s(32:9"][usize::from(words > 1)]));
        let is_plain = reads_source
            && matches!(suffix.as_str(), "_e32" | "_e64" | "")
            && row.word(0).starts_with("vop");
        let rank = if is_plain && words < 4 { -7 } else { -2 * words };
        self.form_ids.insert(row.word(0).to_owned(), FormId { index, suffix, rank });
    }

    /// The index of a field, which joins `checked` if the decoder must test its value.
    fn field(&self, name: &str, checked: &mut Vec<String>) -> String {
        let (index, has_gaps) = self.field_ids[name];
        checked.extend(has_gaps.then(|| index.to_string()));
        index.to_string()
    }

    fn slot(&mut self, item: &str, joint: &str, checked: &mut Vec<String>) -> String {
        let Some((kind, arguments)) = item.trim_end_matches(')').split_once('(') else {
            let field = self.field(item, checked);
            return format!("Slot{{joint:Joint::{joint},field:Some({field}),..Slot::S}}");
        };
        let members = arguments.split(',').map(|argument| match argument.split_once('=') {
            Some((name @ ("base" | "shift" | "width" | "bank"), n)) => format!("{name}:{n}"),
            Some(("half", half)) => format!("half:Halves::{half}"),
            Some(("widths", sizes)) => {
                let (place, widths) = sizes.split_once('/').expect("bits/widths");
                let count =
                    |digit: char| digit.to_digit(36).map_or('!', |n| char::from(b'0' + n as u8));
                let widths = self.strings.text(&widths.chars().map(count).collect::<String>());
                format!("widths:Some(({},{widths}))", bits(place))
            }
            Some((flag, bit)) => format!("{flag}:Flag({bit})"),
            None if argument == "strict" => "width:Slot::STRICT".to_owned(),
            None if argument == "acc" => "acc:Flag::SET".to_owned(),
            None if argument.starts_with(char::is_uppercase) => {
                format!("number:Number::{argument}")
            }
            None => format!("code:{}", run(bit_runs(argument)[0])),
        });
        let members = members.collect::<Vec<_>>().join(",");
        format!("Slot{{joint:Joint::{joint},{members},..Slot::{}}}.finish()", kind.to_uppercase())
    }

    /// One instruction set's routes: for each value of the top nine bits, where its opcodes are.
    fn routes<'a>(
        &mut self,
        encodings: impl Iterator<Item = &'a Row>,
        opcodes: impl Iterator<Item = &'a Row>,
    ) -> Vec<String> {
        let mut rows = HashMap::<_, Vec<&Row>>::new();
        opcodes.for_each(|row| rows.entry((row.word(1), row.number(2))).or_default().push(row));

        let mut routes = vec!["Route{opcode:Run(0,0),candidates:Span(0,0)}".to_owned(); 512];
        let mut encodings = Vec::from_iter(encodings);
        // A longer prefix overrides a shorter one.
        encodings.sort_by_key(|encoding| encoding.word(2).len());
        for encoding in encodings {
            let (name, prefix, opcode) = (encoding.word(1), encoding.word(2), encoding.word(3));
            let opcode = bit_runs(opcode).first().copied().unwrap_or_default();
            let candidates = (0..1 << opcode.1)
                .map(|number| self.candidates(rows.get(&(name, number)).map_or(&[], Vec::as_slice)))
                .collect();
            let (opcode, candidates) = (run(opcode), self.candidates.span(candidates));
            let free_bits = 9 - prefix.len();
            let first = usize::from_str_radix(prefix, 2).expect("a binary prefix") << free_bits;
            routes[first..first + (1 << free_bits)]
                .fill(format!("Route{{opcode:{opcode},candidates:{candidates}}}"));
        }
        routes
    }

    /// Every form of one opcode number, in the order in which the decoder tries them.
    fn candidates(&mut self, rows: &[&Row]) -> String {
        let mut opcodes = Vec::new();
        for row in rows {
            let (stem, dual) = row.word(3).split_once("::").unwrap_or((row.word(3), ""));
            for form in row.words(4) {
                let FormId { index, suffix, rank } = &self.form_ids[form];
                let [mnemonic, dual, encoding] = [&format!("{stem}{suffix}"), dual, row.word(1)]
                    .map(|text| self.strings.text(text));
                let class = class(stem);
                opcodes.push((
                    *rank,
                    format!("op({mnemonic},{dual},{encoding},{index},Class::{class})"),
                ));
            }
        }
        opcodes.sort_by_key(|(rank, _)| *rank);
        self.opcodes.span(opcodes.into_iter().map(|(_, opcode)| opcode).collect())
    }

    fn names<'a>(&mut self, rows: impl Iterator<Item = &'a Row>) -> String {
        let names: BTreeMap<_, _> = rows.map(|row| (row.number(2), row.rest(3))).collect();
        let count = names.keys().last().map_or(0, |last| last + 1);
        let texts = (0..count).map(|n| self.strings.text(names.get(&n).map_or("", String::as_str)));
        self.texts.span(texts.collect())
    }
}
