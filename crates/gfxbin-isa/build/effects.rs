//! `effects.txt`, and the flow and the request of each mnemonic: what `src/effects` includes.

use std::collections::HashMap;

use crate::pool::Pool;
use crate::syntax::{Line, read};

/// A `Flow`, and the prefixes of its mnemonics. The first that fits counts.
const FLOWS: [(&str, &str); 5] = [
    ("Branch", "s_branch"),
    ("Jump", "s_setpc s_set_pc s_add_pc s_rfe s_cbranch_g_fork s_cbranch_join"),
    ("ConditionalBranch", "s_cbranch s_subvector"),
    ("Call", "s_call s_swappc s_swap_pc"),
    ("End", "s_endpgm"),
];

/// A `Request`, and parts of its mnemonics, where `^` is the start. The first that fits counts.
const REQUESTS: [(&str, &str); 16] = [
    ("Tensor", "^tensor_load ^tensor_store"),
    ("Plain(Event::Copy)", "_async_"),
    ("Plain(Event::Parameter)", "^lds_ ^ds_param_load ^ds_direct_load"),
    ("Plain(Event::Lds)", "^ds_"),
    ("Plain(Event::Export)", "^exp"),
    ("Plain(Event::Message)", "^s_sendmsg"),
    (
        "Plain(Event::Scalar)",
        "^s_load ^s_store ^s_buffer ^s_scratch ^s_atomic ^s_dcache ^s_gl1 ^s_atc ^s_mem ^s_prefetch \
         ^s_get_waveid ^s_get_barrier_state ^s_barrier_signal_isfirst ^s_barrier_leave",
    ),
    ("", "^s_ ^v_ _prefetch_"),
    ("FlatAtomic", "^flat_atomic"),
    ("Flat(Event::Load)", "^flat_load"),
    ("Flat(Event::Store)", "^flat_store"),
    ("Atomic", "_atomic_"),
    ("Plain(Event::Bvh)", "^image_bvh"),
    ("Plain(Event::Sample)", "^image_sample ^image_gather ^image_get_lod ^image_msaa_load"),
    ("Plain(Event::Store)", "_store ^global_wb ^buffer_wbl2"),
    ("Plain(Event::Load)", "_load ^image_get _inv ^buffer_wbinv"),
];

/// The `OpcodeEffects` under construction.
pub struct Effects {
    lines_by_mnemonic: HashMap<String, Vec<Line>>,
    indices: HashMap<String, usize>,
    rows: Pool,
}

impl Default for Effects {
    fn default() -> Self {
        let mut lines_by_mnemonic: HashMap<String, Vec<Line>> = HashMap::new();
        for line in read("effects") {
            lines_by_mnemonic.entry(line.word(0).to_owned()).or_default().push(line);
        }
        Self { lines_by_mnemonic, indices: HashMap::new(), rows: Pool::default() }
    }
}

impl Effects {
    /// The index of an opcode's effects. `dual` is the second mnemonic of a VOPD pair, or empty.
    pub fn index(&mut self, encoding: &str, stem: &str, dual: &str) -> usize {
        let key = format!("{encoding} {stem} {dual}");
        if let Some(&index) = self.indices.get(&key) {
            return index;
        }
        let mut cases: Vec<String> = match dual {
            "" => self.lines_by_mnemonic.get(stem).into_iter().flatten().map(case).collect(),
            _ => vec![dual_case(encoding, stem, dual)],
        };
        assert!(cases.len() <= 2, "{stem} has more than two lines in effects.txt");
        cases.resize(2, "None".to_owned());
        let cases = cases.join(",");
        let row = format!("OpcodeEffects{{cases:[{cases}],{},{}}}", flow(stem), request(stem));
        let index = self.rows.index(row);
        self.indices.insert(key, index);
        index
    }

    pub fn render(&self) -> String {
        format!(
            "mod generated {{ use super::{{*, access::implicit, counters::Request}}; {} }}\n\
             use generated::EFFECTS;\n",
            self.rows.render("EFFECTS", "OpcodeEffects")
        )
    }
}

/// A line is `MNEMONIC CONDITION ROLES READS WRITES HALF`.
fn case(line: &Line) -> String {
    let condition = match line.word(1) {
        "-" => "Always".to_owned(),
        "returns" => "Returns".to_owned(),
        count => format!("Operands({count})"),
    };
    let letters = format!("{:r<5}", line.word(2).trim_matches('-'));
    let roles: Vec<_> = letters.chars().map(role).collect();
    let indexed = letters.chars().rev().fold(0, |bits, letter| bits << 1 | u8::from(letter < 'a'));
    let half = match line.word(5) {
        "low" => "Some(Half::Low)",
        "high" => "Some(Half::High)",
        _ => "None",
    };
    format!(
        "Some(Case{{condition:Condition::{condition},roles:[{}],dual_role:Role::Read,half:{half},\
         implicit_reads:{},implicit_writes:{},indexed:{indexed}}})",
        roles.join(","),
        implicit(line.word(3)),
        implicit(line.word(4)),
    )
}

/// Each half of a pair writes its first operand. There are too many pairs for a line each.
fn dual_case(encoding: &str, first: &str, second: &str) -> String {
    let destination = |mnemonic: &str| {
        role(if mnemonic.contains("fmac") || mnemonic.contains("dot2acc") { 'u' } else { 'w' })
    };
    // VOPD3 names the mask.
    let selects = encoding == "vopd" && [first, second].iter().any(|half| half.contains("cndmask"));
    format!(
        "Some(Case{{condition:Condition::Always,roles:[{}{}],dual_role:{},\
         half:None,implicit_reads:{},implicit_writes:0,indexed:0}})",
        destination(first),
        ",Role::Read".repeat(4),
        destination(second),
        implicit(if selects { "exec,vcc" } else { "exec" }),
    )
}

fn role(letter: char) -> &'static str {
    match letter.to_ascii_lowercase() {
        'r' => "Role::Read",
        'w' => "Role::Write",
        'u' => "Role::Update",
        'm' => "Role::Merge",
        _ => panic!("{letter} is no role"),
    }
}

fn implicit(names: &str) -> String {
    if names == "-" {
        return "0".to_owned();
    }
    let bits = names.split(',').map(|name| format!("implicit::{}", name.to_uppercase()));
    bits.collect::<Vec<_>>().join("|")
}

fn flow(mnemonic: &str) -> String {
    let fits = |prefixes: &str| prefixes.split(' ').any(|prefix| mnemonic.starts_with(prefix));
    let flow = FLOWS.iter().find(|(_, prefixes)| fits(prefixes));
    format!("flow:Flow::{}", flow.map_or("Next", |(flow, _)| flow))
}

fn request(mnemonic: &str) -> String {
    let anchored = format!("^{mnemonic}");
    let fits = |parts: &str| parts.split(' ').any(|part| anchored.contains(part));
    match REQUESTS.iter().find(|(_, parts)| fits(parts)) {
        None | Some(("", _)) => "request:None".to_owned(),
        Some((request, _)) => format!("request:Some(Request::{request})"),
    }
}
