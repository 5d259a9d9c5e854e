//! The kernel stores of AOTriton, MIOpen and rocFFT, and Tensile's indexes.

use std::io::Read;
use std::path::Path;

use md5::{Digest, Md5};
use rusqlite::{Connection, MAIN_DB, params};
use serde_json::{Value, json};

use crate::{Put, pad};

/// The bytes of local data share with which every variant of an [`aks2`] is launched.
const AKS2_LAUNCH_LDS: usize = 16384;
/// The work-items in each of their workgroups.
const AKS2_WORKGROUP_SIZE: usize = 256;

const INSERT_FFT: &str = "INSERT INTO cache_v1 VALUES (?, ?, 60342134, zeroblob(32), ?, 0)";

/// An AOTriton archive of named code objects. An empty one is a variant that did not compile.
pub fn aks2(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut directory = Vec::new();
    let mut images = Vec::new();
    for &(name, code) in entries {
        directory.put_u32(if code.is_empty() { 0 } else { AKS2_LAUNCH_LDS });
        directory.put_u32(if code.is_empty() { 0 } else { AKS2_WORKGROUP_SIZE });
        directory.put_u32(images.len());
        directory.put_u32(code.len());
        directory.put_u32(name.len() + 1);
        directory.extend(name.bytes().chain([0]));
        images.extend_from_slice(code);
    }
    let mut out = b"AKS2".to_vec();
    out.put_u32(directory.len() + images.len());
    out.put_u32(entries.len());
    out.put_u32(directory.len());
    out.extend(stored_xz(&[directory, images].concat()));
    out
}

/// An xz stream that holds `data` as it is, so that a test or a fuzzer can damage any part of that.
fn stored_xz(data: &[u8]) -> Vec<u8> {
    const CHECK_CRC32: [u8; 2] = [0, 1];
    /// Its size, no flags, and the filter LZMA2 with a dictionary of 256 KiB.
    const BLOCK_HEADER: [u8; 8] = [2, 0, 0x21, 1, 12, 0, 0, 0];
    const STORED_CHUNK: u8 = 1;

    let mut block = with_crc32(&BLOCK_HEADER);
    for chunk in data.chunks(1 << 16) {
        block.push(STORED_CHUNK);
        block.extend(((chunk.len() - 1) as u16).to_be_bytes());
        block.extend(chunk);
    }
    block.push(0);
    let unpadded_size = block.len() + size_of::<u32>();
    pad(&mut block, 4);
    block.extend(crc32(data));

    let mut index = [vec![0, 1], varint(unpadded_size), varint(data.len())].concat();
    pad(&mut index, 4);
    let footer = [&(index.len() as u32 / 4).to_le_bytes()[..], &CHECK_CRC32].concat();
    let header = with_crc32(&CHECK_CRC32);
    let index = with_crc32(&index);
    [&b"\xfd7zXZ\0"[..], &header, &block, &index, &crc32(&footer), &footer, b"YZ"].concat()
}

fn crc32(data: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(data);
    crc.sum().to_le_bytes()
}

fn with_crc32(data: &[u8]) -> Vec<u8> {
    [data, &crc32(data)].concat()
}

fn varint(number: usize) -> Vec<u8> {
    match number {
        ..0x80 => vec![number as u8],
        _ => [vec![number as u8 | 0x80], varint(number >> 7)].concat(),
    }
}

/// An SQLite database after these statements. Its pages are small, so that they split any code.
pub fn sqlite(statements: &str) -> Vec<u8> {
    database(statements, |_| {})
}

fn database(statements: &str, fill: impl FnOnce(&Connection)) -> Vec<u8> {
    let mut connection = Connection::open_in_memory().unwrap();
    connection.execute_batch(&format!("PRAGMA page_size = 512; {statements}")).unwrap();
    fill(&connection);
    connection.serialize(MAIN_DB).unwrap().to_vec()
}

