//! What must hold for any input. Each property is written once: `cargo xtask fuzz` gives it to
//! libFuzzer, and `cargo test` gives it seeded [`damage`].

pub mod damage;
mod properties;
pub mod seeds;

use properties::{checks, code, edits, encoder, files, flow, gates, text};

/// Something that must hold for any bytes.
pub struct Property {
    /// Its name on the command line.
    pub name: &'static str,
    /// Panics if it does not hold.
    pub check: fn(&[u8]),
    /// Good inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every property.
pub const PROPERTIES: &[Property] = &[
    Property { name: "walker", check: files::walker, seeds: seeds::containers },
    Property { name: "images", check: files::walker, seeds: seeds::packages },
    Property { name: "bundles", check: files::bundles, seeds: seeds::bundles },
    Property { name: "kpack", check: files::walker, seeds: seeds::kpacks },
    Property { name: "stores", check: files::walker, seeds: seeds::stores },
    Property { name: "tensile", check: files::tensile, seeds: seeds::tensile_indexes },
    Property { name: "slim", check: files::slim, seeds: seeds::slimmable },
    Property { name: "replace", check: edits::replace, seeds: seeds::slimmable },
    Property { name: "edit", check: edits::kernel, seeds: seeds::kernel_texts },
    Property { name: "baseline", check: gates::baseline, seeds: seeds::baselines },
    Property { name: "condition", check: gates::condition, seeds: seeds::conditions },
    Property { name: "code-object", check: code::code_object, seeds: seeds::code_objects },
    Property { name: "source", check: code::source, seeds: seeds::assembled },
    Property { name: "descriptor", check: code::descriptor, seeds: seeds::descriptors },
    Property { name: "decoder", check: code::decoder, seeds: seeds::instructions },
    Property { name: "exact-text", check: encoder::words, seeds: seeds::instructions },
    Property { name: "encoder", check: encoder::text, seeds: seeds::instruction_texts },
    Property { name: "graph", check: flow::graph, seeds: seeds::tangles },
    Property { name: "fixes", check: checks::fixes, seeds: seeds::noise },
    Property { name: "msgpack", check: text::message_pack, seeds: seeds::message_packs },
    Property { name: "yaml", check: text::yaml, seeds: seeds::yaml_documents },
    Property { name: "names", check: text::names, seeds: seeds::names },
    Property { name: "assembler", check: text::assembler, seeds: seeds::sources },
];

impl Property {
    /// The one with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        PROPERTIES.iter().find(|property| property.name == name)
    }
}
