//! The question for a whole input: does all of its code load on these GPUs?

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::inventory::Inventory;
use super::libraries::{Asked, Identity, Libraries, Library, absent_libraries};
use super::{Answer, Override, Reason, Release, Verdict};
use crate::base::Error;
use crate::image::KernelFilter;
use crate::install::Layout;
use crate::target::TargetId;
use crate::walk::{Survey, Walk};

/// The options of [`runs_on`]. A GPU alone converts into one.
#[derive(Clone, Debug, Default)]
pub struct SupportQuery {
    /// The GPUs that all the code must load on.
    pub gpus: Vec<TargetId>,
    /// The release whose runtime answers.
    pub release: Release,
    /// With the walk's target filter, this chooses what is [listed](Support::listed). The verdict
    /// is for the whole input.
    pub filter: KernelFilter,
}

impl From<TargetId> for SupportQuery {
    fn from(gpu: TargetId) -> Self {
        Self { gpus: vec![gpu], ..Self::default() }
    }
}

/// The result of [`runs_on`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Support {
    /// An answer for each library and each GPU, in file order.
    pub libraries: Vec<LibraryAnswer>,
    /// What those come from: an answer for each bundle or store, whatever the filters keep.
    pub answers: Vec<Answer>,
    /// The file names of the ROCm libraries that the input needs and does not hold. They have
    /// answers of their own, which are not known here.
    pub needed: Vec<String>,
    /// The parts that could not be read.
    pub errors: Vec<Error>,
    /// What the walk passed.
    pub survey: Survey,
    gpus: Vec<TargetId>,
    is_filtered: bool,
}

/// Whether one host file or one store works on one GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct LibraryAnswer {
    /// The file, or the store's folder; one in a package is `package!path`.
    pub library: String,
    /// The GPU that was asked about.
    pub gpu: TargetId,
    /// Whether all, some or none of its code loads.
    pub verdict: Verdict,
    /// It is false for a cache, whose library compiles what is missing.
    pub required: bool,
    /// Whether it has a gap that was [accepted](Support::allow).
    pub allowed: bool,
    /// Whether its kernels are the runtime's own, which are no evidence for an application.
    pub runtime: bool,
    /// Whether its gap makes the whole answer no, as rocBLAS does when it aborts for want of an index.
    pub fatal: bool,
    /// Why its first gap is one.
    pub reason: Option<Reason>,
    /// The mangled names of a few kernels that lack the GPU.
    pub kernels: Vec<String>,
    #[cfg_attr(feature = "serde", serde(skip))]
    identity: Identity,
    /// How many of its answers are yes.
    #[cfg_attr(feature = "serde", serde(skip))]
    loaded: usize,
}

impl LibraryAnswer {
    /// `answers` are the library's for one GPU. It has none if it has no GPU code.
    fn of(library: &Library, answers: &[Answer]) -> Option<Self> {
        let first = answers.first()?;
        let mut reasons = answers.iter().filter_map(|answer| answer.reason.as_ref());
        let reason = reasons.clone().next().cloned();
        let fatal = reasons.any(|reason| library.is_stopped_by(reason));
        let verdict = Verdict::of_all(answers.iter().map(|answer| answer.verdict));
        Some(Self {
            library: first.library.clone(),
            gpu: first.gpu.clone(),
            verdict: if fatal { Verdict::No } else { verdict },
            required: first.required,
            allowed: false,
            runtime: library.is_runtime(),
            reason,
            kernels: Answer::some_kernels(answers),
            identity: library.identity.clone(),
            loaded: answers.iter().filter(|answer| answer.runs).count(),
            fatal,
        })
    }

    /// Whether it stands in the way of a yes.
    pub fn fails(&self) -> bool {
        self.verdict != Verdict::Yes && self.required && !self.allowed
    }

    /// A cache that lacks the GPU says nothing, and the runtime's kernels only that it knows it.
    fn is_evidence(&self) -> bool {
        !self.runtime && (self.required || self.verdict == Verdict::Yes)
    }
}

impl Support {
    /// Whether code was found, all of the input was read, and all that is required loads on every GPU.
    pub fn runs(&self) -> bool {
        self.verdict() == Verdict::Yes
    }

    /// The verdict for all the GPUs together.
    pub fn verdict(&self) -> Verdict {
        Verdict::of_all(self.gpus.iter().map(|gpu| self.verdict_for(gpu)))
    }

