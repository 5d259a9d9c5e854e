//! The files in which ROCm's libraries keep their GPU code, and the indexes that lead to it.

pub(crate) mod aks2;
#[cfg(feature = "databases")]
pub(crate) mod cache;
pub(crate) mod sqlite;
pub(crate) mod tensile;

use std::borrow::Cow;
use std::ops::Range;

/// What comes before the GPU in an entry's name: AOTriton's two spellings, and MIOpen's flag.
const GPU_MARKS: [&str; 3] = ["--Arch_", ";;arch=", " -mcpu="];

/// A file of named code objects, from which a library takes the one that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StoreKind {
    /// An `.aks2` archive: the tuned variants of one kernel.
    Aotriton,
    /// A `.kdb` or `.ukdb` database.
    Miopen,
    /// A `rocfft_kernel_cache.db` database.
    Rocfft,
}

impl StoreKind {
    /// Whether the library compiles what the store lacks.
    pub fn is_cache(self) -> bool {
        matches!(self, Self::Miopen | Self::Rocfft)
    }
}

/// The target ID that an entry's name states.
pub(crate) fn gpu_in_name(name: &str) -> Option<&str> {
    find_gpu(name).map(|found| &name[found.gpu])
}

/// An entry's name without its GPU, which is the same for that variant on every GPU.
pub(crate) fn without_gpu(name: &str) -> Cow<'_, str> {
    match find_gpu(name) {
        None => name.into(),
        Some(found) if found.gpu.end == name.len() => name[..found.mark].into(),
        Some(found) => [&name[..found.mark], &name[found.gpu.end..]].concat().into(),
    }
}

struct GpuInName {
    mark: usize,
    gpu: Range<usize>,
}

fn find_gpu(name: &str) -> Option<GpuInName> {
    GPU_MARKS.iter().find_map(|text| {
        let mark = name.rfind(text)?;
        let start = mark + text.len();
        let gpu = name[start..].split(|c| !is_in_target_id(c)).next()?;
        gpu.starts_with("gfx").then_some(GpuInName { mark, gpu: start..start + gpu.len() })
    })
}

fn is_in_target_id(c: char) -> bool {
    c.is_ascii_alphanumeric() || ":+-".contains(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_split_into_its_key_and_its_gpu() {
        for (name, key, gpu) in [
            ("attn-Sig-F__＊bf16--Arch_gfx1100", "attn-Sig-F__＊bf16", Some("gfx1100")),
            (";;#P;64;;#CO;w2;;arch=gfx950", ";;#P;64;;#CO;w2", Some("gfx950")),
            ("a.s.o -DN=1 -mcpu=gfx90a:xnack- -O3", "a.s.o -DN=1 -O3", Some("gfx90a:xnack-")),
            ("attn-Sig-F__x-Gpu-MI300X", "attn-Sig-F__x-Gpu-MI300X", None),
            ("a.o -mcpu=", "a.o -mcpu=", None),
        ] {
            assert_eq!(without_gpu(name), key);
            assert_eq!(gpu_in_name(name), gpu);
        }
    }
}
