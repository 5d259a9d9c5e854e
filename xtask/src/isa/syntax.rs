//! Splitting LLVM's text into a mnemonic, operands and modifiers.

use std::fmt;

use super::llvm::Answer;

/// The number of `vcc_lo` among the scalar registers.
const VCC: u32 = 106;

/// An instruction's text, taken apart.
#[derive(Clone, PartialEq, Eq)]
pub struct Line {
    /// Both mnemonics of a VOPD pair are joined by `::`.
    pub mnemonic: String,
    pub operands: Vec<OperandText>,
    pub modifiers: Vec<String>,
    pub words: u32,
}

#[derive(Clone, PartialEq, Eq)]
pub struct OperandText {
    pub joint: Joint,
    pub text: String,
}

/// What comes before an operand in the text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Joint {
    /// Or nothing, for the first.
    Comma,
    Space,
    TwoSpaces,
    /// A comma within the brackets of an image address.
    WithinAddress,
    /// The second mnemonic of a VOPD pair.
    SecondHalf,
}

impl Joint {
    /// As `forms.txt` writes it.
    pub fn mark(self) -> Option<&'static str> {
        match self {
            Joint::Comma => None,
            Joint::Space => Some("_"),
            Joint::TwoSpaces => Some("__"),
            Joint::WithinAddress => Some("+"),
            Joint::SecondHalf => Some("::"),
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum RegisterFile {
    #[default]
    Vector,
    Accumulation,
    Scalar,
}

/// An operand that is a register, taken apart.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Register {
    pub file: RegisterFile,
    pub first: u32,
    pub count: u32,
    /// `l` or `h`.
    pub half: Option<char>,
    pub neg: bool,
    pub abs: bool,
    pub sext: bool,
}

impl Line {
    /// `addresses` is the count of an image instruction's address fields. Its second operand is
    /// spread over that many operands, of which the unused have no text.
    pub fn parse(answer: &Answer, addresses: usize) -> Line {
        let (mnemonic, rest) = answer.text.split_once(' ').unwrap_or((&answer.text, ""));
        let tokens = tokens(rest);
        let (operand_tokens, modifiers) = tokens.split_at(operand_token_count(&tokens));
        let mut line = Line {
            mnemonic: mnemonic.to_owned(),
            operands: Vec::new(),
            modifiers: modifiers.iter().map(|&token| token.to_owned()).collect(),
            words: answer.words,
        };

        let mut joint = if rest.starts_with(' ') { Joint::TwoSpaces } else { Joint::Comma };
        let mut operand_tokens = operand_tokens.iter();
        while let Some(&token) = operand_tokens.next() {
            if token == "::" {
                line.mnemonic = format!("{mnemonic}::{}", operand_tokens.next().unwrap_or(&""));
                joint = Joint::SecondHalf;
                continue;
            }
            let text = token.trim_end_matches(',');
            if line.operands.len() == 1 && addresses > 1 {
                line.operands.extend(spread_address(text, addresses));
            } else {
                line.operands.push(OperandText { joint, text: text.to_owned() });
            }
            joint = if token.ends_with(',') { Joint::Comma } else { Joint::Space };
        }
        line
    }

    /// With any image address as one operand, and no count of words.
    pub fn of_text(text: &str) -> Line {
        Line::parse(&Answer { text: text.to_owned(), words: 0 }, 0)
    }

    pub fn register(&self, operand: usize) -> Option<Register> {
        Register::parse(&self.operands[operand].text)
    }

    pub fn modifier(&self, name: &str) -> Option<&str> {
        self.modifiers.iter().map(String::as_str).find(|modifier| modifier_name(modifier) == name)
    }

    /// Whether both are one instruction with the same number of operands.
    pub fn is_like(&self, other: &Line) -> bool {
        self.mnemonic == other.mnemonic
            && self.operands.len() == other.operands.len()
            && self.words == other.words
    }
}

/// Splits at spaces, except within brackets and between the parts of `vmcnt(0) lgkmcnt(0)`.
fn tokens(text: &str) -> Vec<&str> {
    let is_counters =
        ["cnt(", "depctr_", "instid", "instskip"].iter().any(|part| text.contains(part));
    let mut depth = i32::from(is_counters);
    let pieces = text.split(|character| {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        character == ' ' && depth == 0
    });
    pieces.filter(|token| !token.is_empty()).collect()
}

/// How many of the tokens come before the modifiers.
fn operand_token_count(tokens: &[&str]) -> usize {
    match tokens.iter().rposition(|token| token.ends_with(',')) {
        Some(last_comma) => tokens.len().min(last_comma + 2),
        None => usize::from(tokens.first().is_some_and(|token| looks_like_operand(token))),
    }
}

fn looks_like_operand(token: &str) -> bool {
    token.ends_with([')', '}'])
        || token.starts_with(|first: char| first.is_ascii_digit() || first == '-')
        // As in `UC_VERSION_GFX11`.
        || token.starts_with('U')
        || Register::parse(token).is_some()
}

/// `v0` or `[v0, v3]` as `count` operands.
fn spread_address(text: &str, count: usize) -> Vec<OperandText> {
    let list = text.strip_prefix('[').and_then(|list| list.strip_suffix(']'));
    let mut texts = list.unwrap_or(text).split(", ");
    let mut operands = Vec::new();
    for index in 0..count {
        let joint = if index == 0 { Joint::Comma } else { Joint::WithinAddress };
        operands.push(OperandText { joint, text: texts.next().unwrap_or_default().to_owned() });
    }
    operands
}

/// The name of the field behind a modifier.
pub fn modifier_name(modifier: &str) -> &str {
    match modifier.split(':').next().unwrap_or(modifier) {
        "mul" | "div" => "omod",
        "quad_perm" | "row_share" | "row_newbcast" => "dpp_ctrl",
        name => name,
    }
}

impl Register {
    /// An empty text is an unused address of an image instruction, and so no registers.
    pub fn parse(text: &str) -> Option<Register> {
        let mut register = Register {
            neg: text.starts_with('-'),
            abs: text.trim_start_matches('-').starts_with('|'),
            sext: text.starts_with("sext("),
            ..Register::default()
        };
        let mut name = text.trim_start_matches("sext(").trim_matches(['-', '|', ')']);
        if let Some((whole, half)) = name.split_once('.') {
            name = whole;
            register.half = half.chars().next();
        }

        let vcc = Register { file: RegisterFile::Scalar, first: VCC, ..register };
        match name {
            "" => return Some(register),
            "vcc_lo" => return Some(Register { count: 1, ..vcc }),
            "vcc" => return Some(Register { count: 2, ..vcc }),
            _ => {}
        }
        let file = match name.chars().next()? {
            'v' => RegisterFile::Vector,
            'a' => RegisterFile::Accumulation,
            's' => RegisterFile::Scalar,
            _ => return None,
        };
        let range = name[1..].trim_matches(['[', ']']);
        let (first, last) = range.split_once(':').unwrap_or((range, range));
        let first: u32 = first.parse().ok()?;
        let last: u32 = last.parse().ok()?;
        Some(Register { file, first, count: last - first + 1, ..register })
    }
}

/// Without any input modifiers.
impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Register { first, count, .. } = *self;
        let letter = match self.file {
            RegisterFile::Vector => 'v',
            RegisterFile::Accumulation => 'a',
            RegisterFile::Scalar => 's',
        };
        match self.half {
            _ if count > 1 => write!(f, "{letter}[{first}:{}]", first + count - 1),
            Some(half) => write!(f, "{letter}{first}.{half}"),
            None => write!(f, "{letter}{first}"),
        }
    }
}
