//! `--notes`

use std::borrow::Cow;
use std::io::{self, Write};

use anyhow::Result;
use gfxbin::code_object::{Contents, Note, NoteArea};
use gfxbin::elf::Elf;
use gfxbin::metadata::yaml::{self, Dialect};
use gfxbin::metadata::{hsa, msgpack};

use super::Style;
use crate::render::text::is_unprintable;

const ELFOSABI_AMDGPU_PAL: u8 = 65;

/// The owner, the type, the type's constant and its description.
const TYPES: &[(&str, u32, &str, &str)] = &[
    ("AMD", 1, "NT_AMD_HSA_CODE_OBJECT_VERSION", "AMD HSA Code Object Version"),
    ("AMD", 2, "NT_AMD_HSA_HSAIL", "AMD HSA HSAIL Properties"),
    ("AMD", 3, "NT_AMD_HSA_ISA_VERSION", "AMD HSA ISA Version"),
    ("AMD", 10, "NT_AMD_HSA_METADATA", "AMD HSA Metadata"),
    ("AMD", 11, "NT_AMD_HSA_ISA_NAME", "AMD HSA ISA Name"),
    ("AMD", 12, "NT_AMD_PAL_METADATA", "AMD PAL Metadata"),
    ("AMDGPU", 32, "NT_AMDGPU_METADATA", "AMDGPU Metadata"),
    ("GNU", 1, "NT_GNU_ABI_TAG", "ABI version tag"),
    ("GNU", 2, "NT_GNU_HWCAP", "DSO-supplied software HWCAP info"),
    ("GNU", 3, "NT_GNU_BUILD_ID", "unique build ID bitstring"),
    ("GNU", 4, "NT_GNU_GOLD_VERSION", "gold version"),
    ("GNU", 5, "NT_GNU_PROPERTY_TYPE_0", "property note"),
    (OPENMP, 1, "NT_LLVM_OPENMP_OFFLOAD_VERSION", "image format version"),
    (OPENMP, 2, "NT_LLVM_OPENMP_OFFLOAD_PRODUCER", "producing toolchain"),
    (OPENMP, 3, "NT_LLVM_OPENMP_OFFLOAD_PRODUCER_VERSION", "producing toolchain version"),
];

const OPENMP: &str = "LLVMOMPOFFLOAD";

