// What compilers rarely write: labels, aliases, stray words, zeros, odd ends and several sections.
.macro call target
.if .amdgcn.gfx_generation_number == 12 && .amdgcn.gfx_generation_minor == 5
        s_call_i64 s[0:1], \target
.else
        s_call_b64 s[0:1], \target
.endif
.endm

        .text
        s_nop 0                         // before any symbol
        .globl first, alias
        .type first, @function
alias:
first:  s_cbranch_scc0 label_b
        s_branch .Linside
        s_branch first
        call label_a
        call .Linside
        .long 0xffffffff, 0xfe000000
.Linside:
        v_mov_b32 v1, 0x12345678
label_b:
label_a:
        .long 0, 0, 0
        s_nop 1
        .long 0
        .long 0x7e0202ff                // its literal lies past the next symbol
        .type second, @function
second: s_endpgm
.if .amdgcn.gfx_generation_number == 12 && .amdgcn.gfx_generation_minor == 5
        s_set_vgpr_msb 0x79
        v_fma_f32 v1, -v2, |v3|, v4
        v_fmamk_f32 v1, v2, 0x12345678, v3
        v_fmaak_f32 v1, v2, v3, 0x12345678
        v_fmac_f32 v1, v2, v3
        v_add_f16 v1.h, v2.l, v3.h
        v_mov_b32_dpp v1, v2 row_shl:1
        v_cmp_lt_f32 vcc_lo, v1, v2
        v_readlane_b32 s1, v2, s3
        v_dual_fmamk_f32 v1, v2, 0x12345678, v3 :: v_dual_add_f32 v4, v5, v6
        v_dual_add_f32 v1, v2, v3 :: v_dual_fmamk_f32 v4, v5, 0x12345678, v6
        v_dual_fma_f32 v1, v2, v3, v4 :: v_dual_fma_f32 v6, v7, v8, v9
        v_pk_fma_f32 v[2:3], v[4:5], v[6:7], v[8:9]
        v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[40:47], v1, v2
        ds_storexchg_2addr_rtn_b32 v[2:3], v4, v5, v6
        global_atomic_add_u32 v1, v[2:3], v4, off th:TH_ATOMIC_RETURN
        global_load_async_to_lds_b32 v1, v[2:3], off
        global_store_async_from_lds_b32 v[2:3], v1, off
        scratch_store_b32 v1, v2, off
        buffer_store_b32 v1, v2, s[4:7], s1 offen
        s_cbranch_scc0 second
        v_mov_b32 v1, v2
        s_set_vgpr_msb 0x41
        .long 0xffffffff
        v_mov_b32 v1, v2
        s_set_vgpr_msb 0x41
        s_swap_pc_i64 s[0:1], s[2:3]
        v_mov_b32 v1, v2
        s_set_vgpr_msb 0x41
        s_call_i64 s[0:1], second
        v_mov_b32 v1, v2
        s_set_vgpr_msb 0x41
        s_set_pc_i64 s[0:1]
        v_mov_b32 v1, v2
        s_set_vgpr_msb 0x41
        s_add_pc_i64 s[0:1]
        v_mov_b32 v1, v2
        s_set_vgpr_msb 0x41
        s_rfe_i64 s[0:1]
        v_mov_b32 v1, v2
        s_set_vgpr_msb 0x41
        s_endpgm
        v_mov_b32 v1, v2
        s_set_vgpr_msb 0x41
label_c:
        v_mov_b32 v1, v2
.endif

        .section .text.other, "ax", @progbits
        .type third, @function
third:  s_branch third
        .byte 1, 2, 3
