//! The support matrix: an answer of [`runs_on`] for each library and each GPU.

use std::collections::BTreeSet;

use gfxbin_isa::Processor;
use serde::Serialize;

use super::columns::Pool;
use crate::base::text::printable;
use crate::runtime::{LibraryAnswer, SupportQuery, Verdict, runs_on};
use crate::target::TargetId;
use crate::walk::Walk;

/// A card of each recent generation. The matrix has them even if the input does not, since a
/// missing GPU is what people look for.
const COMMON_CARDS: [(&str, &str); 8] = [
    ("gfx908", "MI100"),
    ("gfx90a", "MI250X"),
    ("gfx942", "MI300X"),
    ("gfx950", "MI355X"),
    ("gfx1030", "RX 6800"),
    ("gfx1100", "RX 7900 XTX"),
    ("gfx1151", "Radeon 8060S"),
    ("gfx1201", "RX 9070"),
];

#[derive(Serialize)]
pub(super) struct Matrix {
    gpus: Vec<Gpu>,
    libraries: Vec<Library>,
    reasons: Pool<String, String>,
    needed: Vec<String>,
}

#[derive(Serialize)]
struct Gpu {
    name: TargetId,
    card: Option<&'static str>,
    /// That of the whole input.
    verdict: Verdict,
}

/// It has a verdict and a reason for each GPU.
#[derive(Serialize)]
struct Library {
    name: String,
    required: bool,
    verdicts: Vec<Verdict>,
    reasons: Vec<Option<u32>>,
}

impl Matrix {
    /// With no `gpus`, it chooses some for the targets that are `held`.
    pub fn of(walk: &Walk, gpus: Vec<TargetId>, held: &BTreeSet<Option<TargetId>>) -> Option<Self> {
        let gpus = if gpus.is_empty() { gpus_for(walk, held) } else { gpus };
        if gpus.is_empty() {
            return None;
        }
        let support = runs_on(walk, SupportQuery { gpus: gpus.clone(), ..Default::default() });
        let mut reasons = Pool::default();
        let rows = support.libraries.chunks(gpus.len());
        let libraries = rows.map(|answers| Library::of(answers, &mut reasons)).collect();
        let columns = gpus.into_iter().map(|gpu| Gpu {
            card: gpu.processor().and_then(common_card),
            verdict: support.verdict_for(&gpu),
            name: gpu,
        });
        let needed = support.needed.iter().map(|name| printable(name).into());
        Some(Self { gpus: columns.collect(), libraries, reasons, needed: needed.collect() })
    }
}

impl Library {
    fn of(answers: &[LibraryAnswer], reasons: &mut Pool<String, String>) -> Self {
        let own_reasons = answers.iter().map(|answer| answer.reason.as_ref());
        Self {
            name: printable(&answers[0].library).into(),
            required: answers[0].required,
            verdicts: answers.iter().map(|answer| answer.verdict).collect(),
            reasons: own_reasons.map(|reason| Some(reasons.text(&reason?.to_string()))).collect(),
        }
    }
}

/// The real GPUs that have code, and the common ones that the walk's target filter keeps.
fn gpus_for(walk: &Walk, held: &BTreeSet<Option<TargetId>>) -> Vec<TargetId> {
    let held = Vec::from_iter(held.iter().flatten().filter_map(TargetId::processor));
    let mut gpus = Vec::new();
    for processor in Processor::all().iter().filter(|processor| !processor.is_generic()) {
        let gpu = TargetId::new(processor.name, None, None);
        let has_code = held.iter().any(|&it| it == processor || Some(it) == processor.generic());
        let is_common = common_card(processor).is_some();
        if has_code || (is_common && walk.target_filter().matches(Some(&gpu))) {
            gpus.push(gpu);
        }
    }
    gpus.sort();
    gpus
}

fn common_card(processor: &Processor) -> Option<&'static str> {
    COMMON_CARDS.into_iter().find_map(|(name, card)| (name == processor.name).then_some(card))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_common_card_has_its_processor() {
        for (name, card) in COMMON_CARDS {
            assert_eq!(gfxbin_isa::products::processor_of(card).map(|it| it.name), Some(name));
        }
    }
}
