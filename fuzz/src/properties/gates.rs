//! What users write and keep for their checks.

use gfxbin::KernelFilter;
use gfxbin::analysis::Condition;
use gfxbin::analysis::diff::{Diff, Inventory};

use super::walk;

/// A baseline that can be read can be compared, and is saved again with all its kernels.
pub fn baseline(data: &[u8]) {
    let all = KernelFilter::default();
    let inventory = Inventory::read(&walk(data));
    Diff::between(&inventory, &inventory, &all, &Default::default());
    let Ok(saved) = inventory.to_baseline(&all) else { return };
    let again = Inventory::read(&walk(saved.as_bytes())).to_baseline(&all).unwrap();
    assert_eq!(again.matches("{\"kernel\"").count(), saved.matches("{\"kernel\"").count());
}

/// A condition is refused in words, or reads back from its text.
pub fn condition(data: &[u8]) {
    let parsed = String::from_utf8_lossy(data).parse::<Condition>();
    if let Ok(condition) = parsed.map_err(|error| error.to_string()) {
        condition.to_string().parse::<Condition>().unwrap();
    }
}
