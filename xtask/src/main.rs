//! Development tasks: everything that needs LLVM or the downloaded corpus.

fn main() {}
