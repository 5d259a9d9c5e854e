//! Random sources for the assembler.

use std::fmt::Write;

use fastrand::Rng;

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn expression(random: &mut Rng, depth: u8) -> String {
    const OPERATORS: &[&str] =
        &["+", "-", "*", "&", "|", "^", "!", "==", "!=", "<", "<=", ">", ">=", "&&", "||"];
    let inner = |random: &mut Rng| expression(random, depth - 1);
    match random.u8(..if depth == 0 { 5 } else { 12 }) {
        0 => random.u32(..1000).to_string(),
        1 => format!("{:#x}", random.u64(..)),
        2 => format!("0{:o}", random.u8(..)),
        3 => format!("{:#b}", random.u8(..)),
        4 => pick(random, &["early", "late", "'a'", "'\\n'"]).into(),
        5 => format!("({})", inner(random)),
        6 => format!("{}{}", pick(random, &["-", "~", "!", "+"]), inner(random)),
        7 => format!(
            "{} {} {}",
            inner(random),
            pick(random, &["/", "%", "<<", ">>"]),
            random.u8(1..64)
        ),
        _ => format!("{} {} {}", inner(random), pick(random, OPERATORS), inner(random)),
    }
}

/// Kernels with code, data and metadata. With `is_closed`, a shared object can hold it all.
pub fn hsa(blocks: &[String], is_closed: bool, random: &mut Rng) -> String {
    let mut out = format!(".amdhsa_code_object_version {}\n.set early, 7\n", random.u8(4..=6));
    let mut metadata = String::new();
    for block in blocks {
        let name = &block[".amdhsa_kernel ".len()..block.find('\n').unwrap_or_default()];
        let section = pick(random, &[".text", ".text", ".section .text.own,\"ax\",@progbits"]);
        let binding = pick(random, &[".globl", ".globl", ".weak"]);
        let _ = writeln!(out, "{section} ; code\n{binding} {name}");
        if random.bool() {
            let _ = writeln!(out, ".protected {name}");
        }
        let _ = writeln!(out, ".p2align 8\n.type {name},@function\n{name}: // entry");
        let _ = writeln!(
            out,
            ".fill {}, 4, 0xbf800000\n.long table@rel32@lo+4, table@rel32@hi+12",
            random.u8(..90)
        );
        let _ = writeln!(
            out,
            ".L{name}: .size {name}, .L{name} - {name}\n.rodata\n.p2align 6\n{block}"
        );
        let _ = write!(
            metadata,
            "  - .name: {name} ; a comment\n    .symbol: '{name}.kd'\n    .kernarg_segment_size: {}\n    \
             .group_segment_fixed_size: {:#x}\n    .private_segment_fixed_size: 0\n    \
             .kernarg_segment_align: 8\n    .wavefront_size: 64\n    .sgpr_count: {}\n    \
             .vgpr_count: \"4\"\n    .max_flat_workgroup_size: 256\n    .uses_dynamic_stack: false\n    \
             .args:\n      - {{ .size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global }}\n",
            random.u32(..),
            random.u16(..),
            random.u8(..),
        );
    }
    out += &data(is_closed, random);
    out + &format!(
        ".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:\n{metadata}...\n.end_amdgpu_metadata\n"
    )
}

fn data(is_closed: bool, random: &mut Rng) -> String {
    let mut out = String::from(".rodata\n.byte 1\ntable:\n");
    for _ in 0..20 {
        let value = expression(random, 3);
        let _ = match random.u8(..8) {
            0 => writeln!(out, ".byte ({value}) & 255, -128"),
            1 => writeln!(out, ".short ({value}) & 0xffff /* half */"),
            2 => writeln!(out, ".long ({value}) >> 32, end - table, . - table"),
            3 => writeln!(out, ".set early, early + {}", random.u8(..)),
            4 => writeln!(out, ".p2align {}{}", random.u8(..6), pick(random, &["", ", 7", ",, 3"])),
            5 => writeln!(out, ".asciz \"a;b\\n\\101\\x42\"\n.zero {}", random.u8(..9)),
            _ => writeln!(out, ".quad {value}"),
        };
    }
    out += "end:\nlate = 3\n.set alias, table + 2\n.data\n.globl pointer\n.hidden inner\n.globl inner\n";
    out += ".type pointer,@object\npointer: .quad table + 1, pointer - 8, inner\ninner: .long alias - .\n";
    if random.bool() {
        out += ".section .bss,\"aw\",@nobits\n.p2align 4\nzeros: .zero 100\n.section .remarks\n.long 5\n.data\n";
    }
    if !is_closed {
        let _ = writeln!(
            out,
            ".amdgpu_lds tile, {}, {}\n.amdgpu_lds flag, 4",
            random.u16(..32768),
            1 << random.u8(..9)
        );
        for _ in 0..8 {
            let symbol = pick(random, &["tile", "flag", "outside", "table", "pointer", "alias"]);
            let (size, kinds) = match random.bool() {
                true => (
                    ".long",
                    &[
                        "",
                        "-.",
                        "@abs32@lo",
                        "@abs32@hi",
                        "@rel32@lo",
                        "@rel32@hi",
                        "@gotpcrel32@lo",
                    ][..],
                ),
                false => (".quad", &["", "-.", "@abs64", "@rel64"][..]),
            };
            let _ = writeln!(out, "{size} {symbol}{} + {}", pick(random, kinds), random.i8(..));
        }
    }
    out
}