/// How a note's contents are shown.
enum Body<'a> {
    /// AMD's text, under the type's description.
    Titled(String),
    /// MessagePack, shown as YAML under that description.
    Metadata {
        sorted: Cow<'a, [u8]>,
        is_invalid: bool,
    },
    /// Labels with their values.
    Fields(Vec<(&'static str, String)>),
    Bytes,
}

/// Prints every note. Damage is passed to `warn`, and the notes after it are lost.
pub fn print(
    elf: &Elf,
    style: Style,
    out: &mut dyn Write,
    mut warn: impl FnMut(gfxbin::Error),
) -> Result<()> {
    let sections = elf.sections().map_err(&mut warn).unwrap_or_default();
    let areas = NoteArea::all(elf, &sections).map_err(&mut warn).unwrap_or_default();
    let is_pal = elf.header.os_abi.0 == ELFOSABI_AMDGPU_PAL;
    if style == Style::Llvm {
        writeln!(out, "NoteSections [")?;
    }
    for (index, area) in areas.iter().enumerate() {
        let (name, offset, size) = (area.name.map(text), area.span.offset, area.span.size);
        if style == Style::Llvm {
            let name = name.as_deref().unwrap_or("<?>");
            writeln!(out, "  NoteSection {{\n    Name: {name}\n    Offset: {offset:#X}")?;
            writeln!(out, "    Size: {size:#X}\n    Notes [")?;
        } else {
            write!(out, "{}Displaying notes found ", if index > 0 { "\n" } else { "" })?;
            match name {
                Some(name) => writeln!(out, "in: {name}")?,
                None => writeln!(out, "at file offset {offset:#010x} with length {size:#010x}:")?,
            }
            writeln!(out, "  Owner                Data size \tDescription")?;
        }
        let mut notes = Vec::new();
        area.read(elf.data, &mut notes).unwrap_or_else(&mut warn);
        notes.iter().try_for_each(|note| print_note(note, body(note, is_pal), style, out))?;
        if style == Style::Llvm {
            writeln!(out, "    ]\n  }}")?;
        }
    }
    if style == Style::Llvm {
        writeln!(out, "]")?;
    }
    Ok(())
}

fn print_note(note: &Note, body: Body, style: Style, out: &mut dyn Write) -> Result<()> {
    let (owner, size, kind) = (text(note.owner), note.data.len(), note.kind);
    let known = TYPES.iter().find(|row| (row.0, row.1) == (&owner, kind));
    let title = known.map_or("", |row| row.3);
    let is_known_owner = TYPES.iter().any(|row| row.0 == owner);
    let name = match (known, kind, style) {
        (Some((_, _, constant, _)), ..) => format!("{constant} ({title})"),
        (_, 1, _) if !is_known_owner => "NT_VERSION (version)".to_owned(),
        (_, 2, _) if !is_known_owner => "NT_ARCH (architecture)".to_owned(),
        (_, 0x100, _) if !is_known_owner => "OPEN".to_owned(),
        (_, 0x101, _) if !is_known_owner => "func".to_owned(),
        (.., Style::Llvm) => format!("Unknown ({kind:#010x})"),
        (.., Style::Gnu) => format!("Unknown note type: ({kind:#010x})"),
    };
    let (indent, after_title, between_fields) = match style {
        Style::Llvm => {
            writeln!(out, "      {{\n        Owner: {owner}\n        Data size: {size:#X}")?;
            writeln!(out, "        Type: {name}")?;
            ("        ", " ", "\n        ")
        }
        Style::Gnu => {
            writeln!(out, "  {owner:<20} {size:#010x}\t{name}")?;
            ("    ", "\n        ", ", ")
        }
    };
    match body {
        Body::Titled(text) => writeln!(out, "{indent}{title}:{after_title}{text}")?,
        Body::Metadata { sorted, is_invalid } => {
            let verdict = if is_invalid { "Invalid AMDGPU Metadata\n" } else { "" };
            writeln!(out, "{indent}{title}:{after_title}{verdict}---")?;
            yaml::transcode(&sorted, Dialect::Llvm, out)?;
            writeln!(out, "...\n")?;
        }
        Body::Fields(fields) => {
            let fields: Vec<_> =
                fields.iter().map(|(label, value)| format!("{label}: {value}")).collect();
            writeln!(out, "{indent}{}", fields.join(between_fields))?;
        }
        Body::Bytes if size == 0 => {}
        Body::Bytes if style == Style::Llvm => print_hex_block(note.data, out)?,
        Body::Bytes => writeln!(out, "   description data:{}", hex(note.data, " "))?,
    }
    if style == Style::Llvm {
        writeln!(out, "      }}")?;
    }
    Ok(())
}

fn body<'a>(note: &Note<'a>, is_pal: bool) -> Body<'a> {
    let data = note.data;
    let field = |label, value| Body::Fields(vec![(label, value)]);
    match (str::from_utf8(note.owner).unwrap_or_default(), note.kind) {
        ("AMDGPU", 32) => metadata(data, is_pal).unwrap_or(Body::Bytes),
        // LLVM takes the last byte for a NUL, even where it is a line break.
        ("AMD", 10) => Body::Titled(text(data.split_last().map_or(data, |(_, rest)| rest))),
        ("AMD", 11) => Body::Titled(text(data)),
        ("AMD", 1..=3 | 12) => Body::Titled(record(note).unwrap_or_else(|| {
            let title = TYPES.iter().find(|row| (row.0, row.1) == ("AMD", note.kind));
            format!("Invalid {}", title.map_or("", |row| row.3))
        })),
        ("GNU", 1) => abi_tag(data).unwrap_or(Body::Bytes),
        ("GNU", 3) => field("Build ID", hex(data, "")),
        ("GNU", 4) | (OPENMP, 1) => field("Version", text(data)),
        (OPENMP, 2) => field("Producer", text(data)),
        (OPENMP, 3) => field("Producer version", text(data)),
        _ => Body::Bytes,
    }
}

