//! ROCm's shared libraries, by their file names, and where each looks for its store.

use super::{Layout, Place, Store};

/// Each without `lib`, its version and its extension, in lower case.
const NAMES: [&str; 34] = [
    "amd_comgr",
    "amd_smi",
    "amdhip64",
    "aotriton_v2",
    "hipblas",
    "hipblaslt",
    "hipfft",
    "hiprand",
    "hiprtc",
    "hiprtc-builtins",
    "hipsolver",
    "hipsparse",
    "hipsparselt",
    "hiptensor",
    "hsa-runtime64",
    "hsakmt",
    "migraphx",
    "migraphx_c",
    "miopen",
    "rccl",
    "rocalution",
    "rocblas",
    "rocdecode",
    "rocfft",
    "rocjpeg",
    "rocm_kpack",
    "rocm_smi64",
    "rocprofiler-register",
    "rocprofiler-sdk",
    "rocrand",
    "rocsolver",
    "rocsparse",
    "roctracer64",
    "roctx64",
];

/// One of ROCm's shared libraries, in any version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RocmLibrary(&'static str);

impl RocmLibrary {
    /// The library that has this file name: `librocblas.so.4`, `amdhip64_7.dll`, or with the hash
    /// that a wheel's tools add, `librocfft-5e17f420.so.0.1`.
    pub fn named(file_name: &str) -> Option<Self> {
        let name = file_name.to_ascii_lowercase();
        let (stem, version) = name.split_once(".so").or(name.split_once(".dll"))?;
        // A file of debug information keeps the library's name before its own extension.
        if !version.bytes().all(|byte| byte.is_ascii_hexdigit() || b".-".contains(&byte)) {
            return None;
        }
        let stem = stem.strip_prefix("lib").unwrap_or(stem);
        let is_version_or_hash = |suffix: &str| {
            let mut words = suffix.split(['-', '_']);
            words.next().is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))
                && words.all(|word| word.bytes().all(|byte| byte.is_ascii_hexdigit()))
        };
        let mut names = NAMES.into_iter();
        names.find(|name| stem.strip_prefix(name).is_some_and(is_version_or_hash)).map(Self)
    }

    /// Whether its kernels are the runtime's own, which serve every application alike.
    pub fn is_runtime(self) -> bool {
        matches!(self.0, "amdhip64" | "hsa-runtime64")
    }

    /// The layout of the store without which it cannot work.
    pub fn layout(self) -> Option<Layout> {
        match self.0 {
            "rocblas" => Some(Layout::Rocblas),
            "hipblaslt" => Some(Layout::Hipblaslt),
            "hipsparselt" => Some(Layout::Hipsparselt),
            "aotriton_v2" => Some(Layout::Aotriton),
            _ => None,
        }
    }
}

impl Layout {
    /// Where the store is installed, from the library's folder.
    pub fn installed_folder(self) -> &'static str {
        match self {
            Self::Rocblas => "rocblas/library",
            Self::Hipblaslt => "hipblaslt/library",
            Self::Hipsparselt => "hipsparselt/library",
            Self::Aotriton => "aotriton.images",
            _ => "",
        }
    }

    /// The folders that the library tries, from its own, in order.
    pub fn search_paths(self, is_dll: bool) -> &'static [&'static str] {
        match self {
            Self::Rocblas => &[
                "../../Tensile/library",
                "library",
                "../rocblas/library",
                "../Tensile/library",
                "rocblas/library",
            ],
            Self::Hipblaslt if is_dll => &[
                "../lib/hipblaslt/library",
                "../Tensile/library",
                "../lib/library",
                "hipblaslt/library",
                "library",
            ],
            Self::Hipblaslt => &["hipblaslt/library", "../Tensile/library", "library"],
            // Only the releases from before Tensile try `library`.
            Self::Hipsparselt => &[
                "../hipblaslt/Tensile/library",
                "../Tensile/library",
                "hipsparselt/library",
                "library",
            ],
            Self::Aotriton => &["aotriton.images"],
            _ => &[],
        }
    }
}

impl Store {
    /// For a folder such as Debian's `rocblas/2.47.0/library`, where it would be with no version.
    pub fn unversioned_folder(&self) -> Option<Place> {
        let is_versioned = self.folder.folder().name().starts_with(|c: char| c.is_ascii_digit());
        is_versioned.then(|| self.folder.join("../../library"))
    }
}
