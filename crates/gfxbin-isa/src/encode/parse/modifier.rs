//! Modifiers: `glc`, `offset:16`, `op_sel:[0,1]`.

use super::{Parser, Result, error};
use crate::Family;
use crate::encode::statement::Setting;
use crate::encode::{Problem, explain};
use crate::table::{Kind, Meaning, Modifier, Syntax};

const MAX_ARRAY_LEN: u32 = 4;

/// The values of `dim`, each of which may also have `SQ_RSRC_IMG_` before it.
const DIMENSIONS: [&str; 8] =
    ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];

/// A value of `th`. That of its setting is its index in [`TemporalHint::ALL`], or the complement of
/// bits that have been given with no name.
#[derive(Clone, Copy)]
pub(in crate::encode) struct TemporalHint {
    pub name: &'static str,
    pub bits: u32,
}

const fn hint(name: &'static str, bits: u32) -> TemporalHint {
    TemporalHint { name, bits }
}

impl TemporalHint {
    const ALL: [TemporalHint; 25] = [
        hint("TH_DEFAULT", 0),
        hint("TH_LOAD_RT", 0),
        hint("TH_LOAD_NT", 1),
        hint("TH_LOAD_HT", 2),
        hint("TH_LOAD_LU", 3),
        hint("TH_LOAD_BYPASS", 3),
        hint("TH_LOAD_NT_RT", 4),
        hint("TH_LOAD_RT_NT", 5),
        hint("TH_LOAD_NT_HT", 6),
        hint("TH_STORE_RT", 0),
        hint("TH_STORE_NT", 1),
        hint("TH_STORE_HT", 2),
        hint("TH_STORE_WB", 3),
        hint("TH_STORE_BYPASS", 3),
        hint("TH_STORE_NT_RT", 4),
        hint("TH_STORE_RT_NT", 5),
        hint("TH_STORE_NT_HT", 6),
        hint("TH_STORE_NT_WB", 7),
        hint("TH_ATOMIC_RT", 0),
        hint("TH_ATOMIC_RETURN", 1),
        hint("TH_ATOMIC_RT_RETURN", 1),
        hint("TH_ATOMIC_NT", 2),
        hint("TH_ATOMIC_NT_RETURN", 3),
        hint("TH_ATOMIC_CASCADE_RT", 4),
        hint("TH_ATOMIC_CASCADE_NT", 6),
    ];

    /// The value of the setting for these bits.
    pub fn unnamed(bits: i64) -> i64 {
        !bits.clamp(0, i32::MAX.into())
    }

    /// The name is empty if there is none.
    pub fn of(setting: &Setting) -> TemporalHint {
        match usize::try_from(setting.value) {
            Ok(index) => Self::ALL[index],
            Err(_) => hint("", !setting.value as u32),
        }
    }
}

/// The modifier that a word names, with or without a `:` after it.
#[inline]
fn modifier_of(word: &[u8], has_value: bool) -> Option<Modifier> {
    let modifier = match Modifier::named(word) {
        Some(Modifier::Omod | Modifier::DppCtrl) => return None,
        Some(modifier) => modifier,
        None => return other_spelling(word, has_value),
    };
    (has_value != matches!(modifier.syntax(), Syntax::Word | Syntax::Switch)).then_some(modifier)
}

fn other_spelling(word: &[u8], has_value: bool) -> Option<Modifier> {
    match word {
        b"row_mirror" | b"row_half_mirror" => Some(Modifier::DppCtrl),
        [b'n', b'o', name @ ..] if !has_value => {
            Modifier::named(name).filter(|modifier| modifier.syntax() == Syntax::Switch)
        }
        _ if !has_value => None,
        b"mul" | b"div" => Some(Modifier::Omod),
        b"dfmt" | b"nfmt" => Some(Modifier::Format),
        b"inst_offset" => Some(Modifier::Offset),
        b"quad_perm" => Some(Modifier::DppCtrl),
        _ => (word.starts_with(b"row_") || word.starts_with(b"wave_")).then_some(Modifier::DppCtrl),
    }
}

