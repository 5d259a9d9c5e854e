//! GPUs in the names of files and folders.

use std::fmt;

use crate::target::TargetId;

/// A processor such as `gfx942`, a generic target, or a pack of processors such as `gfx11xx`, in
/// which `x` stands for any digit. It need not be a known one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GpuName(String);

const PREFIX: &str = "gfx";

impl GpuName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The one target that it names, unless it is a pack.
    pub fn target(&self) -> Option<TargetId> {
        (!self.0[PREFIX.len()..].contains('x')).then(|| TargetId::from_stored(&self.0))
    }

    /// Whether `gpu` may use what has this name. Features do not count, and a revision such as
    /// gfx1250-strict falls back on its processor's files.
    pub fn may_serve(&self, gpu: &TargetId) -> bool {
        let generic = gpu.processor().and_then(|processor| processor.generic());
        let name = gpu.processor_name();
        self.covers(name)
            || self.covers(name.trim_end_matches("-strict"))
            || generic.is_some_and(|generic| generic.name == self.0)
    }

    fn covers(&self, processor: &str) -> bool {
        let mut pairs = self.0.bytes().zip(processor.bytes());
        self.0.len() == processor.len() && pairs.all(|(mine, its)| mine == its || mine == b'x')
    }

    /// `name`, if it is a GPU's and no more: `gfx942`, `gfx90a-xnack+`, `gfx11-generic`, `gfx110X`.
    pub fn exactly(name: &str) -> Option<Self> {
        let gpu = Self::starting(name)?;
        let mut features = name[gpu.0.len()..].split([':', '-', '+', '_']);
        features.all(|feature| ["", "xnack", "sramecc"].contains(&feature)).then_some(gpu)
    }

    /// Each GPU that is a word of `name`.
    pub fn all_in(name: &str) -> Vec<Self> {
        let mut gpus = Vec::new();
        for (start, _) in name.match_indices(PREFIX) {
            if !name[..start].ends_with(char::is_alphanumeric)
                && let Some(gpu) = Self::starting(&name[start..])
                && !name[start + gpu.0.len()..].starts_with(char::is_alphanumeric)
            {
                gpus.push(gpu);
            }
        }
        gpus
    }

    /// The GPU that `text` starts with, whatever follows: MIOpen appends digits, as in `gfx90878`.
    pub(super) fn starting(text: &str) -> Option<Self> {
        let rest = text.strip_prefix(PREFIX)?;
        let length = generic_length(rest).or_else(|| processor_length(rest))?;
        Some(Self(text[..PREFIX.len() + length].to_ascii_lowercase()))
    }
}

/// The length of the `11-generic` or `10-3-generic` that `text` starts with.
fn generic_length(text: &str) -> Option<usize> {
    let version = text.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b'-').count();
    let is_generic = text[..version].ends_with('-') && text[version..].starts_with("generic");
    is_generic.then_some(version + "generic".len())
}

/// The length of the `90a`, `1250-strict` or `11xx` that `text` starts with.
fn processor_length(text: &str) -> Option<usize> {
    let length = match text.bytes().next()? {
        b'1' => 4,
        b'6'..=b'9' => 3,
        _ => return None,
    };
    let (digits, rest) = text.split_at_checked(length)?;
    let revision = if rest.starts_with("-strict") { "-strict".len() } else { 0 };
    let is_digit = |digit: char| digit.is_ascii_hexdigit() || matches!(digit, 'x' | 'X');
    digits.chars().all(is_digit).then_some(length + revision)
}

impl fmt::Display for GpuName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
