//! Expanding `*` and `?`, which the shells of Windows leave to each program.
//!
//! Only operands are expanded, so that `--target gfx11*` never names a file. Quotes cannot tell the
//! two apart, since PowerShell removes them.

use std::env;
use std::ffi::{OsStr, OsString};

use glob::MatchOptions;

pub fn arguments(grammar: fn() -> clap::Command) -> Vec<OsString> {
    let words: Vec<OsString> = env::args_os().collect();
    let mut expanded = Vec::new();
    for (index, word) in words.iter().cloned().enumerate() {
        if pattern(&word).is_some() && ends_with_operand(grammar, &words[..=index]) {
            expanded.extend(expand(word));
        } else {
            expanded.push(word);
        }
    }
    expanded
}

pub fn stand_in_arguments() -> Vec<OsString> {
    env::args_os().skip(1).flat_map(expand).collect()
}

/// Whether the last of `words` belongs to no flag.
fn ends_with_operand(grammar: fn() -> clap::Command, words: &[OsString]) -> bool {
    count_operands(grammar(), words) > count_operands(grammar(), &words[..words.len() - 1])
}

/// `words` are only the start of a command line, so something may seem missing.
fn count_operands(grammar: clap::Command, words: &[OsString]) -> usize {
    let mut grammar = grammar.ignore_errors(true);
    let Ok(matches) = grammar.try_get_matches_from_mut(words) else { return 0 };
    let Some((name, matches)) = matches.subcommand() else { return 0 };
    let positionals = grammar.find_subcommand(name).into_iter().flat_map(|it| it.get_positionals());
    positionals.filter_map(|operand| matches.get_raw(operand.get_id().as_str())).flatten().count()
}

/// The paths that `word` matches, in order; or `word` itself, if there is none.
fn expand(word: OsString) -> Vec<OsString> {
    let any_case = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
    let paths = pattern(&word).and_then(|pattern| glob::glob_with(&pattern, any_case).ok());
    let paths: Vec<OsString> = paths.into_iter().flatten().flatten().map(Into::into).collect();
    if paths.is_empty() { vec![word] } else { paths }
}

/// `word` as `glob` reads it, if it has a wildcard. Brackets are plain characters on Windows.
fn pattern(word: &OsStr) -> Option<String> {
    let word = word.to_str()?;
    let has_wildcard = word.trim_start_matches(r"\\?\").contains(['*', '?']);
    has_wildcard.then(|| word.replace('[', "[[]"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::{OsString, ends_with_operand};

    #[test]
    fn a_word_is_an_operand_by_its_place() {
        for (line, is_operand) in [
            ("ls gfx11*", true),
            ("ls gfx11* --target gfx11*", false),
            ("ls gfx11* -t gfx11* gfx11*", true),
            ("ls --json -k a* b*", true),
            ("ls -kb*", false),
            ("diff *.co", true),
            ("diff old.co *.co", true),
            ("slim --keep gfx11*", false),
            ("slim --keep gfx11* lib*.so", true),
            ("runs-on gfx942 *.dll", true),
            ("readelf -h s*.co", true),
        ] {
            let words =
                Vec::from_iter(["gfxbin"].into_iter().chain(line.split(' ')).map(OsString::from));
            assert_eq!(ends_with_operand(crate::Cli::command, &words), is_operand, "{line}");
        }
    }
}
