//! Whether each bundle has code for a GPU, in words that say why.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::Serialize;

use super::choice::may_miss_generic;
use super::{
    Candidate, Fit, Obstacle, PLAIN_TABLE_LIMIT, candidates, choose, modes, table_row_ends,
};
use crate::bundle::Form;
use crate::{
    Bundle, EntryId, Error, Format, Found, Image, Input, KernelFilter, Survey, TargetId, Uri, Walk,
};

/// What the runtime would do with one bundle on one GPU.
///
/// Code that is stored one GPU to a file is chosen by the program, and not by the runtime. Such
/// files in one directory or package, or such images in one library, get one answer together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// The file; a member of a package is `package!member`.
    pub file: String,
    /// The index of the bundle in that file.
    pub bundle: Option<usize>,
    /// The GPU that was asked about. A feature that it leaves out is taken to be as it usually
    /// is, `sramecc+` and `xnack-`, and `caveats` tells of the other settings.
    pub gpu: TargetId,
    /// Whether the current runtime finds code that it can load.
    pub runs: bool,
    /// The ID of the entry that it chooses.
    pub id: Option<String>,
    /// The target of that entry.
    pub target: Option<TargetId>,
    /// How that entry suits the GPU.
    pub fit: Option<Fit>,
    /// Why nothing would load.
    pub reason: Option<String>,
    /// What else the answer depends on: a mode, or the ROCm release.
    pub caveats: Vec<String>,
    /// The targets that are there, oldest first.
    pub available: Vec<TargetId>,
    /// How many bundles or separate images this answer is for.
    pub count: usize,
    /// The address of the chosen entry.
    pub uri: Option<Uri>,
}

/// The result of [`runs_on`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Support {
    /// An answer for each bundle that has GPU code and each GPU, in file order.
    pub answers: Vec<Answer>,
    /// The parts that could not be read.
    pub errors: Vec<Error>,
    /// What the walk passed.
    pub survey: Survey,
}

impl Support {
    /// Whether every bundle has code for every GPU.
    pub fn runs(&self) -> bool {
        self.answers.iter().all(|answer| answer.runs)
    }
}

/// Answers as the HIP runtime would, bundle by bundle. Only bundles with a kernel that `filter`
/// keeps are answered for, and only a filter that is not empty makes this inflate any.
///
/// ```
/// use gfxbin::analysis::support::{parse_gpu, runs_on};
///
/// # std::env::set_current_dir("../..")?;
/// let walk = gfxbin::Walk::new(["examples/libdemo.so"]);
/// let support = runs_on(&walk, &[parse_gpu("MI300X")?], &Default::default());
/// assert!(support.errors.is_empty() && support.answers.iter().all(|answer| answer.runs));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn runs_on(walk: &Walk, gpus: &[TargetId], filter: &KernelFilter) -> Support {
    let (mut answers, mut errors) = (Vec::<Answer>::new(), Vec::new());
    let mut sets: HashMap<(String, TargetId), usize> = HashMap::default();
    let (kept, gpus, inputs) = (filter.clone(), gpus.to_vec(), walk.inputs().to_vec());
    let mut results = walk.map_found(move |found| {
        let mut is_kept = false;
        for image in found.images().filter(|image| image.size() > 0) {
            is_kept = is_kept || kept.matches_image(image)?;
        }
        let answers = gpus.iter().filter(|_| is_kept).map(|gpu| Answer::new(found, gpu));
        Ok((set_of(found, &inputs), answers.collect::<Vec<_>>()))
    });
    for (set, found) in
        results.by_ref().filter_map(|result| result.map_err(|e| errors.push(e)).ok())
    {
        for answer in found {
            let next = answers.len();
            let key = set.clone().map(|set| (set, answer.gpu.clone()));
            let index = key.map_or(next, |key| *sets.entry(key).or_insert(next));
            match answers.get_mut(index).zip(set.clone()) {
                Some((known, set)) => known.add_alternative(answer, set),
                None => answers.push(answer),
            }
        }
    }
    Support { answers, errors, survey: results.survey().clone() }
}

/// The name of the set of alternatives that `found` is one of, if it is code for a single GPU.
fn set_of(found: &Found, inputs: &[Input]) -> Option<String> {
    let location = found.location();
    let is_own_file = location.section().is_none();
    let names_gpu = |image: &Image| {
        image.target().is_some_and(|target| location.file().contains(target.processor_name()))
    };
    let is_alternative = match found {
        Found::Image(_) => true,
        Found::Bundle(bundle) if bundle.form == Form::OffloadBinary => true,
        // Tensile's libraries are bundles with one GPU each, which is in their names.
        Found::Bundle(_) => is_own_file && found.images().all(names_gpu),
    };
    let holds = |path: &&PathBuf| location.path().starts_with(path);
    let paths =
        inputs.iter().filter_map(|i| if let Input::Path(path) = i { Some(path) } else { None });
    let input: &Path = { paths }.find(holds).map_or(location.path(), PathBuf::as_path);
    is_alternative.then(|| if is_own_file { input.display().to_string() } else { location.file() })
}

