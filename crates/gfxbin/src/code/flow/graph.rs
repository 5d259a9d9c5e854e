//! A function's control flow.

use std::fmt;

use gfxbin_isa::{Access, Family, Flow, Instruction};

use super::addresses::{self, Addresses, Known, LINK_REGISTER, Reference, Target};
use super::blocks::{self, Block, Destinations, Exit};
use super::loops::{self, Loop};
use super::operation::Operation;
use super::search::{self, Lists, Search};
use super::step::{Step, Steps};
use crate::base::{Result, limits};
use crate::code::Function;

/// Firmware that preloads a kernel's arguments starts it this many bytes after its entry.
pub(super) const PRELOAD_ENTRY: u64 = 256;

/// The instructions, blocks, loops and calls of one function. They refer to each other by index.
///
/// ```
/// # std::env::set_current_dir("../..")?;
/// let image = gfxbin::Walk::new(["examples/libdemo.so"]).images().next().unwrap()?;
/// for function in image.code_object()?.unwrap().functions()? {
///     let graph = function.graph()?.expect("a GPU whose instructions are known");
///     for each in graph.loops() {
///         println!("depth {} at {:#x}", each.depth, graph.block_address(each.header));
///     }
///     assert!(graph.unresolved().is_empty());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Graph<'a> {
    pub(super) function: Function<'a>,
    pub(super) steps: Steps<'a>,
    blocks: Vec<Block>,
    predecessors: Lists<usize>,
    pub(super) search: Search,
    entries: Vec<usize>,
    loops: Vec<Loop>,
    calls: Vec<Call>,
    references: Vec<Reference>,
    unresolved: Vec<Unresolved>,
}

/// A call, or a branch or a jump out of the function.
/// [`Program::callee`](crate::code::Program::callee) names what it leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The index of its step.
    pub step: usize,
    /// Where it leads. Hand-written code may call a part of the same function.
    pub target: Target,
    /// Whether control does not come back.
    pub is_tail: bool,
}

/// Something that the graph cannot follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Unresolved {
    /// The index of its step.
    pub step: usize,
    /// What it is.
    pub kind: UnresolvedKind,
}

/// What a graph cannot follow, and what is missing for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum UnresolvedKind {
    /// A jump to an address that is not known, or not on every path. It lacks those edges.
    IndirectJump,
    /// A call to an address that is not known.
    IndirectCall,
    /// A call or a branch to an address at which there is no function. Only a
    /// [`Program`](crate::code::Program) can tell, so a graph lists none.
    NoFunction,
    /// A branch to the middle of an instruction. It has no edge.
    BranchIntoInstruction,
    /// A word that is no instruction. It is taken to do nothing.
    NotAnInstruction,
    /// The last instruction, if it can run on past the function's end.
    FallsOff,
    /// A branch that closes a cycle with several ways in, which is not listed as a loop.
    IrreducibleCycle,
    /// M0 chooses a register. A read is taken to be of every one from the named one on.
    IndexedRegisters,
}

impl<'a> Function<'a> {
    /// Follows the function's control flow. `None` before gfx8, or for an unknown GPU.
    pub fn graph(&self) -> Result<Option<Graph<'a>>> {
        let Some(decoder) = self.decoder() else { return Ok(None) };
        limits::FUNCTION_SIZE.check(self.bytes.len() as u64)?;
        Ok(Some(Graph::new(self.clone(), Steps::decode(self.bytes, self.address, decoder))))
    }
}

/// The blocks for what is known so far of where jumps lead.
struct Draft {
    blocks: Vec<Block>,
    entries: Vec<usize>,
    search: Search,
    addresses: Addresses,
}

impl Draft {
    /// `entered` are the steps at which the function can start.
    fn new(steps: &Steps, destinations: &Destinations, entered: &[usize], is_kernel: bool) -> Self {
        let blocks = blocks::cut(steps, destinations, entered);
        let entries = Vec::from_iter(entered.iter().map(|&step| blocks::containing(&blocks, step)));
        let search = Search::new(&blocks, &entries);
        let uses_addresses =
            |step: &Step| step.operation == Operation::GetPc || step.flow == Flow::Jump;
        let addresses = if steps.list.iter().any(uses_addresses) {
            addresses::follow(steps, &blocks, &search, is_kernel)
        } else {
            Addresses::default()
        };
        Self { blocks, entries, search, addresses }
    }

    fn target(&self, steps: &Steps, step: usize) -> Target {
        match self.addresses.operands.get(&step) {
            Some(&Known::Address(target)) => target,
            Some(&Known::Pc(get_pc)) => Target::Address(steps.end(get_pc)),
            _ => Target::Unknown,
        }
    }

    /// Adds the destinations that were not known before. Returns whether they change the blocks.
    fn add_destinations(&self, steps: &Steps, destinations: &mut Destinations) -> bool {
        let mut changes_blocks = false;
        for &step in self.addresses.operands.keys() {
            let Target::Address(address) = self.target(steps, step) else { continue };
            let is_jump = steps.list[step].flow == Flow::Jump;
            // A recursive call is a call like any other.
            if (is_jump || address != steps.address(0)) && !destinations.contains_key(&step) {
                destinations.insert(step, address);
                changes_blocks |= is_jump || steps.covers(address);
            }
        }
        changes_blocks
    }

