//! Offload bundles in each encoding.

use std::io::Write;

use md5::{Digest, Md5};
use serde_json::json;

use crate::{code_object, msgpack, pad, put};

/// The host entry's ID, as clang 22 writes it.
pub const HOST: &str = "host-x86_64-unknown-linux-gnu-";

/// The entry ID that clang gives to HIP code for `target`.
pub fn hip_id(target: &str) -> String {
    format!("hipv4-amdgcn-amd-amdhsa--{target}")
}

/// A bundle's entries, and what its table says wrongly about them.
#[derive(Clone, Default)]
pub struct Bundle {
    entries: Vec<Entry>,
    count: Option<usize>,
}

#[derive(Clone)]
struct Entry {
    id: String,
    data: Vec<u8>,
    offset: Option<usize>,
    size: Option<usize>,
}

impl Bundle {
    /// A host entry, then for each target a code object with one kernel called `kernel`.
    pub fn hip(kernel: &str, targets: &[&str]) -> Self {
        targets.iter().fold(Self::default().entry(HOST, []), |bundle, target| {
            bundle.entry(&hip_id(target), code_object(target.split(':').next().unwrap(), kernel))
        })
    }

    /// Adds an entry.
    pub fn entry(mut self, id: &str, data: impl Into<Vec<u8>>) -> Self {
        self.entries.push(Entry { id: id.into(), data: data.into(), offset: None, size: None });
        self
    }

    /// Makes the table give this number of entries.
    pub fn claim_count(self, count: usize) -> Self {
        Self { count: Some(count), ..self }
    }

    /// Makes the table give this offset for the last entry so far.
    pub fn claim_offset(mut self, offset: usize) -> Self {
        self.entries.last_mut().unwrap().offset = Some(offset);
        self
    }

    /// Makes the table give this size for the last entry so far.
    pub fn claim_size(mut self, size: usize) -> Self {
        self.entries.last_mut().unwrap().size = Some(size);
        self
    }

    /// The binary form, with no padding.
    pub fn binary(&self) -> Vec<u8> {
        self.aligned(1)
    }

    /// The binary form, with each payload at a multiple of `align`.
    pub fn aligned(&self, align: usize) -> Vec<u8> {
        let mut table = b"__CLANG_OFFLOAD_BUNDLE__".to_vec();
        put(&mut table, &[(self.count.unwrap_or(self.entries.len()), 8)]);
        let mut out = vec![0; 32 + self.entries.iter().map(|e| 24 + e.id.len()).sum::<usize>()];
        for Entry { id, data, offset, size } in &self.entries {
            pad(&mut out, align);
            let (offset, size) = (offset.unwrap_or(out.len()), size.unwrap_or(data.len()));
            put(&mut table, &[(offset, 8), (size, 8), (id.len(), 8)]);
            table.extend(id.bytes());
            out.extend(data);
        }
        crate::patched(out, 0, &table)
    }

    /// The binary form, compressed as LLVM 19 does it.
    pub fn compressed(&self) -> Vec<u8> {
        Compressed::default().of(&self.binary())
    }

    /// The text form, with comments that start with `comment`.
    pub fn text(&self, comment: &str) -> String {
        let entry = |Entry { id, data, .. }: &Entry| {
            let marker = |kind| format!("\n{comment} __CLANG_OFFLOAD_BUNDLE____{kind}__ {id}\n");
            marker("START") + str::from_utf8(data).unwrap() + &marker("END")
        };
        self.entries.iter().map(entry).collect()
    }
}

/// How to compress a bundle, and what its header says wrongly.
#[derive(Clone, Copy)]
pub struct Compressed {
    /// The header's version.
    pub version: usize,
    /// zlib instead of zstd.
    pub zlib: bool,
    /// Whether the zstd frame has its own checksum.
    pub frame_checksum: bool,
    /// Instead of the right hash.
    pub hash: Option<[u8; 8]>,
    /// Instead of the right uncompressed size.
    pub size: Option<usize>,
}

impl Default for Compressed {
    fn default() -> Self {
        Self { version: 2, zlib: false, frame_checksum: false, hash: None, size: None }
    }
}

