//! Effects, loops, register pressure and advice, against LLVM and the corpus.

mod advice;
mod loops;
mod pressure;
mod programs;

use super::Check;
use crate::isa;

pub(super) const CHECKS: &[Check] = &[
    Check::new("flow/effects", |context| isa::effects::compare_with_llvm(context.full)),
    Check::new("flow/loops", loops::check),
    Check::new("flow/pressure", pressure::check),
    Check::new("flow/advice", advice::check),
];
