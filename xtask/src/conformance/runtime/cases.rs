//! The matrix: good and bad files, each with the GPUs that it is tried on.
//!
//! No case says what should happen to it. The runtime decides that.

use anyhow::{Context, Result};
use gfxbin::TargetId;
use gfxbin::isa::Processor;
use gfxbin_testkit::{Bundle, Compressed, HOST, hip_id, patched};

use super::edits::{self, EditedSource};
use super::gpus;
use super::hip::LoadAs;
use super::toolchain::Toolchain;

pub struct Case {
    /// Also the name of its file.
    pub name: String,
    pub load_as: LoadAs,
    pub data: Vec<u8>,
}

/// Cases that are each tried on the same GPUs.
pub struct Group {
    pub name: &'static str,
    pub gpus: Vec<TargetId>,
    pub cases: Vec<Case>,
}

/// The one processor that has both features, a generic target, and every code object version.
const PROCESSOR: &str = "gfx906";
const OTHER_PROCESSOR: &str = "gfx1030";

const EVERY_MODE: &[&str] = &[
    "gfx906:sramecc+:xnack-",
    "gfx906:sramecc+:xnack+",
    "gfx906:sramecc-:xnack-",
    "gfx906:sramecc-:xnack+",
];
const USUAL_MODE: &[&str] = &[EVERY_MODE[0]];

const OTHER_GPUS: &[&str] = &[
    "gfx900:xnack-",
    "gfx90a:sramecc+:xnack+",
    "gfx942:sramecc+:xnack-",
    "gfx1030",
    "gfx1100",
    "gfx1201",
];

const SPIRV_ID: &str = "hipv4-spirv64-amd-amdhsa--amdgcnspirv";
/// The header of a SPIR-V module: its magic, version 1.0, a generator, a bound and a zero.
const SPIRV: &[u8] = b"\x03\x02\x23\x07\0\0\x01\0\0\0\0\0\x01\0\0\0\0\0\0\0";

// Places in an ELF header.
const EI_OSABI: usize = 7;
const EI_ABIVERSION: usize = 8;
const E_TYPE: usize = 16;
const E_MACHINE: usize = 18;
const E_FLAGS: usize = 48;

const ELFOSABI_NONE: u8 = 0;
const ELFOSABI_AMDGPU_PAL: u8 = 65;
/// One past `ELFABIVERSION_AMDGPU_HSA_V6`.
const UNKNOWN_ABI_VERSION: u8 = 5;
const ET_EXEC: u8 = 2;
const ET_CORE: u8 = 4;
const EM_X86_64: u8 = 62;
/// No `EF_AMDGPU_MACH` has this value.
const UNKNOWN_MACH: u8 = 0xfe;
const EF_AMDGPU_FEATURE_XNACK_ANY_V4: u32 = 0x100;
const EF_AMDGPU_FEATURE_SRAMECC_ANY_V4: u32 = 0x400;

pub fn all(tools: &Toolchain) -> Result<Vec<Group>> {
    let good = tools.code_object(PROCESSOR, 5)?;
    let other = tools.code_object(OTHER_PROCESSOR, 5)?;
    Ok(vec![
        group("versions", EVERY_MODE, versions(tools)?),
        group("features", EVERY_MODE, features(tools)?),
        group("processors", OTHER_GPUS, processors(tools)?),
        group("formats", USUAL_MODE, formats(tools, &good, &other)?),
        group("contents", USUAL_MODE, contents(tools)?),
        group("ids", USUAL_MODE, ids(&good)),
        group("tables", USUAL_MODE, tables(tools, &good, &other)?),
        group("compression", USUAL_MODE, compression(&good)),
        group("libraries", USUAL_MODE, libraries(tools, &good, &other)?),
        Group {
            name: "every-processor",
            gpus: gpus::all().map(gpus::in_usual_mode).collect(),
            cases: vec![every_processor(&good)],
        },
    ])
}

fn group(name: &'static str, gpus: &[&str], cases: Vec<Case>) -> Group {
    Group { name, gpus: gpus.iter().map(|gpu| TargetId::from_stored(gpu)).collect(), cases }
}

fn module(name: impl Into<String>, data: Vec<u8>) -> Case {
    Case { name: name.into(), load_as: LoadAs::Module, data }
}

fn host_only() -> Bundle {
    Bundle::default().entry(HOST, [])
}

/// A bundle with `image` as the code for `target`.
fn bundle_of(target: &str, image: &[u8]) -> Bundle {
    host_only().entry(&hip_id(target), image)
}

/// Laid out as clang does it.
fn plain(bundle: &Bundle) -> Vec<u8> {
    bundle.aligned(4096)
}

