//! Stores, and what a file is to its store.

use super::{GpuName, Place, layouts};

/// The files that answer together for a GPU. They are never in two packages.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Store {
    pub layout: Layout,
    /// The folder that they are in or under.
    pub folder: Place,
}

/// Whose rules a store follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Layout {
    /// `rocblas/library`
    Rocblas,
    /// `hipblaslt/library`
    Hipblaslt,
    /// `hipsparselt/library`
    Hipsparselt,
    /// Tensile's files, in a folder that names no library.
    Tensile,
    /// `aotriton.images`
    Aotriton,
    /// A folder of `.kpack` archives.
    Kpack,
    /// `miopen/db`
    Miopen,
    /// `rocfft_kernel_cache*.db`
    Rocfft,
    /// A folder with subfolders that are named after GPUs, such as aiter's `hsa`.
    GpuFolders,
    /// Any other folder.
    Folder,
}

impl Layout {
    /// Whether an index leads to the code.
    pub fn is_tensile(self) -> bool {
        matches!(self, Self::Rocblas | Self::Hipblaslt | Self::Hipsparselt | Self::Tensile)
    }

    /// Whether the library compiles what it does not find here.
    pub fn is_cache(self) -> bool {
        matches!(self, Self::Miopen | Self::Rocfft)
    }
}

/// What a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Code,
    /// It leads to code.
    Index,
    /// Code that is compiled again if it is missing.
    Cache,
    /// Measurements or models that help to choose a kernel.
    Tuning,
    /// Its place does not tell.
    Other,
}

/// Which GPUs use a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Audience {
    /// The library opens it for no other GPU.
    Only(GpuName),
    /// Any GPU may need it, as it is.
    All,
    /// The GPUs of its images, if it has any.
    Contents,
    /// Its path names this GPU, and no known rule keeps others from using it. If it has images,
    /// they tell more.
    Uncertain(GpuName),
}

/// What the layouts say of one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StoreFile {
    pub store: Store,
    pub role: Role,
    pub audience: Audience,
    /// The file that this is said of: the one asked about, or the store's archive that it is in.
    pub file: Place,
}

impl StoreFile {
    /// Every file is in some store, if only in its own folder.
    pub fn at(file: &Place) -> Self {
        Self::in_known_layout(file).unwrap_or_else(|| layouts::any_folder(file))
    }

    /// The kernel whose variants this archive of AOTriton holds.
    pub fn aotriton_kernel(&self) -> Option<&str> {
        let in_own_folder = || self.file.path().parent().map(super::place::name_of);
        let kernel = self.file.name().strip_suffix(".zip").or_else(in_own_folder);
        kernel.filter(|_| matches!(self.audience, Audience::Only(_)))
    }

    /// What is in one of a store's archives, such as AOTriton's zip files, is part of that file.
    fn in_known_layout(file: &Place) -> Option<Self> {
        let outer = file.archive().and_then(Self::in_known_layout);
        outer.filter(|outer| outer.role != Role::Other).or_else(|| layouts::known(file))
    }
}