impl Compressed {
    /// `bundle` in the compressed wrapper.
    pub fn of(self, bundle: &[u8]) -> Vec<u8> {
        let stream = if self.zlib {
            let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
            encoder.write_all(bundle).unwrap();
            encoder.finish().unwrap()
        } else {
            let mut encoder = zstd::bulk::Compressor::new(3).unwrap();
            encoder.include_checksum(self.frame_checksum).unwrap();
            encoder.compress(bundle).unwrap()
        };
        let size = self.size.unwrap_or(bundle.len());
        let mut out = b"CCOB".to_vec();
        put(&mut out, &[(self.version, 2), (usize::from(!self.zlib), 2)]);
        match self.version {
            1 => put(&mut out, &[(size, 4)]),
            2 => put(&mut out, &[(24 + stream.len(), 4), (size, 4)]),
            _ => put(&mut out, &[(32 + stream.len(), 8), (size, 8)]),
        }
        out.extend(self.hash.unwrap_or(Md5::digest(bundle)[..8].try_into().unwrap()));
        [out, stream].concat()
    }
}

/// An OffloadBinary with an image for each arch. Version 1 has one; version 3 is compressed.
pub fn offload_binary(version: usize, images: &[(&str, &[u8])]) -> Vec<u8> {
    let header_size = if version == 3 { 40 } else { 32 };
    let mut entries = Vec::new();
    let mut blob = vec![0; header_size + 40 * images.len()];
    for (arch, image) in images {
        let mut records = Vec::new();
        for (key, value) in [("triple", "amdgcn-amd-amdhsa"), ("arch", arch)] {
            put(&mut records, &[(blob.len(), 8), (blob.len() + key.len() + 1, 8)]);
            put(&mut records, &[(value.len(), if version == 1 { 0 } else { 8 })]);
            blob.extend(format!("{key}\0{value}\0").bytes());
        }
        let (strings, payload) = (blob.len(), blob.len() + records.len());
        put(
            &mut entries,
            &[(1, 2), (4, 2), (0, 4), (strings, 8), (2, 8), (payload, 8), (image.len(), 8)],
        );
        blob.extend(records.iter().chain(*image));
    }
    pad(&mut blob, 8);
    let plain = crate::patched(blob, header_size, &entries).split_off(header_size);
    let body = if version == 3 { zstd::bulk::compress(&plain, 3).unwrap() } else { plain.clone() };

    let mut out = b"\x10\xff\x10\xad".to_vec();
    let last_field = if version == 1 { 40 } else { images.len() };
    put(
        &mut out,
        &[(version, 4), (header_size + body.len(), 8), (header_size, 8), (last_field, 8)],
    );
    put(&mut out, &[(plain.len(), header_size - 32)]);
    [out, body].concat()
}

/// A kpack archive of code objects, each with its binary key and its target ID.
pub fn kpack(compress: bool, objects: &[(&str, &str, &[u8])]) -> Vec<u8> {
    let mut out = vec![0; 64];
    let (mut toc, mut blobs) = (json!({}), Vec::new());
    put(&mut out, &[(objects.len(), if compress { 4 } else { 0 })]);
    for (ordinal, &(key, target, data)) in objects.iter().enumerate() {
        toc[key][target] =
            json!({"type": "hsaco", "ordinal": ordinal, "original_size": data.len()});
        let stored = if compress { zstd::bulk::compress(data, 3).unwrap() } else { data.to_vec() };
        put(&mut out, &[(stored.len(), if compress { 4 } else { 0 })]);
        blobs.push(json!({"offset": out.len(), "size": stored.len()}));
        out.extend(stored);
    }
    let contents = match compress {
        true => {
            json!({"compression_scheme": "zstd-per-kernel", "zstd_offset": 64, "zstd_size": out.len() - 64, "toc": toc})
        }
        false => json!({"blobs": blobs, "toc": toc}),
    };
    let mut header = b"KPAK".to_vec();
    put(&mut header, &[(1, 4), (out.len(), 8)]);
    [crate::patched(out, 0, &header), msgpack(&contents)].concat()
}
