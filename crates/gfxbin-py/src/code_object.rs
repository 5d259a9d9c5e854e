//! A code object around kernels that dicts describe.

use std::collections::BTreeMap;

use gfxbin::asm;
use gfxbin::code_object::builder::{Argument, CodeObjectBuilder, KernelBuilder};
use gfxbin::code_object::descriptor::Field;
use gfxbin::metadata::Value;
use gfxbin::runtime::parse_gpu;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::arguments;
use crate::error::{Raise, bad_argument};

#[pyfunction]
pub fn build_code_object<'py>(
    py: Python<'py>,
    target: &str,
    kernels: Vec<Bound<'py, PyDict>>,
    version: Option<u8>,
    shared: bool,
) -> PyResult<Bound<'py, PyBytes>> {
    let mut builder = CodeObjectBuilder::new(parse_gpu(target).or_raise(py)?).or_raise(py)?;
    if let Some(version) = version {
        builder = builder.version(version).or_raise(py)?;
    }
    for dict in kernels {
        // The code may be any buffer, which serde cannot read. The caller's dict stays as it is.
        let dict = dict.copy()?;
        let code = dict.as_any().call_method1("pop", ("code",))?;
        let described: KernelDict =
            pythonize::depythonize(&dict).map_err(|error| bad_argument(py, error))?;
        let bytes;
        let kernel = if let Ok(text) = code.extract::<&str>() {
            let options = described.options();
            py.detach(|| builder.assemble(&described.name, text, &options)).or_raise(py)?
        } else {
            bytes = arguments::bytes(&code)?;
            KernelBuilder::new(&described.name, &bytes)
        };
        builder = builder.kernel(described.complete(py, kernel)?).or_raise(py)?;
    }
    let object = py.detach(|| if shared { builder.shared() } else { builder.relocatable() });
    Ok(PyBytes::new(py, &object.or_raise(py)?))
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct KernelDict {
    name: String,
    vgprs: Option<u32>,
    sgprs: Option<u32>,
    #[serde(default)]
    arguments: Vec<ArgumentDict>,
    #[serde(default)]
    descriptor: BTreeMap<String, u64>,
    #[serde(default)]
    metadata: serde_json::Map<String, serde_json::Value>,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct ArgumentDict {
    kind: String,
    size: u32,
    align: Option<u32>,
    name: Option<String>,
}

impl KernelDict {
    /// The descriptor's wavefront size is that of the text too.
    fn options(&self) -> asm::Options {
        let is_wave32 = self.descriptor.get(Field::WavefrontSize32.name());
        let wavefront_size = is_wave32.map(|&flag| if flag == 0 { 64 } else { 32 });
        asm::Options { wavefront_size, ..asm::Options::default() }
    }

    fn complete<'a>(
        &self,
        py: Python<'_>,
        mut kernel: KernelBuilder<'a>,
    ) -> PyResult<KernelBuilder<'a>> {
        for (field, count) in [(Field::NextFreeVgpr, self.vgprs), (Field::NextFreeSgpr, self.sgprs)]
        {
            if let Some(count) = count {
                kernel = kernel.set(field, count.into());
            }
        }
        for (name, &value) in &self.descriptor {
            let Some(field) = Field::named(name) else {
                let message = format_args!("no descriptor field is called `{name}`");
                return Err(bad_argument(py, message));
            };
            kernel = kernel.set(field, value);
        }
        for argument in &self.arguments {
            kernel = kernel.argument(argument.to_argument());
        }
        for (key, json) in &self.metadata {
            kernel = kernel.metadata(key, metadata_value(json));
        }
        Ok(kernel)
    }
}

impl ArgumentDict {
    fn to_argument(&self) -> Argument {
        let argument = Argument::new(&self.kind, self.size, self.align.unwrap_or(self.size));
        match &self.name {
            Some(name) => argument.named(name),
            None => argument,
        }
    }
}

fn metadata_value(json: &serde_json::Value) -> Value<'_> {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => metadata_number(number),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::List(items.iter().map(metadata_value).collect()),
        Json::Object(pairs) => {
            Value::map(pairs.iter().map(|(key, item)| (key.as_str(), metadata_value(item))))
        }
    }
}

fn metadata_number(number: &serde_json::Number) -> Value<'static> {
    if let Some(unsigned) = number.as_u64() {
        Value::Uint(unsigned)
    } else if let Some(negative) = number.as_i64() {
        Value::Int(negative)
    } else {
        Value::Float(number.as_f64().unwrap_or_default())
    }
}
