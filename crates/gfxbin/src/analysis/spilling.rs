//! Where a kernel's spills are, what causes them, and what would remove them.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::Demand;
use super::explain::SpillCounts;
use crate::base::Result;
use crate::code::{Callee, Function, Graph, Program, Spill, SpillKind};
use crate::code_object::Resources;

/// The bytes of scratch memory that one register takes.
const REGISTER_SIZE: u64 = 4;

/// The vector registers that an instruction can name, before gfx125. There are as many AGPRs.
const ADDRESSABLE: u32 = 256;
/// The registers by which a compiler may stop short of its cap.
const SLACK: u32 = 8;
/// Code that stops short of its cap, and yet spills for it, has more than this share of it live.
const LEAST_PERCENT_LIVE: u32 = 60;

/// The spill code of a kernel and of the functions that it calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Spilling {
    /// The kernel's own.
    pub own: SpillSites,
    /// That of each function that it reaches, and that has any.
    pub callees: Vec<CalleeSpills>,
    /// The count of the calls that lead to code which is not known, and so not counted.
    pub unknown_calls: u64,
    /// The cap at which vector registers are spilled; `None` if none are, or no cap is near.
    pub cause: Option<SpillCause>,
}

/// The spill code of one function, without what it does with private data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SpillSites {
    /// All of it.
    #[serde(flatten)]
    pub all: SpillCounts,
    /// The part that is in loops.
    pub in_loops: SpillCounts,
    /// The scratch stores that only save a caller's registers.
    pub saves: u64,
    /// The registers that the other scratch stores move.
    #[serde(skip)]
    stored_registers: u64,
}

impl SpillSites {
    /// `spills` are those of `graph`.
    pub fn of(graph: &Graph, spills: &[Spill]) -> Self {
        let mut sites = Self::default();
        for spill in spills.iter().filter(|spill| !spill.is_private) {
            sites.all.count(spill);
            if graph.depth_at(spill.step) > 0 {
                sites.in_loops.count(spill);
            }
            if spill.is_save {
                sites.saves += 1;
            } else if spill.kind == SpillKind::ScratchStore {
                sites.stored_registers += u64::from(spill.registers);
            }
        }
        sites
    }
}

/// The spill code of a function that a kernel calls, itself or through others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CalleeSpills {
    /// The mangled name.
    pub name: Arc<str>,
    /// Its spill code.
    #[serde(flatten)]
    pub sites: SpillSites,
}

/// What kept the compiler from using more vector registers. A binary does not record it, so it is
/// told from the count at which the compiler stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SpillCause {
    /// The lowest of the caps.
    pub capped_by: Cap,
    /// The vector registers that it allows.
    pub cap: u32,
    /// The waves that one SIMD must hold for that cap.
    pub waves: u32,
    /// About how many would hold every value. The advice allows a quarter more.
    pub needed: u32,
    /// The largest power of two as a workgroup size that allows as many, or else as many as there
    /// can be; `None` if the present size does.
    pub workgroup_size: Option<u32>,
    /// The same for the bound on waves, if that is the cause.
    pub waves_per_eu: Option<u32>,
    /// The vector registers that those would allow.
    pub raised_cap: u32,
}

/// Something that caps a kernel's vector registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cap {
    /// All the waves of the largest workgroup must fit at once.
    WorkgroupSize,
    /// The kernel asks for a least number of waves on each SIMD, or for a number of registers.
    WavesPerEu,
    /// A callee was compiled for a larger workgroup than the kernel's.
    Callee,
    /// Instructions can name no more.
    Hardware,
}

/// What one function has, once it has been looked at.
struct Examined {
    sites: SpillSites,
    /// The most vector registers that are live at once; 0 if it spills none.
    peak: u16,
    callees: Vec<usize>,
    unknown_calls: u64,
}

/// Examines each function of one code object at most once.
pub(super) struct SpillFinder<'a> {
    program: Program<'a>,
    examined: HashMap<usize, Examined>,
}

impl<'a> SpillFinder<'a> {
    pub fn new(program: Program<'a>) -> Self {
        Self { program, examined: HashMap::default() }
    }

    /// `None` if neither the kernel nor anything that it calls spills.
    pub fn of(
        &mut self,
        kernel: &Function,
        resources: &Resources,
        demand: &Demand,
    ) -> Result<Option<Spilling>> {
        let Some(Examined { sites, mut peak, callees: mut pending, mut unknown_calls }) =
            examine(&self.program, kernel, resources.vgpr_spills)?
        else {
            return Ok(None);
        };
        let mut seen = HashSet::from_iter(pending.iter().copied());
        let mut callees = Vec::new();
        while let Some(index) = pending.pop() {
            let function = &self.program.functions()[index];
            if !self.examined.contains_key(&index) {
                let found = examine(&self.program, function, 0)?;
                self.examined.extend(found.map(|found| (index, found)));
            }
            let Some(callee) = self.examined.get(&index) else { continue };
            unknown_calls += callee.unknown_calls;
            peak = peak.max(callee.peak);
            pending.extend(callee.callees.iter().filter(|&&next| seen.insert(next)));
            if callee.sites.all.total() > 0 {
                callees.push(CalleeSpills {
                    name: function.name.as_ref().into(),
                    sites: callee.sites,
                });
            }
        }
        callees.sort_by_key(|callee| std::cmp::Reverse(callee.sites.all.scratch_stores));
        let has_news = resources.spills() || !callees.is_empty() || unknown_calls > 0;
        let cause = SpillCause::of(resources, demand, &callees);
        let cause = cause.filter(|cause| cause.is_reached(resources, peak));
        Ok(has_news.then_some(Spilling { own: sites, callees, unknown_calls, cause }))
    }
}

