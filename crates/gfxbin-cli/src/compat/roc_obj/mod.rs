//! ROCm's `roc-obj-ls` and `roc-obj-extract` scripts.

pub mod extract;
pub mod ls;
