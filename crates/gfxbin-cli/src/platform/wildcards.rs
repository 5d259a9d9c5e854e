//! Expanding `*` and `?`, which the shells of Windows leave to each program.
//!
//! Only operands are expanded, so that `--target gfx11*` never names a file. Quotes cannot tell the
//! two apart, since PowerShell removes them.

use std::env;
use std::ffi::{OsStr, OsString};

use glob::MatchOptions;

pub fn arguments(grammar: fn() -> clap::Command) -> Vec<OsString> {
    let words: Vec<OsString> = env::args_os().collect();
    if !words.iter().any(|word| pattern(word).is_some()) {
        return words;
    }
    let operands = operands(grammar(), &words);
    let expanded = words.into_iter().flat_map(|word| match operands.contains(&word) {
        true => expand(word),
        false => vec![word],
    });
    expanded.collect()
}

pub fn stand_in_arguments() -> Vec<OsString> {
    env::args_os().skip(1).flat_map(expand).collect()
}

/// The words that belong to no flag. One pattern may stand for several, so some may seem missing.
fn operands(grammar: clap::Command, words: &[OsString]) -> Vec<OsString> {
    let mut grammar = grammar.ignore_errors(true);
    let Ok(matches) = grammar.try_get_matches_from_mut(words) else { return Vec::new() };
    let Some((name, matches)) = matches.subcommand() else { return Vec::new() };
    let positionals = grammar.find_subcommand(name).into_iter().flat_map(|it| it.get_positionals());
    let values = positionals.filter_map(|operand| matches.get_raw(operand.get_id().as_str()));
    values.flatten().map(OsStr::to_owned).collect()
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
