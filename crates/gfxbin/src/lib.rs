//! Find, inspect, compare, shrink and write AMD GPU binaries, without LLVM, ROCm or a GPU.
//!
//! ```
//! use gfxbin::{KernelFilter, Walk};
//!
//! # std::env::set_current_dir("../..")?;
//! let walk = Walk::new("examples/libdemo.so").targets("gfx942".parse()?);
//! for kernels in gfxbin::analysis::kernels(&walk, KernelFilter::default()) {
//!     for kernel in kernels? {
//!         println!("{} uses {:?} VGPRs", kernel.name, kernel.resources.vgprs);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The code that a GPU would load from each bundle:
//!
//! ```
//! # std::env::set_current_dir("../..")?;
//! let gpu = gfxbin::runtime::parse_gpu("MI300X")?;
//! for bundle in gfxbin::Walk::new("examples/libdemo.so").image_sets() {
//!     let code = bundle?.image_for(&gpu)?.data()?;
//!     assert!(code.starts_with(b"\x7fELF"));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Where to look
//!
//! - [`Walk`] finds every [`Image`] in files, archives and directories, each with its [`Location`].
//! - [`code_object`] and [`metadata`] are views that borrow one image's bytes, and [`code`] gives
//!   its functions and their instructions.
//! - [`runtime`] says what HIP and ROCm's libraries would load.
//! - [`analysis`] turns images into owned values that can be serialised.
//! - [`disasm`] turns their code into text.
//! - [`bundle`] makes bundles and takes them apart.
//! - [`edit`] writes files, and [`report`] a web page about it all.
//! - [`code_object::builder`] makes code objects, and [`asm`] drives it from assembler source.
//! - [`source`] turns a code object back into such a source.
//!
//! # Features
//!
//! All are on by default. With none, the crate still finds, reads, bundles, unbundles and builds
//! code objects in memory, and an input that needs a missing feature is an error.
//!
//! | feature | adds |
//! |---|---|
//! | `files` | writing files safely, and temporary files for long streams |
//! | `packages` | directories, zip and tar files, xz and bzip2 |
//! | `databases` | the SQLite caches of MIOpen and rocFFT |
//! | `yaml` | the metadata of code object v2 |
//! | `demangle` | [`demangle`], and C++ spellings in a [`KernelFilter`] |
//! | `serde` | `Serialize` for the values |
//! | `asm`, `disasm`, `analysis` | those modules; `asm` also adds `source` |
//! | `edit` | [`edit::extract`] and [`edit::slim`] |
//! | `report` | the module [`report`] |

#![cfg_attr(
    not(all(feature = "asm", feature = "edit")),
    allow(dead_code, unused_imports, reason = "the lower layers serve every feature")
)]

#[cfg(feature = "analysis")]
pub mod analysis;
#[cfg(feature = "asm")]
pub mod asm;
mod base;
pub mod bundle;
pub mod code;
pub mod code_object;
#[cfg(feature = "disasm")]
pub mod disasm;
pub mod edit;
mod format;
mod image;
mod install;
mod io;
pub mod metadata;
#[cfg(all(feature = "asm", feature = "edit"))]
#[doc(hidden)]
pub mod plumbing;
#[cfg(feature = "report")]
pub mod report;
#[cfg(feature = "edit")]
mod rewrite;
pub mod runtime;
#[cfg(feature = "asm")]
pub mod source;
mod target;
mod walk;

pub use gfxbin_isa as isa;

pub use base::{Error, ErrorKind, Location, Monitor, Result, Span, Step, Uri, limits};
pub use format::Format;
pub use format::stores::StoreKind;
#[cfg(feature = "demangle")]
pub use image::names::demangle;
pub use image::{Bundle, Image, ImageSet, KernelFilter, Variant};
pub use io::Bytes;
pub use target::{TargetFilter, TargetId};
pub use walk::{Input, IntoInputs, Moved, Results, Survey, Walk};
