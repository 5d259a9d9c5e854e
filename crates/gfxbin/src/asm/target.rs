//! The GPU and the runtime that a source is for.

use gfxbin_isa::Processor;

use super::Options;
use super::assembler::Assembler;
use super::problem::{At, Problem, Result, SourceRange};
use super::scanner::Scanner;
use crate::code_object::builder::CodeObjectBuilder;
use crate::code_object::descriptor::Field;
use crate::code_object::{OsAbi, notes};
use crate::target::TargetId;

const DIRECTIVES: [&str; 2] = [".amdgcn_target", ".amd_amdgpu_isa"];

/// The operand of `.amdgcn_target`: a triple and a target ID, in quotes.
struct IsaName {
    os_abi: OsAbi,
    target: TargetId,
    /// Whether it is spelled as only LLVM 23 and later spell it.
    is_from_llvm_23: bool,
    span: SourceRange,
}

impl IsaName {
    fn read(scanner: &mut Scanner) -> Result<Self> {
        let start = scanner.position();
        let text = scanner.quoted()?;
        let span = scanner.since(start);
        // The processor's name can have dashes too, but the triple has four parts.
        if let Some((end, _)) = text.match_indices('-').nth(3)
            && let Some(os_abi) = os_of_triple(&text[..end])
        {
            let is_from_llvm_23 = text.starts_with("amdgpu") || text[..end].ends_with("-unknown");
            let target = text[end + 1..].parse().at(&span)?;
            return Ok(Self { os_abi, target, is_from_llvm_23, span });
        }
        let message = "expected a triple and a target ID, as in \"amdgcn-amd-amdhsa--gfx942\"";
        Err(Problem::new(span, message))
    }

    /// The first in `source`, wherever it stands.
    fn find(source: &str) -> Option<Result<Self>> {
        let mut candidates = memchr::memmem::find_iter(source.as_bytes(), ".amd");
        candidates
            .find(|&start| DIRECTIVES.iter().any(|name| source[start..].starts_with(name)))?;
        let mut scanner = Scanner::new(source, 0);
        while scanner.next_directive() {
            if DIRECTIVES.contains(&scanner.word()) {
                return Some(Self::read(&mut scanner));
            }
            scanner.skip_line();
        }
        None
    }
}

/// The runtime that a triple names, or `None` if it is not one for AMD GPUs.
///
/// As in LLVM, any part after the first may be left out. From release 23 on, the first may name a
/// version, as `amdgpu9.42` does, and the empty environment is spelled `unknown`.
pub fn os_of_triple(triple: &str) -> Option<OsAbi> {
    let mut parts = triple.split('-');
    let architecture = parts.next()?;
    let version = architecture.strip_prefix("amdgpu");
    let is_version = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'.');
    if architecture != "amdgcn" && !version.is_some_and(is_version) {
        return None;
    }
    let mut runtimes = [OsAbi::Hsa, OsAbi::Pal, OsAbi::Mesa].into_iter();
    let mut named = parts.filter(|part| !matches!(*part, "" | "amd" | "mesa" | "unknown" | "none"));
    match (named.next(), named.next()) {
        (None, _) => Some(OsAbi::Other),
        (Some(os), None) => runtimes.find(|runtime| runtime.triple_name() == os),
        _ => None,
    }
}

/// The builder for the target that the options or the source name.
pub(super) fn new_builder(source: &str, options: &Options) -> Result<CodeObjectBuilder> {
    let in_source = IsaName::find(source);
    if let Some(target) = &options.target {
        // The pass reports a bad name when it comes to it.
        let os_in_source = in_source.and_then(Result::ok).map(|name| name.os_abi);
        let os_abi = options.os_abi.or(os_in_source).unwrap_or(OsAbi::Hsa);
        let builder = CodeObjectBuilder::for_os(target.clone(), os_abi);
        return builder.map_err(|error| Problem::new(None, error));
    }
    let Some(name) = in_source.transpose()? else {
        let help = "give a target, or start with .amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"";
        return Err(Problem::new(None, "no GPU is named").help(help));
    };
    CodeObjectBuilder::for_os(name.target, options.os_abi.unwrap_or(name.os_abi)).at(&name.span)
}

pub(super) fn usual_wavefront_size(gpu: &Processor) -> u32 {
    if Field::WavefrontSize32.is_on(gpu) { 32 } else { 64 }
}

impl Assembler<'_> {
    pub(super) fn wavefront_size(&self) -> u32 {
        self.options.wavefront_size.unwrap_or(usual_wavefront_size(self.builder.processor()))
    }

    pub(super) fn check_target(&mut self, scanner: &mut Scanner) -> Result {
        let IsaName { os_abi, target, is_from_llvm_23, span } = IsaName::read(scanner)?;
        // LLVM 22 refuses such a listing, so its default for 16-bit operands is of no concern.
        if is_from_llvm_23 {
            self.switch_instructions(self.instructions.spelling.wavefront_size)?;
        }
        let expected = self.builder.isa_name();
        if format!("amdgcn-amd-{}--{target}", os_abi.triple_name()) == expected {
            return Ok(());
        }
        let stated = scanner.text(span.clone());
        Err(Problem::new(span, format_args!("{stated} does not match the target, {expected}")))
    }

    pub(super) fn isa_name_note(&mut self, scanner: &mut Scanner) -> Result {
        self.check_target(scanner)?;
        let name = self.builder.isa_name();
        self.builder.add_note(notes::HSA_ISA_NAME, name.as_bytes()).at(&self.directive)
    }
}
