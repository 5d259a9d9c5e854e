//! rocBLAS, hipBLASLt and hipSPARSELt: a master index leads to shards, and those to code.
//!
//! All of it goes by the processor's name. There is no generic target, and no nearest GPU.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::alternatives::{Among, is_broken, together};
use super::{Asked, Identity, Library};
use crate::format::stores::tensile::{CodeFile, EXTENSIONS, Index, split_name};
use crate::install::{GpuName, Layout, Place};
use crate::runtime::inventory::{Seen, Sighting};
use crate::runtime::modes::usual_mode;
use crate::runtime::{Answer, Reason};
use crate::target::TargetId;

const LAZY_MASTER: &str = "TensileLibrary_lazy_";
const EAGER_MASTER: &str = "TensileLibrary_";
/// The master for all GPUs, which only rocBLAS falls back on.
const SHARED_MASTER: &str = "TensileLibrary";

/// The files of one folder, by name.
type Files<'a> = HashMap<&'a str, Vec<&'a Sighting>>;

pub(super) fn answer(library: &Library, name: &str, asked: Asked) -> Option<Answer> {
    let Identity::Store(store) = &library.identity else { return None };
    let layout = library.layout?;
    let whole = together(library.code(asked), Among::Files(name));
    // Such files may be any program's own, and hipSPARSELt once had shared libraries instead.
    let has_master = library.parts.iter().any(|part| master_suffix(part.place.name()).is_some());
    if !has_master && whole.is_some() && matches!(layout, Layout::Tensile | Layout::Hipsparselt) {
        return whole;
    }
    let mut answer = whole.unwrap_or_else(|| {
        let reason = Reason::NoCode { gpu: asked.gpu.clone() };
        let nothing = Answer::gap(&library.parts[0].location, asked.gpu, reason);
        Answer { file: name.to_owned(), count: 0, ..nothing }
    });

    let mut indexed = indexed_gpus(library);
    indexed.retain(|gpu| answer.available.iter().any(|it| it.processor_name() == gpu.as_str()));

    let lookup = Lookup::new(library, &store.folder, layout, asked);
    let reached = match lookup.follow_master() {
        Ok(reached) => reached,
        Err(reason) => {
            let file = name.to_owned();
            return Some(Answer { file, available: indexed, ..answer.failing(reason) });
        }
    };
    let is_some_loaded = reached.code.iter().any(|code| code.runs);
    if let Some(gap) = reached.code.iter().find(|code| !code.runs) {
        answer = Answer { count: answer.count, is_selected: answer.is_selected, ..gap.clone() };
    } else if !reached.missing.is_empty() && !is_broken(&answer) {
        answer = answer.failing(Reason::MissingFiles { files: reached.missing });
        answer.kernels = reached.kernels;
    } else if let Some(gap) = gap_in_named_files(library, name, asked) {
        return Some(gap);
    }
    for caveat in reached.code.iter().flat_map(|code| &code.caveats) {
        if answer.runs && !answer.caveats.contains(caveat) {
            answer.caveats.push(caveat.clone());
        }
    }
    indexed.retain(|gpu| answer.runs || gpu.as_str() != asked.gpu.processor_name());
    answer.available = indexed;
    Some(if is_some_loaded { answer.partly() } else { answer })
}

/// Whoever names some code files of a store asks about those, and not about their neighbours.
fn gap_in_named_files(library: &Library, name: &str, asked: Asked) -> Option<Answer> {
    let named = library.parts.iter().filter(|part| !part.is_companion && !library.has_owner);
    let answer = together(named.filter_map(|part| part.answer(asked.index)), Among::Files(name))?;
    (!answer.runs).then_some(answer)
}

/// The GPUs that have a master index, or a row in the one for all.
fn indexed_gpus(library: &Library) -> Vec<TargetId> {
    let mut gpus = BTreeSet::new();
    for part in &library.parts {
        match (master_suffix(part.place.name()), &part.seen) {
            (Some(""), Seen::Index(_, Some(index)))
                if library.layout.is_some_and(shares_master) =>
            {
                gpus.extend(index.processors.iter().map(|name| TargetId::from_stored(name)));
            }
            (Some("") | None, _) => {}
            (Some(processor), _) => gpus.extend([TargetId::from_stored(processor)]),
        }
    }
    gpus.into_iter().collect()
}

/// The processor in the name of a master index. That for all GPUs has an empty one.
fn master_suffix(file_name: &str) -> Option<&str> {
    let (stem, _) = split_name(file_name)?;
    if stem == SHARED_MASTER {
        return Some("");
    }
    let suffix = stem.strip_prefix(LAZY_MASTER).or(stem.strip_prefix(EAGER_MASTER))?;
    GpuName::exactly(suffix).map(|_| suffix)
}

fn shares_master(layout: Layout) -> bool {
    matches!(layout, Layout::Rocblas | Layout::Tensile)
}

/// The library's search for one GPU's files.
struct Lookup<'a> {
    layout: Layout,
    asked: Asked<'a>,
    /// The processor, as the names of files have it.
    processor: &'a str,
    /// The one folder that it looks in.
    files: Files<'a>,
}

/// What a master index leads to.
#[derive(Default)]
struct Reached {
    code: Vec<Answer>,
    missing: Vec<String>,
    /// Some of the kernels that are in those files.
    kernels: Vec<String>,
}

