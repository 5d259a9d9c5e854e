//! Blocks, loops and liveness.

use gfxbin::analysis::explain;
use gfxbin::code::Graph;
use gfxbin::code_object::CodeObject;
use gfxbin::{KernelFilter, asm};

use super::code::processor;
use super::walk;

/// The loops of a larger graph are not compared with the definition, which takes cubic time.
const MAX_BLOCKS: usize = 100;

/// Any bytes make a function whose blocks cover it, and whose loops are those of the definition.
pub fn graph(data: &[u8]) {
    let Some((gpu, code)) = processor(data) else { return };
    let bytes = String::from_iter(code.iter().map(|byte| format!(".byte {byte}\n")));
    let source =
        format!(".amdgcn_target \"amdgcn-amd-amdhsa--{gpu}\"\n.type f,@function\nf:\n{bytes}");
    let Ok(object) = asm::assemble(&source, &asm::Options::default()) else { return };
    for error in explain::functions(&walk(&object), KernelFilter::default()).filter_map(Result::err)
    {
        // The bytes may look like a damaged code object of their own.
        assert!(error.location().is_some_and(|at| at.section().is_some()), "{error}");
    }

    for function in CodeObject::parse(&object).unwrap().functions().unwrap() {
        let Some(graph) = function.graph().unwrap() else { continue };
        let covered = graph.blocks().iter().flat_map(|block| block.steps.clone());
        assert!(covered.eq(0..graph.steps().len()));

        let liveness = graph.liveness();
        let sets = liveness.sets_of(0..graph.steps().len());
        for (step, &pressure) in liveness.pressure().iter().enumerate() {
            assert_eq!(sets.get(step).pressure(), pressure);
        }
        if graph.blocks().len() <= MAX_BLOCKS && graph.entries() == [0] {
            assert_loops_are_natural(&graph);
        }
    }
}

/// A block is in a header's loop if it leads to a latch without passing that header. A latch leads
/// to the header, and cannot be reached without it.
fn assert_loops_are_natural(graph: &Graph) {
    let blocks = graph.blocks();
    let reachable = |block: &usize| blocks[*block].is_reachable;
    let mut depths = vec![0; blocks.len()];
    for header in (0..blocks.len()).filter(reachable) {
        let avoiding = flood(graph, vec![0], header, |block| blocks[block].successors().collect());
        let latches = graph.predecessors(header).iter().copied().filter(reachable);
        let latches = Vec::from_iter(latches.filter(|&latch| !avoiding[latch]));
        depths[header] += u32::from(!latches.is_empty());
        let body = flood(graph, latches, header, |block| {
            graph.predecessors(block).iter().copied().filter(reachable).collect()
        });
        depths.iter_mut().zip(body).for_each(|(depth, is_in)| *depth += u32::from(is_in));
    }
    for block in (0..blocks.len()).filter(reachable) {
        assert_eq!(graph.depth_at(blocks[block].steps.start), depths[block], "block {block}");
    }
}

/// Which blocks can be reached from `pending` without `avoided`.
fn flood(
    graph: &Graph,
    mut pending: Vec<usize>,
    avoided: usize,
    next: impl Fn(usize) -> Vec<usize>,
) -> Vec<bool> {
    let mut is_seen = vec![false; graph.blocks().len()];
    while let Some(block) = pending.pop() {
        if block != avoided && !std::mem::replace(&mut is_seen[block], true) {
            pending.extend(next(block));
        }
    }
    is_seen
}