fn metadata(data: &[u8], is_pal: bool) -> Option<Body<'_>> {
    let is_collection = matches!(data.first()?, 0x80..=0x9f | 0xdc..=0xdf);
    let sorted = msgpack::sorted(data).filter(|_| is_collection)?;
    let is_hsa = !is_pal && data.array_windows().any(|window| window == b"amdhsa.");
    let is_invalid = is_hsa && hsa::check_encoded(&sorted).ok()?.iter().any(|v| v.is_enforced);
    Some(Body::Metadata { sorted, is_invalid })
}

/// One of AMD's notes with a fixed layout, if it has just the size that it should.
fn record(note: &Note) -> Option<String> {
    Some(match (note.contents().ok()?, note.data.len()) {
        (Contents::CodeObjectVersion { major, minor }, 8) => {
            format!("[Major: {major}, Minor: {minor}]")
        }
        (Contents::Hsail { major, minor, profile, machine_model, default_float_round }, 12) => {
            format!(
                "[HSAIL Major: {major}, HSAIL Minor: {minor}, Profile: {profile}, \
             Machine Model: {machine_model}, Default Float Round: {default_float_round}]"
            )
        }
        (
            Contents::IsaVersion {
                vendor: vendor @ [_, ..],
                architecture: arch @ [_, ..],
                version,
            },
            _,
        ) => {
            let (vendor, arch, [major, minor, stepping]) = (text(vendor), text(arch), version);
            format!(
                "[Vendor: {vendor}, Architecture: {arch}, Major: {major}, Minor: {minor}, \
                 Stepping: {stepping}]"
            )
        }
        (Contents::PalRegisters(pairs), _) => {
            pairs.iter().map(|(register, value)| format!("[{register}: {value}]")).collect()
        }
        _ => return None,
    })
}

fn abi_tag(data: &[u8]) -> Option<Body<'static>> {
    const SYSTEMS: [&str; 7] =
        ["Linux", "Hurd", "Solaris", "FreeBSD", "NetBSD", "Syllable", "NaCl"];
    let [os, major, minor, patch] = data.as_chunks().0.first_chunk()?.map(u32::from_le_bytes);
    let os = SYSTEMS.get(os as usize).unwrap_or(&"Unknown");
    Some(Body::Fields(vec![("OS", (*os).to_owned()), ("ABI", format!("{major}.{minor}.{patch}"))]))
}

fn print_hex_block(data: &[u8], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "        Description data (")?;
    let width = format!("{:X}", data.len() / 16 * 16).len().max(4);
    for (index, row) in data.chunks(16).enumerate() {
        let words: Vec<_> = row.chunks(4).map(|word| hex(word, "").to_uppercase()).collect();
        let shown = |&byte: &u8| if (b' '..=b'~').contains(&byte) { byte as char } else { '.' };
        let characters: String = row.iter().map(shown).collect();
        writeln!(
            out,
            "          {:0width$X}: {:<35}  |{characters}|",
            index * 16,
            words.join(" ")
        )?;
    }
    writeln!(out, "        )")
}

fn hex(data: &[u8], before_each: &str) -> String {
    data.iter().map(|byte| format!("{before_each}{byte:02x}")).collect()
}

/// The text as it is, but for what a terminal would obey.
fn text(bytes: &[u8]) -> String {
    let mut text = String::new();
    for c in String::from_utf8_lossy(bytes).chars() {
        let is_harmless = !is_unprintable(c) || matches!(c, '\n' | '\t' | '\0');
        if is_harmless { text.push(c) } else { text.extend(c.escape_default()) }
    }
    text
}
