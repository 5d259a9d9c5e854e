//! A code object as a source that [`asm`](crate::asm) turns back into it.
//!
//! ```
//! use gfxbin::asm::{Options, assemble};
//!
//! # std::env::set_current_dir("../..")?;
//! let image = gfxbin::Walk::new(["examples/libdemo.so"]).images().next().unwrap()?;
//! let source = image.code_object()?.unwrap().source()?;
//! let text = source.text.replace("\ts_endpgm", "\ts_nop 0\n\ts_endpgm");
//! let grown = assemble(&text, &Options { shared: source.is_shared, ..Options::default() })?;
//! assert!(grown.starts_with(b"\x7fELF"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The sections are cut into regions, each a function or a run of data. A *plan* then gives every
//! region its items, which are bytes that depend on an address, and its marks, which are statements
//! between bytes. With that, each region is printed by itself.
//!
//! An address that is followed becomes a label. A distance that is known but cannot be written as
//! one is pinned. If an address cannot be followed at all, so is the whole layout.

mod code;
mod descriptors;
mod dialect;
mod expression;
mod input;
mod known;
mod metadata;
mod pins;
mod plan;
mod print;
mod regions;
mod relocations;
mod sections;
mod symbols;

use std::fmt;
use std::io::Write;
use std::num::NonZero;
use std::ops::Range;

use self::plan::Plan;
use self::print::Part;
use crate::base::parallel::{self, Work};
use crate::base::{Error, ErrorKind, Monitor, Result};
use crate::code_object::CodeObject;

/// The text of a code object, and where its parts are in that. Each range is of whole lines.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Source {
    /// The whole source.
    pub text: String,
    /// The [`shared`](crate::asm::Options::shared) that gives the same kind of object again.
    pub is_shared: bool,
    /// The kernels that have a descriptor and code, in the order of their descriptors.
    pub kernels: Vec<KernelText>,
    /// The YAML of each metadata note, unless that is [given as data](Caveat::MetadataAsData).
    pub metadata: Vec<Range<usize>>,
    /// What the text cannot do. It says so itself, in comments.
    pub caveats: Vec<Caveat>,
}

/// Where a kernel is in a [`Source`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelText {
    /// The mangled name.
    pub name: String,
    /// From its symbol to its last instruction and its `.size`, without the padding after it.
    pub code: Range<usize>,
    /// Its `.amdhsa_kernel` block or, if no directives give its bytes, those as data.
    pub descriptor: Range<usize>,
}

/// Something that a [`Source`] lacks, or that limits an edit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caveat {
    /// These sections are left out. They describe addresses, as DWARF does, and would go stale.
    LeftOut(Vec<String>),
    /// An address is not proved, and so a change of any size is an error of the assembler.
    FixedLayout(Doubt),
    /// YAML would not give the same bytes again.
    MetadataAsData,
}

/// Why an address is not proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Doubt {
    /// The processor's instructions are not known.
    UnknownInstructions,
    /// The program counter is read, and more is done with it than adding a constant.
    ProgramCounter,
    /// A jump or a call goes to the result of arithmetic, as through a table of distances.
    ComputedJump,
    /// A distance leads to no section, or to the middle of an instruction.
    StrayTarget,
    /// A relocation holds a distance to code, and does not say from where it counts.
    RelativeData,
}

impl CodeObject<'_> {
    /// This object as assembler source, made on all cores.
    ///
    /// The error is [`Unsupported`](ErrorKind::Unsupported) for what the assembler cannot write,
    /// such as code object v2 and v3.
    pub fn source(&self) -> Result<Source> {
        let threads = parallel::thread_count(None);
        let plan = Plan::new(self, threads)?;
        let mut text = Vec::new();
        let mut code = vec![0..0; plan.regions.len()];
        let mut descriptors = vec![0..0; plan.descriptors.len()];
        let mut metadata = Vec::new();
        print::all(&plan, threads, |printed| {
            for (part, range) in printed.parts {
                let range = text.len() + range.start..text.len() + range.end;
                match part {
                    Part::Region(index) => code[index] = range,
                    Part::Descriptor(index) => descriptors[index] = range,
                    Part::Metadata => metadata.push(range),
                }
            }
            text.extend(printed.text);
            Ok(())
        })?;

        let kernels =
            plan.descriptors.iter().zip(descriptors).filter_map(|(kernel, descriptor)| {
                let region = plan.regions.function_at(kernel.entry?)?;
                Some(KernelText {
                    name: kernel.name.into(),
                    code: code[region].clone(),
                    descriptor,
                })
            });
        Ok(Source {
            text: String::from_utf8(text).expect("all but the YAML is ASCII, and that is a `str`"),
            is_shared: self.is_linked(),
            kernels: kernels.collect(),
            metadata,
            caveats: plan.caveats,
        })
    }

    /// Writes the text of [`Self::source`] as it is made, and returns its caveats. Nothing is
    /// written for an object that has no source. `None` is one thread for each core.
    pub fn write_source(
        &self,
        out: &mut dyn Write,
        threads: Option<NonZero<usize>>,
    ) -> Result<Vec<Caveat>> {
        let threads = parallel::thread_count(threads);
        let plan = Plan::new(self, threads)?;
        print::all(&plan, threads, |printed| Ok(out.write_all(&printed.text)?))?;
        Ok(plan.caveats)
    }
}

/// Runs `job` on each batch, and gives `take` the results in order.
fn for_batches<T: Send>(
    batches: Vec<Range<usize>>,
    threads: usize,
    job: impl Fn(Range<usize>) -> T + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let job = &job;
    let threads = threads.min(batches.len()).max(1);
    let work = batches.into_iter().map(|batch| Work::task(0, move || vec![Work::done(job(batch))]));
    parallel::read_scoped(threads, work.collect(), Monitor::default(), |results| {
        for result in results {
            take(result)?;
        }
        Ok(())
    })
}

/// The error for an object that has `what`.
fn unsupported(what: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format_args!("no source gives {what}"))
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LeftOut(names) => {
                write!(
                    f,
                    "debug information is left out, as it would go stale: {}",
                    names.join(" ")
                )
            }
            Self::FixedLayout(doubt) => {
                write!(f, "the layout is pinned, so nothing can change its size: {doubt}")
            }
            Self::MetadataAsData => {
                f.write_str("metadata is given as data, as YAML would change it")
            }
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnknownInstructions => "the instructions of this processor are not known",
            Self::ProgramCounter => "an address from the program counter cannot be followed",
            Self::ComputedJump => "the target of a jump is computed",
            Self::StrayTarget => "a distance leads to no section, or into an instruction",
            Self::RelativeData => "data holds a distance to code from a place that is not known",
        })
    }
}
