//! Imports run one way: each folder of `src` uses only those before it.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 19] = [
    "base",
    "io",
    "target",
    "install",
    "metadata",
    "format",
    "code_object",
    "code",
    "asm",
    "source",
    "image",
    "walk",
    "runtime",
    "disasm",
    "analysis",
    "bundle",
    "rewrite",
    "edit",
    "report",
];

fn sources(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// The lines of a module `depth` levels below the crate's root that reach a later layer than
/// `layer`, or that reach the root, whose re-exports would hide which layer they use.
fn upward_lines(source: &str, layer: usize, depth: usize) -> Vec<&str> {
    let to_root = "super::".repeat(depth);
    let runs_upward = |line: &&str| {
        let mut imported = line.split("crate::").skip(1).map(first_segment);
        imported.any(|name| !LAYERS[..=layer].contains(&name))
            || line.contains(&to_root) && !is_in_inline_module(line)
    };
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.filter(runs_upward).collect()
}

/// There, as in `mod tests`, the first `super` is the file's own module.
fn is_in_inline_module(line: &str) -> bool {
    line.starts_with("    use super::") && !line.contains("super::super")
}

fn first_segment(path: &str) -> &str {
    path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

#[test]
fn no_import_runs_upward() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for path in sources(&root) {
        let relative = path.strip_prefix(&root).unwrap();
        // These two only export what the layers have.
        if relative == "lib.rs" || relative == "plumbing.rs" {
            continue;
        }
        let layer = LAYERS.iter().position(|layer| relative.starts_with(layer));
        let layer = layer.unwrap_or_else(|| panic!("{} is in no layer", relative.display()));
        let depth = relative.components().count() - usize::from(relative.ends_with("mod.rs"));
        for line in upward_lines(&fs::read_to_string(&path).unwrap(), layer, depth) {
            faults.push(format!("{}: {}", relative.display(), line.trim()));
        }
    }
    assert!(faults.is_empty(), "imports that run upward:\n{}", faults.join("\n"));
}

#[test]
fn each_way_of_reaching_upward_is_seen() {
    let io = 1;
    for line in ["use crate::walk::Walk;", "use crate::{Error, Span};", "super::super::walk::f()"] {
        assert_eq!(upward_lines(line, io, 2), [line]);
    }
    let downward = "use crate::base::Error;\nuse super::Bytes;\n/// [`Walk`](crate::Walk)";
    assert!(upward_lines(downward, io, 2).is_empty());
}
