//! The rules that concern several operands at once.

use super::{Draft, Fault, Misfit, Result, Rule};
use crate::encode::statement::{Argument, Term};
use crate::source_code::{TTMP_MAX, TTMP_MIN_GFX9};
use crate::table::{Bus, Kind, Modifier};
use crate::{Dialect, Family};

/// `row_newbcast` on gfx9, and `row_share` from gfx10 on.
const DOUBLE_DPP_CONTROLS: std::ops::Range<i64> = 0x150..0x160;

/// These have 32-bit operands, but run on the ALU for doubles.
const WIDE_PRODUCTS: [&str; 4] =
    ["v_mad_u32_e64", "v_mul_lo_u32_e64", "v_mul_hi_u32_e64", "v_mul_hi_i32_e64"];

/// The first `dim` with several samples.
const FIRST_MSAA_DIMENSION: i64 = 6;

impl Draft<'_> {
    #[inline(always)]
    pub(super) fn check_restrictions(&self) -> Result<()> {
        let may_overflow_bus = match self.choice.bus {
            Bus::Unused => false,
            Bus::Shared => self.bus_arguments.count_ones() > 1,
            _ => self.bus_arguments != 0,
        };
        if may_overflow_bus {
            self.check_constant_bus()?;
        }
        if self.statement.modifiers.has(Modifier::DppCtrl) {
            self.check_double_dpp()?;
        }
        if self.statement.modifiers.has(Modifier::MatrixAScaleFmt)
            || self.statement.modifiers.has(Modifier::MatrixBScaleFmt)
        {
            self.check_scale_formats()?;
        }
        match self.choice.kind {
            Kind::Vopd | Kind::Vopd3 => self.check_banks(),
            Kind::Mfma => self.check_accumulator_overlap(),
            Kind::PackedSingles if self.encoder.family() >= Family::Rdna4 => {
                self.check_packed_scalars()
            }
            Kind::ImageAtomic => self.check_atomic_data(),
            Kind::ImageGather => self.check_gather(),
            Kind::ImageMsaa => self.check_setting(
                Modifier::Dim,
                &"`dim` must be `2D_MSAA` or `2D_MSAA_ARRAY`",
                |dim| dim >= FIRST_MSAA_DIMENSION,
            ),
            _ => Ok(()),
        }
    }

    fn check_setting(
        &self,
        modifier: Modifier,
        rule: &'static Rule,
        holds: impl Fn(i64) -> bool,
    ) -> Result<()> {
        let mut settings = self.statement.settings().iter().zip(0..);
        match settings.find(|(setting, _)| setting.modifier == modifier) {
            Some((setting, index)) if !holds(setting.value) => {
                Err(Misfit::Setting { index, fault: Fault::Rule(rule) })
            }
            _ => Ok(()),
        }
    }

    fn check_double_dpp(&self) -> Result<()> {
        let mut vectors = self.statement.arguments().iter().filter_map(Argument::vector);
        let mnemonic = self.choice.opcode().mnemonic.as_str();
        let is_double = vectors.any(|registers| registers.count > 1)
            || WIDE_PRODUCTS.iter().any(|stem| mnemonic.starts_with(stem));
        if self.encoder.family() < Family::Cdna2 || !is_double {
            return Ok(());
        }
        let rule = &"with 64-bit arithmetic, the only DPP pattern is `row_newbcast` or `row_share`";
        self.check_setting(Modifier::DppCtrl, rule, |control| {
            DOUBLE_DPP_CONTROLS.contains(&control)
        })
    }

    /// The hardware reads only the first of two scalar registers.
    fn check_packed_scalars(&self) -> Result<()> {
        let value = |modifier| self.statement.setting(modifier).map(|setting| setting.value);
        let upper_halves =
            value(Modifier::OpSel).unwrap_or(0) | value(Modifier::OpSelHi).unwrap_or(-1);
        for (argument, index) in self.statement.arguments().iter().zip(0..).skip(1) {
            let Term::Register(registers) = argument.term else { continue };
            // LLVM leaves the trap registers out of this rule.
            let is_trap = (TTMP_MIN_GFX9.into()..=TTMP_MAX.into()).contains(&registers.code);
            let is_scalar = self.bus_arguments >> index & 1 != 0 && !is_trap;
            if is_scalar && upper_halves >> (index - 1) & 1 != 0 {
                let rule = &"for a scalar source, both `op_sel` and `op_sel_hi` must be 0";
                return Err(Misfit::Conflict { index, rule });
            }
        }
        Ok(())
    }

    /// Only a matrix of FP4 has a choice of scales. LLVM 22 does not check that.
    fn check_scale_formats(&self) -> Result<()> {
        const FP4: i64 = 4;
        const E8: i64 = 0;
        let has_formats = self.form.modifiers().any(|it| it.modifier == Some(Modifier::MatrixAFmt));
        if !has_formats || self.encoder.decoder.dialect == Dialect::Llvm22 {
            return Ok(());
        }
        let value = |modifier| self.statement.setting(modifier).map_or(0, |setting| setting.value);
        let [a_is_fp4, b_is_fp4] =
            [Modifier::MatrixAFmt, Modifier::MatrixBFmt].map(|format| value(format) == FP4);
        let is_shared = value(Modifier::MatrixAScaleFmt) == value(Modifier::MatrixBScaleFmt);
        let rule = &"a scale other than `E8` needs a matrix of `FP4`; if both are, their scales must match";
        for (scale, is_fp4) in
            [(Modifier::MatrixAScaleFmt, a_is_fp4), (Modifier::MatrixBScaleFmt, b_is_fp4)]
        {
            self.check_setting(scale, rule, |format| {
                if a_is_fp4 && b_is_fp4 { is_shared } else { is_fp4 || format == E8 }
            })?;
        }
        Ok(())
    }

    fn check_gather(&self) -> Result<()> {
        let rule = &"the `dmask` of a gather has one bit set";
        self.check_setting(Modifier::Dmask, rule, |dmask| (dmask & 0xf).count_ones() == 1)?;
        // The four values take two or four registers.
        let has_status_register = self.data_registers() % 2 == 1;
        let rule = &"`tfe` needs one more register of data, and this gather has no such size";
        self.check_setting(Modifier::Tfe, rule, |tfe| tfe == 0 || has_status_register)
    }

    fn data_registers(&self) -> u32 {
        let data = self.statement.arguments().first().and_then(Argument::vector);
        data.map_or(0, |data| data.count.into())
    }

    /// The tables have the usual width for each `dmask` that the opcode has no size for.
    fn check_atomic_data(&self) -> Result<()> {
        let has_tfe = self.statement.setting(Modifier::Tfe).is_some_and(|tfe| tfe.value != 0);
        let rule =
            &"the `dmask` of an atomic is 0x1, 0x3 or 0xf, with a bit for each register of data";
        self.check_setting(Modifier::Dmask, rule, |dmask| {
            matches!(dmask & 0xf, 1 | 3 | 0xf)
                && (dmask & 0xf).count_ones() + u32::from(has_tfe) == self.data_registers()
        })
    }

    fn check_accumulator_overlap(&self) -> Result<()> {
        const SRC2: usize = 3;
        let arguments = self.statement.arguments();
        let vector = |index: usize| arguments.get(index).and_then(Argument::vector);
        match (vector(0), vector(SRC2)) {
            (Some(dst), Some(src2)) if dst.count > 4 && dst != src2 && dst.overlap(src2) => {
                Err(Misfit::Conflict {
                    index: SRC2 as u8,
                    rule: &"these registers must be those of the destination, or not overlap them",
                })
            }
            _ => Ok(()),
        }
    }
}