/// The runtime has one matcher for plain bundles, and another for compressed ones.
fn both_forms(name: &str, bundle: &Bundle) -> [Case; 2] {
    [
        module(format!("{name}.plain"), plain(bundle)),
        module(format!("{name}.compressed"), bundle.compressed()),
    ]
}

fn bare_and_bundled(name: &str, target: &str, image: Vec<u8>) -> [Case; 3] {
    let [plain, compressed] = both_forms(name, &bundle_of(target, &image));
    [module(format!("{name}.bare"), image), plain, compressed]
}

/// Before v4 a code object cannot say "any" of a feature, and its entry's ID names none.
fn versions(tools: &Toolchain) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for (version, target) in [
        (2, "gfx906:sramecc-:xnack-"),
        (2, "gfx906:sramecc-:xnack+"),
        (3, "gfx906:sramecc-:xnack-"),
        (3, "gfx906:sramecc+:xnack-"),
        (3, "gfx906:sramecc+:xnack+"),
        (4, PROCESSOR),
        (5, PROCESSOR),
        (6, PROCESSOR),
    ] {
        let image = tools.code_object(target, version)?;
        let bundle = host_only().entry("hip-amdgcn-amd-amdhsa--gfx906", image.clone());
        cases.push(module(format!("v{version}-{target}.bare"), image));
        cases.push(module(format!("v{version}-{target}.plain"), plain(&bundle)));
    }
    Ok(cases)
}

fn features(tools: &Toolchain) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for target in [
        "gfx906:xnack+",
        "gfx906:xnack-",
        "gfx906:sramecc+",
        "gfx906:sramecc-",
        "gfx906:sramecc+:xnack-",
        "gfx9-generic",
    ] {
        cases.extend(bare_and_bundled(target, target, tools.code_object(target, 6)?));
    }

    let on = tools.code_object("gfx906:xnack+", 5)?;
    let off = tools.code_object("gfx906:xnack-", 5)?;
    let both = bundle_of("gfx906:xnack+", &on).entry(&hip_id("gfx906:xnack-"), off.clone());
    cases.extend(both_forms("xnack-on-and-off", &both));
    cases.extend(both_forms("id-any-elf-xnack-on", &bundle_of(PROCESSOR, &on)));
    cases.extend(both_forms("id-xnack-on-elf-off", &bundle_of("gfx906:xnack+", &off)));
    Ok(cases)
}

fn processors(tools: &Toolchain) -> Result<Vec<Case>> {
    let exact = OTHER_GPUS.iter().filter_map(|gpu| gpu.split(':').next());
    let generic =
        ["gfx9-generic", "gfx9-4-generic", "gfx10-3-generic", "gfx11-generic", "gfx12-generic"];
    let mut cases = Vec::new();
    cases.extend(both_forms("exact", &bundle_for(tools, exact)?));
    cases.extend(both_forms("generic", &bundle_for(tools, generic)?));
    for target in ["gfx942", "gfx11-generic"] {
        cases.push(module(format!("{target}.bare"), tools.code_object(target, 6)?));
    }
    Ok(cases)
}

fn bundle_for<'a>(tools: &Toolchain, targets: impl IntoIterator<Item = &'a str>) -> Result<Bundle> {
    let mut bundle = host_only();
    for target in targets {
        bundle = bundle.entry(&hip_id(target), tools.code_object(target, 6)?);
    }
    Ok(bundle)
}

/// Nothing is executed, so one code object serves as each processor's once its header says so.
fn every_processor(good: &[u8]) -> Case {
    let mut bundle = host_only();
    for processor in gpus::all() {
        let image = patched(good.to_vec(), E_FLAGS, &flags_for_any_mode(processor).to_le_bytes());
        bundle = bundle.entry(&hip_id(processor.name), image);
    }
    module("all.plain", plain(&bundle))
}

fn flags_for_any_mode(processor: &Processor) -> u32 {
    let xnack_any = if processor.has_xnack { EF_AMDGPU_FEATURE_XNACK_ANY_V4 } else { 0 };
    let sramecc_any = if processor.has_sramecc { EF_AMDGPU_FEATURE_SRAMECC_ANY_V4 } else { 0 };
    u32::from(processor.elf_machine) | xnack_any | sramecc_any
}

