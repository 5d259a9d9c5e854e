//! Metadata documents: one ordered [`Value`], and the syntaxes that it is read from.

pub mod msgpack;
mod value;

pub use value::Value;
