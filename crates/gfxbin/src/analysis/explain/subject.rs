//! One function that is being explained, and what the functions of its image share.

use std::sync::Arc;

use gfxbin_isa::Class;

use super::Owner;
use crate::base::Result;
use crate::code::{Call, Callee, CalleeIndex, DetachedFunction, Function, Graph, Program, Target};
use crate::code_object::Resources;
use crate::disasm::dwarf;
use crate::disasm::source::{Side, SourceLine, SourceTable};
use crate::image::{Image, KernelFilter};
use crate::io::Bytes;

/// The functions of one image. It borrows nothing, so that tasks can share it.
pub(super) struct ImageCode {
    pub image: Image,
    pub data: Bytes,
    file: Arc<str>,
    pub functions: Vec<DetachedFunction>,
    /// Those of the first functions, which are the kernels.
    resources: Vec<Resources>,
    /// The indices of the functions to explain.
    pub kept: Vec<usize>,
    callees: CalleeIndex,
    sources: SourceTable,
}

impl ImageCode {
    /// `None` if the image has no function that `filter` keeps.
    pub fn read(image: &Image, filter: &KernelFilter) -> Result<Option<Self>> {
        let Some(object) = image.code_object()? else { return Ok(None) };
        let mut kernels = object.kernels()?;
        let program = Program::of(&object, object.functions_of(&kernels)?);
        let sizes = program.functions.iter().map(|function| function.bytes.len() as u64);
        object.elf().check_reuse("functions", 0, sizes)?;
        let kept = kept_functions(&program, &filter.for_image(image))?;
        if kept.is_empty() {
            return Ok(None);
        }
        kernels.retain(|kernel| Function::of_kernel(&object, kernel, None).is_some());
        Ok(Some(Self {
            image: image.clone(),
            data: image.data()?,
            file: image.location().file().into(),
            functions: program.functions.into_iter().map(Function::detach).collect(),
            resources: kernels.iter().map(|kernel| kernel.resources).collect(),
            kept,
            callees: program.callees,
            sources: SourceTable::default(),
        }))
    }

    pub fn read_lines(&mut self) -> Result<()> {
        if let Some(object) = self.image.code_object()? {
            self.sources = dwarf::source_table(&object)?;
        }
        Ok(())
    }
}

impl Drop for ImageCode {
    fn drop(&mut self) {
        self.image.release();
    }
}

/// Each function that `filter` matches, followed by those that it is the first to lead to.
fn kept_functions(program: &Program, filter: &KernelFilter) -> Result<Vec<usize>> {
    let functions = program.functions();
    let matches = Vec::from_iter(functions.iter().map(|function| filter.matches(&function.name)));
    let has_others_to_call = functions
        .iter()
        .zip(&matches)
        .any(|(function, &is_match)| !is_match && !function.is_kernel);
    let mut is_kept = matches.clone();
    let mut kept = Vec::new();
    for first in (0..functions.len()).filter(|&index| matches[index]) {
        let mut pending = vec![first];
        while let Some(index) = pending.pop() {
            let function = &functions[index];
            kept.push(index);
            if !has_others_to_call || !function.may_call() {
                continue;
            }
            let Some(graph) = function.graph()? else { continue };
            for call in graph.real_calls().rev() {
                if let Callee::Function(callee) = program.callee(function, call.target)
                    && !std::mem::replace(&mut is_kept[callee], true)
                {
                    pending.push(callee);
                }
            }
        }
    }
    Ok(kept)
}

/// A function, with its graph and its source lines.
pub struct Subject<'a> {
    pub(super) code: &'a ImageCode,
    pub(super) index: usize,
    pub(super) graph: Graph<'a>,
}

impl<'a> Subject<'a> {
    /// Its control flow.
    pub fn graph(&self) -> &Graph<'a> {
        &self.graph
    }

    /// Which function it is.
    pub fn owner(&self) -> Owner {
        Owner {
            file: self.code.file.clone(),
            target: self.code.image.target().cloned(),
            name: self.graph.function().name.as_ref().into(),
        }
    }

    pub(super) fn resources(&self) -> Option<&Resources> {
        self.code.resources.get(self.index)
    }

    pub(super) fn callee(&self, call: &Call) -> Callee {
        self.code.callees.find(self.graph.function(), call.target)
    }

    /// `None` if it has no name, or the call stays within this function.
    pub(super) fn name_of<'n>(&'n self, callee: &'n Callee, call: &Call) -> Option<&'n str> {
        let is_recursive = call.target == Target::Address(self.graph.function().address);
        match callee {
            Callee::Function(index) if *index != self.index || is_recursive => {
                Some(self.code.functions[*index].name())
            }
            Callee::External(name) => Some(name),
            _ => None,
        }
    }

    /// The source line of a step. One that has none, as is usual for spill code, takes that of the
    /// nearest instruction: a load that of the code that uses its value, and any other that of the
    /// code before it. Neighbours in its own block come first.
    pub fn line(&self, step: usize) -> Option<SourceLine> {
        let sources = &self.code.sources;
        if sources.is_empty() {
            return None;
        }
        let graph = &self.graph;
        let place = |step| graph.function().place_of(graph.address(step));
        if let Some(own) = sources.line_at(place(step)) {
            return Some(own);
        }
        let is_load = graph.steps()[step].class.is_some_and(|class| {
            matches!(class, Class::Scratch | Class::Memory)
                && graph.accesses(step).iter().any(|access| access.role.writes())
        });
        let sides = if is_load { [Side::After, Side::Before] } else { [Side::Before, Side::After] };
        let scopes = [graph.blocks()[graph.block_of(step)].steps.clone(), 0..graph.steps().len()];
        scopes.into_iter().find_map(|scope| {
            let within = place(scope.start)..=place(scope.end - 1);
            sides
                .into_iter()
                .find_map(|side| sources.line_beside(place(step), side, within.clone()))
        })
    }
}
