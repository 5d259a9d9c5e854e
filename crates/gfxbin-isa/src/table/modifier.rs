//! The names of the modifiers, and how each is written.

use Syntax::*;

/// What follows the name of a modifier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// Nothing.
    Word,
    /// Nothing, and `no` may come before it.
    Switch,
    /// `:EXPRESSION`
    Integer,
    /// `:[0,1,1]`, with the first element as the lowest bit.
    Array,
    /// `:NAME`, or the index of the name.
    Choice(&'static [&'static str]),
    /// Something that no other modifier has.
    Own,
}

const SELECTIONS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
const UNUSED_BITS: [&str; 3] = ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"];
const SCOPES: [&str; 4] = ["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"];
const MATRIX_FORMATS: [&str; 5] =
    ["MATRIX_FMT_FP8", "MATRIX_FMT_BF8", "MATRIX_FMT_FP6", "MATRIX_FMT_BF6", "MATRIX_FMT_FP4"];
const SCALE_ROWS: [&str; 2] = ["MATRIX_SCALE_ROW0", "MATRIX_SCALE_ROW1"];
const SCALE_FORMATS: [&str; 3] =
    ["MATRIX_SCALE_FMT_E8", "MATRIX_SCALE_FMT_E5M3", "MATRIX_SCALE_FMT_E4M3"];

macro_rules! modifiers {
    ($($variant:ident $name:literal $syntax:expr,)*) => {
        /// A modifier. Its variant is its name in `tables/fields.txt`, in camel case.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Modifier {
            $($variant,)*
        }

        impl Modifier {
            const ALL: &[Modifier] = &[$(Self::$variant,)*];

            #[inline]
            pub fn named(name: &[u8]) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                const NAMES: &[&[u8]] = &[$($name,)*];
                str::from_utf8(NAMES[self as usize]).unwrap_or_default()
            }

            #[inline]
            pub fn syntax(self) -> Syntax {
                match self {
                    $(Self::$variant => $syntax,)*
                }
            }
        }
    };
}

modifiers! {
    A16 b"a16" Switch,
    Abid b"abid" Integer,
    BankMask b"bank_mask" Integer,
    Bitop3 b"bitop3" Integer,
    Blgp b"blgp" Integer,
    BoundCtrl b"bound_ctrl" Own,
    ByteSel b"byte_sel" Integer,
    Cbsz b"cbsz" Integer,
    Clamp b"clamp" Switch,
    Compr b"compr" Switch,
    D16 b"d16" Switch,
    Da b"da" Switch,
    Dim b"dim" Own,
    Dlc b"dlc" Switch,
    Dmask b"dmask" Integer,
    Done b"done" Word,
    Dpp8 b"dpp8" Own,
    DppCtrl b"dpp_ctrl" Own,
    DstSel b"dst_sel" Choice(&SELECTIONS),
    DstUnused b"dst_unused" Choice(&UNUSED_BITS),
    Fi b"fi" Integer,
    Format b"format" Own,
    Gds b"gds" Switch,
    Glc b"glc" Switch,
    High b"high" Switch,
    Idxen b"idxen" Word,
    IndexKey b"index_key" Integer,
    Lds b"lds" Word,
    Lwe b"lwe" Switch,
    MatrixAFmt b"matrix_a_fmt" Choice(&MATRIX_FORMATS),
    MatrixAReuse b"matrix_a_reuse" Switch,
    MatrixAScale b"matrix_a_scale" Choice(&SCALE_ROWS),
    MatrixAScaleFmt b"matrix_a_scale_fmt" Choice(&SCALE_FORMATS),
    MatrixBFmt b"matrix_b_fmt" Choice(&MATRIX_FORMATS),
    MatrixBReuse b"matrix_b_reuse" Switch,
    MatrixBScale b"matrix_b_scale" Choice(&SCALE_ROWS),
    MatrixBScaleFmt b"matrix_b_scale_fmt" Choice(&SCALE_FORMATS),
    Neg b"neg" Array,
    NegHi b"neg_hi" Array,
    NegLo b"neg_lo" Array,
    Nt b"nt" Switch,
    Null b"null" Word,
    Nv b"nv" Switch,
    Offen b"offen" Word,
    Offset b"offset" Integer,
    Offset0 b"offset0" Integer,
    Offset1 b"offset1" Integer,
    Omod b"omod" Own,
    OpSel b"op_sel" Array,
    OpSelHi b"op_sel_hi" Array,
    R128 b"r128" Switch,
    RowEn b"row_en" Word,
    RowMask b"row_mask" Integer,
    Sc0 b"sc0" Switch,
    Sc1 b"sc1" Switch,
    ScaleOffset b"scale_offset" Switch,
    ScaleSel b"scale_sel" Integer,
    Scc b"scc" Switch,
    Scope b"scope" Choice(&SCOPES),
    Slc b"slc" Switch,
    Src0Sel b"src0_sel" Choice(&SELECTIONS),
    Src1Sel b"src1_sel" Choice(&SELECTIONS),
    Tfe b"tfe" Switch,
    Th b"th" Own,
    Unorm b"unorm" Switch,
    Vm b"vm" Switch,
    WaitExp b"wait_exp" Integer,
    WaitVaVdst b"wait_va_vdst" Integer,
    WaitVdst b"wait_vdst" Integer,
    WaitVmVsrc b"wait_vm_vsrc" Integer,
}

impl Modifier {
    /// Whether this is part of the cache policy, whose parts may come in any order.
    #[inline]
    pub fn is_cache_policy(self) -> bool {
        use Modifier::*;

        const POLICY: ModifierSet =
            ModifierSet::of(&[Glc, Slc, Dlc, Scc, Sc0, Sc1, Nt, Th, Scope, Nv, ScaleOffset]);
        POLICY.has(self)
    }

    /// The value that is as good as leaving the modifier out.
    pub fn neutral_value(self) -> i64 {
        const DWORD: i64 = 6;
        if self == Modifier::DstSel { DWORD } else { 0 }
    }
}

/// A set of modifiers.
#[derive(Clone, Copy, Default)]
pub(crate) struct ModifierSet(u128);

impl ModifierSet {
    pub const fn of(modifiers: &[Modifier]) -> Self {
        match modifiers {
            [] => Self(0),
            [first, rest @ ..] => Self::of(rest).with(*first),
        }
    }

    #[inline]
    pub const fn with(self, modifier: Modifier) -> Self {
        Self(self.0 | 1 << modifier as u8)
    }

    #[inline]
    pub fn has(self, modifier: Modifier) -> bool {
        self.0 >> modifier as u8 & 1 != 0
    }

    /// The first of this set that `other` lacks.
    #[inline]
    pub fn first_not_in(self, other: ModifierSet) -> Option<Modifier> {
        Modifier::ALL.get((self.0 & !other.0).trailing_zeros() as usize).copied()
    }
}
