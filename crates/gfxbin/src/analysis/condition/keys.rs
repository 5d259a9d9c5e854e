//! The keys that a condition can name, and how each is read from a row.

use crate::analysis::{KernelRow, Limiter};
use crate::base::{Error, Result};
use crate::image::Variant;
use crate::target::TargetId;

pub(super) type Count = fn(&KernelRow) -> Option<u64>;
pub(super) type Flag = fn(&KernelRow) -> bool;
pub(super) type Text = fn(&KernelRow) -> Option<&str>;

#[derive(Clone, Copy)]
pub(super) enum Key {
    Count(Count),
    Flag(Flag),
    Text(Text),
}

/// The values of `limited_by`.
pub(super) const LIMITERS: [(&str, Limiter); 5] = [
    ("vgprs", Limiter::Vgprs),
    ("sgprs", Limiter::Sgprs),
    ("lds", Limiter::Lds),
    ("workgroup_size", Limiter::WorkgroupSize),
    ("hardware", Limiter::Hardware),
];

/// Every key of a row's JSON, and `spills`, by which rows are also sorted.
const KEYS: [(&str, Key); 23] = [
    ("vgprs", Key::Count(|row| row.resources.vgprs)),
    ("agprs", Key::Count(|row| row.resources.if_stated(row.resources.agprs))),
    ("sgprs", Key::Count(|row| row.resources.sgprs)),
    ("vgpr_spills", Key::Count(|row| row.resources.if_stated(row.resources.vgpr_spills))),
    ("sgpr_spills", Key::Count(|row| row.resources.if_stated(row.resources.sgpr_spills))),
    ("spills", Key::Count(spills)),
    ("scratch", Key::Count(|row| row.resources.scratch)),
    ("lds", Key::Count(|row| row.resources.lds)),
    ("wavefront_size", Key::Count(|row| row.resources.wavefront_size)),
    ("max_workgroup_size", Key::Count(|row| row.resources.max_workgroup_size)),
    ("code_size", Key::Count(|row| row.code_size)),
    ("occupancy", Key::Count(|row| row.occupancy.map(u64::from))),
    ("launch_lds", Key::Count(|row| row.launch_lds.map(u64::from))),
    ("launch_workgroup_size", Key::Count(|row| row.launch_workgroup_size.map(u64::from))),
    ("dynamic_stack", Key::Flag(|row| row.resources.dynamic_stack)),
    ("descriptor_only", Key::Flag(|row| row.resources.descriptor_only)),
    ("occupancy_is_upper_bound", Key::Flag(|row| row.occupancy_is_upper_bound)),
    ("limited_by", Key::Text(limiter)),
    ("name", Key::Text(|row| Some(&row.name))),
    ("target", Key::Text(|row| row.target.as_ref().map(TargetId::as_str))),
    ("file", Key::Text(|row| Some(&row.file))),
    ("uri", Key::Text(|row| row.uri.as_deref())),
    ("variant", Key::Text(|row| row.variant.as_ref().map(Variant::name))),
];

/// What the table and the metadata call some figures, where that is nothing like the key.
const OTHER_NAMES: [(&str, &str); 9] = [
    ("waves", "occupancy"),
    ("kernel", "name"),
    ("gpu", "target"),
    ("size", "code_size"),
    ("shared", "lds"),
    ("vgpr_count", "vgprs"),
    ("sgpr_count", "sgprs"),
    ("group_segment_fixed_size", "lds"),
    ("private_segment_fixed_size", "scratch"),
];

/// How like a key a word must be, from 0 to 1, for that key to be suggested.
const LEAST_LIKENESS: f64 = 0.8;

fn spills(row: &KernelRow) -> Option<u64> {
    let needs = &row.resources;
    needs.if_stated(needs.vgpr_spills.saturating_add(needs.sgpr_spills))
}

fn limiter(row: &KernelRow) -> Option<&str> {
    LIMITERS.iter().find(|(_, limiter)| Some(*limiter) == row.limited_by).map(|(name, _)| *name)
}

/// The key of this name, which is in lower case.
pub(super) fn named(name: &str) -> Result<Key> {
    if let Some((_, key)) = KEYS.iter().find(|(known, _)| *known == name) {
        return Ok(*key);
    }
    let own_names = KEYS.map(|(name, _)| name);
    let spellings = own_names.into_iter().map(|name| (name, name)).chain(OTHER_NAMES);
    let rated = spellings.map(|(spelling, key)| (strsim::jaro_winkler(name, spelling), key));
    let hint = match rated.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((LEAST_LIKENESS.., key)) => format!("did you mean `{key}`?"),
        _ => format!("the keys are {}", own_names.join(", ")),
    };
    Err(Error::invalid(format_args!("there is no key `{name}`; {hint}")))
}
