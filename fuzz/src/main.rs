//! The one fuzz target. `GFXBIN_PROPERTY` names its property, so that all share one build.

#![no_main]

use std::sync::LazyLock;

use gfxbin_fuzz::Property;

static CHOSEN: LazyLock<&Property> = LazyLock::new(|| {
    let name = std::env::var("GFXBIN_PROPERTY").unwrap_or_default();
    Property::named(&name).expect("GFXBIN_PROPERTY names a property")
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| (CHOSEN.check)(data));
