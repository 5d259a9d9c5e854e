//! Shortening names that stand together, so that each keeps what tells it from the others.
//!
//! A name is cut into pieces, each a word with the punctuation before it. Sorted, the names form a
//! tree, and the pieces at which it forks are kept first.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::fit;

/// A longer word, such as a hash, is cut into several pieces.
const LONGEST_PIECE: usize = 14;
/// This much of a function's or a file's own name is kept before most of the forks.
const SHORTEST_STEM: usize = 5;
/// How often names that still read the same are shortened anew.
const ROUNDS: usize = 12;
const ARGUMENT_ENDS: [char; 3] = ['<', ',', '>'];

/// Each of `names` in `width` columns.
pub fn fit_apart(names: &[&str], width: usize) -> Vec<String> {
    let mut distinct = names.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    let mut short = shorten_all(&distinct, compact, width);
    if short.iter().any(|text| text.contains('…')) {
        short = shorten_all(&distinct, terse, width);
    }
    let places = names.iter().filter_map(|name| distinct.binary_search(name).ok());
    places.map(|index| short[index].clone()).collect()
}

/// Another text that reads the same as the one at `index`.
fn twin_of(texts: &[String], index: usize) -> Option<usize> {
    (0..texts.len()).find(|&other| other != index && texts[other] == texts[index])
}

fn shorten_all(names: &[&str], spell: fn(&str) -> String, width: usize) -> Vec<String> {
    let spellings = Vec::from_iter(names.iter().map(|name| spell(name)));
    let pieces = Vec::from_iter(spellings.iter().map(|name| pieces(name)));
    let mut short = Vec::from_iter(names.iter().map(|name| fit(name, width)));
    let is_unclear = |short: &[String], index: usize| {
        short[index] != names[index]
            && (short[index].contains('…') || twin_of(short, index).is_some())
    };
    let mut waiting = Vec::from_iter((0..names.len()).filter(|&index| is_unclear(&short, index)));
    let mut rivals = vec![Vec::new(); names.len()];
    for _ in 0..ROUNDS {
        for &index in &waiting {
            short[index] = shorten(&pieces, index, &rivals[index], width);
        }
        waiting.retain(|&index| {
            let twin = twin_of(&short, index);
            rivals[index].extend(twin);
            twin.is_some()
        });
    }
    short
}

/// `rivals` are the names that this one has been mistaken for.
fn shorten(names: &[Vec<&str>], index: usize, rivals: &[usize], width: usize) -> String {
    let own = &names[index];
    let fork = |other: &Vec<&str>| own.iter().zip(other).take_while(|(a, b)| a == b).count();
    let outline = Outline::of(own);
    let mut choice = Choice::new(own, outline.end, width);

    let mut forks = Vec::from_iter(names.iter().map(fork));
    forks.sort_unstable();
    forks.dedup();
    forks.retain(|&fork| fork < own.len());
    // In namespaces and folders, a fork says little if the stem differs too.
    let stem = &own[outline.stem.clone()];
    let has_namesake = |at: &usize| {
        names.iter().any(|other| fork(other) == *at && other[Outline::of(other).stem] == *stem)
    };
    forks.retain(|at| *at >= outline.stem.start || has_namesake(at));

    choice.keep_each(forks.last().copied());
    let latest_rivals = rivals.iter().rev().map(|&rival| fork(&names[rival]));
    choice.keep_each(latest_rivals.filter(|&at| at < own.len()));
    choice.keep_run(outline.stem.clone().take(pieces_for(stem, SHORTEST_STEM)));
    choice.keep_each(forks.iter().copied());
    choice.keep_run(outline.stem.clone());
    choice.keep_run(outline.stem.end..outline.end);
    if outline.is_path {
        choice.keep_folders(outline.stem.start);
    }
    choice.text()
}

/// How many of the first `pieces` it takes to fill `width` columns.
fn pieces_for(pieces: &[&str], width: usize) -> usize {
    (1..pieces.len())
        .find(|&count| pieces[..count].concat().width() >= width)
        .unwrap_or(pieces.len())
}

