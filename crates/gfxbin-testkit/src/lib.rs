//! Builders for test inputs, so that a test says what its file holds and what is wrong with it.
//!
//! They are written from the formats' specifications and share no code with gfxbin's own writers.

mod archive;
mod bundle;
mod code_object;
mod container;
mod elf;
mod host;
mod kpack;
mod msgpack;
mod offload_binary;
mod outline;
mod stores;

pub use archive::{ar, cpio, gzip, tar, thin_ar, zip, zstd_frame};
pub use bundle::{Bundle, Compressed, HOST, hip_id};
pub use code_object::{CodeObject, code_object};
pub use container::{
    OciLayout, TarEntry, blob_path, inflated, legacy_docker_archive, sha256, tar_of, untar,
};
pub use elf::{Elf, Section};
pub use host::{coff_object, dll, elf32_big_endian};
pub use kpack::kpack;
pub use msgpack::msgpack;
pub use offload_binary::offload_binary;
pub use outline::outline;
pub use stores::{
    aks2, miopen_cache, rocfft_cache, sqlite, tensile_master, tensile_shard, with_logged_row,
};

/// `examples/libdemo.so`: four kernels from clang 22, each for gfx90a:xnack-, gfx942 and gfx1100.
pub const DEMO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/libdemo.so");

/// The directory of small compiler outputs. Its `build.sh` says how each was made.
pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");

/// `parts`, each starting at a multiple of `align`, with zeros between them.
pub fn padded(align: usize, parts: &[&[u8]]) -> Vec<u8> {
    let mut out = Vec::new();
    for part in parts {
        pad(&mut out, align);
        out.extend(*part);
    }
    out
}

/// `data` with `bytes` written over it at `offset`.
pub fn patched(mut data: Vec<u8>, offset: usize, bytes: &[u8]) -> Vec<u8> {
    data[offset..offset + bytes.len()].copy_from_slice(bytes);
    data
}

fn pad(out: &mut Vec<u8>, align: usize) {
    out.resize(out.len().next_multiple_of(align), 0);
}

/// Appending little-endian integers. Bits that do not fit are dropped.
trait Put {
    fn put_u16(&mut self, value: usize);
    fn put_u32(&mut self, value: usize);
    fn put_u64(&mut self, value: usize);
}

impl Put for Vec<u8> {
    fn put_u16(&mut self, value: usize) {
        self.extend((value as u16).to_le_bytes());
    }

    fn put_u32(&mut self, value: usize) {
        self.extend((value as u32).to_le_bytes());
    }

    fn put_u64(&mut self, value: usize) {
        self.extend((value as u64).to_le_bytes());
    }
}
