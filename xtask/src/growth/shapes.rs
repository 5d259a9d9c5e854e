//! Inputs that have any number of one thing.

use gfxbin_testkit::{
    Bundle, CodeObject, Elf, HOST, Section, aks2, ar, code_object, hip_id, kpack, msgpack,
    offload_binary, padded, rocfft_cache, tar, zip,
};
use serde_json::json;

use super::functions;
use crate::conformance::damage::COMMANDS;

pub struct Shape {
    /// What there is a lot of.
    pub name: &'static str,
    /// How many the smaller input has.
    pub count: usize,
    pub make: fn(count: usize) -> Vec<u8>,
    pub commands: &'static [&'static str],
}

impl Shape {
    const fn binary(name: &'static str, count: usize, make: fn(usize) -> Vec<u8>) -> Self {
        Self { name, count, make, commands: COMMANDS }
    }

    const fn function(name: &'static str, make: fn(usize) -> Vec<u8>) -> Self {
        Self { name, count: 30_000, make, commands: functions::COMMANDS }
    }
}

pub const SHAPES: &[Shape] = &[
    Shape::binary("bundles", 1000, |count| library(count, Bundle::binary)),
    Shape::binary("compressed bundles", 1000, |count| library(count, Bundle::compressed)),
    Shape::binary("entries", 1000, |count| entries(count).binary()),
    Shape::binary("compressed entries", 1000, |count| entries(count).compressed()),
    Shape::binary("text entries", 1000, text_entries),
    Shape::binary("OffloadBinary entries", 1000, offload_binary_entries),
    Shape::binary("kpack entries", 1000, |count| archive(count, kpack_with_names_of)),
    Shape::binary("AOTriton variants", 1000, |count| archive(count, aks2_with_names_of)),
    Shape::binary("database rows", 1000, |count| archive(count, cache_with_names_of)),
    Shape::binary("ar members", 1000, |count| archive(count, ar)),
    Shape::binary("tar members", 1000, |count| archive(count, tar)),
    Shape::binary("zip members", 1000, |count| archive(count, |members| zip(false, members))),
    Shape::binary("bundle sections", 1000, bundle_sections),
    Shape::binary("data sections", 1000, |count| archive(count, |data| Elf::host(data).build())),
    Shape::binary("code sections", 3000, code_sections),
    Shape::binary("kernels", 3000, kernels),
    Shape::binary("notes", 1000, notes),
    Shape::function("loops in one function", functions::loops),
    Shape::function("nested loops in one function", functions::nested_loops),
    Shape::function("nested masks in one function", functions::nested_masks),
    Shape::function("spills and faults in one function", functions::spills_and_faults),
    Shape {
        name: "assembled kernels",
        count: 3000,
        make: source,
        commands: &["asm in -t gfx1100 -o out", "asm in -t gfx1100 --shared -o out"],
    },
];

const GPU: &str = "gfx1100";

const SHF_ALLOC: usize = 0x2;
const SHF_EXECINSTR: usize = 0x4;
const NT_AMDGPU_METADATA: usize = 32;

/// The bundle of one translation unit.
fn unit(number: usize) -> Bundle {
    Bundle::hip(&format!("k{number}"), &["gfx906", GPU])
}

/// The first is gfx1100; there are not enough real processors for the rest.
fn entry_id(number: usize) -> String {
    hip_id(&format!("gfx{}", 1100 + number))
}

fn library(count: usize, encode: fn(&Bundle) -> Vec<u8>) -> Vec<u8> {
    let bundles: Vec<_> = (0..count).map(|number| encode(&unit(number))).collect();
    let slices: Vec<_> = bundles.iter().map(Vec::as_slice).collect();
    Elf::host(&[(".hip_fatbin", &padded(8, &slices))]).build()
}

fn entries(count: usize) -> Bundle {
    let mut bundle = Bundle::default().entry(HOST, []);
    for number in 0..count {
        bundle = bundle.entry(&entry_id(number), code_object(GPU, &format!("k{number}")));
    }
    bundle
}

fn text_entries(count: usize) -> Vec<u8> {
    let mut bundle = Bundle::default();
    for number in 0..count {
        bundle = bundle.entry(&entry_id(number), "text");
    }
    bundle.text("#").into()
}

fn offload_binary_entries(count: usize) -> Vec<u8> {
    let object = code_object(GPU, "k");
    offload_binary(2, &vec![(GPU, &object[..]); count])
}

/// `pack` is given the name and the bytes of each member.
fn archive(count: usize, pack: impl for<'a> Fn(&'a [(&'a str, &'a [u8])]) -> Vec<u8>) -> Vec<u8> {
    let owned: Vec<_> =
        (0..count).map(|number| (format!("m{number}.o"), unit(number).binary())).collect();
    let members: Vec<_> = owned.iter().map(|(name, data)| (&name[..], &data[..])).collect();
    pack(&members)
}

/// A store holds code objects, so each member's bundle is replaced with one.
fn store_rows<'a>(
    members: &[(&'a str, &[u8])],
    code: &'a [u8],
) -> Vec<(&'a str, &'a str, &'a [u8])> {
    members.iter().map(|&(name, _)| (name, GPU, code)).collect()
}

fn kpack_with_names_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    kpack(true, &store_rows(members, &code_object(GPU, "k")))
}

fn cache_with_names_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    rocfft_cache(&store_rows(members, &code_object(GPU, "k")))
}

fn aks2_with_names_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    let object = code_object(GPU, "k");
    aks2(&Vec::from_iter(members.iter().map(|&(name, _)| (name, &object[..]))))
}

fn bundle_sections(count: usize) -> Vec<u8> {
    let object = code_object(GPU, "k");
    let mut host = Elf::host(&[]);
    for number in 0..count {
        let name = format!("__CLANG_OFFLOAD_BUNDLE__{}", entry_id(number));
        host.sections.push(Section::new(&name, &*object));
    }
    host.build()
}

fn code_sections(count: usize) -> Vec<u8> {
    let mut object = CodeObject::new(GPU).kernel("k", json!({}));
    for number in 0..count {
        let mut section = Section::new(&format!(".text.{number}"), [1; 4]);
        section.flags = SHF_ALLOC | SHF_EXECINSTR;
        object.elf.sections.push(section);
    }
    object.build()
}

fn kernels(count: usize) -> Vec<u8> {
    let mut object = CodeObject::new(GPU);
    for number in 0..count {
        object = object.kernel(&format!("_Z1kILi{number}EEvv"), json!({}));
    }
    object.build()
}

fn notes(count: usize) -> Vec<u8> {
    let mut object = CodeObject::new(GPU);
    for number in 0..count {
        let metadata = json!({
            "amdhsa.kernels": [{".name": format!("k{number}")}],
            format!("key{number}"): 1,
        });
        object = object.note("AMDGPU", NT_AMDGPU_METADATA, &msgpack(&metadata));
    }
    object.build()
}

fn source(count: usize) -> Vec<u8> {
    let mut source = String::new();
    for n in 0..count {
        source += &format!(
            ".section .text.{n},\"ax\"\n\
             .globl k{n}\n\
             .p2align 8\n\
             k{n}: .long 0\n\
             .size k{n}, .-k{n}\n\
             .rodata\n\
             .amdhsa_kernel k{n}\n\
             .amdhsa_next_free_vgpr 1\n\
             .amdhsa_next_free_sgpr 1\n\
             .end_amdhsa_kernel\n"
        );
    }
    source.into()
}
