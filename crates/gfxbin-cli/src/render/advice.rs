//! Where a kernel's spills are, why they are there and what to do about them.

use std::io::{self, Write};

use gfxbin::analysis::explain::SpillCounts;
use gfxbin::plumbing::{CalleeSpills, Cap, KernelDetails, SpillCause, SpillSites, Spilling};

use super::details::write_field;
use super::names;
use super::text::{list, plural};

/// JSON has all.
const MOST_CALLEES: usize = 4;
const MAX_NAME_WIDTH: usize = 60;

const NO_CAP: &str = "too few VGPRs are live for the workgroup size or a waves-per-EU bound to \
    cap them; the code is not optimised, or has a limit on registers";
const NO_CAP_REMEDY: &str = "compile with -O2, and remove any amdgpu_num_vgpr";

pub fn write_spills(out: &mut impl Write, kernel: &KernelDetails) -> io::Result<()> {
    write_field(out, "spills", &own_spills(kernel))?;
    let Some(spilling) = &kernel.spilling else { return Ok(()) };
    if kernel.row.resources.spills() && spilling.own.all.total() > 0 {
        write_field(out, "", &sites(&spilling.own))?;
    }
    for callee in spilling.callees.iter().take(MOST_CALLEES) {
        write_field(
            out,
            "",
            &format!("in the callee {}: {}", callee_name(callee), sites(&callee.sites)),
        )?;
    }
    if let more @ 1.. = spilling.callees.len().saturating_sub(MOST_CALLEES) {
        write_field(out, "", &format!("and in {}", plural(more, "more callee")))?;
    }
    if spilling.unknown_calls > 0 {
        let calls = plural(spilling.unknown_calls as usize, "call");
        write_field(
            out,
            "",
            &format!("not known behind {calls} to code that is chosen later or is elsewhere"),
        )?;
    }
    if let Some(cause) = &spilling.cause {
        write_field(out, "cause", &cause_of(cause, kernel))?;
    } else if kernel.row.resources.vgpr_spills > 0 {
        write_field(out, "cause", NO_CAP)?;
        return write_field(out, "advice", NO_CAP_REMEDY);
    }
    match remedy(spilling, kernel) {
        Some(remedy) => write_field(out, "advice", &remedy),
        None => Ok(()),
    }
}

fn own_spills(kernel: &KernelDetails) -> String {
    let needs = &kernel.row.resources;
    if needs.descriptor_only {
        "not known".to_owned()
    } else if needs.spills() {
        format!("{} VGPR, {} SGPR", needs.vgpr_spills, needs.sgpr_spills)
    } else if kernel.spilling.is_some() {
        "0 in the kernel itself".to_owned()
    } else {
        "none".to_owned()
    }
}

/// `2 scratch stores and 1 scratch load`.
pub fn spill_counts(counts: &SpillCounts) -> String {
    let kinds = [
        (counts.scratch_stores, "scratch store"),
        (counts.scratch_loads, "scratch load"),
        (counts.lane_writes, "lane write"),
        (counts.lane_reads, "lane read"),
    ];
    let present = kinds.into_iter().filter(|&(count, _)| count > 0);
    list(present.map(|(count, noun)| plural(count as usize, noun)), "and")
}

fn sites(sites: &SpillSites) -> String {
    let mut text = spill_counts(&sites.all);
    if sites.saves > 0 {
        text += &format!(
            ", of which {} to save the caller's registers",
            plural(sites.saves as usize, "store")
        );
    }
    match sites.in_loops.total() {
        0 => text + "; outside loops",
        _ => format!("{text}; in a loop: {}", spill_counts(&sites.in_loops)),
    }
}

fn callee_name(callee: &CalleeSpills) -> String {
    names::fit(&names::display(&callee.name), MAX_NAME_WIDTH)
}

fn cause_of(cause: &SpillCause, kernel: &KernelDetails) -> String {
    let SpillCause { cap, waves, needed, .. } = *cause;
    let size = kernel.demand.map_or(0, |demand| demand.workgroup_sizes.1);
    let limit = match cause.capped_by {
        Cap::WorkgroupSize => format!("a workgroup size of up to {size} caps the VGPRs at {cap}"),
        Cap::WavesPerEu => format!(
            "a waves-per-EU bound of {waves}, or a limit on registers, caps the VGPRs at {cap}"
        ),
        Cap::Callee => format!(
            "a callee was compiled for a larger workgroup size, which caps its VGPRs at {cap}"
        ),
        _ => format!("the hardware gives a wave no more than {cap} VGPRs"),
    };
    if kernel.row.resources.scratch == Some(0) {
        return format!("{limit}; the spills go to AGPRs, and not to memory");
    }
    format!("{limit}; the code needs up to about {needed}")
}

fn remedy(spilling: &Spilling, kernel: &KernelDetails) -> Option<String> {
    const SHRINK: &str = "keep fewer values alive at once; `gfxbin explain` shows where they are";
    let saves = spilling.callees.iter().any(|callee| callee.sites.saves > 0);
    let inline = "inline the callee (__forceinline__)";
    let Some(cause) = &spilling.cause else {
        return saves.then(|| format!("{inline}, which then has no registers to save"));
    };

    let mut changes = Vec::new();
    if saves || cause.capped_by == Cap::Callee {
        changes.push(inline.to_owned());
    }
    changes
        .extend(cause.waves_per_eu.map(|waves| format!("lower the waves-per-EU bound to {waves}")));
    changes.extend(cause.workgroup_size.map(|size| {
        format!("limit the workgroup size to {size}, as __launch_bounds__({size}) does")
    }));
    if cause.capped_by == Cap::Hardware || changes.is_empty() {
        changes.push(SHRINK.to_owned());
        return (kernel.row.resources.scratch != Some(0)).then(|| list(changes, "and"));
    }
    let gain = format!("{}: that allows {} VGPRs", list(changes, "and"), cause.raised_cap);
    Some(if cause.raised_cap < cause.needed {
        format!("{gain}. If spills remain, {SHRINK}")
    } else {
        gain
    })
}