impl Parser<'_> {
    /// The modifier that is next, after `index` operands. Before the operands are complete, a word
    /// such as `done` or `lds` is a symbol.
    #[inline]
    pub(super) fn modifier_here(
        &self,
        meaning: &Meaning,
        index: usize,
    ) -> Result<Option<Modifier>> {
        if !self.peek().is_ascii_alphabetic() {
            return Ok(None);
        }
        let word = self.peek_word();
        let after = self.after_spaces(self.position + word.len());
        let has_value = self.byte_at(after) == b':' && self.byte_at(after + 1) != b':';
        if !has_value && index < meaning.fewest_operands.into() {
            return Ok(None);
        }
        let is_certain = has_value || !self.statement.settings().is_empty();
        match modifier_of(word, has_value) {
            Some(_) if word == b"inst_offset" && meaning.choices()[0].kind != Kind::Flat => {
                Err(self.invalid_modifier())
            }
            Some(modifier) if meaning.modifiers().has(modifier) => Ok(Some(modifier)),
            Some(Modifier::Scc) if meaning.modifiers().has(Modifier::Glc) => {
                Err(self.invalid_modifier())
            }
            Some(_) if index >= meaning.most_operands.into() => Err(self.invalid_modifier()),
            _ if is_certain && !self.statement.modifiers.has(Modifier::Format) => {
                Err(self.invalid_modifier())
            }
            _ => Ok(None),
        }
    }

    #[cold]
    fn invalid_modifier(&self) -> Box<crate::SyntaxError> {
        error(self.next_span(), explain::modifiers(self.statement.choices().iter()))
    }

    pub(super) fn modifier(&mut self, modifier: Modifier, follows_comma: bool) -> Result<()> {
        let start = self.position;
        let name = self.peek_word();
        self.take(name);
        let value = match modifier.syntax() {
            Syntax::Word => 1,
            Syntax::Switch => i64::from(!name.starts_with(b"no")),
            _ if name.ends_with(b"mirror") => self.dpp_control(name, start)?.into(),
            syntax => {
                self.expect(b':')?;
                self.value(modifier, syntax, name, start)?
            }
        };

        let previous = self.statement.settings().last();
        if follows_comma
            && modifier.is_cache_policy()
            && previous.is_some_and(|previous| previous.modifier.is_cache_policy())
        {
            return Err(
                self.breaks(start, "no comma may stand between the parts of a cache policy")
            );
        }
        let setting = Setting { modifier, value, span: self.since(start) };
        self.statement
            .add_setting(setting)
            .ok_or_else(|| self.breaks(start, "this modifier is there already"))
    }

    /// What follows `name:`, which starts at `start`.
    #[inline]
    fn value(
        &mut self,
        modifier: Modifier,
        syntax: Syntax,
        name: &[u8],
        start: usize,
    ) -> Result<i64> {
        let bits = match (modifier, syntax) {
            (Modifier::Offset, _) if self.eat_call("swizzle") => self.swizzle(start)?,
            (_, Syntax::Array) => self.array()?,
            (_, Syntax::Choice(names)) if self.peek().is_ascii_alphabetic() => {
                self.one_of("a value of this modifier", names.iter().copied())? as u32
            }
            (_, Syntax::Choice(names)) => self.integer_in(0..=names.len() as u32 - 1)?,
            (Modifier::Omod, _) => self.output_modifier(name, start)?,
            (Modifier::BoundCtrl, _) => {
                // Until gfx11, `bound_ctrl:0` was the way to turn it on.
                self.integer_in(0..=1)? | u32::from(self.encoder.family() < Family::Rdna3)
            }
            (Modifier::Dim, _) => self.dimension()?,
            (Modifier::Dpp8, _) => self.lane_selects(8, 3)?,
            (Modifier::DppCtrl, _) => self.dpp_control(name, start)?,
            (Modifier::Format, _) => self.format(name, start)?,
            (Modifier::Th, _) => self
                .one_of("a temporal hint", TemporalHint::ALL.iter().map(|hint| hint.name))?
                as u32,
            _ => return self.integer(),
        };
        Ok(bits.into())
    }

    fn array(&mut self) -> Result<u32> {
        self.expect(b'[')?;
        let mut bits = 0;
        for index in 0..MAX_ARRAY_LEN {
            bits |= self.integer_in(0..=1)? << index;
            if index + 1 == MAX_ARRAY_LEN || !self.eat(b',') {
                break;
            }
        }
        self.expect(b']')?;
        Ok(bits)
    }

    fn output_modifier(&mut self, name: &[u8], start: usize) -> Result<u32> {
        match (name, self.integer()?) {
            (_, 1) => Ok(0),
            (b"mul", 2) => Ok(1),
            (b"mul", 4) => Ok(2),
            (b"div", 2) => Ok(3),
            _ => Err(error(
                self.since(start),
                Problem::Expected("`mul:2`, `mul:4` or `div:2`".into()),
            )),
        }
    }

    fn dimension(&mut self) -> Result<u32> {
        const PREFIX: &[u8] = b"SQ_RSRC_IMG_";
        if self.rest().starts_with(PREFIX) {
            self.position += PREFIX.len();
        }
        Ok(self.one_of("the dimensions of an image", DIMENSIONS)? as u32)
    }
}