/// Images that are not quite an HSA code object for the GPU, or not at all.
fn formats(tools: &Toolchain, good: &[u8], other: &[u8]) -> Result<Vec<Case>> {
    let version_key = position(good, b"amdhsa.version")?;
    let images = [
        ("good", good.to_vec()),
        ("other-processor", other.to_vec()),
        ("unknown-processor", with_byte(good, E_FLAGS, UNKNOWN_MACH)),
        ("relocatable", tools.relocatable("amdhsa", PROCESSOR)?),
        ("executable", with_byte(good, E_TYPE, ET_EXEC)),
        ("core", with_byte(good, E_TYPE, ET_CORE)),
        ("pal", tools.link(&tools.relocatable("amdpal", PROCESSOR)?)?),
        ("mesa", tools.link(&tools.relocatable("mesa3d", PROCESSOR)?)?),
        ("os-abi-none", with_byte(good, EI_OSABI, ELFOSABI_NONE)),
        ("os-abi-pal", with_byte(good, EI_OSABI, ELFOSABI_AMDGPU_PAL)),
        ("abi-version-unknown", with_byte(good, EI_ABIVERSION, UNKNOWN_ABI_VERSION)),
        ("machine-x86-64", with_byte(good, E_MACHINE, EM_X86_64)),
        ("metadata-no-version", patched(good.to_vec(), version_key, b"unused.version")),
        ("stripped", tools.strip(good, "--strip-all")?),
        ("no-section-headers", tools.strip(good, "--strip-sections")?),
        ("no-loadable-segment", without_loadable_segments(good)?),
        ("bitcode", tools.bitcode()?),
        ("spirv", SPIRV.to_vec()),
        ("text", b"This is no code object.\n".repeat(10)),
    ];
    let cases = images.into_iter().map(|(name, image)| bare_and_bundled(name, PROCESSOR, image));
    Ok(cases.flatten().collect())
}

/// Each `PT_LOAD` becomes a `PT_NULL`.
fn without_loadable_segments(object: &[u8]) -> Result<Vec<u8>> {
    const PT_LOAD: [u8; 4] = 1u32.to_le_bytes();
    const PROGRAM_HEADER_SIZE: usize = 56;
    let table = gfxbin::plumbing::elf::Elf::parse(object)?.header.segment_table;
    let mut object = object.to_vec();
    let headers =
        object[table.offset as usize..table.end() as usize].chunks_mut(PROGRAM_HEADER_SIZE);
    headers.filter(|header| header.starts_with(&PT_LOAD)).for_each(|header| header[0] = 0);
    Ok(object)
}

fn with_byte(data: &[u8], offset: usize, byte: u8) -> Vec<u8> {
    patched(data.to_vec(), offset, &[byte])
}

fn position(data: &[u8], text: &[u8]) -> Result<usize> {
    let position = data.windows(text.len()).position(|window| window == text);
    position.with_context(|| format!("the code object has no {}", text.escape_ascii()))
}

/// Code objects with unusual symbols or metadata.
fn contents(tools: &Toolchain) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for EditedSource { name, text } in edits::all(&tools.assembly(PROCESSOR)?)? {
        let image = tools.assemble_and_link(PROCESSOR, &text).context(name)?;
        cases.extend(bare_and_bundled(name, PROCESSOR, image));
    }
    Ok(cases)
}

/// Good code under each kind and spelling of ID.
fn ids(good: &[u8]) -> Vec<Case> {
    let ids = [
        "hip-amdgcn-amd-amdhsa--gfx906",
        "hcc-amdgcn-amd-amdhsa--gfx906",
        "openmp-amdgcn-amd-amdhsa--gfx906",
        "sycl-amdgcn-amd-amdhsa--gfx906",
        "hipv4-amdgcn-amd-amdhsa-unknown-gfx906",
        "hipv4-amdgcn-amd-amdhsa-gfx906",
        "hip-amdgcn-amd-amdhsa-gfx906",
        "hipv4-amdgcn-amd-amdpal--gfx906",
        "hipv4-amdgcn-unknown-amdhsa--gfx906",
        "hipv4-amdgcn-amd-amdhsa--",
        "hipv4-amdgcn-amd-amdhsa--GFX906",
        "hipv4-amdgcn-amd-amdhsa--gfx906:xnack-:sramecc+",
        "hipv4-amdgcn-amd-amdhsa--gfx906:xnack",
        "hipv4-amdgcn-amd-amdhsa--gfx906:tgsplit+",
        "hipv4-amdgcn-amd-amdhsa--gfx1030",
        "hipv4-amdgcn-amd-amdhsa--gfx9-generic",
    ];
    ids.into_iter().flat_map(|id| both_forms(id, &host_only().entry(id, good))).collect()
}

