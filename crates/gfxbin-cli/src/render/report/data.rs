//! The data that the page's scripts read: columns of numbers, and each text once.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use gfxbin::analysis::{ImageRow, KernelRow, Limiter};
use gfxbin::plumbing::DataFile;
use gfxbin::{Image, KernelFilter, TargetId, Uri};
use serde::Serialize;

use super::names::{MAX_NAME_WIDTH, NameCache, PageName};
use crate::render::text::{or_dash, plural, printable, size};

/// A browser takes seconds for many more.
const MAX_KERNELS: usize = 1_000_000;

/// What the page shows of one image, as a worker thread has read it.
pub struct PageImage {
    row: ImageRow,
    kernels: Vec<PageKernel>,
}

struct PageKernel {
    name: Arc<PageName>,
    row: KernelRow,
}

/// A figure at the top of the page.
pub struct Total {
    pub label: &'static str,
    pub value: String,
}

#[derive(Default, Serialize)]
pub struct Data {
    files: Pool<String, String>,
    targets: Pool<Option<TargetId>, TargetEntry>,
    names: Pool<*const PageName, NameEntry>,
    templates: Pool<String, String>,
    limiters: Pool<Limiter, String>,
    images: ImageColumns,
    kernels: KernelColumns,
    #[serde(skip)]
    kernels_left_out: usize,
    /// How many of the last `images` are really indexes and databases.
    #[serde(skip)]
    data_files: usize,
    #[serde(skip)]
    data_bytes: u64,
}

/// Values in order of first use, which the columns refer to by index.
#[derive(Serialize)]
#[serde(transparent, bound = "V: Serialize")]
struct Pool<K, V> {
    values: Vec<V>,
    #[serde(skip)]
    indices: HashMap<K, u32>,
}

#[derive(Serialize)]
struct TargetEntry {
    name: String,
    rank: usize,
}

#[derive(Serialize)]
struct NameEntry {
    #[serde(flatten)]
    name: Arc<PageName>,
    template: u32,
}

#[derive(Default, Serialize)]
struct ImageColumns {
    file: Vec<u32>,
    target: Vec<u32>,
    size: Vec<u64>,
    uri: Vec<Option<Uri>>,
}

#[derive(Default, Serialize)]
struct KernelColumns {
    image: Vec<u32>,
    name: Vec<u32>,
    vgprs: Vec<Option<u64>>,
    agprs: Vec<u64>,
    sgprs: Vec<Option<u64>>,
    vgpr_spills: Vec<u64>,
    sgpr_spills: Vec<u64>,
    scratch: Vec<Option<u64>>,
    dynamic_stack: Vec<u8>,
    lds: Vec<Option<u64>>,
    wavefront_size: Vec<Option<u64>>,
    max_workgroup_size: Vec<Option<u64>>,
    code_size: Vec<Option<u64>>,
    occupancy: Vec<Option<u32>>,
    limited_by: Vec<Option<u32>>,
}

impl PageImage {
    /// `None` if `filter` names kernels, and the image has none of them.
    pub fn read(
        image: &Image,
        filter: &KernelFilter,
        names: &NameCache,
    ) -> gfxbin::Result<Option<Self>> {
        let rows = KernelRow::of_image(image, filter)?;
        if rows.is_empty() && !filter.texts().is_empty() {
            return Ok(None);
        }
        let kernels = rows.into_iter().map(|row| PageKernel { name: names.get(&row), row });
        Ok(Some(Self { row: image.into(), kernels: kernels.collect() }))
    }
}

impl Extend<PageImage> for Data {
    fn extend<I: IntoIterator<Item = PageImage>>(&mut self, images: I) {
        for image in images {
            self.add_image(image);
        }
    }
}

impl Data {
    fn add_image(&mut self, PageImage { row, kernels }: PageImage) {
        let index = self.add_row(row.file, row.target, row.size, row.uri);
        let room = kernels.len().min(MAX_KERNELS - self.kernels.image.len());
        self.kernels_left_out += kernels.len() - room;
        for kernel in &kernels[..room] {
            self.add_kernel(index, kernel);
        }
    }

    /// An index or a database counts under its GPU, like an image with no kernels.
    pub fn add_data_file(&mut self, file: DataFile) {
        self.add_row(file.file, Some(file.target), file.size, None);
        self.data_files += 1;
        self.data_bytes += file.size;
    }

