//! Globs for kernels' names, in which a `*` may also be that of a pointer.

use glob::Pattern;

use super::spelling::respell;
use super::{demangle, function_name, template_name};

/// After one of these, a `*` makes a pointer.
const TYPE_WORDS: [&str; 15] = [
    "const", "volatile", "restrict", "void", "bool", "char", "short", "int", "long", "unsigned",
    "half", "__half", "_Float16", "float", "double",
];

/// Whether `text` has a wildcard. `float*` and `char const**` have none.
pub(super) fn is_glob(text: &str) -> bool {
    let is_wildcard = |(at, _)| {
        let before: &str = text[..at].trim_end_matches(['*', ' ']);
        let word = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next();
        !word.is_some_and(|word| TYPE_WORDS.contains(&word))
    };
    text.contains(['?', '[']) || text.match_indices('*').any(is_wildcard)
}

/// `text` as a glob. One with an unclosed `[` matches only itself.
pub(crate) fn pattern(text: &str) -> Pattern {
    let mut text = respell(text);
    // To the library, two stars stand for folders.
    while text.contains("**") {
        text = text.replace("**", "*");
    }
    Pattern::new(&text).or_else(|_| Pattern::new(&Pattern::escape(&text))).unwrap_or_default()
}

/// Whether `pattern` matches all of the mangled `name`, or all of the demangled one. That may be
/// without its namespaces, its parameters or its template arguments.
pub(crate) fn matches_name(pattern: &Pattern, name: &str) -> bool {
    if pattern.matches(name) {
        return true;
    }
    let Some(function) = function_name(name) else { return false };
    let template = template_name(name);
    let namespaces = template.rfind("::").map_or("", |at| &template[..at + "::".len()]);
    let signature = demangle(name);
    let signature = signature.strip_prefix("void ").unwrap_or(&signature);
    [&template, &function, signature].into_iter().any(|spelling| {
        pattern.matches(spelling)
            || spelling.strip_prefix(namespaces).is_some_and(|bare| pattern.matches(bare))
    })
}

#[cfg(test)]
mod tests {
    use crate::image::KernelFilter;

    fn keeps(text: &str, name: &str) -> bool {
        KernelFilter::new([text]).matches(name)
    }

    #[test]
    fn a_glob_matches_a_whole_name() {
        // ns::gemm_f16<16, 8>(float*)
        let name = "_ZN2ns8gemm_f16ILi16ELi8EEEvPf";
        for glob in
            ["gemm*", "*_f16", "ns::*", "gemm_f??<*, 8>", "*mm*(float*)", "_ZN2ns**", "*f1[68]"]
        {
            assert!(keeps(glob, name), "{glob}");
        }
        for glob in ["emm*", "*_f1", "gemm*<8*", "gemm[", "?"] {
            assert!(!keeps(glob, name), "{glob}");
        }
    }

    #[test]
    fn a_pointer_is_no_wildcard() {
        assert!(keeps("float*", "_Z5scalePf") && keeps("Tile*", "_Z5scaleP4Tile"));
        assert!(!keeps("float*", "_Z13float_to_halfi"));
        assert!(keeps("float?*", "_Z13float_to_halfi"));
    }
}
