//! Metadata, names and assembler source.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use gfxbin::bundle::BundleId;
use gfxbin::code_object::CodeObject;
use gfxbin::metadata::yaml::Dialect;
use gfxbin::metadata::{Value, hsa, msgpack, pal, yaml};
use gfxbin::{EntryId, TargetFilter, TargetId, Uri, asm, limits, names};

/// A value survives being encoded, and both ways of printing it agree.
pub fn message_pack(data: &[u8]) {
    let _ = (hsa::check_encoded(data), msgpack::sorted(data));
    let mut streamed = Vec::new();
    let outcome = yaml::transcode(data, Dialect::Standard, &mut streamed);
    let Ok(mut value) = msgpack::parse(data) else { return };
    let encoded = msgpack::encode(&value);
    assert_eq!(msgpack::encode(&msgpack::parse(&encoded).unwrap()), encoded);
    outcome.unwrap();
    assert_eq!(String::from_utf8(streamed).unwrap(), yaml::to_string(&value, Dialect::Standard));
    serde_json::to_vec(&value).unwrap();
    hsa::Metadata::new(&value).kernels().flat_map(hsa::Kernel::arguments).for_each(drop);
    hsa::Metadata::new(&value).printf_formats().for_each(drop);
    pal::Metadata::new(&value).pipelines().flat_map(pal::Pipeline::stages).for_each(drop);
    pal::name_registers(&mut value);
}

/// A document that is printed reads back as the same value.
pub fn yaml(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    if let Ok(value) = yaml::parse(&text, Dialect::Llvm) {
        yaml::to_string(&value, Dialect::Llvm);
        hsa::check(&value).iter().take(4).for_each(|fault| _ = yaml::locate(&text, &fault.path));
    }
    let Ok(value) = yaml::parse(&text, Dialect::Standard) else { return };
    let printed = yaml::to_string(&value, Dialect::Standard);
    let again = yaml::parse(&printed, Dialect::Standard);
    if has_compound_key(&value) {
        return drop(again.unwrap());
    }
    // Debug, since NaN is not equal to itself.
    let show = |value: &Value| format!("{value:?}");
    assert_eq!(again.as_ref().map(show), Ok(show(&value)), "{printed}");
}

/// Such a key is printed as a string.
fn has_compound_key(value: &Value) -> bool {
    let is_or_has = |(key, value): &(Value, Value)| {
        matches!(key, Value::List(_) | Value::Map(_)) || has_compound_key(value)
    };
    value.as_list().is_some_and(|items| items.iter().any(has_compound_key))
        || value.as_map().is_some_and(|pairs| pairs.iter().any(is_or_has))
}

/// An ID or a URI that is printed reads back as itself, and a demangled name keeps to its limit.
pub fn names(data: &[u8]) {
    fn round_trip<T: FromStr<Err: Debug> + Display + PartialEq + Debug>(text: &str) {
        if let Ok(value) = text.parse::<T>() {
            assert_eq!(value.to_string().parse::<T>().unwrap(), value);
        }
    }
    let text = String::from_utf8_lossy(data);
    round_trip::<Uri>(&text);
    round_trip::<TargetId>(&text);
    round_trip::<BundleId>(&text);
    let stored = EntryId::parse(&text).target_id();
    if let Ok(filter) = text.parse::<TargetFilter>() {
        filter.matches(stored.as_ref());
        assert!(text.parse().ok().is_none_or(|target| filter.matches(Some(&target))));
    }
    let longest = text.len().max(limits::DEMANGLED_LENGTH.max as usize);
    assert!(names::demangle(&text).len().max(names::template_name(&text).len()) <= longest);
}

/// Source gives errors or a readable object, and the same however Windows saves it.
pub fn assembler(data: &[u8]) {
    let source = String::from_utf8_lossy(data);
    if source.contains(".incbin") || source.starts_with('\u{feff}') {
        return;
    }
    let mut options = asm::Options::default();
    options.shared = data.len() % 2 == 1;
    options.target = (!source.contains(".amdgcn_target")).then(|| "gfx90a".parse().unwrap());
    let assemble = |source: &str| {
        let messages =
            |errors: Vec<asm::Diagnostic>| errors.iter().map(|e| e.to_string()).collect();
        asm::assemble(source, &options).map_err::<Vec<String>, _>(messages)
    };
    let outcome = assemble(&source);
    match &outcome {
        Ok(file) => drop(CodeObject::parse(file).unwrap().symbols().unwrap()),
        Err(messages) => assert!(!messages.is_empty()),
    }
    if !source.contains('\r') {
        assert!(assemble(&format!("\u{feff}{}", source.replace('\n', "\r\n"))) == outcome);
    }
}
