//! AOTriton opens one archive for each call, in the pack of its GPU, and has no fallback.

use super::alternatives::{Among, speaking_for, together};
use super::{Asked, Library};
use crate::runtime::inventory::{Holder, Sighting};
use crate::runtime::{Answer, Reason, Verdict};

pub(super) fn answer(library: &Library, name: &str, asked: Asked) -> Option<Answer> {
    let whole = together(library.code(asked), Among::Files(name))?;
    let is_some_loaded = library.code(asked).any(|answer| answer.runs);
    let in_pack = library.parts.iter().filter(|part| is_in_pack(part, asked));
    let answers = in_pack.filter_map(|part| part.answer(asked.index));
    let gaps: Vec<_> = answers.filter(|answer| !answer.runs).collect();
    if !is_some_loaded || (whole.runs && gaps.is_empty()) {
        return Some(whole);
    }
    if !whole.runs {
        return Some(whole.partly());
    }
    let reason = Reason::SomeArchives { gpu: asked.gpu.clone(), count: gaps.len() };
    let lacking = speaking_for(gaps[0], &gaps);
    Some(Answer {
        file: lacking.file,
        kernels: lacking.kernels,
        available: lacking.available,
        verdict: Verdict::Partly,
        ..whole.failing(reason)
    })
}

fn is_in_pack(part: &Sighting, asked: Asked) -> bool {
    let holder = part.code().map(|code| &code.holder);
    matches!(holder, Some(Holder::Store(_, Some(pack))) if pack.may_serve(asked.gpu))
}
