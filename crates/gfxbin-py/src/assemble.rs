//! A code object from assembler source.

use std::path::{Path, PathBuf};

use gfxbin::asm::{self, DebugOptions};
use gfxbin::code_object::OsAbi;
use gfxbin::edit::Rope;
use gfxbin::plumbing::{Content, Guard};
use gfxbin::runtime::parse_gpu;
use gfxbin::{Bytes, Monitor};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyDict};

use crate::arguments::paths;
use crate::background::wait;
use crate::error::{Raise, bad_argument, warn};

/// What debug information calls a source that is in no file.
const UNNAMED: &str = "<string>";

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn assemble<'py>(
    source: Source,
    output: Option<PathBuf>,
    target: Option<&str>,
    shared: bool,
    debug: bool,
    os: Option<&str>,
    defsym: &Bound<'py, PyDict>,
    include: Option<&Bound<PyAny>>,
    wavefront_size: Option<u32>,
    code_object_version: Option<u8>,
) -> PyResult<Bound<'py, PyBytes>> {
    let py = defsym.py();
    if !matches!(wavefront_size, None | Some(32 | 64)) {
        return Err(bad_argument(py, "`wavefront_size` is 32 or 64"));
    }
    let file = source.file().map(Path::to_owned);
    if let Some(output) = &output {
        Guard::new().reading(&file).check(output, Content::CodeObject).or_raise(py)?;
    }
    let mut include_directories = paths(include)?;
    include_directories.extend(source.file().and_then(Path::parent).map(Path::to_owned));
    let options = asm::Options {
        target: target.map(parse_gpu).transpose().or_raise(py)?,
        os_abi: os.map(|name| os_abi(py, name)).transpose()?,
        shared,
        definitions: defsym.iter().map(definition).collect::<PyResult<_>>()?,
        include_directories,
        wavefront_size,
        code_object_version,
        debug: DebugOptions {
            source: debug.then(|| file.unwrap_or_else(|| UNNAMED.into())),
            ..DebugOptions::default()
        },
        ..asm::Options::default()
    };

    let text = source.read().or_raise(py)?;
    let mut remarks = Remarks { output: output.clone(), ..Remarks::default() };
    let (result, remarks) = wait(py, &Monitor::default(), move || {
        (asm::assemble_with(&text, &options, &mut remarks), remarks)
    })?;
    remarks.show(py)?;
    let object = result.or_raise(py)?;
    let bytes = PyBytes::new(py, &object);
    if let Some(output) = output {
        py.detach(|| Rope::from(object).save(&output)).or_raise(py)?;
    }
    Ok(bytes)
}

/// Text, a file as it was saved, or its path.
#[derive(FromPyObject)]
pub enum Source {
    #[pyo3(transparent, annotation = "str")]
    Text(PyBackedStr),
    #[pyo3(transparent, annotation = "bytes")]
    Bytes(PyBackedBytes),
    #[pyo3(transparent, annotation = "os.PathLike")]
    File(PathBuf),
}

impl Source {
    fn file(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    fn read(self) -> gfxbin::Result<Bytes> {
        match self {
            Self::Text(text) => Ok(Bytes::from_owner(text)),
            Self::Bytes(bytes) => Ok(Bytes::from_owner(bytes)),
            Self::File(path) => Bytes::open(&path),
        }
    }
}

/// What the assembler has to say besides its errors.
#[derive(Default)]
struct Remarks {
    output: Option<PathBuf>,
    printed: Vec<String>,
    warnings: Vec<String>,
}

impl Remarks {
    fn show(self, py: Python<'_>) -> PyResult<()> {
        for text in self.printed {
            py.import("builtins")?.call_method1("print", (text,))?;
        }
        self.warnings.iter().try_for_each(|warning| warn(py, warning))
    }
}

impl asm::Observer for Remarks {
    /// Refuses a file that the output would replace.
    fn check_include(&mut self, path: &Path) -> gfxbin::Result<()> {
        self.output
            .iter()
            .try_for_each(|output| Guard::new().reading([path]).check_not_read(output))
    }

    fn print(&mut self, text: &str) {
        self.printed.push(gfxbin::plumbing::text::printable(text).into_owned());
    }

    fn warning(&mut self, warning: asm::Diagnostic) {
        self.warnings.push(warning.to_string());
    }
}

/// As in the source, a value may fill its 64 bits with or without a sign.
fn definition((name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)) -> PyResult<asm::Definition> {
    let value = value.extract::<i64>().or_else(|_| value.extract().map(u64::cast_signed))?;
    Ok(asm::Definition { name: name.extract()?, value })
}

fn os_abi(py: Python<'_>, name: &str) -> PyResult<OsAbi> {
    match name {
        "hsa" => Ok(OsAbi::Hsa),
        "pal" => Ok(OsAbi::Pal),
        "mesa" => Ok(OsAbi::Mesa),
        _ => Err(bad_argument(py, "`os` is hsa, pal or mesa")),
    }
}
