//! Sources in the manner of kernel generators and of hand-written libraries, for gfx942.

use std::fmt::Write;

use anyhow::Result;

pub const GPU: &str = "gfx942";

/// A matrix product as a generator prints it: every register has a name, and every line a comment.
/// It has a little more than `lines` lines.
pub fn gemm(lines: usize) -> Result<String> {
    let mut text = String::from(".text\n.globl gemm\n.p2align 8\n.type gemm,@function\n");
    text += &descriptor("gemm");
    text += &metadata(["gemm".to_owned()])?;
    let vgprs = ["Address", "Stage", "TileA", "TileB", "Result"];
    for (index, name) in vgprs.into_iter().enumerate() {
        writeln!(text, ".set vgpr{name}, {}", 16 * index)?;
    }
    for (index, name) in ["Arguments", "Buffer", "Stride", "Alpha", "Count"].iter().enumerate() {
        writeln!(text, ".set sgpr{name}, {}", 4 * index)?;
    }
    text += "\
.macro ELEMENT_OFFSET result:req, row:req, shift=2
  v_mul_lo_u32 v[\\result], s[sgprStride], v[\\row]
  v_lshlrev_b32 v[\\result], \\shift, v[\\result]
.endm
.text
gemm:
";
    for step in 0..lines.div_ceil(GEMM_STEP_LINES) {
        write_gemm_step(step, &mut text)?;
    }
    Ok(text + "gemm_end:\ns_endpgm\n")
}

const GEMM_STEP_LINES: usize = 25;

fn write_gemm_step(step: usize, text: &mut String) -> Result<()> {
    let quad = step % 4 * 4;
    let offset = step % 128 * 16;
    writeln!(text, "\n/* step {step} of the unrolled loop */\nstep_{step}:")?;
    let mut lines = vec![
        format!("ELEMENT_OFFSET vgprAddress+{}, vgprAddress+8", step % 8),
        format!(
            "buffer_load_dwordx4 v[vgprStage+{quad}:vgprStage+{quad}+3], v[vgprAddress+0], \
             s[sgprBuffer:sgprBuffer+3], 0 offen offset:{offset}"
        ),
        format!(
            "ds_read_b128 v[vgprTileA+{quad}:vgprTileA+{quad}+3], v[vgprAddress+9] offset:{offset}"
        ),
        format!(
            "ds_read_b128 v[vgprTileB+{quad}:vgprTileB+{quad}+3], v[vgprAddress+10] offset:{offset}"
        ),
        format!("s_waitcnt lgkmcnt({}) & vmcnt({})", step % 3, step % 7),
    ];
    for tile in 0..8 {
        let sums = format!("acc[{}:{}]", 4 * tile, 4 * tile + 3);
        let pair = quad + tile % 2 * 2;
        lines.push(format!(
            "v_mfma_f32_16x16x16_f16 {sums}, v[vgprTileA+{pair}:vgprTileA+{pair}+1], \
             v[vgprTileB+{pair}:vgprTileB+{pair}+1], {sums}"
        ));
    }
    lines.extend([
        format!("ds_write_b128 v[vgprAddress+11], v[vgprStage+{quad}:vgprStage+{quad}+3] offset:{offset}"),
        format!("v_accvgpr_read_b32 v[vgprResult+{quad}], acc{}", step % 32),
        format!("v_mul_f32 v[vgprResult+{quad}], s[sgprAlpha], v[vgprResult+{quad}]"),
        format!("v_add_f32 v[vgprResult+{quad}], 1.5, v[vgprResult+{quad}]"),
        format!("s_add_u32 s[sgprBuffer+0], s[sgprBuffer+0], {:#x}", 256 + step),
        "s_addc_u32 s[sgprBuffer+1], s[sgprBuffer+1], 0".to_owned(),
        format!("s_cmp_eq_u32 s[sgprCount], {step}"),
        "s_cbranch_scc1 gemm_end".to_owned(),
        "s_barrier".to_owned(),
    ]);
    for line in lines {
        writeln!(text, "{line:<50} // part of step {step}")?;
    }
    Ok(())
}

/// A convolution as it is written by hand: macros allocate the registers, and nested repetitions
/// with conditions unroll the filter. Each row makes about a hundred instructions.
pub fn convolution(rows: usize) -> Result<String> {
    let macros = include_str!("convolution.s");
    let ending = descriptor("convolve") + &metadata(["convolve".to_owned()])?;
    Ok(format!(".set rows, {rows}\n{macros}{ending}"))
}

/// Many short kernels, each with its descriptor and its metadata.
pub fn library(kernels: usize) -> Result<String> {
    let names = (0..kernels).map(|index| format!("kernel_{index}"));
    let mut text = String::new();
    for name in names.clone() {
        writeln!(text, ".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:")?;
        text += &"  .long 0x7e000280, 0x7e0202aa, 0xbf8cc07f, 0xbf810000\n".repeat(4);
        writeln!(text, ".size {name}, . - {name}")?;
        text += &descriptor(&name);
    }
    Ok(text + &metadata(names)?)
}

fn descriptor(name: &str) -> String {
    format!(
        "\
.rodata
.p2align 6
.amdhsa_kernel {name}
  .amdhsa_kernarg_size 16
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 128
  .amdhsa_next_free_sgpr 32
  .amdhsa_accum_offset 96
.end_amdhsa_kernel
"
    )
}

fn metadata(names: impl IntoIterator<Item = String>) -> Result<String> {
    let mut text = String::from(".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n");
    for name in names {
        write!(
            text,
            "  - .name: {name}
    .symbol: {name}.kd
    .kernarg_segment_size: 16
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 38
    .vgpr_count: 128
    .max_flat_workgroup_size: 256
    .args:
      - .size: 8
        .offset: 0
        .value_kind: global_buffer
        .address_space: global
      - .size: 8
        .offset: 8
        .value_kind: by_value
"
        )?;
    }
    Ok(text + ".end_amdgpu_metadata\n")
}
