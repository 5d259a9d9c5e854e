//! AMD GPU processors and instruction sets, without LLVM.
//!
//! A [`Decoder`] turns bytes into an [`Instruction`], a plain value that can be inspected or
//! printed as LLVM prints it. An [`Encoder`] makes one from LLVM's text, or from operands. What
//! differs between generations is data for both, compiled from the text files in `tables/`.
//!
//! ```
//! use gfxbin_isa::{Class, Decoder, Processor};
//!
//! let decoder = Decoder::new(Processor::named("gfx942").unwrap(), 64).unwrap();
//! let instruction = decoder.decode(&0x0202_0702_u32.to_le_bytes()).unwrap();
//! assert_eq!(instruction.to_string(), "v_add_f32_e32 v1, v2, v3");
//! assert_eq!(instruction.class(), Class::Vector);
//! ```

mod cache;
mod common;
mod counters;
mod decode;
mod effects;
mod encode;
mod inline;
mod instruction;
mod keywords;
mod lanes;
mod operand;
mod plain;
mod print;
mod processor;
pub mod products;
mod real;
mod source;
mod source_code;
mod table;

pub use cache::Cache;
pub use decode::Decoder;
pub use effects::{Access, Counter, Event, Flow, Raise, RegisterId, Role, Wait};
pub use encode::{
    Assembled, Builder, Encoder, Expression, ExpressionValue, Expressions, Extent, Fixup,
    FixupKind, NextFree, NoSymbols, Problem, SyntaxError, Warning,
};
pub use instruction::{Class, Field, Instruction};
pub use operand::{Constant, Half, Number, Operand, Register, RegisterFile, Value};
pub use print::{Context, Dialect};
pub use processor::{Family, Processor};
#[doc(hidden)]
pub use real::{hexadecimal_real, hexadecimal_single};
