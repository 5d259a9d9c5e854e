//! Sets of registers as text. A listing has one for each instruction, so this avoids `format!`.

use gfxbin_isa::{RegisterFile, RegisterId};

/// Room for most sets.
const USUAL_LENGTH: usize = 128;

/// The registers with spaces between, and each run of consecutive ones as `v[4:7]`.
pub(crate) fn register_ranges(registers: impl IntoIterator<Item = RegisterId>) -> String {
    let mut text = String::with_capacity(USUAL_LENGTH);
    let open = registers.into_iter().fold(None, |open, next| match open {
        Some((first, last)) if continues(last, next) => Some((first, next)),
        Some((first, last)) => {
            append_run(first, last, &mut text);
            text.push(' ');
            Some((next, next))
        }
        None => Some((next, next)),
    });
    if let Some((first, last)) = open {
        append_run(first, last, &mut text);
    }
    text
}

#[inline]
fn continues(last: RegisterId, next: RegisterId) -> bool {
    next.index() == last.index() + 1
        && next.file() == last.file()
        && (last.file().is_some() || last == RegisterId::VCC_LO)
}

fn append_run(first: RegisterId, last: RegisterId, text: &mut String) {
    let Some(file) = first.file() else {
        let name = if first == last { &first.to_string() } else { "vcc" };
        text.push_str(name);
        return;
    };
    text.push_str(match file {
        RegisterFile::Vector => "v",
        RegisterFile::Accumulator => "a",
        RegisterFile::Scalar => "s",
        RegisterFile::Trap => "ttmp",
    });
    let base = RegisterId::new(file, 0).index();
    let mut digits = itoa::Buffer::new();
    if first == last {
        text.push_str(digits.format(first.index() - base));
    } else {
        text.push('[');
        text.push_str(digits.format(first.index() - base));
        text.push(':');
        text.push_str(digits.format(last.index() - base));
        text.push(']');
    }
}
