//! Machine code: a code object gives its functions, and a function its instructions.
//!
//! A function's [`Graph`] has its blocks, loops and calls, and gives the [`Liveness`] of its
//! registers. A [`Program`] says which function a call leads to.
//!
//! A [`Function`] ends where its symbol says. A listing, like `llvm-objdump`'s, also shows the bytes
//! from there up to the next function.
//!
//! ```
//! # std::env::set_current_dir("../..")?;
//! let image = gfxbin::Walk::new(["examples/libdemo.so"]).images().next().unwrap()?;
//! let object = image.code_object()?.expect("an ELF image");
//! for function in object.functions()? {
//!     println!("{}:", function.name);
//!     for decoded in function.instructions() {
//!         let instruction = decoded.instruction.expect("compiled code is valid");
//!         println!("{:#x} {instruction}", decoded.address);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod calls;
pub(crate) mod cursor;
mod flow;
mod function;
mod lds;
mod mix;
mod program;
pub(crate) mod symbol_ranges;
pub(crate) mod wave_size;

pub use flow::{
    Block, Call, Exit, Graph, LiveRegisters, LiveSets, Liveness, Loop, Origin, Pressure, Reference,
    Spill, SpillKind, Step, Target, Unresolved, UnresolvedKind,
};
pub use function::{Decoded, Function};
pub use mix::Mix;
pub use program::{Callee, Program};

pub(crate) use flow::{HighestRegisters, LINK_REGISTER, register_ranges};
pub(crate) use function::DetachedFunction;
pub(crate) use program::CalleeIndex;