/// Data, the ISA name, and PAL's metadata in one form or both.
pub fn graphics(os: &str, target: &gfxbin::TargetId, random: &mut Rng) -> String {
    let gpu = target.processor_name();
    let mut out = format!(".set early, 1\n.amd_amdgpu_isa \"amdgcn-amd-{os}--{gpu}\"\n");
    let forms = if os == "amdpal" { random.u8(1..4) } else { 0 };
    if forms & 1 != 0 {
        let _ = writeln!(
            out,
            ".amdgpu_pal_metadata\n---\namdpal.version: [2, 6]\namdpal.pipelines:\n  - .api: Vulkan\n    \
             .registers:\n      0x2e12 (COMPUTE_PGM_RSRC1): {:#x}\n      0x2c0a: {}\n...\n.end_amdgpu_pal_metadata",
            random.u32(..),
            random.u8(..),
        );
    }
    for _ in 0..if forms & 2 != 0 { 6 } else { 0 } {
        let register = pick(random, &["0x2e12", "0x2e13", "0x2c0a", "0x10000021"]);
        let _ = writeln!(out, ".amd_amdgpu_pal_metadata {register}, {:#x}", random.u32(..));
    }
    out + &data(false, random)
}

/// Whole sources of which some are wrong, for any OS.
pub const DOUBTFUL: &[&str] = &[
    ".amdgcn_target \"amdgcn-amd-amdhsa--gfx906:xnack+\"",
    ".amd_amdgpu_isa \"amdgcn-amd-amdpal--gfx700\"",
    ".amdhsa_code_object_version 5",
    ".amdgpu_lds a, 32768\n.amdgpu_lds b, 0, 1",
    ".amdgpu_lds a, 32769",
    ".amdgpu_lds a, 65537",
    ".amdgpu_lds a, 131073",
    ".amdgpu_lds a, 163841",
    ".amdgpu_lds a, 327681",
    ".amdgpu_lds a, -1",
    ".amdgpu_lds a, 4, 3",
    ".amdgpu_lds a, 4, 0",
    ".amdgpu_lds a, 4, 1 << 31",
    "a:\n.amdgpu_lds a, 4",
    ".amdgpu_lds a, 4\n.amdgpu_lds a, 8",
    ".amd_amdgpu_pal_metadata 1, 2, 3",
    ".amd_amdgpu_pal_metadata 1, 2",
    ".amdgpu_pal_metadata\na: 1\n.end_amdgpu_pal_metadata",
    ".amdgpu_metadata\namdhsa.version: [1, 2]\n.end_amdgpu_metadata",
    ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels: [{.name: k}]\n.end_amdgpu_metadata",
    ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels: []\nx: 1.5\n.end_amdgpu_metadata",
    ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels: []",
    ".amdhsa_kernel k\n.amdhsa_nothing 1\n.end_amdhsa_kernel",
    ".hsa_code_object_version 2, 1",
    ".byte 256",
    ".byte .amdgcn.gfx_generation_number, .amdgcn.next_free_vgpr",
    ".byte -129",
    ".long 1 / 0",
    ".long 1 2",
    ".long a@abs32",
    ".long a - b",
    ".long .Lnowhere",
    ".short outside",
    "a:\na:",
    "a:\n.set a, 1",
    ".weak a\n.globl a",
    ".globl a\n.weak a, b\n.protected c\n.type d,@object\n.local e",
    ".p2align 32",
    ".long 1\n.p2align 4\n.long 2\n.p2align 5, 0\n.long 3\n.p2alignl 6, 0xbf9f0000",
    ".set a, b + 1\n.set b, c\n.long a\nc = 4",
    ".section .x,\"q\"",
    ".section .rodata,#alloc\n.byte 1",
    ".incbin \"nothing\"",
    ".nothing",
];
