//! One kernel on one screen.

use std::fmt::Display;
use std::io::{self, Write};

use gfxbin::analysis::{Demand, KernelRow, Limiter, Saving};
use gfxbin::code::Mix;
use gfxbin::code_object::Resources;
use gfxbin::demangle;
use gfxbin::isa::Class;
use gfxbin::plumbing::{KernelDetails, Misfit};

use super::advice::write_spills;
use super::names::fit;
use super::style::{self, paint};
use super::text::{list, or_dash, plural, printable};
use super::{arguments, screen};

/// The width of a field's label, with the spaces around it.
const LABEL_WIDTH: usize = 13;

/// The summary, and every argument.
pub fn write_kernel(out: &mut impl Write, kernel: &KernelDetails) -> io::Result<()> {
    write_summary(out, kernel)?;
    write_particulars(out, kernel)?;
    arguments::write_table(out, kernel)
}

/// What the kernel costs and why, and then where it is.
pub fn write_summary(out: &mut impl Write, kernel: &KernelDetails) -> io::Result<()> {
    let row = &kernel.row;
    writeln!(out, "{}", paint(style::HEADING, title(&printable(&demangle(&row.name)))))?;
    if let Some(variant) = &row.variant {
        write_field(out, "variant", variant.name())?;
    }
    write_field(out, "target", &target(kernel))?;
    if row.resources.descriptor_only {
        write_field(out, "metadata", "none; the figures are what the descriptor reserves")?;
    }
    write_field(out, "occupancy", &occupancy(kernel))?;
    if let Some(saving) = kernel.next_step {
        write_field(out, "next step", &next_step(saving, kernel))?;
    }
    write_field(out, "registers", &registers(kernel))?;
    write_spills(out, kernel)?;
    write_field(out, "scratch", &scratch(&row.resources))?;
    write_field(out, "LDS", &lds(row))?;
    write_field(out, "workgroup", &workgroup(kernel))?;
    write_field(out, "code", &code(kernel))?;
    write_field(out, "file", &row.file)
}

/// What a small screen can do without.
pub fn write_particulars(out: &mut impl Write, kernel: &KernelDetails) -> io::Result<()> {
    let name = &kernel.row.name;
    if demangle(name) != *name {
        write_field(out, "symbol", name)?;
    }
    if let Some(mix) = kernel.instructions
        && mix != Mix::default()
    {
        write_field(out, "mix", &instruction_mix(mix))?;
    }
    Ok(())
}

/// The name in two lines at most. The parameters go first, as the arguments have their types.
fn title(name: &str) -> String {
    let width = screen::width();
    if name.len() <= width {
        return name.to_owned();
    }
    let name = name.strip_prefix("void ").unwrap_or(name);
    screen::hang(&fit(name, (2 * width).min(name.len().saturating_sub(1)).max(width)), 0)
}

pub fn write_field(out: &mut impl Write, label: &str, text: &str) -> io::Result<()> {
    let text = screen::hang(&printable(text), LABEL_WIDTH);
    writeln!(out, "  {} {text}", paint(style::DIM, format!("{label:<10}")))
}

/// `value` between two texts, or nothing.
fn clause(before: &str, value: Option<impl Display>, after: &str) -> String {
    value.map_or_else(String::new, |value| format!("{before}{value}{after}"))
}

fn target(kernel: &KernelDetails) -> String {
    or_dash(kernel.row.target.as_ref()) + &clause(", code object v", kernel.code_object_version, "")
}

fn code(kernel: &KernelDetails) -> String {
    let count = kernel.instructions.map(|mix| plural(mix.total() as usize, "instruction"));
    format!("{} bytes{}", or_dash(kernel.row.code_size), clause(", ", count, ""))
}

pub fn instruction_mix(mix: Mix) -> String {
    let mut parts = Vec::new();
    for (count, class) in [
        (mix.count(Class::Vector), "vector"),
        (mix.count(Class::Scalar), "scalar"),
        (mix.count(Class::Matrix), "matrix"),
        (mix.count(Class::Memory), "memory"),
        (mix.count(Class::Lds), "LDS"),
        (mix.count(Class::Scratch), "scratch"),
        (mix.count(Class::Wait), "wait"),
        (mix.count(Class::Branch), "branch"),
        (mix.unknown, "unknown"),
    ] {
        if count > 0 {
            parts.push(format!("{count} {class}"));
        }
    }
    parts.join(", ")
}

fn workgroup(kernel: &KernelDetails) -> String {
    let needs = &kernel.row.resources;
    let mut text = match (kernel.required_workgroup_size, needs.max_workgroup_size) {
        (Some([x, y, z]), _) => format!("exactly {x} x {y} x {z} work-items"),
        (None, Some(most)) => format!("up to {most} work-items"),
        (None, None) => "any size".to_owned(),
    };
    text += &clause(", ", kernel.row.launch_workgroup_size, " at launch");
    text += &clause(", wave", needs.wavefront_size, "");
    if kernel.demand.is_some_and(|demand| demand.workgroup_processor_mode) {
        text += ", WGP mode";
    }
    text
}

