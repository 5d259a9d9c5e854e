//! Missing wait states on CDNA, where the hardware does not hold back an instruction whose input
//! is not ready.
//!
//! Every instruction is one wait state, and `s_nop N` is N + 1. From each instruction that others
//! may have to wait for, every path is followed as far as its longest rule reaches.

mod clauses;
mod kinds;
mod matrix;
mod pair;
mod rules;

use std::collections::BTreeMap;

use foldhash::HashMap;
use gfxbin_isa::{Family, Flow, Processor};

use super::fault::{Fault, quote};
use super::known_steps;
use crate::analysis::verify::log::Rule;
use crate::analysis::verify::{Check, Severity};
use crate::base::limits;
use crate::code::Graph;
use kinds::Kinds;
use matrix::Mfma;
use pair::{Pair, Shared, Side};
use rules::RULES;

/// In the order of the rules' columns.
const FAMILIES: [Family; 3] = [Family::Cdna2, Family::Cdna3, Family::Cdna4];
/// The most wait states that LLVM has put in one `s_nop` on all of these.
const LONGEST_NOP: u8 = 8;

pub(super) fn covers(gpu: &Processor) -> bool {
    FAMILIES.contains(&gpu.family)
}

/// The check for one GPU.
pub(super) struct Hazards {
    /// The index in [`FAMILIES`].
    column: usize,
    /// That of a clause which cannot be replayed; `None` if none ever is.
    replay: Option<Severity>,
    /// By the address and the length of a mnemonic.
    kinds_of_mnemonics: HashMap<(usize, usize), Kinds>,
}

/// The wait states that an instruction lacks.
struct Shortfall {
    rule: Rule,
    first: usize,
    shared: Shared,
    needed: u8,
    present: u8,
}

/// A place on a path from the first instruction.
#[derive(Clone, Copy)]
struct Position {
    block: usize,
    step: usize,
    /// The wait states since the first instruction.
    distance: u8,
}

impl Hazards {
    /// `None` if the GPU is not covered.
    pub fn new(gpu: &Processor, replay: Option<Severity>) -> Option<Self> {
        let column = FAMILIES.iter().position(|&family| family == gpu.family)?;
        Some(Self { column, replay, kinds_of_mnemonics: HashMap::default() })
    }

    pub fn check(&mut self, graph: &Graph) -> Vec<Fault> {
        let kinds = Vec::from_iter((0..graph.steps().len()).map(|it| self.kinds_of(graph, it)));
        let mut search = Search {
            graph,
            kinds: &kinds,
            column: self.column,
            paths: Vec::new(),
            shortfalls: BTreeMap::new(),
            gave_up_at: None,
        };
        let mut faults = Vec::new();
        for (index, block) in graph.blocks().iter().enumerate().filter(|(_, it)| it.is_reachable) {
            let steps = known_steps(graph, block);
            steps.clone().for_each(|step| search.follow(index, step));
            if let Some(severity) = self.replay {
                clauses::check(graph, steps, &kinds, severity, &mut faults);
            }
        }
        faults.extend(search.shortfalls.iter().map(|(&step, it)| it.fault(graph, step)));
        faults.extend(search.gave_up_at.map(|step| {
            let what = "starts code whose wait states were not all checked: it has too many paths";
            Fault::new(Check::Input.note("too many paths"), graph, step, what)
        }));
        faults
    }

    fn kinds_of(&mut self, graph: &Graph, step: usize) -> Kinds {
        let Some(instruction) = graph.instruction(step) else { return kinds::OPAQUE };
        let mnemonic = instruction.mnemonic();
        let known = self.kinds_of_mnemonics.entry((mnemonic.as_ptr().addr(), mnemonic.len()));
        let kinds = *known.or_insert_with(|| kinds::of_mnemonic(&instruction));
        kinds | kinds::of_operands(kinds, &instruction, graph.accesses(step))
    }
}

struct Search<'a> {
    graph: &'a Graph<'a>,
    kinds: &'a [Kinds],
    column: usize,
    /// The starts of the runs of code that follow the current first instruction.
    paths: Vec<Position>,
    /// The greatest, by the step that lacks it.
    shortfalls: BTreeMap<usize, Shortfall>,
    /// The first step of the first path that there was no room for.
    gave_up_at: Option<usize>,
}

