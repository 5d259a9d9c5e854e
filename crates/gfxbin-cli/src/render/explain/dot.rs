//! The blocks of functions, as a graph for Graphviz.

use std::fmt::Write as _;
use std::io::{self, Write};

use gfxbin::analysis::explain::{BlockRow, Subject};
use gfxbin::code::{Exit, Graph};

use super::source::place;
use crate::render::names;
use crate::render::text::{or_dash, plural, printable};

/// A longer block shows its first and last instructions. Graphviz refuses a text of over 16 KiB.
const MAX_LINES: usize = 40;
const MAX_NAME_WIDTH: usize = 200;
/// By depth in loops.
const FILLS: [&str; 4] = ["#ffffff", "#fff3c4", "#ffe08a", "#ffc766"];

/// The nodes and the edges of one function.
pub struct Cluster {
    title: String,
    /// The attributes of each block.
    nodes: Vec<String>,
    edges: Vec<Edge>,
}

struct Edge {
    from: usize,
    to: usize,
    attributes: &'static str,
}

pub fn graph(subject: &Subject) -> Cluster {
    let graph = subject.graph();
    let mut rows = Vec::new();
    BlockRow::push_all(subject, &mut rows);
    let mut edges = Vec::new();
    for (from, block) in graph.blocks().iter().enumerate() {
        for to in block.successors() {
            let attributes = match graph.blocks()[to].innermost_loop {
                _ if block.next == Some(to) => "",
                Some(index) if graph.loops()[index].header == to && to <= from => {
                    " [color=darkorange, penwidth=2]"
                }
                _ => " [color=blue]",
            };
            edges.push(Edge { from, to, attributes });
        }
    }
    let owner = subject.owner();
    let name = names::fit(&names::display(&owner.name), MAX_NAME_WIDTH);
    Cluster {
        title: escaped(&format!("{name}, {}", or_dash(owner.target))),
        nodes: rows.iter().enumerate().map(|(index, row)| node(graph, index, row)).collect(),
        edges,
    }
}

fn node(graph: &Graph, index: usize, row: &BlockRow) -> String {
    let mut heading = format!("{:#x}: {} live", row.address, plural(row.peak_vgprs.into(), "VGPR"));
    if row.depth > 0 {
        let _ = write!(heading, ", loop depth {}", row.depth);
    }
    if let Some((file, line)) = row.source_file.as_ref().zip(row.source_line) {
        let _ = write!(heading, ", {}", names::fit(&place(file, line), MAX_NAME_WIDTH));
    }
    let mut lines = vec![heading];
    let steps = graph.blocks()[index].steps.clone();
    let text = |step| {
        graph
            .instruction(step)
            .map_or("  (no instruction)".to_owned(), |decoded| format!("  {decoded}"))
    };
    if steps.len() <= MAX_LINES {
        lines.extend(steps.map(text));
    } else {
        lines.extend(steps.clone().take(MAX_LINES / 2).map(text));
        lines.push(format!("  ... {} more", steps.len() - MAX_LINES));
        lines.extend((steps.end - MAX_LINES / 2..steps.end).map(text));
    }
    if row.exit == Some(Exit::Unknown) {
        lines.push("where this leads is not known".to_owned());
    }

    let label = String::from_iter(lines.iter().map(|line| escaped(line) + "\\l"));
    let fill = FILLS[(row.depth as usize).min(FILLS.len() - 1)];
    let has_scratch = row.spills.scratch_loads + row.spills.scratch_stores > 0;
    let border = if has_scratch { ", color=red, penwidth=2" } else { "" };
    format!("label=\"{label}\", fillcolor=\"{fill}\"{border}")
}

/// Graphviz reads entities in a label, as well as escapes.
fn escaped(text: &str) -> String {
    printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

/// Writes one graph, unless there is no function.
pub fn write(out: &mut impl Write, clusters: impl Iterator<Item = Cluster>) -> io::Result<()> {
    let mut clusters = clusters.peekable();
    if clusters.peek().is_none() {
        return Ok(());
    }
    writeln!(out, "digraph code {{")?;
    writeln!(out, "  fontname=monospace;")?;
    writeln!(out, "  node [shape=box, style=filled, fontname=monospace, fontsize=10];")?;
    for (number, cluster) in clusters.enumerate() {
        writeln!(out, "  subgraph cluster_{number} {{\n    label=\"{}\";", cluster.title)?;
        for (index, attributes) in cluster.nodes.iter().enumerate() {
            writeln!(out, "    f{number}_b{index} [{attributes}];")?;
        }
        for Edge { from, to, attributes } in cluster.edges {
            writeln!(out, "    f{number}_b{from} -> f{number}_b{to}{attributes};")?;
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}
