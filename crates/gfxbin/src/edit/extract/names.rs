//! The name of the file that an image is written to.

use twox_hash::XxHash3_128;

use crate::format::Format;
use crate::image::Image;

/// Leaves room for the other parts of a name within the 255 bytes that file systems allow.
const PART_LENGTH: usize = 96;
const VARIANT_LENGTH: usize = 120;
/// Leaves room for a number and an extension.
const STEM_LENGTH: usize = 235;
/// Windows takes these for devices, with any digits and any extension after them.
const WINDOWS_DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "com", "lpt"];

/// `FILE.BUNDLE.TARGET` or `FILE.VARIANT.TARGET`, with the parts that the image has. It never has
/// a `~`.
pub(super) fn stem(image: &Image) -> String {
    let location = image.location();
    let mut parts = vec![portable(base_name(&location.file()))];
    if let Some(variant) = image.variant() {
        parts.push(variant_part(&variant.key()));
    } else if let Some(index) = location.bundle() {
        parts.push(index.to_string());
    } else if location.section().is_some() {
        parts.push(format!("{:#x}", location.span().offset));
    }
    parts.extend(image.target().map(|target| portable(target.as_str())));
    let mut stem = parts.join(".");
    stem.truncate(STEM_LENGTH);
    if is_awkward(&stem) { format!("_{stem}") } else { stem }
}

pub(super) fn extension(format: Option<Format>) -> &'static str {
    match format {
        Some(Format::Elf) => "hsaco",
        Some(Format::Bitcode) => "bc",
        Some(Format::Spirv) => "spv",
        Some(Format::Unknown) | None => "bin",
    }
}

/// The last part of a path or a member's name, without a code object's extension.
fn base_name(file: &str) -> &str {
    let name = file.rsplit(['/', '\\', '!']).next().unwrap_or_default();
    let name = name.strip_suffix(".hsaco").or(name.strip_suffix(".co")).unwrap_or(name);
    if name == "-" { "stdin" } else { name }
}

/// Long keys differ anywhere, so a hash of the whole stands for the part that is cut.
fn variant_part(key: &str) -> String {
    let whole: String = portable_chars(key).collect();
    if whole.len() <= VARIANT_LENGTH {
        return whole;
    }
    let hash = format!("-{:08x}", XxHash3_128::oneshot(key.as_bytes()) as u32);
    whole[..VARIANT_LENGTH - hash.len()].to_owned() + &hash
}

fn portable(text: &str) -> String {
    portable_chars(text).take(PART_LENGTH).collect()
}

fn portable_chars(text: &str) -> impl Iterator<Item = char> {
    text.chars().map(|c| if is_portable(c) { c } else { '_' })
}

fn is_portable(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._+-".contains(c)
}

/// Whether a name would be hidden, read as a flag, or be a device on Windows.
fn is_awkward(stem: &str) -> bool {
    let first = stem.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let device = first.trim_end_matches(|c: char| c.is_ascii_digit());
    first.is_empty() || first.starts_with('-') || WINDOWS_DEVICES.contains(&device)
}
