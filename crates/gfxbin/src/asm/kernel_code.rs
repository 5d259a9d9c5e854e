//! One kernel's instructions as text, for the builder.

use super::assembler::Assembler;
use super::problem::{Problem, Result};
use super::{AssemblyError, Options};
use crate::code_object::builder::contents::{Contents, Place, Relocation};
use crate::code_object::builder::{CodeFacts, CodeObjectBuilder, KernelBuilder, NamedRelocation};

impl CodeObjectBuilder {
    /// A kernel of the instructions in `source`, for [`Self::kernel`] once it has its arguments.
    ///
    /// Its register counts and its wavefront size follow from the text. The target is this
    /// builder's, whatever `options` say. Only with the feature `asm`.
    ///
    /// ```
    /// use gfxbin::asm::Options;
    /// use gfxbin::code_object::CodeObject;
    /// use gfxbin::code_object::builder::CodeObjectBuilder;
    ///
    /// let builder = CodeObjectBuilder::new("gfx942".parse()?)?;
    /// let kernel = builder.assemble("idle", "v_mov_b32 v9, 0 \n s_endpgm", &Options::default())?;
    /// let file = builder.kernel(kernel)?.shared()?;
    /// assert_eq!(CodeObject::parse(&file)?.kernels()?[0].resources.vgprs, Some(10));
    /// # Ok::<(), gfxbin::Error>(())
    /// ```
    pub fn assemble<'a>(
        &self,
        name: &'a str,
        source: &str,
        options: &Options,
    ) -> std::result::Result<KernelBuilder<'a>, AssemblyError> {
        let options = Options {
            target: Some(self.target().clone()),
            os_abi: Some(self.os_abi()),
            shared: false,
            ..options.clone()
        };
        let finish = |assembler: Assembler| {
            let facts = assembler.code_facts();
            assembler.conclude(|builder| kernel_of(name, builder.contents, facts))
        };
        super::run(source.as_bytes(), &options, &mut (), |_| {}, finish)
    }
}

impl Assembler<'_> {
    fn code_facts(&self) -> CodeFacts {
        let [vgprs, agprs, sgprs] = self.register_counts.named.map(u64::from);
        let gpu = self.builder.processor();
        CodeFacts { gpu, wavefront_size: self.wavefront_size(), vgprs, agprs, sgprs }
    }
}

fn kernel_of(name: &str, mut contents: Contents, facts: CodeFacts) -> Result<KernelBuilder<'_>> {
    let text = contents.section(".text");
    let others = contents.sections.iter().enumerate().filter(|&(id, _)| id != text);
    if let Some(other) = others.map(|(_, other)| other).find(|other| !other.data.is_empty()) {
        let message = format_args!("a kernel's text cannot fill the section {}", other.name);
        return Err(Problem::new(None, message).help("assemble it as a whole source"));
    }

    let mut kernel = KernelBuilder::new(name, &[]);
    kernel.function.code = std::mem::take(&mut contents.sections[text].data).into();
    for &Relocation { offset, kind, symbol, addend } in &contents.sections[text].relocations {
        let symbol = &contents.symbols[symbol];
        let mut relocation =
            NamedRelocation { offset: offset as usize, kind, symbol: name.into(), addend };
        match symbol.place {
            // Its labels stay its own, so that another kernel may have the same.
            Place::In(section, label) if section == text => {
                relocation.addend = addend.wrapping_add_unsigned(label);
            }
            _ => relocation.symbol = symbol.name.to_string().into(),
        }
        kernel.function.relocations.push(relocation);
    }
    kernel.facts = Some(facts);
    Ok(kernel)
}
