//! ELF files: reading their tables, editing their sections and resizing their bundles.
//!
//! Host files and code objects are both read through [`Elf`], which gives each table in one plain
//! form, whatever the class and byte order. Every record that is written is one of `object`'s
//! 64-bit structs; `class` converts those for a 32-bit file.

mod class;
mod dynamic;
mod read;
mod relocations;
mod resize;
mod sections;
mod wrappers;

pub(crate) use super::common::until_nul;
pub(crate) use dynamic::DynamicEntries;
pub use read::{Elf, ElfHeader, MAGIC, Section, Segment, Symbol};
pub(crate) use read::{file_offset, is_amdgpu};
pub(super) use resize::resize;
pub(super) use sections::edit_sections;
pub(super) use wrappers::read_wrappers;
