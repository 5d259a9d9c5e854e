//! Short names for one library or for many.

use crate::render::names::{common_folder, fit};
use crate::render::text::list;

const MOST_NAMES: usize = 4;
/// Fewer are shown if they are long.
const NAMES_WIDTH: usize = 100;

/// `1 library`, `2 libraries`.
pub fn libraries(count: usize) -> String {
    format!("{count} {}", if count == 1 { "library" } else { "libraries" })
}

/// One library's path, or the count of several, their folder and the first few.
pub fn heading(names: &[&str]) -> String {
    if let [name] = names {
        return (*name).to_owned();
    }
    let folder = common_folder(names);
    let mut shown = Vec::new();
    let mut width = 0;
    for name in names.iter().take(MOST_NAMES).map(|name| fit(&name[folder.len()..], NAMES_WIDTH)) {
        width += name.chars().count();
        if width <= NAMES_WIDTH {
            shown.push(name);
        }
    }
    if shown.len() < names.len() {
        shown.push(format!("{} more", names.len() - shown.len()));
    }
    format!("{}: {}", counted(names), list(shown, "and"))
}

/// `12 libraries in lib/`.
pub fn counted(names: &[&str]) -> String {
    match common_folder(names) {
        "" => libraries(names.len()),
        folder => format!("{} in {folder}", libraries(names.len())),
    }
}
