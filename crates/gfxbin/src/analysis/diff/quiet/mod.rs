//! The baseline that is quiet in version control: the same bytes wherever a build was made, and a
//! changed line for each kernel that changed.
//!
//! It is JSON Lines. Users keep these files, so no [`Line`] may change its name or its meaning. A
//! new figure is added at the end of [`COLUMNS`], and a reader passes over those that it lacks.

mod read;
mod write;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(super) use self::read::is_quiet;
use super::inventory::Record;

/// The rows of kernels, as JSON or CSV, count as version 1.
const VERSION: u32 = 2;

/// A kernel's figures on one GPU, in the order that the header gives. Nulls at the end are left out.
type Values = Vec<Option<u32>>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    GfxbinBaseline {
        version: u32,
        figures: Vec<String>,
    },
    /// The file that the next units are in.
    File(String),
    /// Targets for which that file has code objects, but no kernel.
    NoKernels(Vec<String>),
    /// Targets for which it has bitcode or SPIR-V.
    Uncompiled(Vec<String>),
    /// The next kernels share a code object on each GPU. In a store, it is this variant.
    Unit(Option<String>),
    /// A name, and the figures for each target. An empty one is a target that is not known.
    Kernel(String, BTreeMap<String, Values>),
    /// Without this, a file that was cut short would pass for a smaller build.
    End {},
}

/// One place in the [`Values`].
struct Column {
    key: &'static str,
    get: fn(&Record) -> Option<u32>,
    set: fn(&mut Record, u32),
}

macro_rules! count {
    ($figure:ident) => {
        Column {
            key: stringify!($figure),
            get: |record| record.figures.$figure,
            set: |record, value| record.figures.$figure = Some(value),
        }
    };
}

/// Those that most kernels lack come last.
const COLUMNS: [Column; 15] = [
    count!(vgprs),
    count!(agprs),
    count!(sgprs),
    count!(vgpr_spills),
    count!(sgpr_spills),
    count!(scratch),
    count!(lds),
    count!(code_size),
    count!(occupancy),
    count!(wavefront_size),
    count!(max_workgroup_size),
    Column {
        key: "dynamic_stack",
        get: |record| record.figures.dynamic_stack.map(u32::from),
        set: |record, value| record.figures.dynamic_stack = Some(value != 0),
    },
    Column {
        key: "limited_by_vgprs",
        get: |record| Some(record.is_limited_by_vgprs.into()),
        set: |record, value| record.is_limited_by_vgprs = value != 0,
    },
    count!(launch_lds),
    count!(launch_workgroup_size),
];
