//! The properties. Besides what each asserts, none may panic, hang or run out of memory.

pub mod checks;
pub mod code;
pub mod edits;
pub mod encoder;
pub mod files;
pub mod flow;
pub mod gates;
pub mod text;

use std::num::NonZero;

use gfxbin::{Input, Walk};

fn input(data: &[u8]) -> Input {
    Input::Memory("input".into(), data.to_vec().into())
}

/// A walk on one thread, so that a fuzzer sees the same coverage for the same bytes.
pub fn walk(data: &[u8]) -> Walk {
    Walk::new([input(data)]).threads(NonZero::new(1))
}
