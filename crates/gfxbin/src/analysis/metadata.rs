//! Everything that a code object says of itself, as one document.

use super::Batch;
use crate::base::{Error, Result};
use crate::code_object::notes::merge_metadata;
use crate::code_object::{CodeObject, FeatureSetting, LdsVariable, Note, NoteContents, OsAbi};
use crate::image::{Image, KernelFilter};
use crate::metadata::hsa::DESCRIPTOR_SUFFIX;
use crate::metadata::{Value, hsa, pal};
use crate::target::TargetId;
use crate::walk::{Results, Walk};

/// Where a version of the metadata lists its kernels.
struct KernelList {
    key: &'static str,
    /// The keys that may hold a kernel's name, the best first.
    name_keys: [&'static str; 2],
}

const KERNELS: KernelList = KernelList { key: "amdhsa.kernels", name_keys: [".symbol", ".name"] };
const KERNELS_V2: KernelList = KernelList { key: "Kernels", name_keys: ["Name", "SymbolName"] };

/// A document for each code object that has a kernel which `filter` keeps, with only those kernels.
///
/// It is a map of `file`, `target`, `uri`, `header`, `notes`, `lds_variables`, `violations` (of the
/// schema) and `metadata`, which has all the MessagePack notes merged and PAL's registers named.
/// A note that cannot be decoded gives an error, and its bytes are in the document that follows.
///
/// ```
/// # std::env::set_current_dir("../..")?;
/// let walk = gfxbin::Walk::new(["examples/libdemo.so"]);
/// let documents = gfxbin::analysis::metadata(&walk, Default::default()).next().unwrap()?;
/// let json = serde_json::to_value(&documents[0])?;
/// assert_eq!(json["header"]["os_abi"], "hsa");
/// assert_eq!(json["metadata"]["amdhsa.version"][0], 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn metadata(walk: &Walk, filter: KernelFilter) -> Results<Vec<Value<'static>>> {
    map_metadata(walk, filter, |document| Ok(document.into_owned()))
}

/// Like [`metadata`], with each document given to `convert` on the thread that read it, uncopied.
pub fn map_metadata<T: Send + 'static>(
    walk: &Walk,
    filter: KernelFilter,
    convert: impl Fn(Value<'_>) -> Result<T> + Send + Sync + 'static,
) -> Results<Vec<T>> {
    walk.flat_map_images(move |image| Batch::into_results(read(image, &filter, &convert)))
}

fn read<T>(
    image: &Image,
    filter: &KernelFilter,
    convert: impl Fn(Value<'_>) -> Result<T>,
) -> Result<Batch<T>> {
    let filter = &filter.for_image(image);
    let mut batch = Batch::new();
    if let Some(object) = image.code_object()?
        && filter.matches_image(image)?
    {
        let document = describe(image, &object, filter, &mut batch.errors)?;
        batch.rows.push(convert(document)?);
    }
    Ok(batch)
}

fn describe<'a>(
    image: &Image,
    object: &CodeObject<'a>,
    filter: &KernelFilter,
    errors: &mut Vec<Error>,
) -> Result<Value<'a>> {
    let mut notes = Vec::new();
    let mut violations = Vec::new();
    let mut merged: Option<Value> = None;
    for note in object.notes()? {
        let contents = note.contents().unwrap_or_else(|error| {
            errors.push(error);
            NoteContents::Other(note.data)
        });
        let NoteContents::Metadata(document) = contents else {
            notes.push(describe_note(&note, contents, filter));
            continue;
        };
        if object.os_abi() == OsAbi::Hsa {
            violations.extend(schema_violations(&note)?);
        }
        if let Some(unmerged) = merge_metadata(&mut merged, document) {
            notes.push(describe_note(&note, NoteContents::Metadata(unmerged), filter));
        }
    }
    let mut metadata = merged.unwrap_or(Value::Nil);
    KERNELS.retain(&mut metadata, filter);
    pal::name_registers(&mut metadata);

    let location = image.location();
    let lds_variables = object.lds_variables()?.into_iter().map(describe_lds_variable);
    let mut pairs = vec![
        ("file", location.file().into()),
        ("target", or_nil(image.target().map(ToString::to_string))),
        ("uri", or_nil(location.uri().map(|uri| uri.to_string()))),
    ];
    pairs.extend(image.variant().map(|variant| ("variant", variant.name().to_owned().into())));
    pairs.extend([
        ("header", describe_header(object)),
        ("notes", Value::List(notes)),
        ("lds_variables", Value::List(lds_variables.collect())),
        ("violations", Value::List(violations)),
        ("metadata", metadata),
    ]);
    Ok(Value::map(pairs))
}

