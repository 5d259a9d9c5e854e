//! The functions that write code objects.

use gfxbin::code_object::OsAbi;
use gfxbin::code_object::builder::{Argument, CodeObjectBuilder, KernelBuilder};
use gfxbin::code_object::descriptor::Field;
use gfxbin::metadata::Value;
use gfxbin::{Monitor, asm};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::background::wait;
use crate::error::{Raise, bad_argument};
use crate::query;

/// A code object from directives and data in llvm-mc's syntax. `shared` makes it loadable.
#[pyfunction]
#[pyo3(signature = (source, *, target = None, shared = false, os = None))]
pub fn assemble<'py>(
    py: Python<'py>,
    source: String,
    target: Option<&str>,
    shared: bool,
    os: Option<&str>,
) -> PyResult<Bound<'py, PyBytes>> {
    let mut options = asm::Options::default();
    options.shared = shared;
    options.target = target.map(str::parse).transpose().or_raise(py)?;
    options.os_abi = match os {
        None => None,
        Some("hsa") => Some(OsAbi::Hsa),
        Some("pal") => Some(OsAbi::Pal),
        Some("mesa") => Some(OsAbi::Mesa),
        Some(_) => return Err(bad_argument(py, "`os` is hsa, pal or mesa")),
    };
    match wait(py, &Monitor::default(), move || asm::assemble(&source, &options))? {
        Ok(object) => Ok(PyBytes::new(py, &object)),
        Err(errors) => {
            let lines: Vec<_> = errors.iter().map(ToString::to_string).collect();
            Err(bad_argument(py, lines.join("\n")))
        }
    }
}

/// An HSA code object around machine code; a loadable one unless `shared` is false.
///
/// Each kernel is a dict of "name", "code", "vgprs" and "sgprs", and optionally "arguments",
/// "descriptor" (`.amdhsa_` directives without that prefix) and "metadata". An argument is a dict
/// of "kind" (such as "global_buffer" or "by_value"), "size", and optionally "align" and "name".
#[pyfunction]
#[pyo3(signature = (target, kernels, *, version = None, shared = true))]
pub fn build_code_object<'py>(
    py: Python<'py>,
    target: &str,
    kernels: Vec<Bound<'py, PyDict>>,
    version: Option<u8>,
    shared: bool,
) -> PyResult<Bound<'py, PyBytes>> {
    let mut builder = CodeObjectBuilder::new(target.parse().or_raise(py)?).or_raise(py)?;
    if let Some(version) = version {
        builder = builder.version(version).or_raise(py)?;
    }
    for given in kernels {
        let given = given.copy()?;
        let code = query::bytes(&given.as_any().call_method1("pop", ("code",))?)?;
        let spec: Kernel = pythonize::depythonize(&given).map_err(|e| bad_argument(py, e))?;
        let mut kernel = KernelBuilder::new(&spec.name, &code).registers(spec.vgprs, spec.sgprs);
        for (name, value) in spec.descriptor {
            let unknown =
                || bad_argument(py, format_args!("no descriptor field is called `{name}`"));
            kernel = kernel.set(Field::named(&name).ok_or_else(unknown)?, value);
        }
        for Parameter { kind, size, align, name } in spec.arguments {
            let argument = Argument::new(&kind, size, align.unwrap_or(size));
            kernel =
                kernel.argument(name.iter().fold(argument, |argument, name| argument.named(name)));
        }
        for (key, json) in &spec.metadata {
            kernel = kernel.metadata(key, value(json));
        }
        builder = builder.kernel(kernel).or_raise(py)?;
    }
    let object = py.detach(|| if shared { builder.shared() } else { builder.relocatable() });
    Ok(PyBytes::new(py, &object.or_raise(py)?))
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Kernel {
    name: String,
    vgprs: u32,
    sgprs: u32,
    #[serde(default)]
    arguments: Vec<Parameter>,
    #[serde(default)]
    descriptor: std::collections::BTreeMap<String, u64>,
    #[serde(default)]
    metadata: serde_json::Map<String, serde_json::Value>,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameter {
    kind: String,
    size: u32,
    align: Option<u32>,
    name: Option<String>,
}

fn value(json: &serde_json::Value) -> Value<'_> {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => (number.as_u64().map(Value::Uint))
            .or(number.as_i64().map(Value::Int))
            .unwrap_or(Value::Float(number.as_f64().unwrap_or_default())),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::List(items.iter().map(value).collect()),
        Json::Object(pairs) => Value::map(pairs.iter().map(|(key, item)| (&**key, value(item)))),
    }
}
