//! Effects, loops, register pressure and advice, against LLVM and the corpus.

use super::Check;
use crate::isa;

pub(super) const CHECKS: &[Check] =
    &[Check::new("effects", |context| isa::effects::compare_with_llvm(context.full))];