impl Answer {
    fn new(found: &Found, gpu: &TargetId) -> Self {
        let modes = modes(gpu);
        let is_usual =
            |mode: &&TargetId| (mode.sramecc() != Some(false), mode.xnack() != Some(true));
        let device = modes.iter().max_by_key(is_usual).unwrap_or(gpu);
        let outcome = load(found, device);
        let chosen = choose(found, device).map(|choice| (choice, &found.entries()[choice.index]));

        let mut caveats =
            chosen.map(|(choice, _)| release_caveats(found, choice, device)).unwrap_or_default();
        caveats.extend(mode_caveat(found, &modes, outcome.is_ok()));
        let mut available: Vec<_> = found.images().filter_map(Image::target).cloned().collect();
        available.sort();
        available.dedup();
        Self {
            file: found.location().file(),
            bundle: found.location().bundle(),
            gpu: gpu.clone(),
            runs: outcome.is_ok(),
            id: chosen.and_then(|(_, entry)| entry.id().map(str::to_owned)),
            target: chosen.and_then(|(_, entry)| entry.target().cloned()),
            fit: chosen.map(|(choice, _)| choice.fit),
            reason: outcome
                .err()
                .map(|why| why.unwrap_or_else(|| absence(gpu, device, &available))),
            caveats,
            available,
            count: 1,
            uri: chosen.and_then(|(_, entry)| entry.location().uri()),
        }
    }

    /// Keeps the better of two answers for images of which a program would load one.
    fn add_alternative(&mut self, mut other: Self, set: String) {
        let mut available = std::mem::take(&mut self.available);
        available.append(&mut other.available);
        available.sort();
        available.dedup();
        let rank = |answer: &Self| {
            let is_near = answer.reason.as_ref().is_some_and(|why| !why.starts_with(NO_CODE));
            (
                !answer.runs,
                answer.fit.is_none(),
                answer.fit,
                !is_near,
                answer.caveats.is_empty() != answer.runs,
            )
        };
        let count = self.count + 1;
        if rank(&other) < rank(self) {
            *self = other;
        }
        (self.file, self.bundle, self.available, self.count) = (set, None, available, count);
    }
}

const NO_CODE: &str = "no code for";

/// Whether `device` gets code. The error is the reason, if there is more to say than "no code".
fn load(found: &Found, device: &TargetId) -> Result<(), Option<String>> {
    if let Some(choice) = choose(found, device) {
        if let Found::Bundle(Bundle { form: Form::Compressed(header), .. }) = found
            && header.version == 1
        {
            return Err(Some("no ROCm release reads a compressed bundle of version 1".to_owned()));
        }
        return refusal(&found.entries()[choice.index], device)
            .map_or(Ok(()), |why| Err(Some(why)));
    }
    let passed_over = candidates(found, device).into_iter().next().ok_or(None)?;
    let id = found.entries()[passed_over.index].id().unwrap_or_default();
    let is_old_hip = matches!(EntryId::parse(id).kind, "hip" | "hcc");
    let why = match passed_over.obstacle.ok_or(None)? {
        Obstacle::Kind => "its offload kind is not one that HIP loads from such a bundle".to_owned(),
        Obstacle::Triple if is_old_hip => {
            "its triple is not spelt amdgcn-amd-amdhsa--, which only ROCm 5.7 and earlier put up with".to_owned()
        }
        Obstacle::Triple => "its triple is not spelt amdgcn-amd-amdhsa--".to_owned(),
        Obstacle::PastTableLimit => format!("it is past the first {PLAIN_TABLE_LIMIT} bytes of the entry table"),
        Obstacle::Empty => "it is empty".to_owned(),
    };
    Err(Some(format!("entry {id} is passed over: {why}")))
}