impl<'a> Search<'a> {
    fn side(&self, step: usize) -> Side<'a> {
        let graph = self.graph;
        Side { graph, step, kinds: self.kinds[step], accesses: graph.accesses(step) }
    }

    /// Checks all that comes soon after one instruction.
    fn follow(&mut self, block: usize, step: usize) {
        let first = self.side(step);
        let mfma = first.is(kinds::MFMA).then(|| Mfma::of(&first, FAMILIES[self.column]));
        let mut reach = mfma.map_or(0, Mfma::reach);
        let mut followers = mfma.map_or(0, |_| matrix::FOLLOWERS);
        for rule in RULES.iter().filter(|rule| first.is(rule.first)) {
            reach = reach.max(rule.wait_states[self.column]);
            followers |= rule.second;
        }
        if reach == 0 {
            return;
        }
        self.paths.clear();
        self.paths.push(Position { block, step: step + 1, distance: 0 });
        let mut followed = 0;
        while let Some(&Position { block, mut step, mut distance }) = self.paths.get(followed) {
            followed += 1;
            let end = self.graph.blocks()[block].steps.end;
            while step < end && distance < reach {
                if self.kinds[step] & followers != 0 {
                    let pair = Pair { first, second: self.side(step) };
                    self.compare(&pair, mfma, distance);
                    if mfma.is_some() && matrix::takes_over(&pair) {
                        distance = reach;
                    }
                }
                distance = distance.saturating_add(self.wait_states_of(step));
                step += 1;
            }
            if distance < reach {
                self.go_on_after(block, distance);
            }
        }
    }

    fn wait_states_of(&self, step: usize) -> u8 {
        const NOP_COUNT_MASK: u32 = 0xf;
        if self.kinds[step] & kinds::NOP != 0 {
            return self.side(step).first_word().map_or(0, |word| word & NOP_COUNT_MASK) as u8 + 1;
        }
        if self.kinds[step] & kinds::OPAQUE != 0 { u8::MAX } else { 1 }
    }

    fn go_on_after(&mut self, block: usize, distance: u8) {
        let blocks = self.graph.blocks();
        let from = &blocks[block];
        // LLVM counts both branches at the end of a block, whichever is taken.
        let next_step = from.next.map(|next| self.graph.steps()[blocks[next].steps.start]);
        let skips_branch = next_step.is_some_and(|step| step.flow == Flow::Branch);
        for block in from.successors() {
            let step = blocks[block].steps.start;
            let distance = distance + u8::from(skips_branch && from.next != Some(block));
            let is_known = self
                .paths
                .iter()
                .any(|it| it.step == step && it.block == block && it.distance <= distance);
            if is_known {
                continue;
            }
            if self.paths.len() < limits::HAZARD_PATHS {
                self.paths.push(Position { block, step, distance });
            } else {
                self.gave_up_at.get_or_insert(step);
            }
        }
    }

    fn compare(&mut self, pair: &Pair, mfma: Option<Mfma>, present: u8) {
        for rule in &RULES {
            let needed = rule.wait_states[self.column];
            if pair.first.is(rule.first) && pair.second.is(rule.second) && present < needed {
                let logged_as = Check::Hazard.rule(rule.severity, rule.name);
                self.record(pair, logged_as, (rule.link)(pair), needed, present);
            }
        }
        if let Some(mfma) = mfma {
            mfma.requirements(pair, |shared, needed| {
                self.record(pair, Check::Hazard.error("MFMA"), shared, needed, present);
            });
        }
    }

    fn record(&mut self, pair: &Pair, rule: Rule, shared: Option<Shared>, needed: u8, present: u8) {
        let Some(shared) = shared.filter(|_| present < needed) else { return };
        let found = Shortfall { rule, first: pair.first.step, shared, needed, present };
        let known = self.shortfalls.get(&pair.second.step);
        if known.is_none_or(|known| known.weight() < found.weight()) {
            self.shortfalls.insert(pair.second.step, found);
        }
    }
}

impl Shortfall {
    fn weight(&self) -> impl Ord + use<> {
        (self.rule.severity, self.needed - self.present)
    }

    fn fault(&self, graph: &Graph, step: usize) -> Fault {
        let Self { shared, needed, present, .. } = self;
        let lacking = needed - present;
        let nops = (0..lacking)
            .step_by(LONGEST_NOP.into())
            .map(|done| format!("`s_nop {}`", (lacking - done).min(LONGEST_NOP) - 1));
        let what = format_args!(
            "{shared} too soon after {}: it has {present} of {needed} wait states; put {} before it",
            quote(graph, self.first),
            Vec::from_iter(nops).join(" and "),
        );
        Fault::new(self.rule, graph, step, what).after(graph, self.first)
    }
}
