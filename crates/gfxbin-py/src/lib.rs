//! `gfxbin._native`: it converts values and releases the GIL. All logic is the library's.

mod background;
mod code_object;
mod dicts;
mod editing;
mod error;
mod explain;
mod query;
mod read;
mod source;
mod unseen;
mod write;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::background::Rows;
    #[pymodule_export]
    use crate::code_object::{assemble, build_code_object};
    #[pymodule_export]
    use crate::editing::{edit_kernel, kernel_text, replace};
    #[pymodule_export]
    use crate::explain::{blocks, functions, instructions, loops};
    #[pymodule_export]
    use crate::read::{
        demangle, descriptors, diff, disassemble, images, kernels, metadata, runs_on, size, verify,
    };
    #[pymodule_export]
    use crate::source::source_text;
    #[pymodule_export]
    use crate::write::{bundle, slim, unbundle};

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
