//! The rule by which each library names its files.

use std::path::Path;

use super::place::name_of;
use super::{Audience, GpuName, Layout, Place, Role, Store, StoreFile};

/// What `file` is, if it is in a library's own layout.
pub(super) fn known(file: &Place) -> Option<StoreFile> {
    [kpack, rocfft, aotriton, miopen, tensile].into_iter().find_map(|rule| rule(file))
}

/// A program that has a folder for each GPU chooses among them itself, by rules that are not known.
pub(super) fn any_folder(file: &Place) -> StoreFile {
    for folder in folders_of(file) {
        if let Some(gpu) = GpuName::exactly(name_of(folder)) {
            let store = Store { layout: Layout::GpuFolders, folder: file.at(parent(folder)) };
            return store.with(file, Role::Other, Audience::Uncertain(gpu));
        }
    }
    Store::around(file, Layout::Folder).with(file, Role::Other, Audience::Contents)
}

/// The name of an archive is up to the marker in each library, so only its table tells its GPUs.
fn kpack(file: &Place) -> Option<StoreFile> {
    let is_archive = file.name().ends_with(".kpack");
    is_archive
        .then(|| Store::around(file, Layout::Kpack).with(file, Role::Code, Audience::Contents))
}

/// `rocfft_kernel_cache.db` for all GPUs, or `rocfft_kernel_cache_gfx942.db` for each.
fn rocfft(file: &Place) -> Option<StoreFile> {
    let suffix = file.name().strip_prefix("rocfft_kernel_cache")?.strip_suffix(".db")?;
    let gpu = suffix.strip_prefix('_').and_then(GpuName::exactly);
    let audience = gpu.map_or(Audience::Contents, Audience::Only);
    Some(Store::around(file, Layout::Rocfft).with(file, Role::Cache, audience))
}

/// `aotriton.images/amd-PACK/FAMILY/KERNEL/*.aks2`, or `…/FAMILY/KERNEL.zip`.
fn aotriton(file: &Place) -> Option<StoreFile> {
    let is_aks2 = file.name().ends_with(".aks2");
    let pack_folder = folders_of(file).find(|folder| {
        name_of(parent(folder)) == "aotriton.images" || (is_aks2 && pack_of(folder).is_some())
    });
    let Some(pack_folder) = pack_folder else {
        let store = is_aks2.then(|| Store::around(file, Layout::Aotriton))?;
        return Some(store.with(file, Role::Code, Audience::Contents));
    };
    let store = Store { layout: Layout::Aotriton, folder: file.at(parent(pack_folder)) };
    let is_code = has_suffix(file.name(), &[".aks2", ".zip", ".hsaco"]);
    let audience = match pack_of(pack_folder) {
        Some(pack) if is_code => Audience::Only(pack),
        Some(pack) => Audience::Uncertain(pack),
        None => Audience::Contents,
    };
    Some(store.with(file, if is_code { Role::Code } else { Role::Other }, audience))
}

fn pack_of(folder: &Path) -> Option<GpuName> {
    GpuName::exactly(name_of(folder).strip_prefix("amd-")?)
}

/// A processor, then its features and its count of compute units, as in `gfx90a6e.HIP.fdb.txt`.
/// MIOpen takes the nearest count, so every count serves the processor.
fn miopen(file: &Place) -> Option<StoreFile> {
    /// The model for each GPU that has none of its own.
    const FALLBACK_MODEL: [&str; 2] = ["gfx908.tn.model", "gfx908_metadata.tn.model"];
    let name = file.name();
    let gpu = GpuName::starting(name)?;
    let is_at_home = parent(file.path()).ends_with("miopen/db");
    let role = match name {
        _ if has_suffix(name, &[".kdb", ".ukdb"]) => Role::Cache,
        _ if has_suffix(name, &[".fdb.txt", ".tn.model", ".ktn.model"]) => Role::Tuning,
        _ if is_at_home && has_suffix(name, &[".db", ".db.txt", ".fdb"]) => Role::Tuning,
        _ if is_at_home => Role::Other,
        _ => return None,
    };
    let audience = match role {
        Role::Other => Audience::Uncertain(gpu),
        _ if FALLBACK_MODEL.contains(&name) => Audience::All,
        _ => Audience::Only(gpu),
    };
    Some(Store::around(file, Layout::Miopen).with(file, role, audience))
}

/// Indexes and code with a GPU in their names, in one folder or in a subfolder for each GPU.
fn tensile(file: &Place) -> Option<StoreFile> {
    const OWN_NAMES: [&str; 3] = ["TensileLibrary", "TensileLiteLibrary", "Kernels.so-000"];
    const INDEXES: [&str; 3] = [".dat", ".dat.zlib", ".yaml"];
    let name = file.name();
    let own_folder = parent(file.path());
    let folder_gpu = GpuName::exactly(name_of(own_folder));
    let folder = if folder_gpu.is_some() { parent(own_folder) } else { own_folder };
    let has_own_name = OWN_NAMES.iter().any(|start| name.starts_with(start));
    let layout = tensile_library(folder).or(has_own_name.then_some(Layout::Tensile))?;

    let role = match name {
        _ if has_suffix(name, &INDEXES) => Role::Index,
        _ if has_suffix(name, &[".co", ".hsaco"]) => Role::Code,
        _ if name.starts_with("libspmm_kernels_") => Role::Code,
        _ => Role::Other,
    };
    let mut named = GpuName::all_in(name);
    let names_several = named.len() > 1;
    let audience = match folder_gpu.or(named.pop()) {
        Some(gpu) if role == Role::Other || names_several => Audience::Uncertain(gpu),
        Some(gpu) => Audience::Only(gpu),
        None if role == Role::Code => Audience::Contents,
        None => Audience::All,
    };
    Some(Store { layout, folder: file.at(folder) }.with(file, role, audience))
}

/// Whose `library` folder this is. Debian puts a version between the two names.
fn tensile_library(folder: &Path) -> Option<Layout> {
    if name_of(folder) != "library" {
        return None;
    }
    let mut owner = parent(folder);
    if name_of(owner).starts_with(|first: char| first.is_ascii_digit()) {
        owner = parent(owner);
    }
    match name_of(owner) {
        "rocblas" => Some(Layout::Rocblas),
        "hipblaslt" => Some(Layout::Hipblaslt),
        "hipsparselt" => Some(Layout::Hipsparselt),
        _ => None,
    }
}

impl Store {
    fn around(file: &Place, layout: Layout) -> Self {
        Self { layout, folder: file.folder() }
    }

    fn with(self, file: &Place, role: Role, audience: Audience) -> StoreFile {
        StoreFile { store: self, role, audience, file: file.clone() }
    }
}

/// The folders on the way to `file`, innermost first.
fn folders_of(file: &Place) -> impl Iterator<Item = &Path> {
    file.path().ancestors().skip(1)
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn has_suffix(name: &str, suffixes: &[&str]) -> bool {
    suffixes.iter().any(|suffix| name.ends_with(suffix))
}
