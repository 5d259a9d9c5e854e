//! Kernel names, whole, so that the page's search finds what a [`KernelFilter`] does.
//!
//! [`KernelFilter`]: crate::image::KernelFilter

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use serde::Serialize;

use crate::base::text::printable;
use crate::image::Variant;
use crate::image::names::{demangle, template_name};

#[derive(Serialize)]
pub(super) struct PageName {
    mangled: String,
    demangled: String,
    template: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    variant: Option<String>,
}

impl PageName {
    fn new(mangled: &str, variant: Option<&Variant>) -> Self {
        Self {
            mangled: printable(mangled).into(),
            demangled: printable(&demangle(mangled)).into(),
            template: printable(&template_name(mangled)).into(),
            variant: variant.map(|variant| printable(variant.name()).into()),
        }
    }

    /// The bytes of its texts.
    pub fn size(&self) -> usize {
        let variant = self.variant.as_ref().map_or(0, String::len);
        self.mangled.len() + self.demangled.len() + self.template.len() + variant
    }
}

/// Demangles each name once, on whichever thread meets it first.
#[derive(Default)]
pub(super) struct NameCache(Mutex<HashMap<String, Arc<OnceLock<Arc<PageName>>>>>);

impl NameCache {
    pub fn get(&self, mangled: &str, variant: Option<&Variant>) -> Arc<PageName> {
        let key = match variant {
            Some(variant) => &format!("{mangled}\0{}", variant.name()),
            None => mangled,
        };
        let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = match cells.get(key) {
            Some(cell) => cell.clone(),
            None => cells.entry(key.to_owned()).or_default().clone(),
        };
        drop(cells);
        cell.get_or_init(|| Arc::new(PageName::new(mangled, variant))).clone()
    }
}
