//! AMDGPU's functions, with which compilers work out a kernel's resources from those of its callees.

use gfxbin_isa::{Family, Processor};

use crate::asm::predefined::total_vgprs;
use crate::asm::problem::{Problem, Result, SourceRange};
use crate::code_object::descriptor::{Directives, Field};

pub(in crate::asm) struct Function {
    pub(super) name: &'static str,
    /// Empty if it takes any number of arguments.
    parameters: &'static [&'static str],
    /// `None` is a division by zero.
    pub(super) apply: fn(&Processor, &[i64]) -> Option<i64>,
}

static FUNCTIONS: &[Function] = &[
    Function { name: "max", parameters: &[], apply: |_, values| values.iter().copied().max() },
    Function { name: "min", parameters: &[], apply: |_, values| values.iter().copied().min() },
    Function {
        name: "or",
        parameters: &[],
        apply: |_, values| values.iter().copied().reduce(|a, b| a | b),
    },
    Function {
        name: "alignto",
        parameters: &["value", "alignment"],
        apply: |_, values| align_to(values[0], values[1]),
    },
    Function {
        name: "extrasgprs",
        parameters: &["vcc", "flat scratch", "xnack"],
        apply: extra_sgprs,
    },
    Function {
        name: "totalnumvgprs",
        parameters: &["AGPRs", "VGPRs"],
        apply: |gpu, values| Some(total_vgprs(gpu, values[0], values[1])),
    },
    Function {
        name: "occupancy",
        parameters: &[
            "most waves",
            "granule",
            "all VGPRs",
            "generation",
            "waves",
            "SGPRs",
            "VGPRs",
        ],
        apply: occupancy,
    },
    Function { name: "instprefsize", parameters: &["code size"], apply: prefetch_size },
];

impl Function {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    pub(super) fn check_count(&self, count: usize, span: &SourceRange) -> Result {
        if self.parameters.is_empty() || self.parameters.len() == count {
            return Ok(());
        }
        let message = format_args!("expected {}({})", self.name, self.parameters.join(", "));
        Err(Problem::new(span.clone(), message))
    }
}

fn align_to(value: i64, alignment: i64) -> Option<i64> {
    let alignment = alignment as u64;
    (alignment != 0).then(|| (value as u64).div_ceil(alignment).wrapping_mul(alignment) as i64)
}

fn extra_sgprs(gpu: &Processor, values: &[i64]) -> Option<i64> {
    let &[vcc, flat_scratch, xnack] = values else { return None };
    let always_has_flat_scratch = matches!(gpu.family, Family::Cdna3 | Family::Cdna4);
    let mut directives = Directives::default();
    directives.set(Field::ReserveVcc, (vcc != 0).into());
    directives
        .set(Field::ReserveFlatScratch, (flat_scratch != 0 || always_has_flat_scratch).into());
    Some(directives.total_sgprs(gpu, Some(xnack != 0)) as i64)
}

/// LLVM's own estimate, from its arguments alone.
fn occupancy(_: &Processor, values: &[i64]) -> Option<i64> {
    // LLVM's numbers for two generations.
    const GFX8: i64 = 7;
    const GFX10: i64 = 9;
    let &[most_waves, granule, all_vgprs, generation, mut waves, sgprs, vgprs] = values else {
        return None;
    };
    if sgprs != 0 {
        // Each step that the count passes costs one wave of ten.
        let waves_after = |steps: &[i64]| 10 - steps.partition_point(|&step| step < sgprs) as i64;
        waves = waves.min(match generation {
            GFX10.. => most_waves,
            GFX8.. => waves_after(&[80, 88, 100]),
            _ => waves_after(&[48, 56, 64, 72, 80]),
        });
    }
    if vgprs != 0 {
        let fitting = all_vgprs.checked_div(align_to(vgprs, granule)?)?;
        waves = waves.min(most_waves).min(fitting.max(1));
    }
    Some(waves)
}

/// The lines of the instruction cache that hold so much code, as far as the descriptor can say.
fn prefetch_size(gpu: &Processor, values: &[i64]) -> Option<i64> {
    const CACHE_LINE: u64 = 128;
    let most = if gpu.major() < 12 { 0x3f } else { 0xff };
    Some((values[0] as u64).div_ceil(CACHE_LINE).min(most) as i64)
}