    /// The steps whose addresses are made, and not seen to be used. A call that depends on data may
    /// lead to them.
    fn addresses_taken(&self, steps: &Steps, destinations: &Destinations) -> Vec<usize> {
        let used: foldhash::HashSet<u64> = destinations.values().copied().collect();
        let taken =
            self.addresses.references.iter().filter_map(|reference| match reference.target {
                Target::Address(address) if !used.contains(&address) => steps.index_at(address),
                _ => None,
            });
        taken.filter(|&step| step > 0).collect()
    }
}

impl<'a> Graph<'a> {
    fn new(function: Function<'a>, steps: Steps<'a>) -> Self {
        let mut destinations = blocks::relative_destinations(&steps);
        destinations.retain(|&step, address| {
            steps.list[step].flow != Flow::Call || *address != function.address
        });
        let mut entered = own_entries(&function, &steps);
        let mut draft = Draft::new(&steps, &destinations, &entered, function.is_kernel);

        // Long jumps are found in blocks that lack their edges, so those are cut once more. The new
        // edges may bring an address to yet another jump.
        for _ in 0..limits::JUMP_ROUNDS {
            let has_new_edges = draft.add_destinations(&steps, &mut destinations);
            let mut taken = draft.addresses_taken(&steps, &destinations);
            taken.retain(|step| entered.binary_search(step).is_err());
            if !has_new_edges && taken.is_empty() {
                break;
            }
            entered.extend(taken);
            entered.sort_unstable();
            draft = Draft::new(&steps, &destinations, &entered, function.is_kernel);
        }

        let calls = settle_transfers(&steps, &destinations, &mut draft, function.is_kernel);
        let Draft { mut blocks, entries, search, addresses } = draft;
        for &block in &search.preorder[..search.reachable] {
            blocks[block].is_reachable = true;
        }
        let predecessors = search::predecessors(&blocks);
        let loops = loops::find(&mut blocks, &search, &predecessors);
        Self {
            unresolved: unresolved(&steps, &blocks, &calls, &loops.irreducible),
            function,
            steps,
            blocks,
            predecessors,
            search,
            entries,
            loops: loops.list,
            calls,
            references: addresses.references,
        }
    }

    /// The function that this is of.
    pub fn function(&self) -> &Function<'a> {
        &self.function
    }

    /// The instructions in the order of their addresses, without any padding at the end.
    pub fn steps(&self) -> &[Step] {
        &self.steps.list[..self.blocks.last().map_or(0, |block| block.steps.end)]
    }

    /// Where a step is.
    #[inline]
    pub fn address(&self, step: usize) -> u64 {
        self.steps.address(step)
    }

    /// The index of the step that starts at `address`.
    pub fn step_at(&self, address: u64) -> Option<usize> {
        self.steps.index_at(address).filter(|&step| step < self.steps().len())
    }

    /// Decodes a step again; `None` for a word that is no instruction.
    #[inline]
    pub fn instruction(&self, step: usize) -> Option<Instruction> {
        self.steps.instruction(step)
    }

    /// The registers that a step reads and writes, with gfx125's banks and gfx9's indexing applied.
    #[inline]
    pub fn accesses(&self, step: usize) -> &[Access] {
        self.steps.accesses(&self.steps.list[step])
    }

    /// The blocks in the order of their addresses.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The index of the block that has a step.
    pub fn block_of(&self, step: usize) -> usize {
        blocks::containing(&self.blocks, step)
    }

    /// The blocks that lead to one.
    #[inline]
    pub fn predecessors(&self, block: usize) -> &[usize] {
        self.predecessors.of(block)
    }

    /// The blocks at which the function can start: the first, that for firmware which preloads
    /// arguments, and any whose address it makes for an indirect call.
    pub fn entries(&self) -> &[usize] {
        &self.entries
    }

    /// Every block before those that it leads to, except along a cycle. The reachable come first.
    pub fn reverse_postorder(&self) -> &[usize] {
        &self.search.reverse_postorder
    }

    /// Each loop before those inside it, and otherwise by address.
    pub fn loops(&self) -> &[Loop] {
        &self.loops
    }

    /// Where a block starts.
    pub fn block_address(&self, block: usize) -> u64 {
        self.address(self.blocks[block].steps.start)
    }

    /// Where the header of the loop with this index starts.
    pub fn header_address(&self, index: usize) -> u64 {
        self.block_address(self.loops[index].header)
    }

    /// The step that decides whether a loop goes round again: the last of the last block that leads
    /// back to its header.
    pub fn closing_step(&self, index: usize) -> usize {
        let header = self.loops[index].header;
        let latch = self
            .predecessors(header)
            .iter()
            .rfind(|&&from| self.search.is_retreating(from, header));
        self.blocks[*latch.unwrap_or(&header)].last()
    }

    /// The count of the loops that a step is in.
    pub fn depth_at(&self, step: usize) -> u32 {
        self.blocks[self.block_of(step)].innermost_loop.map_or(0, |index| self.loops[index].depth)
    }

    /// In the order of their steps.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// The calls, without the branches to the function's own end: a compiler's block that is never
    /// reached is empty, and may be the last.
    pub(crate) fn real_calls(&self) -> impl DoubleEndedIterator<Item = &Call> {
        let end =
            Target::Address(self.function.address.wrapping_add(self.function.bytes.len() as u64));
        self.calls.iter().filter(move |call| !call.is_tail || call.target != end)
    }

    /// The addresses that are made from the program counter, in the order of their steps.
    pub fn references(&self) -> &[Reference] {
        &self.references
    }

    /// What could not be followed, in the order of the steps.
    pub fn unresolved(&self) -> &[Unresolved] {
        &self.unresolved
    }
}

