//! Good inputs of every kind, from the test kit's builders and fixtures.

use gfxbin::code_object::CodeObject;
use gfxbin::isa::{Decoder, Processor};
use gfxbin::plumbing::yaml::Dialect;
use gfxbin::plumbing::{DescriptorLister, yaml};
use gfxbin::{Image, asm};
use gfxbin_testkit::{
    Bundle, Compressed, DEMO, Elf, FIXTURES, HOST, OciLayout, TarEntry, aks2, ar, code_object,
    cpio, gzip, hip_id, kpack, legacy_docker_archive, miopen_cache, msgpack, offload_binary,
    padded, rocfft_cache, tar, tar_of, tensile_master, tensile_shard, thin_ar, zip,
};

use crate::properties::{edits, walk};

const SOURCE: &str = include_str!("seed.s");

/// The first byte of a MessagePack map of 1 to 15 pairs.
const NONEMPTY_FIXMAP: std::ops::RangeInclusive<u8> = 0x81..=0x8f;

fn fixtures<const N: usize>(names: [&str; N]) -> Vec<Vec<u8>> {
    names.map(|name| std::fs::read(format!("{FIXTURES}/{name}")).unwrap()).into()
}

fn bundle() -> Bundle {
    Bundle::hip("k", &["gfx906:xnack-", "gfx1100"])
}

fn library() -> Vec<u8> {
    let section = padded(64, &[&bundle().binary(), &bundle().compressed()]);
    Elf::host(&[(".hip_fatbin", &section)]).build()
}

fn demo_images() -> Vec<Image> {
    walk(&std::fs::read(DEMO).unwrap()).images().map(Result::unwrap).collect()
}

/// Short functions for gfx906 that branch and change EXEC every which way, after the GPU's number.
pub fn tangles() -> Vec<Vec<u8>> {
    const WORDS: u32 = 24;
    const S_CBRANCH_SCC1: u32 = 0xbf85_0000;
    // `s_and_saveexec_b64`, `s_or_b64 exec`, `s_getpc_b64`, `v_add_u32` and `v_mov_b32`.
    const OTHERS: [u32; 5] = [0xbe82_206a, 0x87fe_027e, 0xbe84_1c00, 0x6802_0500, 0x7e04_0301];
    let tangle = |seed: u32| {
        let words = (0..WORDS).map(move |index| {
            let choice = (seed * WORDS + index).pow(2).wrapping_mul(0x9e37_79b9) >> 16;
            let distance = (choice / 8 % WORDS).wrapping_sub(index + 1) & 0xffff;
            OTHERS.get(choice as usize % 8).copied().unwrap_or(S_CBRANCH_SCC1 | distance)
        });
        let gpu = Processor::named("gfx906").unwrap().elf_machine;
        [gpu].into_iter().chain(words.flat_map(u32::to_le_bytes)).collect()
    };
    (0..60).map(tangle).collect()
}

/// Short runs of random bytes, for a property that makes a program of any.
pub fn noise() -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(0);
    (0..30).map(|_| (0..33).map(|_| random.u8(..)).collect()).collect()
}

/// A bundle of each form.
pub fn bundles() -> Vec<Vec<u8>> {
    let plain = bundle().binary();
    let object = code_object("gfx1100", "k");
    let text = Bundle::default().entry(HOST, "int a;\n").entry(&hip_id("gfx1100"), "int b;\n");
    let images = [("gfx1100", &object[..]), ("gfx906", &object[..])];
    let built = vec![
        bundle().compressed(),
        Compressed { version: 1, zlib: true, ..Compressed::default() }.of(&plain),
        Compressed { version: 3, frame_checksum: true, ..Compressed::default() }.of(&plain),
        text.text("//").into(),
        offload_binary(1, &images[..1]),
        offload_binary(2, &images),
        offload_binary(3, &images),
        ar(&[("a.o/", &plain)]),
        plain,
    ];
    [built, fixtures(["rdc.o", "unit.obj"])].concat()
}

