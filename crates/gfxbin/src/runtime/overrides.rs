//! `HSA_OVERRIDE_GFX_VERSION`, with which the runtime takes a GPU for another.

use std::fmt;

use gfxbin_isa::Processor;

use super::modes::usual_mode;
use super::{Answer, Fit};
use crate::target::TargetId;

/// The processors that have the same instructions. Their registers may differ in number.
const INSTRUCTION_SETS: [&[&str]; 7] = [
    &["gfx900", "gfx902", "gfx909", "gfx90c"],
    &["gfx1011", "gfx1012"],
    &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"],
    &["gfx1100", "gfx1101", "gfx1102", "gfx1103"],
    &["gfx1150", "gfx1151", "gfx1152", "gfx1153"],
    &["gfx1170", "gfx1171", "gfx1172"],
    &["gfx1200", "gfx1201"],
];

/// A processor whose code a GPU can decode. It displays as the variable's value, such as `10.3.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Override {
    /// The processor that the GPU would be taken for.
    pub processor: &'static Processor,
}

impl Override {
    /// The first sibling of `gpu` for which all the `answers` have code, if one of them has a gap.
    pub(super) fn for_gaps<'a>(
        gpu: &TargetId,
        answers: impl Iterator<Item = &'a Answer> + Clone,
    ) -> Option<Self> {
        if answers.clone().all(|answer| answer.runs) {
            return None;
        }
        let own = gpu.processor_name();
        let siblings = INSTRUCTION_SETS.iter().find(|set| set.contains(&own))?;
        let sibling = siblings.iter().filter(|&&name| name != own).find(|name| {
            let device = usual_mode(&TargetId::new(name, gpu.sramecc(), gpu.xnack()));
            answers.clone().all(|answer| has_code(answer, &device))
        })?;
        Processor::named(sibling).map(|processor| Self { processor })
    }
}

/// Code that both GPUs would take, and that failed on one, is no way out.
fn has_code(answer: &Answer, device: &TargetId) -> bool {
    let mut fits = answer.available.iter().filter_map(|target| Fit::of(target, device));
    fits.any(|fit| answer.runs || fit == Fit::Exact)
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, stepping] = self.processor.version;
        write!(f, "{major}.{minor}.{stepping}")
    }
}
