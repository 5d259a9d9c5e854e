//! What the host counts on in a code object, and so what its replacement must keep.

use std::fmt;

use foldhash::HashMap;
use object::elf::{STB_LOCAL, STT_OBJECT};

use crate::analysis::occupancy::Demand;
use crate::base::Result;
use crate::code_object::{CodeObject, Kernel};
use crate::image::names::demangle;
use crate::metadata::Value;
use crate::metadata::hsa::{self, DESCRIPTOR_SUFFIX};
use crate::target::TargetId;

/// Clang gives each compilation a variable with a name of its own, which nothing reads.
const UNIT_ID_PREFIX: &str = "__hip_cuid_";

/// How many breaches a message names.
const BREACHES_NAMED: usize = 5;

/// A way in which new code would not do in the place of the old.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are as the variants say")]
pub enum Breach {
    /// It is for another processor, other features or another runtime.
    Target { old: String, new: String },
    /// It is a relocatable object where the old one is linked, or the other way round.
    Linkage { was_linked: bool },
    /// It lacks a kernel that the host may launch.
    Kernel { name: String },
    /// A kernel takes other arguments than the host passes.
    Arguments { kernel: String, old: String, new: String },
    /// A kernel can no longer be launched with the workgroups that its launch bounds promise.
    Workgroup { kernel: String, old_size: u32, new_size: u32 },
    /// It lacks a variable that the host may look up, or has it in another size.
    Variable { name: String, old_size: u64, new_size: Option<u64> },
    /// It has a fault that the old code does not have.
    Fault(String),
}

/// The [detail](crate::Error::detail) of the error that refuses new code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incompatible(pub Vec<Breach>);

/// What a launch must pass to a kernel.
struct Signature<'a> {
    /// Empty also where the metadata lists no arguments, as is common in assembly.
    arguments: Vec<hsa::Argument<'a>>,
    kernarg_size: Option<u64>,
}

pub fn breaches(old: &CodeObject, new: &CodeObject) -> Result<Vec<Breach>> {
    let mut breaches = Vec::new();
    if old.target() != new.target() || old.os_abi() != new.os_abi() {
        breaches.push(Breach::Target {
            old: describe_target(old, new),
            new: describe_target(new, old),
        });
    }
    if old.is_linked() != new.is_linked() {
        breaches.push(Breach::Linkage { was_linked: old.is_linked() });
    }
    breaches.extend(kernel_breaches(old, new)?);

    let new_sizes: HashMap<_, _> = variables(new)?.into_iter().collect();
    for (name, old_size) in variables(old)? {
        let new_size = new_sizes.get(&name).copied();
        if new_size != Some(old_size) {
            breaches.push(Breach::Variable { name, old_size, new_size });
        }
    }
    Ok(breaches)
}

/// The target ID, with the runtime if `other` is for another.
fn describe_target(object: &CodeObject, other: &CodeObject) -> String {
    let target = object.target();
    let target = target.as_ref().map_or("an unknown processor", TargetId::as_str);
    if object.os_abi() == other.os_abi() {
        return target.to_owned();
    }
    format!("{target} ({})", object.os_abi().name())
}

fn kernel_breaches(old_object: &CodeObject, new_object: &CodeObject) -> Result<Vec<Breach>> {
    let old_metadata = old_object.metadata()?;
    let new_metadata = new_object.metadata()?;
    let old_signatures = signatures(old_metadata.as_ref());
    let new_signatures = signatures(new_metadata.as_ref());
    let new_kernels = new_object.kernels()?;
    let new_kernels: HashMap<_, _> = new_kernels.iter().map(|new| (&*new.name, new)).collect();

    let mut breaches = Vec::new();
    for old in old_object.kernels()? {
        // HIP finds a kernel by its metadata, so one that has lost it is gone.
        let new = new_kernels.get(&*old.name).filter(|new| {
            new.descriptor.is_some() == old.descriptor.is_some()
                && new.other_name == old.other_name
                && (old.resources.descriptor_only || !new.resources.descriptor_only)
        });
        let Some(new) = new else {
            breaches.push(Breach::Kernel { name: old.name.into_owned() });
            continue;
        };
        // `verify` follows a descriptor to its code only if it is linked and has metadata.
        let is_verified = new_object.is_linked() && !new.resources.descriptor_only;
        if !is_verified && old.code.is_some() && new.code.is_none() {
            let kernel = demangle(&old.name);
            breaches
                .push(Breach::Fault(format!("{kernel} has no symbol in an executable section")));
        }
        let before = Signature::of(&old_signatures, &old.name, old.kernarg_size);
        let after = Signature::of(&new_signatures, &new.name, new.kernarg_size);
        breaches.extend(before.breach_by(&after, &old.name));
        if let Some((before, after)) = demand(old_object, &old).zip(demand(new_object, new)) {
            breaches.extend(workgroup_breach(&before, &after, &old.name));
        }
    }
    Ok(breaches)
}