/// `name` without what takes room and tells nothing.
fn compact(name: &str) -> String {
    name.replace("(anonymous namespace)::", "").replace(", ", ",")
}

/// [`compact`], with `T` and `F` for a template's flags, `3` for its `(Kind)3`, and `3×int` for a
/// type that repeats: no single argument tells packs of different lengths apart.
fn terse(name: &str) -> String {
    let name = compact(name);
    let parts = Vec::from_iter(name.split_inclusive(ARGUMENT_ENDS));
    let mut text = String::new();
    for run in parts.chunk_by(|part, next| repeats_a_type(part, next)) {
        let part = run[run.len() - 1];
        let argument = part.trim_end_matches(ARGUMENT_ENDS);
        let after_cast = argument.strip_prefix('(').and_then(|cast| cast.split_once(')'));
        if run.len() > 1 {
            text += &format!("{}×", run.len());
        }
        text += match (argument, after_cast) {
            ("true", _) => "T",
            ("false", _) => "F",
            (_, Some((_, number))) if number.parse::<i64>().is_ok() => number,
            _ => argument,
        };
        text += &part[argument.len()..];
    }
    text
}

/// Each of the two is an argument with what ends it.
fn repeats_a_type(part: &str, next: &str) -> bool {
    let Some(argument) = part.strip_suffix(',') else { return false };
    let is_type = argument.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && !matches!(argument, "true" | "false");
    is_type && next.strip_suffix([',', '>']) == Some(argument)
}

fn pieces(name: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '=' | '×');
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut last = ' ';
    for (at, c) in name.char_indices() {
        let ends_word = is_word(last) && (!is_word(c) || (last.is_lowercase() && c.is_uppercase()));
        if at > start && (ends_word || matches!(c, '(' | '/') || at - start >= LONGEST_PIECE) {
            pieces.push(&name[start..at]);
            start = at;
        }
        last = c;
    }
    pieces.push(&name[start..]);
    pieces
}

/// The parts of a name, in pieces.
struct Outline {
    /// The function's own name, or the file's.
    stem: Range<usize>,
    /// Where the parameters start. They are left out with no mark.
    end: usize,
    is_path: bool,
}

impl Outline {
    fn of(pieces: &[&str]) -> Self {
        if let Some(last) = pieces.iter().rposition(|piece| is_in_path(piece)) {
            return Self { stem: last..pieces.len(), end: pieces.len(), is_path: true };
        }
        let stem_end = pieces.iter().position(|piece| piece.contains(['<', '(']));
        let stem_end = stem_end.unwrap_or(pieces.len());
        let stem_start = pieces[..stem_end].iter().rposition(|piece| piece.starts_with("::"));
        let mut depth = 0;
        let parameters = pieces.iter().position(|piece| {
            let is_outside = depth == 0;
            depth += piece.matches('<').count();
            depth = depth.saturating_sub(piece.matches('>').count());
            is_outside && piece.starts_with('(')
        });
        let end = parameters.unwrap_or(pieces.len());
        Self { stem: stem_start.unwrap_or(0)..stem_end, end, is_path: false }
    }
}

/// Whether `piece` starts a name in a folder or a package. A folder's last `/` starts none.
fn is_in_path(piece: &str) -> bool {
    piece.len() > 1 && piece.starts_with(['/', '\\', '!'])
}

/// The pieces that are kept of one name.
struct Choice<'a> {
    pieces: &'a [&'a str],
    /// Sorted indices.
    kept: Vec<usize>,
    end: usize,
    width: usize,
}

