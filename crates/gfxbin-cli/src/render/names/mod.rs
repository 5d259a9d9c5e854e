//! Kernel names for people: demangled once each, and shortened to what tells them apart.

mod apart;

use foldhash::HashMap;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use self::apart::fit_apart;
use super::table::Cell;

/// What ends a folder or a package in a path.
pub const SEPARATORS: [char; 3] = ['/', '\\', '!'];

/// Demangled names as table cells. A library has each name once for every GPU.
#[derive(Default)]
pub struct Names(HashMap<String, Cell>);

impl Names {
    pub fn cell(&mut self, mangled: String) -> Cell {
        self.0.entry(mangled).or_insert_with_key(|mangled| Cell::new(display(mangled))).clone()
    }
}

/// The demangled name. Every kernel returns void, but only templates say so.
pub fn display(mangled: &str) -> String {
    let name = gfxbin::demangle(mangled);
    name.strip_prefix("void ").map(str::to_owned).unwrap_or(name)
}

/// [`display`], with the name of the kernel's variant. That often starts with the kernel's own.
pub fn with_variant(mangled: &str, variant: Option<impl AsRef<str>>) -> String {
    match variant.as_ref().map(AsRef::as_ref) {
        None => display(mangled),
        Some(variant) if variant.starts_with(mangled) => variant.to_owned(),
        Some(variant) => format!("{}<{variant}>", display(mangled)),
    }
}

/// Shortens a name or a path to `width` columns. The parameters go first, then the namespaces, then
/// the template arguments from the innermost out, and last the start.
pub fn fit(name: &str, width: usize) -> String {
    const MAX_DEPTH: usize = 3;
    if name.len() <= width {
        return name.to_owned();
    }
    let qualified = collapse(&name.replace("(anonymous namespace)::", ""), MAX_DEPTH);
    if qualified.width() <= width {
        return qualified;
    }
    let bare = without_namespaces(&qualified);
    for depth in (1..=MAX_DEPTH).rev() {
        let shallower = collapse(&bare, depth);
        if shallower.width() <= width {
            return shallower;
        }
    }
    let shortest = collapse(&bare, 0);
    if shortest.width() <= width {
        let start: String = take_columns(collapse(&bare, 1).chars(), width - 2).collect();
        return start + "…>";
    }
    let tail: Vec<char> = take_columns(shortest.chars().rev(), width.saturating_sub(1)).collect();
    ['…'].into_iter().chain(tail.into_iter().rev()).collect()
}

/// The longest start of all the `paths` that ends a folder or a package.
pub fn common_folder<'a>(paths: &[&'a str]) -> &'a str {
    let first = paths.first().copied().unwrap_or_default();
    let mut folders = first.rmatch_indices(SEPARATORS).map(|(at, _)| &first[..=at]);
    folders.find(|folder| paths.iter().all(|path| path.starts_with(folder))).unwrap_or_default()
}

fn take_columns(text: impl Iterator<Item = char>, mut room: usize) -> impl Iterator<Item = char> {
    text.take_while(move |c| {
        let Some(left) = room.checked_sub(c.width().unwrap_or(0)) else { return false };
        room = left;
        true
    })
}

fn without_namespaces(name: &str) -> String {
    let (qualifiers, last) = name.rsplit_once("::").unwrap_or(("", name));
    let is_identifier = |c: char| c.is_alphanumeric() || c == '_';
    qualifiers.split("::").map(|part| part.trim_end_matches(is_identifier)).chain([last]).collect()
}

/// `name` without its parameters, and with `…` for what is inside more than `max_depth` brackets.
fn collapse(name: &str, max_depth: usize) -> String {
    let mut short = String::new();
    let mut depth = 0;
    for c in name.chars() {
        match c {
            '(' if depth == 0 && name.ends_with(')') => break,
            '>' | ')' if depth > 0 => depth -= 1,
            _ => {}
        }
        if depth <= max_depth {
            short.push(c);
        }
        if matches!(c, '<' | '(') {
            depth += 1;
            if depth == max_depth + 1 {
                short.push('…');
            }
        }
    }
    short
}

#[cfg(test)]
mod tests {
    use super::fit;

    #[test]
    fn the_least_telling_parts_go_first() {
        let name = "rocprim::scan<config<256, 4>, float>(float const*, float*)";
        assert_eq!(fit(name, 60), name);
        assert_eq!(fit(name, 40), "rocprim::scan<config<256, 4>, float>");
        assert_eq!(fit(name, 32), "scan<config<256, 4>, float>");
        assert_eq!(fit(name, 24), "scan<config<…>, float>");
        assert_eq!(fit(name, 12), "scan<confi…>");
        assert_eq!(fit(name, 6), "…an<…>");
        assert_eq!(fit("/opt/rocm/lib/librocblas.so", 15), "…/librocblas.so");
    }
}
