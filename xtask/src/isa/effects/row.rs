//! One line of `effects.txt`, without its mnemonic and its condition.

use std::collections::BTreeSet;
use std::fmt;

use gfxbin_isa::{Half, Instruction, RegisterId, Value};

use super::probe::{Registers, Uses};
use super::samples::indices;

const IMPLICIT: [&str; 5] = ["vcc", "exec", "scc", "m0", "flat_scratch"];

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    /// A letter for each operand, up to the last that is not just read.
    pub roles: String,
    pub reads: BTreeSet<&'static str>,
    pub writes: BTreeSet<&'static str>,
    pub half: Option<&'static str>,
}

impl Row {
    /// Shares out what LLVM says of `instruction` among its operands.
    pub fn of(instruction: &Instruction, uses: Uses) -> Self {
        let operands = Vec::from_iter(instruction.operands().map(|operand| named(operand.value)));
        let mut rest = uses.clone();
        let mut roles = String::new();
        for (index, registers) in operands.iter().enumerate() {
            let is_in = |set: &Registers| !registers.is_disjoint(set);
            // The carry out comes before the carry in.
            let reads = is_in(&uses.reads) && !operands[index + 1..].contains(registers);
            let writes = is_in(&uses.writes) && !operands[..index].contains(registers);
            roles.push(match (reads, writes) {
                (true, true) => 'u',
                (false, true) => 'w',
                (_, false) => 'r',
            });
            rest.reads.retain(|name| !reads || !registers.contains(name));
            rest.writes.retain(|name| !writes || !registers.contains(name));
        }
        Self {
            roles: roles.trim_end_matches('r').to_owned(),
            reads: implicit(&rest.reads),
            writes: implicit(&rest.writes),
            half: None,
        }
    }

    pub fn use_half(&mut self, half: Half) {
        self.half = Some(if half == Half::Low { "low" } else { "high" });
    }
}

fn named(value: Value) -> Registers {
    match value {
        Value::Special("vcc") => ["vcc_lo", "vcc_hi"].map(str::to_owned).into(),
        Value::Special("exec") => ["exec_lo", "exec_hi"].map(str::to_owned).into(),
        Value::Special(name) => [name.to_owned()].into(),
        _ => indices(value).map(|index| RegisterId::from_index(index).to_string()).collect(),
    }
}

/// Any other register that the text does not name is left for the check to find.
fn implicit(names: &Registers) -> BTreeSet<&'static str> {
    let is_used = |known: &&str| names.iter().any(|name| name.starts_with(known));
    IMPLICIT.into_iter().filter(is_used).collect()
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |set: &BTreeSet<&str>| Vec::from_iter(set.iter().copied()).join(",");
        let half = self.half.unwrap_or_default().to_owned();
        let columns = [self.roles.clone(), list(&self.reads), list(&self.writes), half];
        let columns = columns.map(|text| if text.is_empty() { "-".to_owned() } else { text });
        f.write_str(&columns.join(" "))
    }
}
