//! The data that the page's scripts read: columns of numbers, and each text once.

use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use gfxbin::analysis::{ImageRow, KernelRow, Limiter};
use gfxbin::{TargetId, Uri};
use serde::Serialize;

use crate::render::names::{self, fit};
use crate::render::text::{or_dash, plural, printable, size};

/// A browser takes seconds for many more.
const MAX_KERNELS: usize = 1_000_000;
const MAX_NAME_WIDTH: usize = 400;

#[derive(Default, Serialize)]
pub struct Data {
    files: Pool<String, String>,
    targets: Pool<Option<TargetId>, Target>,
    names: Pool<*const Name, NameEntry>,
    templates: Pool<String, String>,
    limiters: Pool<Limiter, String>,
    images: Images,
    kernels: Kernels,
    #[serde(skip)]
    kernels_left_out: usize,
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
struct Target {
    name: String,
    rank: usize,
}

#[derive(Serialize)]
struct NameEntry {
    #[serde(flatten)]
    name: Arc<Name>,
    template: u32,
}

#[derive(Serialize)]
pub struct Name {
    text: String,
    mangled: String,
    #[serde(skip)]
    template: String,
    #[serde(skip)]
    is_shortened: bool,
}

#[derive(Default, Serialize)]
struct Images {
    file: Vec<u32>,
    target: Vec<u32>,
    size: Vec<u64>,
    uri: Vec<Option<Uri>>,
}

#[derive(Default, Serialize)]
struct Kernels {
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

/// Names as the page shows them, demangled once each by whichever thread meets them first.
#[derive(Default)]
pub struct NameCache(Mutex<HashMap<String, Arc<OnceLock<Arc<Name>>>>>);

impl NameCache {
    pub fn get(&self, mangled: &str) -> Arc<Name> {
        let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = match cells.get(mangled) {
            Some(cell) => cell.clone(),
            None => cells.entry(mangled.to_owned()).or_default().clone(),
        };
        drop(cells);
        cell.get_or_init(|| Arc::new(Name::new(mangled))).clone()
    }
}

impl Name {
    fn new(mangled: &str) -> Self {
        let (text, template) = (names::display(mangled), gfxbin::names::template_name(mangled));
        let start = &mangled[..mangled.floor_char_boundary(MAX_NAME_WIDTH)];
        Self {
            is_shortened: text.len().max(mangled.len()) > MAX_NAME_WIDTH,
            text: fit(&printable(&text), MAX_NAME_WIDTH),
            mangled: printable(start).into_owned() + if start == mangled { "" } else { "…" },
            template: fit(&printable(&template), MAX_NAME_WIDTH),
        }
    }
}

impl Data {
    pub fn add(&mut self, image: ImageRow, kernels: &[(Arc<Name>, KernelRow)]) {
        let index = self.images.size.len() as u32;
        let target = |target: &Option<_>| Target {
            name: printable(&or_dash(target.as_ref())).into(),
            rank: 0,
        };
        self.images.file.push(self.files.index(image.file, |file| printable(file).into()));
        self.images.target.push(self.targets.index(image.target, target));
        self.images.size.push(image.size);
        self.images.uri.push(image.uri);

        let room = kernels.len().min(MAX_KERNELS - self.kernels.image.len());
        self.kernels_left_out += kernels.len() - room;
        for (name, row) in &kernels[..room] {
            let (columns, needs) = (&mut self.kernels, &row.resources);
            columns.image.push(index);
            columns.name.push(self.names.index(Arc::as_ptr(name), |_| NameEntry {
                template: self.templates.index(name.template.clone(), String::clone),
                name: name.clone(),
            }));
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
            columns
                .limited_by
                .push(row.limited_by.map(|by| self.limiters.index(by, Limiter::to_string)));
        }
    }

    /// Gives the targets their order, once all are in.
    pub fn finish(&mut self) {
        let mut order: Vec<_> = self.targets.indices.iter().collect();
        order.sort();
        for (rank, (_, &index)) in order.into_iter().enumerate() {
            self.targets.values[index as usize].rank = rank;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.images.size.is_empty()
    }

    pub fn totals(&self) -> Vec<(&'static str, String)> {
        let Kernels { vgpr_spills, sgpr_spills, .. } = &self.kernels;
        let spilling = vgpr_spills.iter().zip(sgpr_spills).filter(|&(v, s)| v | s > 0).count();
        vec![
            ("GPU code", size(self.images.size.iter().sum())),
            ("Files", self.files.values.len().to_string()),
            ("GPU targets", self.targets.values.len().to_string()),
            ("Images", self.images.size.len().to_string()),
            ("Kernels", (vgpr_spills.len() + self.kernels_left_out).to_string()),
            ("Kernels that spill", spilling.to_string()),
        ]
    }

    /// What the page leaves out.
    pub fn caveats(&self) -> impl Iterator<Item = String> {
        let shortened = self.names.values.iter().filter(|entry| entry.name.is_shortened).count();
        let names = format!("{} over {MAX_NAME_WIDTH} characters", plural(shortened, "name"));
        let kernels = format!("the last {}", plural(self.kernels_left_out, "kernel"));
        let caveats =
            [(shortened, "Shortened", names), (self.kernels_left_out, "Left out", kernels)];
        let held = caveats.into_iter().filter(|(count, ..)| *count > 0);
        held.map(|(_, verb, what)| {
            format!("{verb} on this page: {what}. “gfxbin kernels” has them whole.")
        })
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