fn registers(kernel: &KernelDetails) -> String {
    let needs = &kernel.row.resources;
    let reserved = kernel.reserved_vgprs.filter(|&all| needs.vgprs != Some(all.into()));
    let agprs = Some(needs.agprs).filter(|&agprs| agprs > 0);
    format!(
        "{} VGPRs{}{}, {} SGPRs{}",
        or_dash(needs.vgprs),
        clause(" (", reserved, " reserved)"),
        clause(" with ", agprs, " AGPRs"),
        or_dash(needs.sgprs),
        clause(" (at least ", padded_sgprs(kernel), " reserved)"),
    )
}

/// The VGPRs that the occupancy counts, if they are more than the kernel uses.
fn padded_vgprs(kernel: &KernelDetails) -> Option<u32> {
    if_padded(kernel.demand?.vgprs, kernel.row.resources.vgprs?)
}

/// The same for SGPRs.
fn padded_sgprs(kernel: &KernelDetails) -> Option<u32> {
    if_padded(kernel.demand?.sgprs, kernel.row.resources.sgprs?)
}

/// A descriptor cannot reserve no register at all, so one is no padding.
fn if_padded(counted: u32, used: u64) -> Option<u32> {
    (u64::from(counted) > used.max(1)).then_some(counted)
}

fn scratch(needs: &Resources) -> String {
    let stack = if needs.dynamic_stack { "plus a dynamic stack" } else { "no dynamic stack" };
    format!("{} bytes a work-item, {stack}", or_dash(needs.scratch))
}

fn lds(row: &KernelRow) -> String {
    let added = if row.occupancy_is_upper_bound {
        ", and more at launch; give the amount with --launch-lds".to_owned()
    } else {
        clause(", and ", row.launch_lds, " more at launch")
    };
    format!("{} bytes a workgroup{added}", or_dash(row.resources.lds))
}

fn occupancy(kernel: &KernelDetails) -> String {
    let Some(demand) = kernel.demand else { return "not known".to_owned() };
    if let Some(misfit) = demand.misfit() {
        return format!("0 waves; the launch cannot fit: {}", misfit_reason(misfit, &demand));
    }
    let occupancy = demand.occupancy();
    let binding = demand.limits().into_iter().filter(|&(_, waves)| waves == occupancy.waves);
    let limit = match occupancy.limited_by {
        Limiter::Hardware => "the most that this GPU holds".to_owned(),
        _ => format!("limited by {}", list(binding.map(|(limiter, _)| limiter), "and")),
    };
    let most = demand.processor.max_waves();
    let figure = format!("{} of {most} waves a SIMD, {limit}", occupancy.waves);
    if kernel.row.occupancy_is_upper_bound {
        return format!("at most {figure} (an upper bound)");
    }
    figure
}

fn misfit_reason(misfit: Misfit, demand: &Demand) -> String {
    let size = or_dash(demand.launch.workgroup_size);
    match misfit {
        Misfit::Lds { most } => {
            let needed = demand.total_lds();
            format!("it needs {needed} bytes of LDS, and {} allows {most}", demand.processor)
        }
        Misfit::WorkgroupSize { fewest, most } if fewest == most => {
            format!("it has {size} work-items, and the kernel requires {most}")
        }
        Misfit::WorkgroupSize { most, .. } => {
            format!("it has {size} work-items, and the kernel allows {most}")
        }
        Misfit::Vgprs => format!("{size} work-items need more VGPRs than there are"),
    }
}

fn next_step(saving: Saving, kernel: &KernelDetails) -> String {
    // Using fewer registers would not remove a descriptor's padding.
    let vgpr = if padded_vgprs(kernel).is_some() { "reserved VGPR" } else { "VGPR" };
    let sgpr = if padded_sgprs(kernel).is_some() { "reserved SGPR" } else { "SGPR" };
    let parts = [
        fewer(saving.vgprs, vgpr),
        fewer(saving.sgprs, sgpr),
        fewer(saving.lds, "byte").map(|bytes| bytes + " of LDS"),
    ];
    let savings = list(parts.into_iter().flatten(), "and");
    let bound = if kernel.row.occupancy_is_upper_bound { "at most " } else { "" };
    let condition = kernel.demand.and_then(|demand| only_smaller_workgroups(saving, &demand));
    let condition = clause(", but only for workgroups smaller than ", condition, "");
    format!("{savings}: {bound}{}{condition}", plural(saving.waves as usize, "wave"))
}

/// The largest size that is allowed, if the launch is not known and no more such workgroups would fit.
fn only_smaller_workgroups(saving: Saving, demand: &Demand) -> Option<u32> {
    let (_, largest) = demand.workgroup_sizes;
    let gains =
        demand.launch.workgroup_size.is_some() || demand.gains_a_workgroup(&saving, largest);
    (!gains).then_some(largest)
}

/// `8 fewer VGPRs`, unless the count is 0.
fn fewer(count: u32, noun: &str) -> Option<String> {
    (count > 0).then(|| plural(count as usize, &format!("fewer {noun}")))
}
