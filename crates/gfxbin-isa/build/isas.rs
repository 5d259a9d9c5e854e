//! `encodings.txt`, `opcodes.txt`, `aliases.txt` and `names.txt`: what each instruction set has.

use std::collections::{BTreeMap, HashMap};

use crate::Tables;
use crate::class::class_of;
use crate::mnemonics::{ChoicesByName, PlacedForm};
use crate::syntax::{BitRun, Line};

/// In the order of `Names` in `src/table.rs`.
const NAME_TABLES: [&str; 6] = ["register", "pair", "hwreg", "sendmsg", "dpp", "version"];

/// The top bits of an instruction that select a route.
const ROUTE_BITS: usize = 9;
const NO_ROUTE: &str = "Route{opcode:Run(0,0),candidates:Span(0,0)}";

/// A line of `encodings.txt`.
struct Encoding<'a> {
    name: &'a str,
    /// The top bits, in binary.
    prefix: &'a str,
    opcode: BitRun,
}

impl<'a> Encoding<'a> {
    fn parse(line: &'a Line) -> Self {
        let opcode = BitRun::parse_all(line.word(3)).first().copied().unwrap_or_default();
        Self { name: line.word(1), prefix: line.word(2), opcode }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct OpcodeKey<'a> {
    encoding: &'a str,
    number: usize,
}

struct Candidate<'a> {
    rank: i8,
    expression: String,
    line: &'a Line,
    item: &'a str,
}

/// A line of `isas.txt`, and the lines of the other tables that hold for it.
pub struct IsaLines<'a> {
    pub index: usize,
    pub isa: &'a Line,
    pub encodings: Vec<&'a Line>,
    pub opcodes: Vec<&'a Line>,
    pub aliases: Vec<&'a Line>,
    pub names: Vec<&'a Line>,
}

impl Tables {
    pub fn add_isa(&mut self, lines: IsaLines) {
        let IsaLines { index, isa, encodings, opcodes, aliases, names } = lines;
        let mut placed = Vec::new();
        let routes = self.routes_of(encodings, opcodes, &mut placed);
        let routes = self.routes.span(routes);
        let names = NAME_TABLES.map(|table| self.add_names(table, &names)).join(",");
        let processors = self.strings.text(&isa.rest(0));
        self.isas.index(format!(
            "Isa{{index:{index},processors:{processors},routes:{routes},names:[{names}]}}"
        ));

        let mut choices = ChoicesByName::new();
        for form in &placed {
            self.add_choices(form, &mut choices);
        }
        self.add_meanings(index, choices, &aliases);
    }

    /// For each value of the top bits, where its opcodes are. Their forms join `placed`.
    fn routes_of<'a>(
        &mut self,
        encodings: Vec<&Line>,
        opcodes: Vec<&'a Line>,
        placed: &mut Vec<PlacedForm<'a>>,
    ) -> Vec<String> {
        let mut lines_by_opcode: HashMap<OpcodeKey, Vec<&Line>> = HashMap::new();
        for line in opcodes {
            let key = OpcodeKey { encoding: line.word(1), number: line.number(2) };
            lines_by_opcode.entry(key).or_default().push(line);
        }

        let mut encodings: Vec<_> = encodings.into_iter().map(Encoding::parse).collect();
        // A longer prefix overrides a shorter one.
        encodings.sort_by_key(|encoding| encoding.prefix.len());
        let mut routes = vec![NO_ROUTE.to_owned(); 1 << ROUTE_BITS];
        for Encoding { name, prefix, opcode } in encodings {
            let top_bits = usize::from_str_radix(prefix, 2).expect("a binary prefix");
            let mut candidates = Vec::new();
            for number in 0..1 << opcode.len {
                let lines = lines_by_opcode.get(&OpcodeKey { encoding: name, number });
                let lines = lines.map_or(&[][..], Vec::as_slice);
                let identity = top_bits << (32 - prefix.len()) | number << opcode.low;
                candidates.push(self.add_candidates(lines, identity as u32, placed));
            }
            let candidates = self.candidates.span(candidates);
            let route = format!("Route{{opcode:{},candidates:{candidates}}}", opcode.expression());

            let free_bits = ROUTE_BITS - prefix.len();
            let first = top_bits << free_bits;
            routes[first..first + (1 << free_bits)].fill(route);
        }
        routes
    }

    /// Every form of one opcode number, in the order in which the decoder tries them. Each line is
    /// `SETS ENCODING OPCODE MNEMONIC FORM/RULES...`.
    fn add_candidates<'a>(
        &mut self,
        lines: &[&'a Line],
        identity: u32,
        placed: &mut Vec<PlacedForm<'a>>,
    ) -> String {
        let mut candidates = Vec::new();
        for line in lines {
            let mnemonics = line.word(3);
            let (stem, dual) = mnemonics.split_once("::").unwrap_or((mnemonics, ""));
            let class = class_of(stem);
            let effects = self.effects.index(line.word(1), stem, dual);
            for item in line.words(4) {
                let form = &self.forms_by_name[item.split('/').next().unwrap_or(item)];
                let mnemonic = self.strings.text(&format!("{stem}{}", form.suffix));
                let dual = self.strings.text(dual);
                let encoding = self.strings.text(line.word(1));
                let index = form.index;
                let expression =
                    format!("op({mnemonic},{dual},{encoding},{index},Class::{class},{effects})");
                candidates.push(Candidate { rank: form.rank, expression, line, item });
            }
        }
        candidates.sort_by_key(|candidate| candidate.rank);
        let expressions = Vec::from_iter(candidates.iter().map(|one| one.expression.clone()));
        let first = self.opcodes.start(expressions.clone());
        for (Candidate { line, item, .. }, opcode) in candidates.into_iter().zip(first..) {
            placed.push(PlacedForm { line, item, opcode, identity });
        }
        self.opcodes.span(expressions)
    }

    /// A text for each value up to the last with a name. Each line is `SETS TABLE VALUE NAME`.
    fn add_names(&mut self, table: &str, lines: &[&Line]) -> String {
        let lines = lines.iter().filter(|line| line.word(1) == table);
        let names: BTreeMap<_, _> = lines.map(|line| (line.number(2), line.rest(3))).collect();
        let count = names.keys().last().map_or(0, |last| last + 1);
        let mut texts = Vec::new();
        for value in 0..count {
            texts.push(self.strings.text(names.get(&value).map_or("", String::as_str)));
        }
        self.texts.span(texts)
    }
}