fn demand(object: &CodeObject, kernel: &Kernel) -> Option<Demand> {
    Demand::of(object, kernel, object.processor()?)
}

/// Without launch bounds, nothing tells how large the host's workgroups are.
fn workgroup_breach(old: &Demand, new: &Demand, kernel: &str) -> Option<Breach> {
    let old_size = old.largest_workgroup();
    let new_size = new.largest_workgroup();
    let is_breach = old.has_launch_bounds() && new_size < old_size;
    is_breach.then(|| Breach::Workgroup { kernel: kernel.to_owned(), old_size, new_size })
}

fn signatures<'a>(document: Option<&'a Value<'a>>) -> HashMap<&'a str, hsa::Kernel<'a>> {
    let kernels = document.into_iter().flat_map(|document| hsa::Metadata::new(document).kernels());
    kernels.filter_map(|kernel| Some((kernel.link_name()?, kernel))).collect()
}

impl<'a> Signature<'a> {
    fn of(kernels: &HashMap<&str, hsa::Kernel<'a>>, name: &str, kernarg_size: Option<u64>) -> Self {
        let arguments = kernels.get(name).into_iter().flat_map(|kernel| kernel.arguments());
        Self { arguments: arguments.collect(), kernarg_size }
    }

    /// The runtime fills in hidden arguments as the metadata asks, so those may come and go.
    fn breach_by(&self, new: &Self, kernel: &str) -> Option<Breach> {
        let breach = |old, new| Breach::Arguments { kernel: kernel.to_owned(), old, new };
        let old_passed = self.layout(false);
        let new_passed = new.layout(false);
        let count = old_passed.len().max(new_passed.len());
        if let Some(index) = (0..count).find(|&at| old_passed.get(at) != new_passed.get(at)) {
            let describe = |passed: &[String]| match passed.get(index) {
                Some(argument) => format!("argument {} as {argument}", index + 1),
                None => format!("no argument {}", index + 1),
            };
            return Some(breach(describe(&old_passed), describe(&new_passed)));
        }
        let (old_size, new_size) = self.kernarg_size.zip(new.kernarg_size)?;
        let is_unexplained = old_size != new_size && self.layout(true) == new.layout(true);
        is_unexplained.then(|| breach(format!("{old_size} bytes"), format!("{new_size} bytes")))
    }

    /// The kind, size and offset of each hidden argument, or of each other one.
    fn layout(&self, is_hidden: bool) -> Vec<String> {
        let arguments = self.arguments.iter().filter(|argument| argument.is_hidden() == is_hidden);
        let layout = arguments.map(|hsa::Argument { kind, size, offset, .. }| {
            format!("a {kind} of {size} bytes at offset {offset}")
        });
        layout.collect()
    }
}

/// The name and size of each variable that the host can look up.
fn variables(object: &CodeObject) -> Result<Vec<(String, u64)>> {
    let mut variables = Vec::new();
    for symbol in object.symbols()? {
        let is_exported = symbol.kind == STT_OBJECT && symbol.binding != STB_LOCAL;
        if !is_exported || object.section_of(&symbol).is_none() {
            continue;
        }
        let name = String::from_utf8_lossy(symbol.name());
        if !name.ends_with(DESCRIPTOR_SUFFIX) && !name.starts_with(UNIT_ID_PREFIX) {
            variables.push((name.into_owned(), symbol.size));
        }
    }
    Ok(variables)
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Target { old, new } => write!(f, "it is for {new}, and the old code for {old}"),
            Self::Linkage { was_linked: true } => {
                f.write_str("it is not linked, so it would not load")
            }
            Self::Linkage { was_linked: false } => {
                f.write_str("it is linked, and the old code is a relocatable object")
            }
            Self::Kernel { name } => write!(f, "it lacks the kernel {}", demangle(name)),
            Self::Arguments { kernel, old, new } => {
                write!(
                    f,
                    "the arguments of {} change: it took {old}, and takes {new}",
                    demangle(kernel)
                )
            }
            Self::Workgroup { kernel, old_size, new_size } => {
                write!(
                    f,
                    "{} was built for workgroups of {old_size}, and now only {new_size} fit",
                    demangle(kernel)
                )
            }
            Self::Variable { name, new_size: None, .. } => {
                write!(f, "it lacks the variable {}", demangle(name))
            }
            Self::Variable { name, old_size, new_size: Some(new_size) } => {
                write!(
                    f,
                    "the variable {} had {old_size} bytes, and has {new_size}",
                    demangle(name)
                )
            }
            Self::Fault(fault) => f.write_str(fault),
        }
    }
}

impl fmt::Display for Incompatible {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "the new code is refused: ";
        for breach in self.0.iter().take(BREACHES_NAMED) {
            write!(f, "{separator}{breach}")?;
            separator = "; ";
        }
        match self.0.len().saturating_sub(BREACHES_NAMED) {
            0 => Ok(()),
            more => write!(f, "; and {more} more"),
        }
    }
}

impl std::error::Error for Incompatible {}

impl serde::Serialize for Breach {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
