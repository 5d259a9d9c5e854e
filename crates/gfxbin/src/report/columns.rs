//! The shapes that keep the page's data small: figures in columns, and each text once.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Serialize, Serializer};

use super::names::PageName;
use crate::analysis::diff::{Figure, Figures};
use crate::base::limits::{PAGE_KERNELS, PAGE_NAMES_SIZE};
use crate::base::text::printable;
use crate::target::TargetId;

/// Each figure that the page shows, with its key in a kernel row.
const FIGURES: [(&str, Figure); 13] = [
    ("vgprs", Figure::Vgprs),
    ("agprs", Figure::Agprs),
    ("sgprs", Figure::Sgprs),
    ("vgpr_spills", Figure::VgprSpills),
    ("sgpr_spills", Figure::SgprSpills),
    ("scratch", Figure::Scratch),
    ("dynamic_stack", Figure::DynamicStack),
    ("lds", Figure::Lds),
    ("launch_lds", Figure::LaunchLds),
    ("wavefront_size", Figure::WavefrontSize),
    ("max_workgroup_size", Figure::MaxWorkgroupSize),
    ("code_size", Figure::CodeSize),
    ("occupancy", Figure::Occupancy),
];

/// It serialises as an array for each key.
#[derive(Default)]
pub(super) struct FigureColumns([Vec<Option<u32>>; FIGURES.len()]);

impl FigureColumns {
    pub fn push(&mut self, figures: Option<&Figures>) {
        for (column, (_, figure)) in self.0.iter_mut().zip(FIGURES) {
            column.push(figures.and_then(|figures| figures.get(figure)));
        }
    }
}

impl Serialize for FigureColumns {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(FIGURES.iter().map(|(key, _)| key).zip(&self.0))
    }
}

/// Values in order of first use, which the columns refer to by index.
#[derive(Serialize)]
#[serde(transparent, bound = "V: Serialize")]
pub(super) struct Pool<K, V> {
    values: Vec<V>,
    #[serde(skip)]
    indices: HashMap<K, u32>,
}

impl<K: Hash + Eq, V> Pool<K, V> {
    fn index(&mut self, key: K, value: impl FnOnce(&K) -> V) -> u32 {
        *self.indices.entry(key).or_insert_with_key(|key| {
            self.values.push(value(key));
            self.values.len() as u32 - 1
        })
    }
}

impl Pool<String, String> {
    pub fn text(&mut self, text: &str) -> u32 {
        self.index(text.to_owned(), |text| printable(text).into())
    }
}

impl<K, V> Default for Pool<K, V> {
    fn default() -> Self {
        Self { values: Vec::new(), indices: HashMap::default() }
    }
}

/// The texts that the kernels and the changes share.
#[derive(Default, Serialize)]
pub(super) struct Texts {
    files: Pool<String, String>,
    targets: Pool<Option<TargetId>, TargetEntry>,
    /// By their addresses, since the cache has each once.
    names: Pool<usize, Arc<PageName>>,
    #[serde(skip)]
    pub names_size: usize,
}

#[derive(Serialize)]
struct TargetEntry {
    name: String,
    /// Its place among the others, the oldest first.
    rank: usize,
}

impl Texts {
    pub fn file(&mut self, file: &str) -> u32 {
        self.files.text(file)
    }

    pub fn target(&mut self, target: Option<&TargetId>) -> u32 {
        let name = target.map_or("[no target]", TargetId::as_str);
        let entry = |_: &_| TargetEntry { name: printable(name).into(), rank: 0 };
        self.targets.index(target.cloned(), entry)
    }

    pub fn name(&mut self, name: &Arc<PageName>) -> u32 {
        self.names.index(Arc::as_ptr(name).addr(), |_| {
            self.names_size += name.size();
            name.clone()
        })
    }

    /// Whether a table of so many `rows` may get another.
    pub fn has_room(&self, rows: usize) -> bool {
        (rows as u64) < PAGE_KERNELS.max && (self.names_size as u64) < PAGE_NAMES_SIZE.max
    }

    /// Gives the targets their order, once all are in.
    pub fn rank_targets(&mut self) {
        let mut order = Vec::from_iter(&self.targets.indices);
        order.sort();
        for (rank, (_, &index)) in order.into_iter().enumerate() {
            self.targets.values[index as usize].rank = rank;
        }
    }
}