    /// The verdict for one of the GPUs.
    pub fn verdict_for(&self, gpu: &TargetId) -> Verdict {
        let libraries = self.libraries.iter().filter(|library| library.gpu == *gpu);
        let mut failing = libraries.clone().filter(|library| library.fails());
        let is_some_loaded = libraries.clone().any(|library| {
            library.required
                && !library.runtime
                && matches!(library.verdict, Verdict::Yes | Verdict::Partly)
        });
        match failing.clone().map(|library| library.verdict).max() {
            Some(Verdict::Unknown) => Verdict::Unknown,
            Some(_) if is_some_loaded && !failing.any(|it| it.fatal) => Verdict::Partly,
            Some(_) => Verdict::No,
            None if !self.errors.is_empty() => Verdict::Unknown,
            None if libraries.clone().next().is_none() => Verdict::No,
            None if self.is_filtered && !self.has_selected() => Verdict::No,
            None if libraries.clone().any(LibraryAnswer::is_evidence) => Verdict::Yes,
            None => Verdict::Unknown,
        }
    }

    /// Accepts the gaps of each library whose path contains `text`, in any letter case. They are
    /// still listed. Returns whether there were any; an empty text matches nothing.
    pub fn allow(&mut self, text: &str) -> bool {
        let text = text.to_lowercase();
        let matches = |library: &str| !text.is_empty() && library.to_lowercase().contains(&text);
        for answer in self.answers.iter_mut().filter(|answer| !answer.runs && answer.required) {
            answer.allowed |= matches(&answer.library);
        }
        let mut has_matched = false;
        for library in &mut self.libraries {
            if library.verdict != Verdict::Yes && library.required && matches(&library.library) {
                library.allowed = true;
                has_matched = true;
            }
        }
        has_matched
    }

    /// Another GPU of the same instruction set for which all that is required has code, if `gpu`
    /// itself has a gap.
    pub fn override_for(&self, gpu: &TargetId) -> Option<Override> {
        let answers = self.answers.iter().filter(|answer| answer.gpu == *gpu);
        Override::for_gaps(gpu, answers.filter(|answer| answer.required && !answer.allowed))
    }

    /// The answers that the filters keep, and all that are not yes: no filter hides a gap.
    pub fn listed(&self) -> impl Iterator<Item = &Answer> {
        self.answers.iter().filter(|answer| !self.is_filtered || answer.is_selected || !answer.runs)
    }

    /// Whether the filters keep any of the input.
    #[doc(hidden)]
    pub fn has_selected(&self) -> bool {
        self.answers.iter().any(|answer| answer.is_selected)
    }

    /// The answers of `before` that have since become worse, or whose code is gone.
    pub(crate) fn lost_since<'a>(&self, before: &'a Self) -> Vec<&'a LibraryAnswer> {
        let now: HashMap<_, _> = self
            .libraries
            .iter()
            .map(|library| ((&library.identity, &library.gpu), library))
            .collect();
        let is_lost = |then: &&LibraryAnswer| match now.get(&(&then.identity, &then.gpu)) {
            Some(now) if then.verdict == Verdict::Unknown => now.loaded < then.loaded,
            Some(now) => now.verdict > then.verdict || now.loaded < then.loaded,
            None => then.loaded > 0 || then.verdict == Verdict::Partly,
        };
        before.libraries.iter().filter(is_lost).collect()
    }
}

/// Answers for each library as that library and the HIP runtime would.
///
/// ```
/// use gfxbin::runtime::{parse_gpu, runs_on};
///
/// # std::env::set_current_dir("../..")?;
/// let walk = gfxbin::Walk::new("examples/libdemo.so");
/// assert!(runs_on(&walk, parse_gpu("MI300X")?).runs());
///
/// let mut support = runs_on(&walk, parse_gpu("RX 6800")?);
/// assert!(support.libraries[0].fails());
/// support.allow("libdemo");
/// assert!(support.runs());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn runs_on(walk: &Walk, query: impl Into<SupportQuery>) -> Support {
    Inventory::take(walk, &query.into()).support()
}

impl Inventory {
    /// The answers. It reads nothing.
    pub fn support(&self) -> Support {
        let mut support = Support {
            libraries: Vec::new(),
            answers: Vec::new(),
            needed: absent_libraries(self),
            errors: self.errors.clone(),
            survey: self.survey.clone(),
            gpus: self.query.gpus.clone(),
            is_filtered: self.is_filtered,
        };
        let libraries = Libraries::of(self);
        for library in libraries.iter() {
            let name = library.name(&self.named);
            for (index, gpu) in self.query.gpus.iter().enumerate() {
                let mut answers = libraries.answers(library, &name, Asked { index, gpu });
                for answer in &mut answers {
                    answer.library.clone_from(&name);
                    answer.required = !library.layout.is_some_and(Layout::is_cache);
                }
                support.libraries.extend(LibraryAnswer::of(library, &answers));
                support.answers.append(&mut answers);
            }
        }
        // An index, or a library whose code is elsewhere, has no image and yet has an answer.
        if !support.survey.empty_inputs.is_empty() {
            let files = self.sightings.iter().filter(|sighting| sighting.leads_to_code());
            let answered: HashSet<_> =
                files.flat_map(|it| it.location.path().ancestors()).collect();
            support.survey.empty_inputs.retain(|input| !answered.contains(Path::new(input)));
        }
        support
    }
}
