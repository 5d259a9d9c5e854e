//! Cutting a function into basic blocks.

use std::collections::BTreeMap;
use std::ops::Range;

use gfxbin_isa::Flow;

use super::operation::Operation;
use super::step::Steps;

/// Instructions that run one after the other. A call to another function does not end a block.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The indices of its steps. There is at least one.
    pub steps: Range<usize>,
    /// The block that its last instruction branches or jumps to, or calls.
    pub taken: Option<usize>,
    /// The block that it runs on into.
    pub next: Option<usize>,
    /// How control leaves the function from here, if it can.
    pub exit: Option<Exit>,
    /// The index of the innermost [`Loop`](super::Loop) that it is in.
    pub innermost_loop: Option<usize>,
    /// Whether a known path leads here from one of the function's entries.
    pub is_reachable: bool,
}

/// A way out of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Exit {
    /// The wave ends. So it is taken to in a trap or a call that is the last instruction.
    End,
    /// Back to the caller.
    Return,
    /// A branch or a jump to an address outside the function.
    TailCall,
    /// A jump to an address that is not known, or a branch into an instruction.
    Unknown,
    /// The function's last instruction runs on into whatever follows.
    FallsOff,
}

impl Block {
    /// The blocks that control can go to, each once.
    #[inline]
    pub fn successors(&self) -> impl Iterator<Item = usize> + use<> {
        self.next.into_iter().chain(self.taken.filter(|&taken| Some(taken) != self.next))
    }

    /// The index of its last step.
    #[inline]
    pub fn last(&self) -> usize {
        self.steps.end - 1
    }
}

/// For each step that is known to lead to an address, that address.
pub(super) type Destinations = BTreeMap<usize, u64>;

/// The destinations that instructions give by themselves.
pub(super) fn relative_destinations(steps: &Steps) -> Destinations {
    let transfers = (0..steps.list.len()).filter(|&index| steps.list[index].flow != Flow::Next);
    let destinations = transfers.filter_map(|index| {
        Some((index, steps.instruction(index)?.branch_target(steps.address(index))?))
    });
    destinations.collect()
}

/// The blocks in the order of their addresses, without any padding at the end. A block also starts
/// at each of the steps in `entries`.
pub(super) fn cut(steps: &Steps, destinations: &Destinations, entries: &[usize]) -> Vec<Block> {
    let within = destinations.iter();
    let within = within.filter_map(|(&from, &address)| Some((from, steps.index_at(address)?)));
    let within = BTreeMap::from_iter(within);

    let mut starts = Vec::from_iter(within.values().chain(entries).copied());
    let last_entered = starts.iter().copied().max();
    starts.push(0);
    for (index, step) in steps.list.iter().enumerate() {
        if step.flow != Flow::Next && (step.flow != Flow::Call || within.contains_key(&index)) {
            starts.push(index + 1);
        }
    }
    let end = end_of_code(steps, last_entered);
    starts.retain(|&start| start < end);
    starts.sort_unstable();
    starts.dedup();

    let mut blocks = Vec::with_capacity(starts.len());
    for (index, &start) in starts.iter().enumerate() {
        let following = starts.get(index + 1);
        let last = following.unwrap_or(&end) - 1;
        let flow = steps.list[last].flow;
        let taken = within.get(&last).and_then(|step| starts.binary_search(step).ok());
        let runs_on = matches!(flow, Flow::Next | Flow::ConditionalBranch | Flow::Call);
        let exit = match (flow, destinations.get(&last)) {
            (Flow::End, _) => Some(Exit::End),
            (Flow::Jump, None) => Some(Exit::Unknown),
            (Flow::Branch | Flow::ConditionalBranch | Flow::Jump, Some(&address))
                if taken.is_none() =>
            {
                Some(if steps.covers(address) { Exit::Unknown } else { Exit::TailCall })
            }
            _ if !runs_on || following.is_some() => None,
            // A compiler puts nothing after a trap, or a call that does not come back.
            _ if flow == Flow::Call || steps.list[last].operation == Operation::Trap => {
                Some(Exit::End)
            }
            _ => Some(Exit::FallsOff),
        };
        blocks.push(Block {
            steps: start..last + 1,
            taken,
            next: (runs_on && following.is_some()).then_some(index + 1),
            exit,
            innermost_loop: None,
            is_reachable: false,
        });
    }
    blocks
}

/// The count of steps, less the padding at the end if nothing runs into it.
fn end_of_code(steps: &Steps, last_entered: Option<usize>) -> usize {
    let count = steps.list.len();
    let Some(last) = (0..count).rfind(|&index| !steps.is_padding(index)) else { return count };
    let stops = matches!(steps.list[last].flow, Flow::Branch | Flow::Jump | Flow::End);
    if stops && last_entered <= Some(last) { last + 1 } else { count }
}

/// The index of the block that has a step.
pub(super) fn containing(blocks: &[Block], step: usize) -> usize {
    blocks.partition_point(|block| block.steps.end <= step)
}