/// `stated_spills` are the VGPRs that a kernel's metadata counts, which may all go to AGPRs.
fn examine(program: &Program, function: &Function, stated_spills: u64) -> Result<Option<Examined>> {
    let Some(graph) = function.graph()? else { return Ok(None) };
    let sites = SpillSites::of(&graph, &graph.spills());
    let peak = if stated_spills > 0 || sites.stored_registers > 0 { peak_of(&graph) } else { 0 };
    let mut examined = Examined { sites, peak, callees: Vec::new(), unknown_calls: 0 };
    for call in graph.real_calls() {
        match program.callee(function, call.target) {
            Callee::Function(index) if program.functions()[index].is_kernel => {}
            Callee::Function(index) => examined.callees.push(index),
            _ => examined.unknown_calls += 1,
        }
    }
    examined.callees.sort_unstable();
    examined.callees.dedup();
    Ok(Some(examined))
}

fn peak_of(graph: &Graph) -> u16 {
    let liveness = graph.liveness();
    liveness.peak().map_or(0, |step| liveness.vector_registers(liveness.pressure()[step]))
}

impl SpillCause {
    /// Whether the code presses on the cap. Unoptimised code spills far below any, but wide
    /// vectors can fill one with few registers live.
    fn is_reached(&self, resources: &Resources, peak: u16) -> bool {
        // Some bound on waves is near any count.
        let slack = if self.capped_by == Cap::WavesPerEu { 0 } else { SLACK };
        resources.vgprs >= Some(self.cap.saturating_sub(slack).into())
            || 100 * u32::from(peak) > LEAST_PERCENT_LIVE * self.cap.min(ADDRESSABLE)
    }

    fn of(resources: &Resources, demand: &Demand, callees: &[CalleeSpills]) -> Option<Self> {
        let used = super::saturate(resources.vgprs?);
        let in_callees =
            callees.iter().map(|callee| callee.sites.stored_registers).max().unwrap_or(0);
        let waves = demand.waves_allowing(used);
        let cap = demand.vgpr_budget(waves);
        let (_, largest) = demand.workgroup_sizes;
        let by_workgroup = demand.vgpr_budget(demand.waves_for_workgroup(largest));
        let most = demand.vgpr_budget(1);
        let in_callee_only = resources.vgpr_spills == 0;
        // A callee also stores to its stack for other reasons, but it spills only at a cap.
        let could_be_callee_cap =
            cap >= by_workgroup.min(demand.vgpr_budget(demand.waves_for_workgroup(u32::MAX)));
        if in_callee_only
            && (in_callees == 0 || !could_be_callee_cap || used + SLACK < cap.min(ADDRESSABLE))
        {
            return None;
        }

        let capped_by = if cap >= most {
            Cap::Hardware
        } else if cap >= by_workgroup {
            Cap::WorkgroupSize
        } else if u64::from(used).saturating_sub(resources.agprs) >= u64::from(ADDRESSABLE)
            && resources.agprs > 0
            && resources.scratch == Some(0)
        {
            Cap::Hardware
        } else if in_callee_only {
            Cap::Callee
        } else {
            Cap::WavesPerEu
        };
        let in_memory = resources
            .vgpr_spills
            .max(in_callees)
            .min(resources.scratch.unwrap_or(0) / REGISTER_SIZE);
        let needed = used.saturating_add(super::saturate(in_memory));
        if capped_by == Cap::Hardware {
            let cap = if in_memory == 0 { ADDRESSABLE.min(most) } else { most };
            return Some(Self {
                capped_by,
                cap,
                waves: 1,
                needed,
                workgroup_size: None,
                waves_per_eu: None,
                raised_cap: cap,
            });
        }

        // A spill to an AGPR takes no memory, and the scheduler uses more when it is given more.
        let wanted = (needed.max(cap).saturating_mul(5) / 4).min(most);
        let mut sizes = (0..=largest.max(1).ilog2()).rev().map(|power| 1 << power);
        let workgroup_size = sizes
            .find(|&size| demand.vgpr_budget(demand.waves_for_workgroup(size)) >= wanted)
            .filter(|_| by_workgroup < wanted);
        let waves_per_eu = (capped_by == Cap::WavesPerEu).then(|| demand.waves_allowing(wanted));
        let fewest = demand.waves_for_workgroup(workgroup_size.unwrap_or(largest));
        let raised_cap = demand.vgpr_budget(fewest.max(waves_per_eu.unwrap_or(1)));
        Some(Self { capped_by, cap, waves, needed, workgroup_size, waves_per_eu, raised_cap })
    }
}
