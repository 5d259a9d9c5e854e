//! The syntax that the tables share.

use std::fs;

/// One line of a table, split at white space.
pub struct Line(Vec<String>);

pub fn read(table: &str) -> Vec<Line> {
    let path = format!("tables/{table}.txt");
    let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| Line(line.split_whitespace().map(str::to_owned).collect())).collect()
}

impl Line {
    pub fn word(&self, index: usize) -> &str {
        &self.0[index]
    }

    pub fn number(&self, index: usize) -> usize {
        self.word(index).parse().expect("a decimal number")
    }

    pub fn words(&self, first: usize) -> impl Iterator<Item = &str> {
        self.0[first..].iter().map(String::as_str)
    }

    pub fn rest(&self, first: usize) -> String {
        self.0[first..].join(" ")
    }

    /// Whether the first word, such as `gfx803..gfx906,gfx1030`, includes line `index` of `isas`.
    fn holds_for(&self, index: usize, isas: &[Line]) -> bool {
        self.word(0).split(',').any(|range| {
            let (first, last) = range.split_once("..").unwrap_or((range, range));
            (isa_index(first, isas)..=isa_index(last, isas)).contains(&index)
        })
    }
}

fn isa_index(name: &str, isas: &[Line]) -> usize {
    isas.iter().position(|isa| isa.word(0) == name).expect("a known instruction set")
}

/// The lines of `table` that hold for line `index` of `isas`.
pub fn for_isa<'a>(table: &'a [Line], index: usize, isas: &[Line]) -> Vec<&'a Line> {
    table.iter().filter(|line| line.holds_for(index, isas)).collect()
}

/// Adjacent bits of an instruction.
#[derive(Clone, Copy, Default)]
pub struct BitRun {
    pub low: usize,
    pub len: usize,
}

impl BitRun {
    /// Reads `11:2+14` as two bits from bit 11, then bit 14; `-` is no bits.
    pub fn parse_all(text: &str) -> Vec<Self> {
        text.split('+').filter(|run| *run != "-").map(Self::parse).collect()
    }

    /// Reads `11:2` or `14`.
    pub fn parse(text: &str) -> Self {
        let (low, len) = text.split_once(':').unwrap_or((text, "1"));
        Self { low: low.parse().expect("a bit number"), len: len.parse().expect("a count of bits") }
    }

    /// The `Run` expression.
    pub fn expression(self) -> String {
        let Self { low, len } = self;
        assert!(low % 32 + len <= 32, "bits {low}:{len} cross from one word into the next");
        format!("Run({low},{len})")
    }
}

/// The `Bits` expression for text such as `11:2+14`.
pub fn bits_expression(text: &str) -> String {
    runs_expression(BitRun::parse_all(text))
}

/// The `Bits` expression for runs, the least significant first.
pub fn runs_expression(mut runs: Vec<BitRun>) -> String {
    assert!(runs.len() <= 3, "a field has more than three runs of bits");
    runs.resize(3, BitRun::default());
    let runs: Vec<_> = runs.into_iter().map(BitRun::expression).collect();
    format!("Bits([{}])", runs.join(","))
}

/// The `Modifier` expression for a name such as `op_sel`.
pub fn modifier_expression(name: &str) -> String {
    let words = name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]);
    format!("Modifier::{}", String::from_iter(words))
}

/// The `ModifierSet` expression for such names.
pub fn modifier_set<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let modifiers: Vec<String> = names.into_iter().map(modifier_expression).collect();
    format!("ModifierSet::of(&[{}])", modifiers.join(","))
}
