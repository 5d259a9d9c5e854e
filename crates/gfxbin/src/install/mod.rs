//! How ROCm's libraries lay out the GPU code that is in no fat binary.
//!
//! This is the one description of those layouts. It goes by a file's [`Place`] alone, and reads no
//! file: [`StoreFile::at`] says which store the file is in, what it is there, and whom it serves.

mod gpu_name;
mod layouts;
mod libraries;
mod links;
mod place;
mod store;
#[cfg(test)]
mod tests;

pub(crate) use gpu_name::GpuName;
pub(crate) use libraries::RocmLibrary;
pub(crate) use links::Links;
pub(crate) use place::{Place, Places};
pub(crate) use store::{Audience, Layout, Role, Store, StoreFile};
