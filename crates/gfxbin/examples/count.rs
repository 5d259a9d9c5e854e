//! Counts what is in any file, on every core: `cargo run --example count kernels libfoo.so`

use gfxbin::analysis::verify::{VerifyQuery, verify};
use gfxbin::disasm::{self, Listing, Piece};
use gfxbin::{KernelFilter, Results, Walk, analysis, asm};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [things, path] = &arguments[..] else {
        return Err("give a kind of thing and a path".into());
    };
    let walk = Walk::new(path.as_str());
    let all = KernelFilter::default();
    let count = match things.as_str() {
        "images" => sum(analysis::images(&walk, all), |rows| rows.len())?,
        "kernels" => sum(analysis::kernels(&walk, all), |rows| rows.len())?,
        "loops" => sum(analysis::explain::functions(&walk, all), |functions| {
            functions.iter().map(|function| function.loops.len()).sum()
        })?,
        "lines" => sum(disasm::stream(&walk, all, Default::default(), Listing::print), lines_in)?,
        "findings" => {
            let findings = verify(&walk, VerifyQuery { filter: all, code: true });
            findings.map(|finding| finding.map(|_| 1)).sum::<gfxbin::Result<_>>()?
        }
        "assembled" => asm::assemble(&std::fs::read_to_string(path)?, &Default::default())?.len(),
        _ => {
            return Err(
                "it counts images, kernels, loops, lines, findings or assembled bytes".into()
            );
        }
    };
    println!("{count} {things}");
    Ok(())
}

fn sum<T: Send + 'static>(results: Results<T>, count: fn(T) -> usize) -> gfxbin::Result<usize> {
    results.map(|result| result.map(count)).sum()
}

fn lines_in(piece: Piece) -> usize {
    match piece {
        Piece::Text(text) => memchr::memchr_iter(b'\n', &text).count(),
        Piece::Listing(_) | Piece::Skipped(_) => 0,
    }
}
