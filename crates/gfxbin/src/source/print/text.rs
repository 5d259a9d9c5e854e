//! A buffer for source text. What every line goes through does without `fmt`.

/// Appends formatted text, for the lines that are rare.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {
        $out.format(format_args!($($format)*))
    };
}
pub(super) use put;

const HEX_DIGITS: &[u8; 16] = b"0123456789abcdef";

pub struct Text(pub Vec<u8>);

impl Text {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn format(&mut self, text: std::fmt::Arguments) {
        // Writing to a vector cannot fail.
        let _ = std::io::Write::write_fmt(&mut self.0, text);
    }

    #[inline]
    pub fn str(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    #[inline]
    pub fn line(&mut self, end: &str) {
        self.str(end).0.push(b'\n');
    }

    pub fn decimal(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.str(itoa::Buffer::new().format(number))
    }

    /// With its sign, and nothing for 0.
    pub fn addend(&mut self, number: i64) -> &mut Self {
        match number {
            0 => self,
            ..0 => self.decimal(number),
            _ => self.str("+").decimal(number),
        }
    }

    /// With no prefix, and with at least `digits` digits.
    #[inline]
    pub fn hex(&mut self, number: u64, digits: u32) -> &mut Self {
        let digits = digits.max((u64::BITS - number.leading_zeros()).div_ceil(4));
        let digits =
            (0..digits).rev().map(|digit| HEX_DIGITS[(number >> (4 * digit)) as usize & 15]);
        self.0.extend(digits);
        self
    }

    /// In quotes, with an escape for all but printable ASCII.
    pub fn string(&mut self, bytes: &[u8]) -> &mut Self {
        self.str("\"");
        for &byte in bytes {
            match byte {
                b'"' | b'\\' => self.0.extend([b'\\', byte]),
                b' '..=b'~' => self.0.push(byte),
                _ => put!(self, "\\{byte:03o}"),
            }
        }
        self.str("\"")
    }

    /// What makes the name before it stand for the place that is `ahead` bytes from here.
    pub fn definition(&mut self, ahead: u64) {
        match ahead {
            0 => self.line(":"),
            _ => self.str(" = .+").decimal(ahead).line(""),
        }
    }
}
