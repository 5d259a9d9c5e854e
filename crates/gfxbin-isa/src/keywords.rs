//! The names within operands that are the same on every processor that has them.

use crate::Family;

/// What `v_interp_mov_f32` reads.
pub(crate) const PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];

/// The bits of `s_set_gpr_idx_on` and `s_set_gpr_idx_mode`.
pub(crate) const INDEX_MODES: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];

/// The bits of `s_version` from [`FIRST_VERSION_FLAG`] on.
pub(crate) const VERSION_FLAGS: [&str; 3] =
    ["UC_VERSION_W64_BIT", "UC_VERSION_W32_BIT", "UC_VERSION_MDP_BIT"];
pub(crate) const FIRST_VERSION_FLAG: u32 = 13;

/// The one field of `s_wait_event`.
pub(crate) struct EventField {
    pub name: &'static str,
    pub bit: u32,
}

impl EventField {
    pub fn of(family: Family) -> Self {
        if family < Family::Rdna4 {
            Self { name: "dont_wait_export_ready", bit: 0 }
        } else {
            Self { name: "export_ready", bit: 1 }
        }
    }
}