fn schema_violations(note: &Note) -> Result<Vec<Value<'static>>> {
    let mut messages = Vec::new();
    for violation in hsa::check_encoded(note.data)? {
        if violation.is_tolerated {
            continue;
        }
        let message = match &violation.kernel {
            Some(name) => format!("kernel {name}: {violation}"),
            None => violation.to_string(),
        };
        messages.push(message.into());
    }
    Ok(messages)
}

fn describe_header(object: &CodeObject) -> Value<'static> {
    let target = object.target();
    let target = target.as_ref();
    let gpu = target.and_then(TargetId::processor);
    let sramecc = feature(target.and_then(TargetId::sramecc), gpu.map(|gpu| gpu.has_sramecc));
    let xnack = feature(target.and_then(TargetId::xnack), gpu.map(|gpu| gpu.has_xnack));
    Value::map([
        ("os_abi", object.os_abi().name().into()),
        ("code_object_version", or_nil(object.version().map(u64::from))),
        ("processor", or_nil(target.map(|target| target.processor_name().to_owned()))),
        ("sramecc", sramecc),
        ("xnack", xnack),
        ("generic_version", or_nil(object.generic_version().map(u64::from))),
    ])
}

/// `is_supported` is `None` for an unknown processor.
fn feature(mode: Option<bool>, is_supported: Option<bool>) -> Value<'static> {
    if mode.is_none() && is_supported.is_none() {
        return Value::Nil;
    }
    FeatureSetting::in_target_id(mode, is_supported == Some(true)).name().into()
}

fn describe_lds_variable(variable: LdsVariable<'_>) -> Value<'_> {
    Value::map([
        ("name", text(variable.name)),
        ("size", variable.size.into()),
        ("align", variable.align.into()),
    ])
}

fn describe_note<'a>(
    note: &Note<'a>,
    contents: NoteContents<'a>,
    filter: &KernelFilter,
) -> Value<'a> {
    let entry = match contents {
        NoteContents::CodeObjectVersion { major, minor } => {
            ("code_object_version", numbers(&[major, minor]))
        }
        NoteContents::Hsail { major, minor, profile, machine_model, default_float_round } => {
            let rounding = enumerator(&["default", "zero", "near"], default_float_round);
            let fields = [
                ("version", numbers(&[major, minor])),
                ("profile", enumerator(&["base", "full"], profile)),
                ("machine_model", enumerator(&["small", "large"], machine_model)),
                ("default_float_round", rounding),
            ];
            ("hsail", Value::map(fields))
        }
        NoteContents::IsaVersion { vendor, architecture, version } => {
            let fields = [
                ("vendor", text(vendor)),
                ("architecture", text(architecture)),
                ("version", numbers(&version)),
            ];
            ("isa_version", Value::map(fields))
        }
        NoteContents::Producer { name, major, minor } => {
            let fields = [("name", text(name)), ("version", numbers(&[major, minor]))];
            ("producer", Value::map(fields))
        }
        NoteContents::ProducerOptions(options) => ("producer_options", text(options)),
        NoteContents::IsaName(name) => ("isa_name", text(name)),
        NoteContents::MetadataV2(mut document) => {
            KERNELS_V2.retain(&mut document, filter);
            ("metadata_v2", document)
        }
        NoteContents::PalRegisters(pairs) => {
            let mut document = pal::upgrade(&pairs);
            pal::name_registers(&mut document);
            ("pal_registers", document)
        }
        NoteContents::Metadata(document) => ("metadata", document),
        NoteContents::Other(data) => ("data", Value::Binary(data.into())),
    };
    Value::map([("owner", text(note.owner)), ("type", number(note.kind)), entry])
}

impl KernelList {
    /// Leaves only the kernels that `filter` keeps in `document`.
    fn retain(&self, document: &mut Value, filter: &KernelFilter) {
        if filter.texts().is_empty() {
            return;
        }
        let Some(Value::List(kernels)) = document.get_mut(self.key) else { return };
        kernels.retain(|kernel| {
            let name = self.name_keys.iter().find_map(|key| kernel.text(key)).unwrap_or_default();
            filter.matches(name.strip_suffix(DESCRIPTOR_SUFFIX).unwrap_or(name))
        });
    }
}

/// The name of an enumeration's value, or the number if it has none.
fn enumerator(names: &[&'static str], value: u8) -> Value<'static> {
    match names.get(usize::from(value)) {
        Some(&name) => name.into(),
        None => number(value.into()),
    }
}

fn number(number: u32) -> Value<'static> {
    Value::Uint(number.into())
}

fn numbers(parts: &[u32]) -> Value<'static> {
    Value::List(parts.iter().copied().map(number).collect())
}

fn text(bytes: &[u8]) -> Value<'_> {
    Value::String(bytes.into())
}

fn or_nil<'a>(value: Option<impl Into<Value<'a>>>) -> Value<'a> {
    value.map_or(Value::Nil, Into::into)
}