impl<'a> Lookup<'a> {
    fn new(library: &Library<'a>, root: &Place, layout: Layout, asked: Asked<'a>) -> Self {
        let mut folders = HashMap::<_, Files>::default();
        for &part in &library.parts {
            let subfolder =
                part.place.path().parent().and_then(|it| it.strip_prefix(root.path()).ok());
            let files = folders.entry(subfolder.and_then(|it| it.to_str()).unwrap_or_default());
            files.or_default().entry(part.place.name()).or_default().push(part);
        }
        let mut processor = asked.gpu.processor_name();
        if layout == Layout::Rocblas && !folders.contains_key(processor) {
            processor = processor.trim_end_matches("-strict");
        }
        let for_mode = format!("{processor}-{}", xnack_of(asked.gpu));
        let lazy_master = format!("{LAZY_MASTER}{processor}");
        let subfolder = match layout {
            Layout::Rocblas | Layout::Tensile => {
                folders.remove(&*for_mode).or(folders.remove(processor))
            }
            Layout::Hipblaslt => {
                folders.remove(processor).filter(|files| find_index(files, &lazy_master).is_some())
            }
            _ => folders.remove(processor),
        };
        let files = subfolder.or(folders.remove("")).unwrap_or_default();
        Self { layout, asked, processor, files }
    }

    fn follow_master(&self) -> Result<Reached, Reason> {
        let processor = self.processor;
        let mut stems = Vec::from([LAZY_MASTER, EAGER_MASTER].map(|it| format!("{it}{processor}")));
        stems.extend(shares_master(self.layout).then(|| SHARED_MASTER.to_owned()));
        let Some(master) = stems.iter().find_map(|stem| find_index(&self.files, stem)) else {
            return Err(Reason::NoIndex { file: format!("{}.dat", stems[0]) });
        };
        let file = master.place.name().to_owned();
        let Seen::Index(_, Some(index)) = &master.seen else {
            return Err(Reason::UnreadIndex { file });
        };

        let mut reached = Reached::default();
        let extension = split_name(&file).map_or("", |(_, extension)| extension);
        for prefix in index.shards_for(processor) {
            self.follow_shard(prefix, extension, &mut reached)?;
        }
        let is_for_any_gpu = index.processors.is_empty() && !index.solutions.is_empty();
        if index.shards_for(processor).next().is_some() {
            self.load(&CodeFile::helper_kernels(processor), &mut reached);
        } else if is_for_any_gpu || index.processors.contains(processor) {
            self.load_eagerly(index, &mut reached);
        } else {
            return Err(Reason::NoSolutions { file, gpu: self.asked.gpu.clone() });
        }
        Ok(reached)
    }

    fn follow_shard(
        &self,
        prefix: &str,
        extension: &str,
        reached: &mut Reached,
    ) -> Result<(), Reason> {
        // Any `.dat` may be compressed, whatever the master is.
        let extension = extension.trim_end_matches(".zlib");
        let file = format!("{prefix}{extension}");
        let shard = self.files.get(&*file).or(self.files.get(&*format!("{file}.zlib")));
        match shard.map(|parts| &parts[0].seen) {
            None => reached.missing.push(file),
            Some(Seen::Index(_, Some(shard))) => {
                let known_gaps = reached.missing.len();
                for code in shard.code_files(prefix, self.processor) {
                    self.load(&code, reached);
                }
                if reached.missing.len() > known_gaps && reached.kernels.is_empty() {
                    reached.kernels.clone_from(&shard.solutions);
                }
            }
            Some(_) => return Err(Reason::UnreadIndex { file }),
        }
        Ok(())
    }

    fn load(&self, file: &CodeFile, reached: &mut Reached) {
        let names = file.names();
        let parts: Vec<_> =
            names.iter().filter_map(|name| self.files.get(&**name)).flatten().collect();
        let answers = parts.iter().filter_map(|part| part.answer(self.asked.index));
        match together(answers, Among::Embedded) {
            Some(answer) => reached.code.push(answer),
            None if parts.is_empty() => reached.missing.extend(names.into_iter().next()),
            None => {}
        }
    }

    /// Every file with the processor in its name is loaded at once, and any failure is thrown.
    fn load_eagerly(&self, index: &Index, reached: &mut Reached) {
        let other_mode = if xnack_of(self.asked.gpu) == "xnack+" { "xnack-" } else { "xnack+" };
        let mut names: Vec<_> = (self.files.keys().copied())
            .filter(|name| name.contains(self.processor) && name.ends_with("co"))
            .filter(|name| !name.contains(other_mode) && !name.contains("Experimental"))
            .collect();
        names.sort_unstable();
        let parts = names.iter().flat_map(|name| &self.files[name]);
        let answers = parts.filter_map(|part| part.answer(self.asked.index));
        // Which modes have code was settled by the names.
        reached.code.extend(answers.map(|it| Answer { caveats: Vec::new(), ..it.clone() }));

        // Assembly kernels are in `.co` files. An index for several GPUs does not say whose they are.
        let needs_assembly = index.has_assembly_kernels && index.processors.len() <= 1;
        if !names.iter().any(|name| name.ends_with(".co") || !needs_assembly) {
            reached.missing.push(format!("{EAGER_MASTER}{}.co", self.processor));
        }
    }
}

fn find_index<'a>(files: &Files<'a>, stem: &str) -> Option<&'a Sighting> {
    let mut names = EXTENSIONS.iter().map(|extension| format!("{stem}{extension}"));
    names.find_map(|name| files.get(&*name).map(|parts| parts[0]))
}

fn xnack_of(gpu: &TargetId) -> &'static str {
    if usual_mode(gpu).xnack() == Some(true) { "xnack+" } else { "xnack-" }
}
