//! `runs-on` against comgr, the library in which the HIP runtime looks up a plain bundle's entries.

use std::ffi::{CString, c_char};
use std::fs;

use anyhow::{Context as _, Result, ensure};
use fastrand::Rng;
use gfxbin::TargetId;
use gfxbin::analysis::support::{PLAIN_TABLE_LIMIT, modes};
use gfxbin_testkit::{Bundle, FIXTURES, HOST};
use libloading::Library;

use crate::context::Context;

/// On random bundles, each device gets the entry that comgr gives it. So do the recorded cases of
/// `cargo test`.
pub fn comgr(context: &Context) -> Result<String> {
    let comgr = Comgr::load()?;
    let recorded = fs::read_to_string(format!("{FIXTURES}/notes/choices.txt"))?;
    for line in recorded.lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let ids = words[2..].iter().map(|&id| id.to_owned());
        let chosen = comgr.choose(&bundle(ids), &words[0].parse()?)?;
        ensure!(chosen == words[1].parse().ok(), "comgr chooses {chosen:?} in: {line}");
    }

    let (known, mut random) = (comgr.processors()?, Rng::with_seed(0));
    let (mut compared, mut chosen) = (0, 0);
    for gpu in &known {
        let (directory, mut bundles) = (context.scratch()?, Vec::new());
        for index in 0..if context.full { 1000 } else { 60 } {
            // One table in ten is longer than the part that the runtime passes on.
            let count = if index % 10 == 0 { 90 } else { random.usize(1..6) };
            let ids = (0..count).map(|_| {
                let is_own = random.usize(..count) < 2;
                let gpu = if is_own { gpu } else { &known[random.usize(..known.len())] };
                random_id(gpu, &mut random)
            });
            let data = bundle(ids);
            fs::write(directory.join(format!("{index:04}")), &data)?;
            bundles.push(data);
        }
        for device in modes(gpu) {
            let output =
                context.gfxbin(["runs-on", "--json", device.as_str()]).arg(&directory).output()?;
            let rows: Vec<_> = serde_json::Deserializer::from_slice(&output.stdout)
                .into_iter::<serde_json::Value>()
                .collect::<Result<_, _>>()?;
            ensure!(rows.len() == bundles.len(), "{device}: {}", output.stderr.escape_ascii());
            for (row, data) in rows.iter().zip(&bundles) {
                // Each payload's size is its number.
                let size =
                    row["uri"].as_str().and_then(|uri| uri.rsplit_once("size=")?.1.parse().ok());
                let theirs = comgr.choose(data, &device)?;
                ensure!(
                    size == theirs && row["runs"] == theirs.is_some(),
                    "comgr chooses {theirs:?}: {row}"
                );
                compared += 1;
                chosen += usize::from(theirs.is_some());
            }
        }
    }
    Ok(format!("{compared} lookups on {} processors, of which {chosen} found code", known.len()))
}

fn random_id(gpu: &TargetId, random: &mut Rng) -> String {
    let kind = ["hipv4", "hipv4", "hipv4", "hip", "hcc", "openmp"][random.usize(..6)];
    let environment = ["-unknown-", "-"].get(random.usize(..12)).unwrap_or(&"--");
    let modes = modes(gpu);
    let mut features: Vec<_> =
        modes[random.usize(..modes.len())].features().filter(|_| random.bool()).collect();
    random.shuffle(&mut features);
    features.insert(0, gpu.as_str());
    format!("{kind}-amdgcn-amd-amdhsa{environment}{}", features.join(":"))
}

/// Entry `n`, counted from 1, has `n` bytes.
fn bundle(ids: impl Iterator<Item = String>) -> Vec<u8> {
    let host = Bundle::default().entry(HOST, "");
    ids.zip(1..).fold(host, |bundle, (id, size)| bundle.entry(&id, vec![b'x'; size])).binary()
}

struct Comgr(Library);

/// `amd_comgr_code_object_info_t`
#[repr(C)]
struct Query {
    isa: *const c_char,
    size: usize,
    offset: u64,
}

#[allow(unsafe_code, reason = "comgr has only a C interface")]
impl Comgr {
    fn load() -> Result<Self> {
        // SAFETY: comgr's initialisers ask nothing of the process.
        let library = unsafe { Library::new("libamd_comgr.so.2") };
        library.map(Self).context("install Debian's libamd-comgr2")
    }

    fn processors(&self) -> Result<Vec<TargetId>> {
        type Name = unsafe extern "C" fn(usize, *mut *const c_char) -> i32;
        let mut processors = Vec::new();
        // SAFETY: the type is that of amd_comgr.h, and each name is a static C string.
        unsafe {
            let (name_of, mut name) =
                (self.0.get::<Name>(b"amd_comgr_get_isa_name")?, std::ptr::null());
            while name_of(processors.len(), &mut name) == 0 {
                processors.push(std::ffi::CStr::from_ptr(name).to_str()?.parse()?);
            }
        }
        ensure!(!processors.is_empty(), "comgr knows no processors");
        Ok(processors)
    }

    /// The size of the entry that `device` gets.
    fn choose(&self, bundle: &[u8], device: &TargetId) -> Result<Option<usize>> {
        const DATA_KIND_FATBIN: i32 = 0x10;
        type Create = unsafe extern "C" fn(i32, *mut u64) -> i32;
        type Set = unsafe extern "C" fn(u64, usize, *const u8) -> i32;
        type Lookup = unsafe extern "C" fn(u64, *mut Query, usize) -> i32;
        type Release = unsafe extern "C" fn(u64) -> i32;
        let isa = CString::new(format!("amdgcn-amd-amdhsa--{device}"))?;
        let (mut data, mut query) = (0, Query { isa: isa.as_ptr(), size: 0, offset: 0 });
        let shown = &bundle[..bundle.len().min(PLAIN_TABLE_LIMIT as usize)];
        // SAFETY: the types are those of amd_comgr.h, and every pointer outlives its call.
        let status = unsafe {
            ensure!(
                self.0.get::<Create>(b"amd_comgr_create_data")?(DATA_KIND_FATBIN, &mut data) == 0
            );
            ensure!(
                self.0.get::<Set>(b"amd_comgr_set_data")?(data, shown.len(), shown.as_ptr()) == 0
            );
            let status =
                self.0.get::<Lookup>(b"amd_comgr_lookup_code_object")?(data, &mut query, 1);
            self.0.get::<Release>(b"amd_comgr_release_data")?(data);
            status
        };
        Ok((status == 0 && query.size > 0).then_some(query.size))
    }
}
