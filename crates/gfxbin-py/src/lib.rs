//! `gfxbin._native`: it converts values and releases the GIL. All logic is the library's, and the
//! signatures and their documentation are in `python/gfxbin`.

mod arguments;
mod assemble;
mod background;
mod code;
mod code_object;
mod decode;
mod diff;
mod editing;
mod error;
mod kernels;
mod messages;
mod objects;
mod query;
mod read;
mod report;
mod rows;
mod support;
mod targets;
mod triton;
mod write;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        arguments::Destination,
        assemble::assemble,
        code::{blocks, disassemble, dot, explain, explain_text, instructions, loops, source_text},
        code_object::build_code_object,
        decode::decode,
        diff::{Comparison, baseline, diff, diff_code},
        editing::{edit_kernel, kernel_text, replace},
        kernels::{Choice, kernels, show, show_text, templates},
        query::Query,
        read::{
            demangle, descriptor_text, descriptors, images, metadata, metadata_text, short_names,
            size,
        },
        report::report,
        rows::{Findings, Rows},
        support::{runs_on, verify},
        write::{bundle, extract, slim, unbundle},
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
