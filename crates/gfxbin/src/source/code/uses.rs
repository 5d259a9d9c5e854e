//! Where the value in a scalar register goes, and where it comes from.

use foldhash::HashSet;
use gfxbin_isa::{Access, Class, Flow, RegisterId, Role};

use crate::code::{Exit, Graph};

/// How often each instruction may be passed by all the searches forwards in its function.
const VISITS: usize = 16;
/// How many instructions after a sum are searched for a use of it as a base.
const BASE_DISTANCE: usize = 32;

/// Searches forwards, within a budget that keeps the time linear.
pub struct Walker<'g, 'a> {
    graph: &'g Graph<'a>,
    budget: usize,
}

impl<'g, 'a> Walker<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>) -> Self {
        Self { graph, budget: VISITS * graph.steps().len() }
    }

    /// The steps that read the first register that `writer` sets. `None` if others may too.
    pub fn readers(&mut self, writer: usize) -> Option<Vec<usize>> {
        let graph = self.graph;
        let register = destination(graph, writer)?;
        let mut readers = Vec::new();
        let mut seen = HashSet::default();
        let mut open = vec![(graph.block_of(writer), writer + 1)];
        'paths: while let Some((block, first)) = open.pop() {
            let block = &graph.blocks()[block];
            for step in first..block.steps.end {
                self.budget = self.budget.checked_sub(1)?;
                readers.extend(reads(graph, step, register).then_some(step));
                if graph.accesses(step).iter().any(|access| replaces(access, register)) {
                    continue 'paths;
                }
            }
            // Another function would get the value.
            if matches!(block.exit, Some(Exit::Return | Exit::TailCall | Exit::Unknown)) {
                return None;
            }
            for next in block.successors().filter(|&next| seen.insert(next)) {
                open.push((next, graph.blocks()[next].steps.start));
            }
        }
        Some(readers)
    }

    /// Whether the address that `writer` makes is read from or added to, soon after step `first`.
    pub fn is_used_as_base(&self, writer: usize, first: usize) -> bool {
        let graph = self.graph;
        let Some(register) = destination(graph, writer) else { return false };
        for step in (first..graph.steps().len()).take(BASE_DISTANCE) {
            let mnemonic = graph.instruction(step).map_or("", |instruction| instruction.mnemonic());
            let takes_base = ["add", "sub", "load"].iter().any(|stem| mnemonic.contains(stem));
            if takes_base && reads(graph, step, register) {
                return true;
            }
            if writes(graph, step, register) || graph.steps()[step].flow != Flow::Next {
                break;
            }
        }
        false
    }
}

/// A jump or a call whose target may be the result of arithmetic other than these `sums`.
///
/// An address that is loaded or passed in was made elsewhere, by a relocation or by such a sum.
pub fn computed_jump(graph: &Graph, sums: &HashSet<usize>) -> Option<usize> {
    // All the searches share this, since each ends the whole if it finds anything.
    let mut seen = HashSet::default();
    let is_transfer = |&step: &usize| matches!(graph.steps()[step].flow, Flow::Jump | Flow::Call);
    (0..graph.steps().len()).filter(is_transfer).find(|&jump| {
        let mut open = Vec::from_iter(
            sources(graph, jump).map(|source| Use { step: jump, register: source.first }),
        );
        while let Some(next) = open.pop() {
            if seen.insert(next) && is_computed_before(graph, next, sums, &mut open) {
                return true;
            }
        }
        false
    })
}

/// The value that a register has before a step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Use {
    step: usize,
    register: RegisterId,
}

/// Looks at the steps right before a use, and adds to `open` where to look further.
fn is_computed_before(
    graph: &Graph,
    used: Use,
    sums: &HashSet<usize>,
    open: &mut Vec<Use>,
) -> bool {
    let Use { step, register } = used;
    let block = graph.block_of(step);
    let is_first = graph.blocks()[block].steps.start == step;
    let predecessors = graph.predecessors(block).iter().filter(|_| is_first);
    let ends = predecessors.map(|&block| graph.blocks()[block].steps.end - 1);
    for step in ends.chain((!is_first).then(|| step - 1)) {
        let Some(written) = graph.accesses(step).iter().find(|access| changes(access, register))
        else {
            open.push(Use { step, register });
            continue;
        };
        let Some(instruction) = graph.instruction(step) else { continue };
        let mnemonic = instruction.mnemonic();
        if ["s_mov_b", "s_cselect_b"].iter().any(|stem| mnemonic.starts_with(stem)) {
            let part = register.index() - written.first.index();
            let copied = sources(graph, step).filter(|source| part < source.count.into());
            open.extend(copied.map(|source| Use {
                step,
                register: RegisterId::from_index(source.first.index() + part),
            }));
        } else if instruction.class() == Class::Scalar
            && !mnemonic.starts_with("s_get")
            && !sums.contains(&step)
        {
            return true;
        }
    }
    false
}

/// The first register of a step's first operand, if it writes that.
pub fn destination(graph: &Graph, step: usize) -> Option<RegisterId> {
    let mut accesses = graph.accesses(step).iter();
    Some(accesses.find(|access| access.operand == Some(0) && access.role.writes())?.first)
}

/// The operands that a step reads.
pub fn sources<'g>(graph: &'g Graph, step: usize) -> impl Iterator<Item = &'g Access> {
    graph.accesses(step).iter().filter(|access| access.operand.is_some() && access.role.reads())
}

pub fn writes(graph: &Graph, step: usize, register: RegisterId) -> bool {
    graph.accesses(step).iter().any(|access| changes(access, register))
}

fn reads(graph: &Graph, step: usize, register: RegisterId) -> bool {
    graph.accesses(step).iter().any(|access| access.role.reads() && covers(access, register))
}

fn changes(access: &Access, register: RegisterId) -> bool {
    access.role.writes() && covers(access, register)
}

fn replaces(access: &Access, register: RegisterId) -> bool {
    matches!(access.role, Role::Write | Role::Update) && covers(access, register)
}

fn covers(access: &Access, register: RegisterId) -> bool {
    access.indices().contains(&register.index())
}
