//! Registers past those that a kernel's descriptor reserves.

use std::cmp::Reverse;

use gfxbin_isa::{Family, Instruction, RegisterFile, RegisterId};

use super::fault::{self, Fault};
use super::known_steps;
use crate::analysis::verify::Check;
use crate::analysis::verify::log::Log;
use crate::code::{Function, Graph, HighestRegisters};
use crate::code_object::descriptor::{ACCUM_GRANULE, Descriptor, Field};

const SHARED_VGPR_GRANULE: u32 = 8;
/// Before gfx10, VCC takes this many of the SGPRs that are reserved.
const VCC_SGPRS: u32 = 2;

/// What the reachable code of one function needs.
#[derive(Clone, Default)]
pub(super) struct Usage {
    /// For each of [`HighestRegisters::FILES`].
    highest: [Option<Use>; HighestRegisters::FILES.len()],
    has_vcc: bool,
    pub callees: Vec<usize>,
}

/// The first instruction that has a register.
#[derive(Clone, Copy)]
struct Use {
    number: u16,
    address: u64,
    instruction: Instruction,
}

impl Usage {
    pub fn of(graph: &Graph, callees: Vec<usize>) -> Self {
        let reachable = graph.blocks().iter().filter(|block| block.is_reachable);
        let steps = reachable.flat_map(|block| known_steps(graph, block));
        let HighestRegisters { by_file, has_vcc } = HighestRegisters::of(graph, steps);
        let highest = by_file.map(|highest| {
            let highest = highest?;
            Some(Use {
                number: highest.number,
                address: graph.address(highest.step),
                instruction: graph.instruction(highest.step)?,
            })
        });
        Self { highest, has_vcc, callees }
    }
}

/// `descriptors` are those of the first functions.
pub(super) fn check(
    functions: &[Function],
    usages: &[Usage],
    descriptors: &[Option<Descriptor>],
    log: &mut Log,
) {
    let mut callers = vec![Vec::new(); usages.len()];
    for (caller, usage) in usages.iter().enumerate() {
        usage.callees.iter().for_each(|&callee| callers[callee].push(caller));
    }
    let vcc_users = (0..usages.len()).filter(|&index| usages[index].has_vcc);
    let vcc_users = first_reached(vcc_users, &callers);
    for (index, file) in HighestRegisters::FILES.into_iter().enumerate() {
        let highest = Vec::from_iter(usages.iter().map(|usage| usage.highest[index]));
        let neediest = neediest_callees(&highest, &callers);
        for (kernel, descriptor) in descriptors.iter().enumerate() {
            if let Some(descriptor) = descriptor
                && let Some(user) = neediest[kernel]
                && let Some(used) = highest[user]
            {
                let callee = (user != kernel).then(|| &functions[user]);
                let has_vcc = file == RegisterFile::Scalar && vcc_users[kernel].is_some();
                let faults = Vec::from_iter(excess(descriptor, file, used, has_vcc, callee));
                fault::report(&functions[kernel], faults, log);
            }
        }
    }
}

/// For each function, the one with the highest register among itself and all that it leads to.
fn neediest_callees(highest: &[Option<Use>], callers: &[Vec<usize>]) -> Vec<Option<usize>> {
    let mut users = Vec::from_iter((0..highest.len()).filter(|&index| highest[index].is_some()));
    users.sort_by_key(|&index| Reverse(highest[index].map(|used| used.number)));
    first_reached(users, callers)
}

/// For each function, the first of `users` that is itself or that it leads to.
fn first_reached(
    users: impl IntoIterator<Item = usize>,
    callers: &[Vec<usize>],
) -> Vec<Option<usize>> {
    let mut reached = vec![None; callers.len()];
    let mut pending = Vec::new();
    for user in users {
        pending.push(user);
        while let Some(function) = pending.pop() {
            if reached[function].is_none() {
                reached[function] = Some(user);
                pending.extend(&callers[function]);
            }
        }
    }
    reached
}

fn excess(
    descriptor: &Descriptor,
    file: RegisterFile,
    used: Use,
    has_vcc: bool,
    callee: Option<&Function>,
) -> Option<Fault> {
    let reserved = reserved(descriptor, file)?;
    let needed = u32::from(used.number) + 1;
    if needed + VCC_SGPRS * u32::from(has_vcc) <= reserved {
        return None;
    }
    let Use { address, instruction, .. } = used;
    let register = RegisterId::new(file, used.number);
    let within = callee.map_or(String::new(), |callee| format!(", in its callee {},", callee.name));
    let kind = match file {
        RegisterFile::Vector => "VGPRs",
        RegisterFile::Accumulator => "AGPRs",
        _ => "SGPRs",
    };
    let remedy = remedy(descriptor, file, needed);
    let rest = if has_vcc && needed <= reserved {
        format!(", of which VCC takes two; raise {remedy}, with .amdhsa_reserve_vcc 1")
    } else {
        format!("; raise {remedy}")
    };
    let message = format!(
        "`{instruction}` at {address:#x}{within} uses {register}, but the descriptor reserves \
         {reserved} {kind}{rest}"
    );
    Some(Fault { rule: Check::Register.error(kind), address, earlier_address: None, message })
}

/// `None` if the descriptor sets no bound.
fn reserved(descriptor: &Descriptor, file: RegisterFile) -> Option<u32> {
    if file == RegisterFile::Scalar {
        return descriptor.sgprs();
    }
    // Such a wave asks for more registers as it runs.
    if descriptor.get(Field::DynamicVgpr) + descriptor.get(Field::EnableDynamicVgpr) > 0 {
        return None;
    }
    let all = descriptor.vgprs() + descriptor.get(Field::SharedVgprCount) * SHARED_VGPR_GRANULE;
    Some(match accum_offset(descriptor) {
        Some(offset) if file == RegisterFile::Vector => all.min(offset),
        Some(offset) => all.saturating_sub(offset),
        None => all,
    })
}

/// Where the AGPRs start, if they share a file with the VGPRs.
fn accum_offset(descriptor: &Descriptor) -> Option<u32> {
    let is_shared = (Family::Cdna2..=Family::Cdna4).contains(&descriptor.processor().family);
    is_shared.then(|| (descriptor.get(Field::AccumOffset) + 1) * ACCUM_GRANULE as u32)
}

/// The directives to raise, and to what.
fn remedy(descriptor: &Descriptor, file: RegisterFile, needed: u32) -> String {
    match (file, accum_offset(descriptor)) {
        (RegisterFile::Scalar, _) => format!(".amdhsa_next_free_sgpr to {needed}"),
        (RegisterFile::Vector, Some(offset)) if needed > offset => {
            let raised = needed.next_multiple_of(ACCUM_GRANULE as u32);
            let more = raised - offset;
            format!(".amdhsa_accum_offset to {raised}, and .amdhsa_next_free_vgpr by {more}")
        }
        (RegisterFile::Accumulator, Some(offset)) => {
            format!(".amdhsa_next_free_vgpr to {}", offset + needed)
        }
        _ => format!(".amdhsa_next_free_vgpr to {needed}"),
    }
}
