//! Host files: ELF, COFF and PE behind one set of calls, which read them, edit their sections and
//! resize their bundles.

mod linkage;
mod read;
pub(crate) mod resize;
pub mod sections;
pub(crate) mod wrappers;

pub(crate) use super::coff::is_coff;
pub(crate) use super::common::pack;
pub(crate) use linkage::Linkage;
pub(crate) use read::{Region, Role, is_linked, regions};
