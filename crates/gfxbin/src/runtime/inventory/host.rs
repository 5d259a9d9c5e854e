//! What a program or a shared library leads to: other libraries, its store, and kpack archives.

use memchr::memmem;

use crate::format::bundle::kpack::KpackMarker;
use crate::format::host::{self, Linkage, Role, wrappers};
use crate::install::{Layout, Place, Places, RocmLibrary};
use crate::walk::Node;

#[derive(Clone, Debug)]
pub(in crate::runtime) struct Host {
    /// Which of ROCm's libraries it is.
    pub library: Option<RocmLibrary>,
    /// The name by which others need it, if that is not its file's.
    pub own_name: Option<String>,
    /// The file names of the ROCm libraries that it needs.
    pub needed: Vec<String>,
    /// The folders in which it looks for its store, in order.
    pub store_folders: Vec<Place>,
    /// Whether it is an AOTriton from before `aotriton.images`, with its kernels inside it.
    pub hides_its_kernels: bool,
    pub marker: Option<Marker>,
    /// Whether it is a file of the file system, so that what it leads to can be looked up there.
    pub is_on_disk: bool,
}

/// Where the code of a library went when kpack took it out.
#[derive(Clone, Debug)]
pub(in crate::runtime) struct Marker {
    /// The library's name in the archives.
    pub key: String,
    /// The archives, as the library spells them.
    pub search_paths: Vec<String>,
    /// Where each of those leads.
    pub archives: Vec<Place>,
    /// The indices of the bundles that it registers.
    pub bundles: Vec<u64>,
}

impl Marker {
    /// What stands for a target ID in a search path.
    pub const ANY_TARGET: &str = "@GFXARCH@";

    fn of(file: &Node, places: &Places) -> Option<Self> {
        let regions = host::regions(&file.data).ok()?;
        let region = regions.iter().find(|region| region.role == Role::KpackMarker)?;
        let marker = KpackMarker::parse(region.span.of(&file.data, "").ok()?).ok()?;
        // The runtime finds the library among its mappings, where no name is a link.
        let folder = places.of(&file.location).real().folder();
        let archives = marker.search_paths.iter().map(|path| folder.join(path));
        let wrappers = wrappers::read(&file.data).unwrap_or_default();
        let mut bundles: Vec<_> = wrappers.iter().filter_map(|it| it.kpack_index).collect();
        bundles.sort_unstable();
        bundles.dedup();
        Some(Self {
            archives: archives.map(|it| it.folder().real().join(it.name())).collect(),
            key: marker.key,
            search_paths: marker.search_paths,
            bundles,
        })
    }
}

impl Host {
    /// `None` if the file has nothing to do with ROCm. The walk itself reports what is damaged.
    pub(super) fn of(file: &Node, name: &str, places: &Places) -> Option<Self> {
        let linkage = Linkage::of(&file.data).unwrap_or_default();
        let library = RocmLibrary::named(name).or(linkage.own_name.and_then(RocmLibrary::named));
        let needed = linkage.needed.into_iter().filter(|name| RocmLibrary::named(name).is_some());
        let layout = library.and_then(RocmLibrary::layout);
        let mut store_folders = Vec::new();
        let is_dll = file.data.starts_with(b"MZ");
        for path in layout.map(|layout| layout.search_paths(is_dll)).unwrap_or_default() {
            store_folders.push(places.of(&file.location).folder().join(path).real());
        }
        let host = Self {
            library,
            own_name: linkage.own_name.map(str::to_owned),
            needed: needed.map(str::to_owned).collect(),
            store_folders,
            hides_its_kernels: layout == Some(Layout::Aotriton)
                && memmem::find(&file.data, b"aotriton.images").is_none(),
            marker: Marker::of(file, places),
            is_on_disk: file.location.is_on_disk(),
        };
        (host.library.is_some() || !host.needed.is_empty() || host.marker.is_some()).then_some(host)
    }
}
