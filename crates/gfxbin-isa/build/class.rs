//! What follows from a mnemonic and its encoding alone.

/// A class, and the prefixes of its mnemonics. The first that fits counts.
const PREFIXES: [(&str, &str); 8] = [
    ("Matrix", "v_mfma v_smfmac v_wmma v_swmmac"),
    ("Vector", "v_"),
    ("Lds", "ds_ lds_"),
    ("Scratch", "scratch_ s_scratch_"),
    ("Wait", "s_wait s_barrier s_nop s_sleep s_delay_alu s_monitor_sleep"),
    (
        "Branch",
        "s_branch s_cbranch s_call s_setpc s_swappc s_set_pc s_swap_pc s_add_pc s_subvector s_rfe \
         s_endpgm",
    ),
    ("Memory", "s_load s_store s_buffer s_atomic s_dcache s_prefetch s_gl1 s_atc"),
    ("Scalar", "s_"),
];

pub fn class_of(mnemonic: &str) -> &'static str {
    for (class, prefixes) in PREFIXES {
        if prefixes.split(' ').any(|prefix| mnemonic.starts_with(prefix)) {
            return class;
        }
    }
    "Memory"
}

/// The `Kind` in `src/table/mnemonic.rs`.
pub fn kind_of(encoding: &str, mnemonic: &str) -> &'static str {
    match encoding {
        "vopd" => "Vopd",
        "vopd3" => "Vopd3",
        "vop3p" if mnemonic.starts_with("v_mfma") && !mnemonic.ends_with("f8f6f4") => "Mfma",
        "vop3p" if mnemonic.starts_with("v_pk_") && mnemonic.ends_with("_f32") => "PackedSingles",
        "flat" | "vflat" => "Flat",
        "mubuf" | "mtbuf" => "Buffer",
        "smem" if mnemonic.contains("buffer") => "ScalarBuffer",
        "exp" => "Export",
        _ if mnemonic.starts_with("image_atomic") => "ImageAtomic",
        _ if mnemonic.starts_with("image_gather4") => "ImageGather",
        _ if mnemonic == "image_msaa_load" => "ImageMsaa",
        _ if mnemonic.starts_with("image_") => "Image",
        _ => "Plain",
    }
}

/// The `Bus` in `src/table/mnemonic.rs`. `::` joins the mnemonics of a VOPD pair.
pub fn bus_of(encoding: &str, mnemonic: &str) -> &'static str {
    match mnemonic {
        _ if !encoding.starts_with("vop") => "Unused",
        "v_lshlrev_b64" | "v_lshrrev_b64" | "v_ashrrev_i64" => "Narrow",
        "v_writelane_b32" => "WithFreeM0",
        _ if mnemonic.starts_with("v_div_fmas") => "WithVcc",
        _ if encoding == "vopd" && mnemonic.contains("cndmask") => "WithVcc",
        _ if mnemonic.starts_with("v_movrel") || mnemonic.starts_with("v_interp") => "WithM0",
        _ => "Shared",
    }
}
