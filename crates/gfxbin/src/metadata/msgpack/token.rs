//! MessagePack as a run of tokens. This is the hot path of listing kernels.

use rmp::Marker;

use crate::base::{Error, Result};
use crate::io::cursor::Cursor;

// The first markers of these formats. Those before `FIXMAP` are positive integers.
const FIXMAP: u8 = 0x80;
const FIXARRAY: u8 = 0x90;
const FIXSTR: u8 = 0xa0;
const NIL: u8 = 0xc0;

/// A scalar, or the start of a list or a map with its length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Token<'a> {
    Nil,
    Bool(bool),
    Uint(u64),
    Int(i64),
    Float(f64),
    String(&'a [u8]),
    Binary(&'a [u8]),
    Extension(i8, &'a [u8]),
    List(u64),
    Map(u64),
}

/// A position in MessagePack data.
#[derive(Clone)]
pub(crate) struct TokenReader<'a>(Cursor<'a>);

impl<'a> TokenReader<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        Self(Cursor::new(data, "a MessagePack value"))
    }

    pub fn position(&self) -> u64 {
        self.0.position()
    }

    #[inline(always)]
    pub fn token(&mut self) -> Result<Token<'a>> {
        Ok(match Marker::from_u8(self.0.u8()?) {
            Marker::FixStr(len) => Token::String(self.0.bytes(len.into())?),
            Marker::FixPos(n) => Token::Uint(n.into()),
            Marker::FixMap(len) => Token::Map(len.into()),
            Marker::FixArray(len) => Token::List(len.into()),
            Marker::FixNeg(n) => Token::Int(n.into()),
            Marker::Null => Token::Nil,
            Marker::False => Token::Bool(false),
            Marker::True => Token::Bool(true),
            Marker::U8 => Token::Uint(self.number::<1>()?),
            Marker::U16 => Token::Uint(self.number::<2>()?),
            Marker::U32 => Token::Uint(self.number::<4>()?),
            Marker::U64 => Token::Uint(self.number::<8>()?),
            Marker::I8 => Token::integer(i8::from_be_bytes(self.0.array()?).into()),
            Marker::I16 => Token::integer(i16::from_be_bytes(self.0.array()?).into()),
            Marker::I32 => Token::integer(i32::from_be_bytes(self.0.array()?).into()),
            Marker::I64 => Token::integer(i64::from_be_bytes(self.0.array()?)),
            Marker::F32 => Token::Float(f32::from_be_bytes(self.0.array()?).into()),
            Marker::F64 => Token::Float(f64::from_be_bytes(self.0.array()?)),
            Marker::Str8 => Token::String(self.counted::<1>()?),
            Marker::Str16 => Token::String(self.counted::<2>()?),
            Marker::Str32 => Token::String(self.counted::<4>()?),
            Marker::Bin8 => Token::Binary(self.counted::<1>()?),
            Marker::Bin16 => Token::Binary(self.counted::<2>()?),
            Marker::Bin32 => Token::Binary(self.counted::<4>()?),
            Marker::Array16 => Token::List(self.number::<2>()?),
            Marker::Array32 => Token::List(self.number::<4>()?),
            Marker::Map16 => Token::Map(self.number::<2>()?),
            Marker::Map32 => Token::Map(self.number::<4>()?),
            Marker::FixExt1 => self.extension(1)?,
            Marker::FixExt2 => self.extension(2)?,
            Marker::FixExt4 => self.extension(4)?,
            Marker::FixExt8 => self.extension(8)?,
            Marker::FixExt16 => self.extension(16)?,
            Marker::Ext8 => self.counted_extension::<1>()?,
            Marker::Ext16 => self.counted_extension::<2>()?,
            Marker::Ext32 => self.counted_extension::<4>()?,
            Marker::Reserved => {
                return Err(Error::malformed(self.position() - 1, "0xc1 is not MessagePack"));
            }
        })
    }

    /// Passes over one value, and returns its first token.
    #[inline(always)]
    pub fn skim(&mut self) -> Result<Token<'a>> {
        let first = self.token()?;
        if first.children() > 0 {
            self.skip(first.children())?;
        }
        Ok(first)
    }

    /// Passes over one value, and returns its bytes.
    pub fn encoded_value(&mut self) -> Result<&'a [u8]> {
        let rest = self.0.rest();
        self.skip(1)?;
        Ok(&rest[..rest.len() - self.0.rest().len()])
    }

    /// Passes over the next value if `encoded`, which is one whole value or nothing, is its bytes.
    pub(crate) fn skip_if_same(&mut self, encoded: &[u8]) -> bool {
        !encoded.is_empty()
            && self.0.rest().starts_with(encoded)
            && self.0.skip(encoded.len() as u64).is_ok()
    }

    /// Passes over `count` values. Counting them instead of recursing makes any depth safe.
    pub fn skip(&mut self, mut count: u64) -> Result<()> {
        while count > 0 {
            self.skip_fix_formats(&mut count)?;
            if count > 0 {
                count = (count - 1).saturating_add(self.token()?.children());
            }
        }
        Ok(())
    }

    /// Passes over the tokens whose first byte says all, which is nearly every token of a note.
    /// It stops before any other, and before one that is cut short.
    fn skip_fix_formats(&mut self, count: &mut u64) -> Result<()> {
        let data = self.0.rest();
        let mut rest = data;
        while let (1.., [marker, after @ ..]) = (*count, rest) {
            if let FIXSTR..NIL = *marker {
                let Some(next) = after.get(usize::from(marker - FIXSTR)..) else { break };
                rest = next;
            } else if let ..FIXMAP = *marker {
                rest = after;
            } else if let FIXMAP..FIXARRAY = *marker {
                *count = count.saturating_add(2 * u64::from(marker - FIXMAP));
                rest = after;
            } else {
                break;
            }
            *count -= 1;
        }
        self.0.skip((data.len() - rest.len()) as u64)
    }

    /// A big-endian number of `N` bytes.
    #[inline]
    fn number<const N: usize>(&mut self) -> Result<u64> {
        Ok(self.0.array::<N>()?.iter().fold(0, |number, &byte| (number << 8) | u64::from(byte)))
    }

    /// Bytes after their length, which takes `N` bytes.
    #[inline]
    fn counted<const N: usize>(&mut self) -> Result<&'a [u8]> {
        let len = self.number::<N>()?;
        self.0.bytes(len)
    }

    fn counted_extension<const N: usize>(&mut self) -> Result<Token<'a>> {
        let len = self.number::<N>()?;
        self.extension(len)
    }

    fn extension(&mut self, len: u64) -> Result<Token<'a>> {
        Ok(Token::Extension(self.0.u8()? as i8, self.0.bytes(len)?))
    }
}

impl Token<'_> {
    /// An integer has one form, whatever its encoding.
    #[inline]
    fn integer(number: i64) -> Self {
        u64::try_from(number).map_or(Self::Int(number), Self::Uint)
    }

    /// How many values follow as this one's contents.
    #[inline]
    pub fn children(self) -> u64 {
        match self {
            Self::List(len) => len,
            Self::Map(len) => 2 * len,
            _ => 0,
        }
    }
}
