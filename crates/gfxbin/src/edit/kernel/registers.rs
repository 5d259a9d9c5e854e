//! The registers that a kernel's instructions name, and whether they reach for scratch memory.

use gfxbin_isa::Class;

use crate::base::Result;
use crate::code::{Callee, Graph, HighestRegisters, Program};
use crate::code_object::CodeObject;

/// One more than the highest register of each file.
#[derive(Clone, Copy, Debug, Default)]
pub struct NamedRegisters {
    pub vgprs: u64,
    pub agprs: u64,
    pub sgprs: u64,
    pub has_vcc: bool,
    pub has_scratch: bool,
}

impl NamedRegisters {
    /// Those of the kernel `name`, and of all that it is known to call.
    pub fn of_kernel(object: &CodeObject, name: &str) -> Result<Self> {
        let program = Program::new(object)?;
        let functions = program.functions();
        let mut is_seen = vec![false; functions.len()];
        let mut waiting = Vec::from_iter(functions.iter().position(|kernel| kernel.name == name));
        let mut named = Self::default();
        while let Some(index) = waiting.pop() {
            if std::mem::replace(&mut is_seen[index], true) {
                continue;
            }
            let Some(graph) = functions[index].graph()? else { continue };
            named.add(&graph);
            for call in graph.calls() {
                if let Callee::Function(callee) = program.callee(&functions[index], call.target) {
                    waiting.push(callee);
                }
            }
        }
        Ok(named)
    }

    fn add(&mut self, graph: &Graph) {
        let highest = HighestRegisters::of(graph, 0..graph.steps().len());
        let [vgprs, agprs, sgprs] =
            highest.by_file.map(|it| it.map_or(0, |it| u64::from(it.number) + 1));
        self.vgprs = self.vgprs.max(vgprs);
        self.agprs = self.agprs.max(agprs);
        self.sgprs = self.sgprs.max(sgprs);
        self.has_vcc |= highest.has_vcc;
        self.has_scratch |= graph.steps().iter().any(|step| step.class == Some(Class::Scratch));
    }
}
