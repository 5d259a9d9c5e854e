//! Disassembly: the instructions of code objects, as values or as `llvm-objdump -d` prints them.
//!
//! ```
//! use gfxbin::disasm::{Listing, Options};
//! use gfxbin::{KernelFilter, Walk};
//!
//! # std::env::set_current_dir("../..")?;
//! let walk = Walk::new(["examples/libdemo.so"]).targets("gfx942".parse()?);
//! let image = walk.images().next().unwrap()?;
//! let listing = Listing::new(&image, &KernelFilter::default(), Options::default())?.unwrap();
//! assert!(listing.to_string().contains("\ts_endpgm"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod dwarf;
mod labels;
mod layout;
mod line;
mod listing;
mod live;
mod pool;
mod reader;
pub(crate) mod source;
mod stream;
mod text;

pub use line::{BranchTarget, Content, Line};
pub use listing::{Listing, Options};
pub use pool::Text;
pub use source::{Source, SourceLine};
pub use stream::{Piece, stream};

pub(crate) use stream::expand_images;
