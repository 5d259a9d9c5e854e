// Every kind of directive. Each paragraph is also a seed of its own.
.amdgcn_target "amdgcn-amd-amdhsa--gfx90a:xnack-"
.amdhsa_code_object_version 5

.text
.globl k
.protected k
.p2align 8
.type k,@function
k: .long 0x7e020280, 0xbf82fffe, 0xbf810000 ; s_endpgm
.Lend: .size k, .Lend - k
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_next_free_vgpr max(8, 2)
  .amdhsa_next_free_sgpr 16
  .amdhsa_accum_offset 4
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
.end_amdhsa_kernel

.data
.set a, (1 << 4) * 3 / 2 % 7 - ~0 + 'x'
.equ b, a >= 2 && !a || a ^ 0b11 & 017
table: .byte 1, -1
.short a
.quad table + 8, b
.asciz "text\n\x41\101"
.balign 8, 0xff, 4
.fill 2, 4, 7
.zero 3 /* comment */
.weak table

.section .extra, "aw", @progbits
.space 4, 1
.bss
.skip 16
.amdgpu_lds tile, 256, 16

.file 0 "/src" "k.hip" md5 0x1 source "k"
.file 1 "include/k.h" md5 0x2
.section .text.f,"axG",@progbits,f,comdat,unique,1
f: .cfi_sections .eh_frame, .debug_frame
.cfi_startproc
.loc 1 2 3 prologue_end discriminator 4
s_add_u32 s0, s0, f@gotpcrel32@lo+4
.cfi_def_cfa s32, 16
.cfi_rel_offset v40, 4
.cfi_llvm_vector_registers 65, 2600, 2, 32
.cfi_endproc
.ident "seed"
.addrsig_sym f

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.printf: ['1:1:4:%d']
amdhsa.kernels:
  - .name: k
    .symbol: k.kd
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 16
    .vgpr_count: 8
    .max_flat_workgroup_size: 256
    .args:
      - {.size: 8, .offset: 0, .value_kind: global_buffer}
...
.end_amdgpu_metadata
