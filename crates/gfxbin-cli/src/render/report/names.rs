//! Kernel names as the page shows them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use gfxbin::Variant;
use gfxbin::analysis::KernelRow;
use gfxbin::plumbing::template_name;
use serde::Serialize;

use crate::render::names::{self, fit};
use crate::render::text::printable;

pub(super) const MAX_NAME_WIDTH: usize = 400;

#[derive(Serialize)]
pub(super) struct PageName {
    text: String,
    mangled: String,
    #[serde(skip)]
    pub template: String,
    #[serde(skip)]
    pub is_shortened: bool,
}

/// Demangles each name once, on whichever thread meets it first.
#[derive(Default)]
pub struct NameCache(Mutex<HashMap<String, Arc<OnceLock<Arc<PageName>>>>>);

impl NameCache {
    pub(super) fn get(&self, kernel: &KernelRow) -> Arc<PageName> {
        let mangled = &*kernel.name;
        let variant = kernel.variant.as_ref().map(Variant::key);
        let key = match &variant {
            Some(variant) => &format!("{mangled}\0{variant}"),
            None => mangled,
        };
        let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = match cells.get(key) {
            Some(cell) => cell.clone(),
            None => cells.entry(key.to_owned()).or_default().clone(),
        };
        drop(cells);
        cell.get_or_init(|| Arc::new(PageName::new(mangled, variant.as_deref()))).clone()
    }
}

impl PageName {
    fn new(mangled: &str, variant: Option<&str>) -> Self {
        let text = names::with_variant(mangled, variant);
        let template = template_name(mangled);
        let start = &mangled[..mangled.floor_char_boundary(MAX_NAME_WIDTH)];
        Self {
            is_shortened: text.len().max(mangled.len()) > MAX_NAME_WIDTH,
            text: fit(&printable(&text), MAX_NAME_WIDTH),
            mangled: printable(start).into_owned() + if start == mangled { "" } else { "…" },
            template: fit(&printable(&template), MAX_NAME_WIDTH),
        }
    }
}
