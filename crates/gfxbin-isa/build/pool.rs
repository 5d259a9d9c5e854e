//! Arrays that hold each distinct item once.
//!
//! Items refer to each other by index and never by pointer, so the program has nothing to
//! relocate when it starts.

use std::collections::HashMap;

/// An array of Rust expressions.
#[derive(Default)]
pub struct Pool {
    items: Vec<String>,
    starts: HashMap<Vec<String>, usize>,
}

impl Pool {
    /// The index of an item, which is added if it is new.
    pub fn index(&mut self, item: String) -> usize {
        self.start(vec![item])
    }

    /// The `Span` expression for consecutive items.
    pub fn span(&mut self, items: Vec<String>) -> String {
        let len = items.len();
        format!("Span({},{len})", self.start(items))
    }

    /// The index of the first of consecutive items.
    pub fn start(&mut self, items: Vec<String>) -> usize {
        *self.starts.entry(items).or_insert_with_key(|items| {
            self.items.extend_from_slice(items);
            self.items.len() - items.len()
        })
    }

    pub fn render(&self, name: &str, item_type: &str) -> String {
        let len = self.items.len();
        let items = self.items.join(",\n");
        format!("pub(super) static {name}: [{item_type}; {len}] = [\n{items}];\n")
    }
}

/// All text, end to end.
#[derive(Default)]
pub struct Strings {
    all: String,
    starts: HashMap<String, usize>,
}

impl Strings {
    /// The `Text` expression for a string.
    pub fn text(&mut self, text: &str) -> String {
        if text.is_empty() {
            return "Text(0)".to_owned();
        }
        let start = *self.starts.entry(text.to_owned()).or_insert_with(|| {
            self.all.push_str(text);
            self.all.len() - text.len()
        });
        let len = u8::try_from(text.len()).expect("a text of at most 255 bytes");
        format!("Text({})", start << 8 | usize::from(len))
    }

    /// The padding lets the printer copy a fixed number of bytes from the start of any text.
    pub fn render(&self, name: &str) -> String {
        format!("pub(super) static {name}: &str = {:?};\n", self.all.clone() + &" ".repeat(32))
    }
}