/// What else a bundle holds, and in which order.
fn tables(tools: &Toolchain, good: &[u8], other: &[u8]) -> Result<Vec<Case>> {
    let id = hip_id(PROCESSOR);
    let generic = tools.code_object("gfx9-generic", 6)?;
    let old_host = Bundle::default().entry("host-x86_64-unknown-linux", []);
    let bundles = [
        ("no-entries", Bundle::default()),
        ("host-only", host_only()),
        ("no-host", Bundle::default().entry(&id, good)),
        ("host-last", Bundle::default().entry(&id, good).entry(HOST, [])),
        ("old-host-id", old_host.entry(&id, good)),
        ("other-then-good", bundle_of(OTHER_PROCESSOR, other).entry(&id, good)),
        ("unknown-then-good", bundle_of("gfx9999", other).entry(&id, good)),
        ("generic-then-good", bundle_of("gfx9-generic", &generic).entry(&id, good)),
        ("spirv-only", host_only().entry(SPIRV_ID, SPIRV)),
        ("spirv-then-good", host_only().entry(SPIRV_ID, SPIRV).entry(&id, good)),
        ("empty-only", bundle_of(PROCESSOR, &[])),
        ("empty-other-then-good", bundle_of(OTHER_PROCESSOR, &[]).entry(&id, good)),
        ("good-then-long-table", with_fillers(bundle_of(PROCESSOR, good), 90)),
        ("table-just-fits", with_fillers(host_only(), 69).entry(&id, good)),
        ("table-too-long", with_fillers(host_only(), 70).entry(&id, good)),
    ];
    let mut cases: Vec<Case> =
        bundles.iter().flat_map(|(name, bundle)| both_forms(name, bundle)).collect();

    // Two entries fit in these. Were they compressed, the order of a hash table would choose.
    let exact = hip_id("gfx906:xnack-");
    let rivals = [
        ("empty-then-good", bundle_of(PROCESSOR, &[]).entry(&exact, good)),
        ("good-then-empty", bundle_of(PROCESSOR, good).entry(&exact, [])),
        ("wrong-then-good", bundle_of(PROCESSOR, other).entry(&exact, good)),
        ("good-then-wrong", bundle_of(PROCESSOR, good).entry(&exact, other)),
    ];
    cases.extend(rivals.map(|(name, bundle)| module(format!("{name}.plain"), plain(&bundle))));
    cases.push(module("unaligned.plain", bundle_of(PROCESSOR, good).binary()));
    Ok(cases)
}

/// Adds entries for processors that do not exist. Each takes 57 bytes of the table.
fn with_fillers(mut bundle: Bundle, count: usize) -> Bundle {
    for number in 0..count {
        bundle = bundle.entry(&hip_id(&format!("gfx{}", 70_000 + number)), "x");
    }
    bundle
}

fn zstd(version: usize) -> Compressed {
    Compressed { version, ..Compressed::default() }
}

fn zlib(version: usize) -> Compressed {
    Compressed { version, zlib: true, ..Compressed::default() }
}

fn compression(good: &[u8]) -> Vec<Case> {
    let bundle = plain(&bundle_of(PROCESSOR, good));
    // The runtime takes version 1 for 2, and so reads past the end of the file. What it finds there
    // is chance, and zlib would not mind it, so that form has no one answer.
    let forms = [
        ("v1-zstd", zstd(1)),
        ("v2-zstd", zstd(2)),
        ("v2-zlib", zlib(2)),
        ("v2-wrong-hash", Compressed { hash: Some([0; 8]), ..zstd(2) }),
        ("v3-zstd", zstd(3)),
        ("v3-zlib", zlib(3)),
    ];
    forms.into_iter().map(|(name, form)| module(name, form.of(&bundle))).collect()
}

/// Libraries with a sound bundle and another, which by turns comes second and first.
fn libraries(tools: &Toolchain, good: &[u8], other: &[u8]) -> Result<Vec<Case>> {
    let sound = plain(&bundle_of(PROCESSOR, good));
    let relocatable = tools.relocatable("amdhsa", PROCESSOR)?;
    let generic = tools.code_object("gfx9-generic", 6)?;
    let bundles = [
        ("good", sound.clone()),
        ("compressed-v1", zstd(1).of(&sound)),
        ("compressed-v2", zstd(2).of(&sound)),
        ("compressed-v3", zstd(3).of(&sound)),
        ("other-processor", plain(&bundle_of(OTHER_PROCESSOR, other))),
        ("other-processor-compressed", bundle_of(OTHER_PROCESSOR, other).compressed()),
        ("host-only", plain(&host_only())),
        ("generic", plain(&bundle_of("gfx9-generic", &generic))),
        ("relocatable", plain(&bundle_of(PROCESSOR, &relocatable))),
        ("wrong-elf", plain(&bundle_of(PROCESSOR, other))),
        ("stripped", plain(&bundle_of(PROCESSOR, &tools.strip(good, "--strip-all")?))),
        ("bare-code-object", good.to_vec()),
    ];
    let mut cases = Vec::new();
    for (index, (name, bundle)) in bundles.iter().enumerate() {
        let pair = if index % 2 == 0 { [&sound, bundle] } else { [bundle, &sound] };
        let data = tools.library(pair.map(Vec::as_slice))?;
        cases.push(Case { name: format!("{name}.so"), load_as: LoadAs::Library, data });
    }
    Ok(cases)
}