impl<'a> Choice<'a> {
    fn new(pieces: &'a [&'a str], end: usize, width: usize) -> Self {
        Self { pieces, kept: Vec::new(), end, width }
    }

    /// Keeps each piece that there is room for.
    fn keep_each(&mut self, indices: impl IntoIterator<Item = usize>) {
        for index in indices {
            self.keep(index);
        }
    }

    /// Keeps pieces until there is no room for one.
    fn keep_run(&mut self, mut indices: impl Iterator<Item = usize>) {
        indices.find(|&index| !self.keep(index));
    }

    /// Keeps the folders before the piece `end`, the last first, until one does not fit whole.
    fn keep_folders(&mut self, mut end: usize) {
        while end > 0 {
            let start = self.pieces[..end].iter().rposition(|piece| is_in_path(piece)).unwrap_or(0);
            let before = self.kept.clone();
            self.kept.extend(start..end);
            self.kept.sort_unstable();
            self.kept.dedup();
            if self.text().width() > self.width {
                self.kept = before;
                return;
            }
            end = start;
        }
    }

    fn keep(&mut self, index: usize) -> bool {
        let Err(place) = self.kept.binary_search(&index) else { return true };
        self.kept.insert(place, index);
        let fits = self.text().width() <= self.width;
        if !fits {
            self.kept.remove(place);
        }
        fits
    }

    /// What is kept, with `…` for each run of pieces that is not. Namespaces go with no mark.
    fn text(&self) -> String {
        let mut text = String::new();
        let mut next = 0;
        for &index in &self.kept {
            let piece = self.pieces[index];
            match piece.strip_prefix("::") {
                Some(name) if next == 0 => text += name,
                _ if index > next => text.extend(["…", piece.trim_start_matches('_')]),
                _ => text += piece,
            }
            next = index + 1;
        }
        if next < self.end { text + "…" } else { text }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::fit_apart;

    #[test]
    fn instances_keep_the_arguments_that_differ() {
        let names = [
            "ggml::flash_attn_ext_f16<256, 256, 8, 4, false, false>(char const*)",
            "ggml::flash_attn_ext_f16<256, 256, 16, 4, false, false>(char const*)",
            "ggml::flash_attn_ext_f16<256, 256, 16, 4, false, true>(char const*)",
            "scale(float*)",
        ];
        assert_eq!(
            fit_apart(&names, 28),
            [
                "flash_attn_ext_f16<256…,8…",
                "flash_attn_ext_f16…,16…,F…",
                "flash_attn_ext_f16…,16…,T…",
                "scale(float*)"
            ]
        );
    }

    #[test]
    fn instances_that_differ_in_many_arguments_all_read_differently() {
        let name = |n: u32| {
            let [fused, small] = [n & 1 > 0, n & 2 > 0];
            format!("mul_mat_vec<(ggml_type){}, {}, {fused}, {small}>(int)", n / 16, n / 4 % 4)
        };
        let names = Vec::from_iter((0..96).map(name));
        let short = fit_apart(&Vec::from_iter(names.iter().map(String::as_str)), 20);
        assert_eq!(short[37], "mul_mat_vec<2,1,T,F>");
        assert_eq!(BTreeSet::from_iter(short).len(), names.len());
    }

    #[test]
    fn packs_of_different_lengths_read_differently() {
        let name =
            |count| format!("broadcast_unravel<half{}>(int)", ", float const*".repeat(count));
        let names = Vec::from_iter((2..10).map(name));
        let short = fit_apart(&Vec::from_iter(names.iter().map(String::as_str)), 24);
        for (text, count) in short.iter().zip(2..) {
            assert!(text.contains(&format!("{count}×float")), "{text}");
        }
    }

    #[test]
    fn a_folder_is_kept_whole_or_not_at_all() {
        let names = ["a-1.0-py3-none-any.whl!lib/blas.so", "a-1.0-py3-none-any.whl!lib/fft.so"];
        assert_eq!(fit_apart(&names, 24), ["…!lib/blas.so", "…!lib/fft.so"]);
    }

    #[test]
    fn overloads_keep_a_parameter() {
        let names = ["fill(int, int, int, float*, long)", "fill(int, int, int, double*, long)"];
        assert_eq!(fit_apart(&names, 16), ["fill…,float", "fill…,double"]);
    }

    #[test]
    fn paths_keep_the_folder_that_differs() {
        let names =
            ["a.whl!hsa/gfx942/fmoe/silu/kernel.co", "a.whl!hsa/gfx950/fmoe/silu/kernel.co"];
        assert_eq!(fit_apart(&names, 24), ["…/gfx942…/silu/kernel.co", "…/gfx950…/silu/kernel.co"]);
    }
}