impl fmt::Debug for Graph<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({}, {} blocks)", self.function.name, self.blocks.len())
    }
}

/// The steps at which hardware starts the function.
fn own_entries(function: &Function, steps: &Steps) -> Vec<usize> {
    let mut entries = Vec::from_iter((!steps.list.is_empty()).then_some(0));
    let can_preload =
        function.gpu.is_some_and(|gpu| (Family::Cdna2..=Family::Cdna4).contains(&gpu.family));
    // Some compilers stop the kernel at once on other firmware, and pad up to the real start.
    if can_preload
        && function.is_kernel
        && let Some(start) = steps.index_at(function.address.wrapping_add(PRELOAD_ENTRY))
        && steps.list[0].flow == Flow::End
        && (1..start).all(|step| steps.is_padding(step))
        && !steps.is_padding(start)
    {
        entries.push(start);
    }
    entries
}

/// Lists the calls, and tells the returns and the tail calls from the other jumps.
fn settle_transfers(
    steps: &Steps,
    destinations: &Destinations,
    draft: &mut Draft,
    is_kernel: bool,
) -> Vec<Call> {
    let target = |draft: &Draft, step| match steps
        .instruction(step)
        .and_then(|call| call.branch_target(steps.address(step)))
    {
        Some(address) => Target::Address(address),
        None => destinations
            .get(&step)
            .map_or(draft.target(steps, step), |&address| Target::Address(address)),
    };
    let mut calls = Vec::new();
    let mut link_registers = Vec::from_iter((!is_kernel).then_some(LINK_REGISTER));
    for step in (0..steps.list.len()).filter(|&step| steps.list[step].flow == Flow::Call) {
        calls.push(Call { step, target: target(draft, step), is_tail: false });
        let link = steps.register(step, 0).filter(|link| !link_registers.contains(link));
        link_registers.extend(link);
    }
    for index in 0..draft.blocks.len() {
        let step = draft.blocks[index].last();
        // A path that was found later brings another address, so the jump's edge is not its only one.
        if steps.list[step].flow == Flow::Jump
            && draft.blocks[index].taken.is_some()
            && draft.target(steps, step) == Target::Unknown
        {
            draft.blocks[index].exit = Some(Exit::Unknown);
            continue;
        }
        let Some(exit @ (Exit::Unknown | Exit::TailCall)) = draft.blocks[index].exit else {
            continue;
        };
        let target = target(draft, step);
        let returns = draft.addresses.operands.get(&step) == Some(&Known::Return)
            || steps.register(step, 0).is_some_and(|operand| link_registers.contains(&operand));
        draft.blocks[index].exit = Some(match target {
            Target::Unknown if returns => Exit::Return,
            Target::Unknown => Exit::Unknown,
            Target::Address(_) if exit == Exit::Unknown => Exit::Unknown,
            _ => {
                calls.push(Call { step, target, is_tail: true });
                Exit::TailCall
            }
        });
    }
    calls.sort_unstable_by_key(|call| call.step);
    calls
}

fn unresolved(
    steps: &Steps,
    blocks: &[Block],
    calls: &[Call],
    irreducible: &[usize],
) -> Vec<Unresolved> {
    use UnresolvedKind::*;

    let mut found = Vec::new();
    let mut add = |step, kind| found.push(Unresolved { step, kind });
    for block in blocks {
        for index in block.steps.clone() {
            let step = &steps.list[index];
            if step.class.is_none() {
                add(index, NotAnInstruction);
            } else if steps.has_indexed_access
                && steps.accesses(step).iter().any(|access| access.is_indexed)
            {
                add(index, IndexedRegisters);
            }
        }
        let last = &steps.list[block.last()];
        match block.exit {
            Some(Exit::Unknown) if last.flow == Flow::Jump => add(block.last(), IndirectJump),
            Some(Exit::Unknown) => add(block.last(), BranchIntoInstruction),
            Some(Exit::FallsOff) if block.is_reachable => add(block.last(), FallsOff),
            _ => {}
        }
    }
    for call in calls.iter().filter(|call| call.target == Target::Unknown) {
        add(call.step, IndirectCall);
    }
    for &block in irreducible {
        add(blocks[block].last(), IrreducibleCycle);
    }
    found.sort_unstable();
    found
}