/// kpack archives, plain and compressed.
pub fn kpacks() -> Vec<Vec<u8>> {
    let object = code_object("gfx1100", "k");
    let objects = [("lib/a.so#0", "gfx1100", &object[..]), ("lib/a.so#1", "gfx906", b"code")];
    vec![kpack(false, &objects), kpack(true, &objects)]
}

/// An AOTriton archive, and a cache of each library.
pub fn stores() -> Vec<Vec<u8>> {
    let new = code_object("gfx1100", "k");
    let old = code_object("gfx906", "k");
    vec![
        aks2(&[("k--Arch_gfx1100", &new), ("failed--Arch_gfx906", b""), ("k-Gpu-MI50", &old)]),
        miopen_cache(true, &[("k.s.o", " -mcpu=gfx1100", &new), ("k.mlir.o", "", &old)]),
        rocfft_cache(&[("k", "gfx1100", &new), ("k", "gfx906", &old)]),
    ]
}

/// A master index and a shard, in MessagePack and in YAML.
pub fn tensile_indexes() -> Vec<Vec<u8>> {
    let master = tensile_master(&[("gfx942", &["A_gfx942"]), ("fallback", &["A_fallback"])]);
    let shard = tensile_shard(&[("assembly", false), ("source", true)]);
    vec![msgpack(&master), msgpack(&shard), master.to_string().into()]
}

/// Host files, archives and packages.
pub fn containers() -> Vec<Vec<u8>> {
    let library = library();
    let compressed = bundle().compressed();
    let members = [("lib/a.so", &library[..]), ("b.hipfb", &compressed[..])];
    let built = vec![
        ar(&members),
        thin_ar("a.o"),
        tar(&members),
        gzip(&tar(&members)),
        cpio(&members),
        ar(&[("debian-binary/", b"2.0\n"), ("data.tar.gz/", &gzip(&tar(&members[1..])))]),
        zip(false, &members),
        zip(true, &members),
        Elf::host(&[(".rodata", &code_object("gfx1100", "k"))]).build(),
        library.clone(),
        Elf::needing(&["libc.so.6", "librocblas.so.4"]).build(),
        install(),
    ];
    [built, packages(), fixtures(["new-driver.o", "unit.dll", "linked/rdc.so"])].concat()
}

