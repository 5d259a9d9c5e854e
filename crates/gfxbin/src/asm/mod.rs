//! An assembler for AMD GPUs, in the syntax of `llvm-mc`.
//!
//! ```
//! use gfxbin::asm::{Options, assemble};
//!
//! let options = Options { target: Some("gfx1100".parse()?), ..Options::default() };
//! let object = assemble("idle: s_endpgm", &options)?;
//! assert!(object.starts_with(b"\x7fELF"));
//!
//! let error = assemble("\n.byte 256", &options).unwrap_err();
//! assert_eq!(error.to_string(), "2:7: out of range: 256 does not fit in 8 bits");
//! assert_eq!(error.diagnostics()[0].line(), Some(2));
//! # Ok::<(), gfxbin::Error>(())
//! ```
//!
//! A source is read once, from top to bottom, and each statement puts its bytes in their final
//! place. A macro's expansion, a repetition and an included file are texts of their own, which the
//! same loop reads by recursion. What names a later symbol is filled in at the end. In a long
//! text, other threads go ahead and encode the instructions that name no symbol.

mod amdgpu;
mod assembler;
mod conditions;
mod data;
pub(crate) mod diagnostic;
mod directives;
mod dwarf;
mod expression;
mod extensions;
mod files;
mod fixup;
mod forecast;
mod instruction;
mod kernel;
mod kernel_code;
mod kernel_header;
mod layout;
mod linking;
pub(crate) mod listing;
mod macros;
pub(crate) mod metadata;
mod options;
mod plain;
mod predefined;
mod problem;
mod scanner;
mod section_header;
mod sections;
mod sources;
mod statement;
mod symbols;
pub(crate) mod target;
pub(crate) mod text;
mod variables;

use std::thread;

use assembler::Assembler;
pub use diagnostic::{AssemblyError, Diagnostic};
pub use dwarf::DebugOptions;
use layout::Assumptions;
pub use options::{Definition, Observer, Options};
use problem::Problem;
use sources::Sources;

/// The code object that `source` describes, or all its errors.
///
/// `.include` and `.incbin` read any file that the process can. A value that its field cannot hold
/// is an error, and other warnings are dropped. [`assemble_with`] can change all that.
pub fn assemble(source: &str, options: &Options) -> Result<Vec<u8>, AssemblyError> {
    assemble_with(source.as_bytes(), options, &mut ())
}

/// Like [`assemble`], for a source as it was saved, and with an [`Observer`] of the run.
pub fn assemble_with(
    source: &[u8],
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Vec<u8>, AssemblyError> {
    run(source, options, observer, |_| {}, |assembler| assembler.into_object())
}

/// Reads `saved` until its sizes settle. Each pass is given to `prepare`, and the last to `finish`.
fn run<T>(
    saved: &[u8],
    options: &Options,
    observer: &mut dyn Observer,
    prepare: impl Fn(&mut Assembler),
    finish: impl FnOnce(Assembler) -> Result<T, AssemblyError>,
) -> Result<T, AssemblyError> {
    let source = text::decode(saved)
        .map_err(|error| AssemblyError::new(&Sources::new(""), vec![Problem::new(None, error)]))?;
    let refuse = |problem| AssemblyError::new(&Sources::new(&source), vec![problem]);
    let mut assumptions = Assumptions::default();
    thread::scope(|scope| {
        let mut read_ahead = metadata::read_ahead(scope, &source);
        loop {
            let mut assembler =
                Assembler::new(&source, options, assumptions, observer).map_err(refuse)?;
            assembler.debug = dwarf::Debug::new(&options.debug, saved).map_err(refuse)?;
            assembler.read_ahead = read_ahead.take();
            prepare(&mut assembler);
            assembler.read(&source);
            match assembler.revised_assumptions() {
                Some(revised) => assumptions = revised,
                None => return finish(assembler),
            }
        }
    })
}
