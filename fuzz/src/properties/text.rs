//! Metadata, names and assembler source.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use gfxbin::bundle::BundleId;
use gfxbin::code_object::CodeObject;
use gfxbin::metadata::{Value, hsa, pal};
use gfxbin::plumbing::yaml::Dialect;
use gfxbin::plumbing::{EntryId, msgpack, yaml};
use gfxbin::{TargetFilter, TargetId, Uri, asm, limits};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A value survives being encoded, and both ways of printing it agree.
pub fn message_pack(data: &[u8]) {
    let _ = gfxbin::plumbing::check_encoded_schema(data);
    let _ = msgpack::sorted(data);
    let mut streamed = Vec::new();
    let outcome = yaml::transcode(data, Dialect::Standard, &mut streamed);
    let Ok(value) = msgpack::parse(data) else { return };
    let encoded = msgpack::encode(&value);
    assert_eq!(msgpack::encode(&msgpack::parse(&encoded).unwrap()), encoded);
    outcome.unwrap();
    assert_eq!(String::from_utf8(streamed).unwrap(), yaml::to_string(&value, Dialect::Standard));

    serde_json::to_vec(&value).unwrap();
    hsa::Metadata::new(&value).kernels().flat_map(hsa::Kernel::arguments).for_each(drop);
    hsa::Metadata::new(&value).printf_formats().for_each(drop);
    pal::Metadata::new(&value).pipelines().flat_map(pal::Pipeline::stages).for_each(drop);
}

/// A document that is printed reads back as the same value.
pub fn yaml(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    if let Ok(value) = yaml::parse(&text, Dialect::Llvm) {
        yaml::to_string(&value, Dialect::Llvm);
        gfxbin::plumbing::check_schema(&value);
    }
    let Ok(value) = yaml::parse(&text, Dialect::Standard) else { return };
    let printed = yaml::to_string(&value, Dialect::Standard);
    let again = yaml::parse(&printed, Dialect::Standard).expect(&printed);
    if !has_compound_key(&value) {
        // Debug, since NaN is not equal to itself.
        assert_eq!(format!("{again:?}"), format!("{value:?}"), "{printed}");
    }
}

/// Such a key is printed as a string.
fn has_compound_key(value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().any(has_compound_key),
        Value::Map(pairs) => pairs.iter().any(|(key, value)| {
            matches!(key, Value::List(_) | Value::Map(_)) || has_compound_key(value)
        }),
        _ => false,
    }
}

/// An ID or a URI that is printed reads back as itself, and a demangled name keeps to its limit.
pub fn names(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    assert_round_trip::<Uri>(&text);
    assert_round_trip::<TargetId>(&text);
    assert_round_trip::<BundleId>(&text);

    let stored = EntryId::parse(&text).target_id();
    if let Ok(filter) = text.parse::<TargetFilter>() {
        filter.matches(stored.as_ref());
        if let Ok(target) = text.parse::<TargetId>() {
            assert!(filter.matches(Some(&target)));
        }
    }

    let longest = text.len().max(limits::DEMANGLED_LENGTH.max as usize);
    assert!(gfxbin::demangle(&text).len() <= longest);
    assert!(gfxbin::plumbing::template_name(&text).len() <= longest);
}

fn assert_round_trip<T: FromStr<Err: Debug> + Display + PartialEq + Debug>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse::<T>().unwrap(), value);
    }
}

/// Source gives errors or a readable object. It gives the same however Windows saves it, and the
/// same as the only round of a repetition.
pub fn assembler(source: &[u8]) {
    let text = String::from_utf8_lossy(source);
    let options = asm::Options {
        target: (!text.contains(".amdgcn_target")).then(|| "gfx90a".parse().unwrap()),
        shared: source.len() % 2 == 1,
        ..Default::default()
    };
    let outcome = assemble(source, &options);
    match &outcome {
        Ok(file) => drop(CodeObject::parse(file).unwrap().symbols().unwrap()),
        Err(messages) => assert!(!messages.is_empty()),
    }
    if text.starts_with([BYTE_ORDER_MARK, char::REPLACEMENT_CHARACTER])
        || text.contains(['\r', '\0'])
    {
        return;
    }
    let lines: Vec<&[u8]> = source.split(|&byte| byte == b'\n').collect();
    let from_windows =
        [BYTE_ORDER_MARK.to_string().into_bytes(), lines.join(&b"\r\n"[..])].concat();
    assert!(assemble(&from_windows, &options) == outcome);

    let lowercase = text.to_ascii_lowercase();
    let feels_a_block =
        ["\\", ".rep", ".irp", ".end", ".exitm"].iter().any(|word| lowercase.contains(word));
    if outcome.is_ok() && !feels_a_block {
        assert!(assemble(&[b".rept 1\n", source, b"\n.endr"].concat(), &options) == outcome);
    }
}

/// The object, or the messages.
fn assemble(source: &[u8], options: &asm::Options) -> Result<Vec<u8>, String> {
    asm::assemble_with(source, options, &mut NoFiles).map_err(|error| error.to_string())
}

struct NoFiles;

impl asm::Observer for NoFiles {
    fn check_include(&mut self, _: &std::path::Path) -> gfxbin::Result<()> {
        Err(gfxbin::Error::new(gfxbin::ErrorKind::InvalidArgument, "a fuzzed source reads no file"))
    }
}