/// Container images in each layout, with every kind of entry, and packages that list their files.
pub fn packages() -> Vec<Vec<u8>> {
    let bundle = bundle().binary();
    let base = tar_of(&[
        TarEntry::Folder("usr"),
        TarEntry::Symlink("lib", "/usr"),
        TarEntry::Pax(&[("SCHILY.xattr.user.a", b"b")]),
        TarEntry::File("usr/a", &bundle),
        TarEntry::HardLink("b", "usr/a"),
    ]);
    let top = tar(&[("lib/.wh.a", b""), ("c/.wh..wh..opq", b"")]);
    let mut nested = OciLayout::default();
    let image = nested.image(&[&base, &top]);
    let manifests = [nested.attestation(&image), image];
    let index = nested.index(&manifests);
    let sums = format!("{:032}  b\n", 0);
    let control = tar(&[("control", b"Installed-Size: 9\n"), ("md5sums", sums.as_bytes())]);
    let info = tar(&[("info/paths.json", br#"{"paths":[{"_path":"b"}]}"#), ("info/files", b"b\n")]);
    vec![
        nested.with_top(&[index]).tar(),
        OciLayout::of(&[&base]).tar(),
        legacy_docker_archive(&[&base, &top, &top]),
        ar(&[("debian-binary/", b"2.0\n"), ("control.tar/", &control), ("data.tar/", &base)]),
        zip(false, &[("info-a.tar.zst", &info), ("pkg-a.tar.zst", &base)]),
    ]
}

/// rocBLAS, with a store for the GPU that the properties ask about.
fn install() -> Vec<u8> {
    let master = msgpack(&tensile_master(&[("gfx906", &["TensileLibrary_S_gfx906"])]));
    tar(&[
        ("librocblas.so", &Elf::needing(&[]).build()),
        ("rocblas/library/TensileLibrary_lazy_gfx906.dat", &master),
        ("rocblas/library/TensileLibrary_S_gfx906.dat", &msgpack(&tensile_shard(&[("k", false)]))),
        ("rocblas/library/TensileLibrary_S_gfx906.co", &code_object("gfx906", "k")),
    ])
}

/// Each kind of file that `slim` rewrites.
pub fn slimmable() -> Vec<Vec<u8>> {
    let record = ("a-1.dist-info/RECORD", &b"a/b.hipfb,sha256=,1\na-1.dist-info/RECORD,,\n"[..]);
    let wheel = zip(false, &[("a/b.hipfb", &bundle().binary()), record]);
    let linked = fixtures([
        "linked/fixed-address",
        "linked/lld.so",
        "linked/no-spare-header.so",
        "linked/relr.so",
    ]);
    [vec![wheel], linked, bundles(), containers(), stores(), kpacks()].concat()
}

/// Code objects of each version and runtime.
pub fn code_objects() -> Vec<Vec<u8>> {
    let compiled =
        fixtures(["notes/v2.o", "notes/v3.o", "notes/v6.o", "notes/pal.o", "notes/r600.o"]);
    let assembled = asm::assemble(SOURCE, &asm::Options::default()).unwrap();
    let demo = demo_images()[0].data().unwrap().to_vec();
    [compiled, vec![code_object("gfx942", "_Z1kIiEvPT_"), assembled, demo]].concat()
}

/// For each processor, its number and then `bytes`.
fn for_each_processor(bytes: impl Fn(&Processor) -> Vec<u8>) -> Vec<Vec<u8>> {
    Processor::all().iter().map(|gpu| [vec![gpu.elf_machine], bytes(gpu)].concat()).collect()
}

/// A compiler's descriptor, given to each processor.
pub fn descriptors() -> Vec<Vec<u8>> {
    let image = &demo_images()[0];
    let object = image.code_object().unwrap().unwrap();
    let lister = DescriptorLister::new(&object);
    let listing = lister.list(&lister.symbols().unwrap()[0]).unwrap();
    for_each_processor(|_| listing.bytes.to_vec())
}

/// Random words, of which most are instructions, for each processor.
pub fn instructions() -> Vec<Vec<u8>> {
    for_each_processor(|gpu| {
        let mut random = fastrand::Rng::with_seed(gpu.elf_machine.into());
        (0..128).map(|_| random.u8(..)).collect()
    })
}

/// The text of random instructions, and lines with the syntax that is never printed.
pub fn instruction_texts() -> Vec<Vec<u8>> {
    const UNPRINTED: &str = "\
        v_add_f32 [v1], neg(abs(0x1.8p1)), v[2]\n\
        s_waitcnt vmcnt_sat(99) & lgkmcnt(0)\n\
        s_getreg_b32 s0, {id: 1, size: 2}\n\
        s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 1)\n\
        ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM, \"01pi0\")\n\
        tbuffer_load_format_x v0, off, s[0:3], dfmt:4, nfmt:7, 0\n\
        s_nop 0 bits:[0xbf800000]\n";
    for_each_processor(|gpu| {
        let mut random = fastrand::Rng::with_seed(gpu.elf_machine.into());
        let mut text = UNPRINTED.to_owned();
        for _ in 0..16 {
            let code: [u8; Decoder::MAX_SIZE] = std::array::from_fn(|_| random.u8(..));
            let instruction = Decoder::new(gpu, 32).and_then(|decoder| decoder.decode(&code));
            text.extend(instruction.map(|instruction| format!("{instruction}\n")));
        }
        text.into_bytes()
    })
}

/// The metadata notes of the code objects.
pub fn message_packs() -> Vec<Vec<u8>> {
    let mut maps = Vec::new();
    for file in [code_objects(), fixtures(["notes/values.o"])].concat() {
        for note in CodeObject::parse(&file).unwrap().notes().unwrap() {
            if note.data.first().is_some_and(|marker| NONEMPTY_FIXMAP.contains(marker)) {
                maps.push(note.data.to_vec());
            }
        }
    }
    maps
}

/// The same as YAML.
pub fn yaml_documents() -> Vec<Vec<u8>> {
    let mut documents = Vec::new();
    for note in message_packs() {
        let mut text = Vec::new();
        yaml::transcode(&note, Dialect::Standard, &mut text).unwrap();
        documents.push(text);
    }
    let unusual_syntax =
        b"--- # all\na: &x [1, {b: 'c'}]\n? [d]\n: |\n  e\nf: !!binary AAEC\ng: *x\n...\n";
    documents.push(unusual_syntax.to_vec());
    documents
}

/// IDs, filters, URIs and mangled names.
pub fn names() -> Vec<Vec<u8>> {
    let names = [
        HOST,
        "hipv4-amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-",
        "openmp-amdgcn-amd-amdhsa-gfx11-generic",
        "hip-spirv64-amd-amdhsa--amdgcnspirv",
        "GFX942:xnack+:sramecc-",
        "gfx11*,gfx90?:xnack+",
        "file:///opt/my%20lib.so#offset=0x1000&size=256&inflated=1:2/3:4",
        "memory://1234?offset=010&size=9",
        "_ZN2ns6kernelIfLi4EJNS_3TagEEEEvPT_PKS2_DF16_DpT1_",
        "_ZZ4mainENKUlvE_clEv.kd",
    ];
    names.map(Vec::from).into()
}

/// A saved baseline of each version.
pub fn baselines() -> Vec<Vec<u8>> {
    fixtures(["baselines/version-1.jsonl", "baselines/version-2.jsonl"])
}

/// Tests for `--where`.
pub fn conditions() -> Vec<Vec<u8>> {
    let conditions = [
        "vgpr_spills > 0 or (lds >= 32K and not dynamic_stack)",
        "target == 'gfx9*' and limited_by != lds and agprs == null",
        "name == \"gemm<*>\" or vgprs <= sgprs",
    ];
    conditions.map(Vec::from).into()
}

/// What an editor gives back: a kernel as it was, and with more code and registers.
pub fn kernel_texts() -> Vec<Vec<u8>> {
    let text = edits::EDIT.text();
    let grown = ".rept 70 \n v_mov_b32 v200, s80 \n .endr \n s_endpgm";
    vec![text.replace("s_endpgm", grown).into(), text.into()]
}

/// Assembler source.
pub fn sources() -> Vec<Vec<u8>> {
    let paragraphs = SOURCE.split("\n\n").chain([SOURCE]).map(Vec::from).collect();
    let language = ["macros", "conditions", "expressions", "data", "symbols", "instructions"];
    let language = language.map(|topic| format!("asm/language/{topic}.s"));
    [paragraphs, fixtures(["notes/values.s"]), fixtures(language.each_ref().map(String::as_str))]
        .concat()
}

/// Shared and relocatable objects with branches, calls, data and relocations.
pub fn assembled() -> Vec<Vec<u8>> {
    let source = "
.amdgcn_target \"amdgcn-amd-amdhsa--gfx906\"
.p2align 8
.globl k
.type k,@function
k:  s_getpc_b64 s[4:5]
    s_add_u32 s4, s4, table@rel32@lo+4
    s_addc_u32 s5, s5, table@rel32@hi+12
1:  s_load_dwordx2 s[4:5], s[4:5], 0
    s_swappc_b64 s[30:31], s[4:5]
    s_cbranch_scc0 1b
    s_endpgm
.size k, .-k
.p2align 6
.type f,@function
f:  v_add_f32 v0, 3.5, v1
    s_setpc_b64 s[30:31]
.data
.type table,@object
table: .quad f, k+12
.rodata
.amdhsa_kernel k
.amdhsa_next_free_vgpr 2
.amdhsa_next_free_sgpr 32
.end_amdhsa_kernel
.amdgpu_metadata
{ amdhsa.version: [1, 2], amdhsa.kernels: [] }
.end_amdgpu_metadata
";
    let assemble = |shared| {
        gfxbin::asm::assemble(source, &gfxbin::asm::Options { shared, ..Default::default() })
    };
    [true, false].into_iter().map(|shared| assemble(shared).unwrap()).collect()
}