/// Why the loader would refuse the entry that was chosen. There is no second try.
fn refusal(entry: &Image, device: &TargetId) -> Option<String> {
    // An entry of a compressed bundle is taken at its word.
    let why = match (entry.format()?, entry.code_object()) {
        (_, Err(error)) => format!("it is damaged: {}", error.cause()),
        (_, Ok(Some(object))) => {
            let header = object.target().filter(|target| target.processor().is_some())?;
            match Fit::of(&header, device) {
                None => format!("its ELF header says {header}"),
                Some(Fit::Generic) if object.generic_version().is_none() => {
                    "it has no generic version".to_owned()
                }
                Some(_) => return None,
            }
        }
        (Format::Unknown, _) if entry.data().is_ok_and(|data| data.contains(&0)) => {
            "it is no code object".to_owned()
        }
        _ => return None,
    };
    Some(format!("the entry for {} is chosen and then refused: {why}", entry.target()?))
}

fn absence(gpu: &TargetId, device: &TargetId, available: &[TargetId]) -> String {
    let generic = gpu.processor().and_then(|gpu| gpu.generic()).map(|generic| generic.name);
    let is_near =
        |t: &&TargetId| [Some(gpu.processor_name()), generic].contains(&Some(t.processor_name()));
    let Some(near) = available.iter().find(is_near) else {
        let generic = generic.map(|name| format!(" or {name}")).unwrap_or_default();
        return format!("{NO_CODE} {}{generic}", gpu.processor_name());
    };
    let lacking = |of: &TargetId, in_other: &TargetId| {
        let named = |feature: &&str| near.as_str().contains(feature.trim_end_matches(['+', '-']));
        let features =
            of.features().filter(named).filter(|f| !in_other.features().any(|other| other == *f));
        features.collect::<Vec<_>>().join(" and ")
    };
    let (needed, had) = (lacking(near, device), lacking(device, near));
    let verb = if gpu == device { "has" } else { "usually has" };
    match had.is_empty() {
        true => format!("{near} needs {needed}, which the GPU lacks"),
        false => format!("{near} needs {needed}, but the GPU {verb} {had}"),
    }
}

/// Says in which modes the answer is not `runs`.
fn mode_caveat(found: &Found, modes: &[TargetId], runs: bool) -> Option<String> {
    let (others, same): (Vec<_>, Vec<_>) =
        modes.iter().partition(|mode| load(found, mode).is_ok() != runs);
    // One setting is enough to name, if it alone turns the answer.
    let turns = |feature: &&str| !same.iter().any(|mode| mode.as_str().contains(feature));
    let settings = ["xnack+", "sramecc-"].into_iter().filter(turns);
    let settings: Vec<_> =
        settings.filter(|s| others.iter().any(|m| m.as_str().contains(s))).collect();
    let first = others.first()?;
    let mode = match settings.is_empty() {
        true => first.features().collect::<Vec<_>>().join(" and "),
        false => settings.join(" or "),
    };
    let mode = mode.replace("xnack+", "xnack+ (HSA_XNACK=1)");
    Some(format!(
        "depends on the mode: {} with {mode}",
        if runs { "does not load" } else { "loads" }
    ))
}

fn release_caveats(found: &Found, choice: Candidate, device: &TargetId) -> Vec<String> {
    let form = if let Found::Bundle(bundle) = found { Some(bundle.form) } else { None };
    let version = if let Some(Form::Compressed(header)) = form { header.version } else { 0 };
    let entry = &found.entries()[choice.index];
    let object = entry.format().and_then(|_| entry.code_object().ok().flatten());
    let is_long = table_row_ends(found.entries()).any(|end| end > PLAIN_TABLE_LIMIT);
    let is_unlinked =
        matches!(form, Some(Form::Object | Form::Text)) || entry.format() == Some(Format::Bitcode);
    let caveats = [
        (choice.fit == Fit::Generic, "a generic target needs ROCm 6.4 or later"),
        (
            choice.fit == Fit::Spirv,
            "SPIR-V is compiled as it is loaded, which needs ROCm 6.4 or later",
        ),
        (
            may_miss_generic(choice.fit, device),
            "some ROCm releases find no gfx9-generic code for a GPU with sramecc",
        ),
        (version == 2, "a compressed bundle needs ROCm 6.2 or later"),
        (
            version == 3,
            "a compressed bundle of version 3 is read by ROCm 7.2, and not by 6.3 or earlier",
        ),
        (form == Some(Form::Kpack), "it needs a ROCm that was built with kpack"),
        (
            form == Some(Form::Binary) && is_long,
            "the entry table is over 4096 bytes, on which later ROCm releases may fail",
        ),
        (
            object.is_some_and(|object| object.version() == Some(2)),
            "code object v2 is refused by HIP in ROCm 5.7 and later",
        ),
        (is_unlinked, "the code has yet to be linked"),
    ];
    caveats.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text.to_owned()).collect()
}
