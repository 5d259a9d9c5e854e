//! Code that is stored one GPU to a file or an image, among which the program itself chooses.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::runtime::reason::RefusalKind;
use crate::runtime::{Answer, Caveat, Fit, Obstacle, Reason, Refusal, Verdict};

/// Where some alternatives are.
#[derive(Clone, Copy)]
pub(super) enum Among<'a> {
    /// They are the files of the store of this name.
    Files(&'a str),
    /// They are in one host file.
    Embedded,
}

/// One answer for all the `alternatives`: yes if any loads, and none for that GPU is refused.
pub(super) fn together<'a>(
    alternatives: impl IntoIterator<Item = &'a Answer>,
    among: Among,
) -> Option<Answer> {
    let all = Vec::from_iter(alternatives);
    let weightiest = all.iter().min_by_key(|answer| Reverse(weight(answer, among)))?;
    let mut answer = speaking_for(weightiest, &all);
    // The name of a file that is refused is what its owner needs.
    if let Among::Files(store) = among
        && !is_broken(&answer)
    {
        answer.file = store.to_owned();
    }
    Some(answer)
}

/// Whether a file is for the GPU, and is not known to load on it.
pub(super) fn is_broken(answer: &Answer) -> bool {
    weight(answer, Among::Files("")).standing >= Standing::MaybeBroken
}

/// `speaker`, made to stand for `all`.
pub(super) fn speaking_for(speaker: &Answer, all: &[&Answer]) -> Answer {
    let mut answer = speaker.clone();
    if all.len() > 1 {
        answer.bundle = None;
    }
    answer.count = all.iter().map(|other| other.count).sum();
    answer.is_selected = all.iter().any(|other| other.is_selected);
    // Thousands of files have a few targets, and putting two targets in order is slow.
    let available = foldhash::HashSet::from_iter(all.iter().flat_map(|other| &other.available));
    answer.available = BTreeSet::from_iter(available).into_iter().cloned().collect();
    answer.caveats.retain(|caveat| !all.iter().any(|other| makes_up_for(other, caveat)));
    if !answer.runs && !is_broken(&answer) {
        answer.kernels = Answer::some_kernels(all.iter().copied());
    }
    answer
}

/// Whether `other` loads in the modes in which an answer with this caveat does not.
fn makes_up_for(other: &Answer, caveat: &Caveat) -> bool {
    let Caveat::FailsWith(failing) = caveat else { return false };
    other.caveats.iter().any(|it| matches!(it, Caveat::LoadsWith(loading) if loading == failing))
}

fn weight(answer: &Answer, among: Among) -> Weight {
    let standing = match &answer.reason {
        None => Standing::Loads,
        // A library may carry code for the HSA runtime or a graphics driver beside HIP's.
        Some(Reason::Refused { refusal: Refusal(RefusalKind::Flaw(flaw)), .. })
            if matches!(among, Among::Embedded) && flaw.suits_another_loader() =>
        {
            Standing::NearMiss
        }
        Some(Reason::Refused { .. } | Reason::CompressedV1) => Standing::Broken,
        Some(Reason::PassedOver { obstacle: Obstacle::GenericLacksSramecc, .. }) => {
            Standing::NearMiss
        }
        Some(Reason::PassedOver { .. }) => Standing::Broken,
        // A program may pass over generic code, but not over what is for the GPU itself.
        Some(Reason::Needs { .. }) if answer.fit == Some(Fit::Exact) => match answer.verdict {
            Verdict::Unknown => Standing::MaybeBroken,
            _ => Standing::Broken,
        },
        Some(Reason::NoCode { .. } | Reason::NoOwnCode { .. }) => Standing::Absent,
        Some(_) if answer.verdict == Verdict::Unknown => Standing::Unknown,
        Some(_) => Standing::NearMiss,
    };
    Weight {
        standing,
        fit: answer.fit.map(Reverse),
        has_better_caveats: answer.caveats.is_empty() == answer.runs,
    }
}

/// Which of a set's answers speaks for it: the greatest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Weight {
    standing: Standing,
    fit: Option<Reverse<Fit>>,
    /// A yes is better without conditions, and a no with a way out.
    has_better_caveats: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// It is for another GPU.
    Absent,
    /// It is for this GPU, in another mode or for another runtime.
    NearMiss,
    Unknown,
    Loads,
    /// It is for this GPU, and the release is not known to load it.
    MaybeBroken,
    /// It is for this GPU and is refused, which no neighbour makes good.
    Broken,
}