    /// Returns its index in the images' columns.
    fn add_row(
        &mut self,
        file: String,
        target: Option<TargetId>,
        size: u64,
        uri: Option<Uri>,
    ) -> u32 {
        let file = self.files.index(file, |file| printable(file).into());
        let target = self.targets.index(target, |target| TargetEntry {
            name: printable(&or_dash(target.as_ref())).into(),
            rank: 0,
        });
        self.images.file.push(file);
        self.images.target.push(target);
        self.images.size.push(size);
        self.images.uri.push(uri);
        self.images.size.len() as u32 - 1
    }

    fn add_kernel(&mut self, image: u32, PageKernel { name, row }: &PageKernel) {
        let name = self.names.index(Arc::as_ptr(name), |_| NameEntry {
            template: self.templates.index(name.template.clone(), String::clone),
            name: name.clone(),
        });
        let limiter =
            row.limited_by.map(|limiter| self.limiters.index(limiter, Limiter::to_string));
        let needs = &row.resources;
        let columns = &mut self.kernels;
        columns.image.push(image);
        columns.name.push(name);
        columns.vgprs.push(needs.vgprs);
        columns.agprs.push(needs.agprs);
        columns.sgprs.push(needs.sgprs);
        columns.vgpr_spills.push(needs.vgpr_spills);
        columns.sgpr_spills.push(needs.sgpr_spills);
        columns.scratch.push(needs.scratch);
        columns.dynamic_stack.push(needs.dynamic_stack.into());
        columns.lds.push(needs.lds);
        columns.wavefront_size.push(needs.wavefront_size);
        columns.max_workgroup_size.push(needs.max_workgroup_size);
        columns.code_size.push(row.code_size);
        columns.occupancy.push(row.occupancy);
        columns.limited_by.push(limiter);
    }

    /// Gives the targets their order, once all are in.
    pub fn rank_targets(&mut self) {
        let mut order: Vec<_> = self.targets.indices.iter().collect();
        order.sort();
        for (rank, (_, &index)) in order.into_iter().enumerate() {
            self.targets.values[index as usize].rank = rank;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.images.size.is_empty()
    }

    pub fn totals(&self) -> Vec<Total> {
        let KernelColumns { vgpr_spills, sgpr_spills, .. } = &self.kernels;
        let spills = vgpr_spills.iter().zip(sgpr_spills);
        let spilling = spills.filter(|&(&vector, &scalar)| vector > 0 || scalar > 0).count();
        let kernels = vgpr_spills.len() + self.kernels_left_out;
        let code_bytes = self.images.size.iter().sum::<u64>() - self.data_bytes;
        let mut totals = vec![
            Total { label: "GPU code", value: size(code_bytes) },
            Total { label: "Files", value: self.files.values.len().to_string() },
            Total { label: "GPU targets", value: self.targets.values.len().to_string() },
            Total {
                label: "Images",
                value: (self.images.size.len() - self.data_files).to_string(),
            },
            Total { label: "Kernels", value: kernels.to_string() },
            Total { label: "Kernels that spill", value: spilling.to_string() },
        ];
        if self.data_files > 0 {
            totals
                .insert(1, Total { label: "Indexes and databases", value: size(self.data_bytes) });
        }
        totals
    }

    /// What the page leaves out.
    pub fn caveats(&self) -> Vec<String> {
        const ADVICE: &str = "“gfxbin kernels” has them whole.";
        let mut caveats = Vec::new();
        let shortened = self.names.values.iter().filter(|entry| entry.name.is_shortened).count();
        if shortened > 0 {
            let names = plural(shortened, "name");
            caveats.push(format!(
                "Shortened on this page: {names} over {MAX_NAME_WIDTH} characters. {ADVICE}"
            ));
        }
        if self.kernels_left_out > 0 {
            let kernels = plural(self.kernels_left_out, "kernel");
            caveats.push(format!("Left out on this page: the last {kernels}. {ADVICE}"));
        }
        caveats
    }
}

impl<K: Hash + Eq, V> Pool<K, V> {
    fn index(&mut self, key: K, value: impl FnOnce(&K) -> V) -> u32 {
        *self.indices.entry(key).or_insert_with_key(|key| {
            self.values.push(value(key));
            self.values.len() as u32 - 1
        })
    }
}

impl<K, V> Default for Pool<K, V> {
    fn default() -> Self {
        Self { values: Vec::new(), indices: HashMap::default() }
    }
}