/// A MIOpen kernel cache: the source file, the compiler's flags and the code of each row.
pub fn miopen_cache(compress: bool, rows: &[(&str, &str, &[u8])]) -> Vec<u8> {
    let schema = "
        CREATE TABLE `kern_db` (`id` INTEGER PRIMARY KEY ASC, `kernel_name` TEXT NOT NULL,
            `kernel_args` TEXT NOT NULL, `kernel_blob` BLOB NOT NULL, `kernel_hash` TEXT NOT NULL,
            `uncompressed_size` INT NOT NULL);
        CREATE UNIQUE INDEX `idx_kern_db` ON kern_db (kernel_name, kernel_args)";
    database(schema, |connection| {
        for &(source, flags, code) in rows {
            let hash = format!("{:032x}", u128::from_be_bytes(Md5::digest(code).into()));
            let blob = if compress { bzip2(code) } else { code.to_vec() };
            let size = if compress { code.len() as i64 } else { 0 };
            let insert = "INSERT INTO kern_db VALUES (NULL, ?, ?, ?, ?, ?)";
            connection.execute(insert, params![source, flags, blob, hash, size]).unwrap();
        }
    })
}

fn bzip2(data: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    bzip2::read::BzEncoder::new(data, bzip2::Compression::fast()).read_to_end(&mut out).unwrap();
    out
}

/// A rocFFT kernel cache: the kernel's name, the GPU and the code of each row.
pub fn rocfft_cache(rows: &[(&str, &str, &[u8])]) -> Vec<u8> {
    let schema = "
        CREATE TABLE cache_v1 (kernel_name TEXT NOT NULL, arch TEXT NOT NULL,
            hip_version INTEGER NOT NULL, generator_sum BLOB NOT NULL, code BLOB NOT NULL,
            timestamp INTEGER NOT NULL, PRIMARY KEY (kernel_name, arch, hip_version, generator_sum))";
    database(schema, |connection| {
        for &(name, gpu, code) in rows {
            connection.execute(INSERT_FFT, params![name, gpu, code]).unwrap();
        }
    })
}

/// A lazy master index of Tensile: for each GPU a row that leads to these shards. The GPU
/// `fallback` stands for a row that suits any.
pub fn tensile_master(rows: &[(&str, &[&str])]) -> Value {
    let rows = rows.iter().map(|&(gpu, shards)| {
        let predicate = match gpu {
            "fallback" => json!({"type": "TruePred"}),
            _ => json!({"type": "AMDGPU", "value": {"type": "Processor", "value": gpu}}),
        };
        let leaves = shards.iter().map(|shard| {
            let leaf = json!({"type": "Placeholder", "value": shard});
            json!({"predicate": {"type": "TruePred"}, "library": leaf})
        });
        let problems = json!({"type": "Problem", "rows": Vec::from_iter(leaves)});
        let map = json!({"type": "ProblemMap", "map": {"Contraction_l_Ailk": problems}});
        json!({"predicate": predicate, "library": map})
    });
    json!({"solutions": [], "library": {"type": "Hardware", "rows": Vec::from_iter(rows)}})
}

/// A shard of Tensile: for each solution its name, and whether its kernel is from source.
pub fn tensile_shard(solutions: &[(&str, bool)]) -> Value {
    let solutions = solutions.iter().map(|(name, is_source)| {
        json!({"name": name, "sizeMapping": {"depthU": 8, "sourceKernel": is_source}})
    });
    json!({"solutions": Vec::from_iter(solutions), "library": {"type": "Matching", "table": []}})
}

/// Adds a row to the rocFFT cache at `path` in WAL mode. Returns the database and its log as they
/// are before the checkpoint.
pub fn with_logged_row(path: &Path, gpu: &str, code: &[u8]) -> [Vec<u8>; 2] {
    let connection = Connection::open(path).unwrap();
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF").unwrap();
    connection.execute(INSERT_FFT, params!["logged", gpu, code]).unwrap();
    ["", "-wal"].map(|suffix| std::fs::read(format!("{}{suffix}", path.display())).unwrap())
}
