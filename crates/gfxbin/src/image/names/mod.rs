//! Kernel names: demangling them, and choosing kernels by them.

#[cfg(feature = "demangle")]
mod cpp;
mod filter;
mod spelling;
pub(crate) mod wildcards;

pub use filter::KernelFilter;

/// Without a demangler, every name stays as it is.
#[cfg(not(feature = "demangle"))]
mod cpp {
    pub(super) fn demangle(_: &str, _: super::Detail) -> Option<String> {
        None
    }
}

/// What every mangled name of the Itanium C++ ABI starts with.
const MANGLED_PREFIX: &str = "_Z";
/// What the mangled name of an unnamed namespace starts with.
pub(crate) const ANONYMOUS_NAMESPACE: &str = "_GLOBAL__N";

/// How much of a function's declaration to spell.
#[derive(Clone, Copy)]
enum Detail {
    Signature,
    /// With template arguments, but no parameters and no return type.
    NameOnly,
}

/// The C++ spelling of a mangled name. Any other name is returned as it is.
///
/// The spelling is LLVM's, but for rare constructs, so key on mangled names and demangle only for
/// display.
///
/// ```
/// assert_eq!(gfxbin::demangle("_Z5scalePfi"), "scale(float*, int)");
/// assert_eq!(gfxbin::demangle("scale"), "scale");
/// ```
pub fn demangle(name: &str) -> String {
    try_demangle(name, Detail::Signature).unwrap_or_else(|| name.to_owned())
}

/// The demangled name up to its template arguments or parameters: what all instances share.
pub fn template_name(name: &str) -> String {
    if let Some(template) = leading_identifiers(name) {
        return template;
    }
    let symbol = name.split('.').next().unwrap_or(name);
    match function_name(symbol) {
        Some(function) => function.split('<').next().unwrap_or_default().to_owned(),
        None => name.to_owned(),
    }
}

/// The demangled name with its template arguments, and without parameters or return type.
pub(crate) fn function_name(name: &str) -> Option<String> {
    try_demangle(name, Detail::NameOnly)
}

/// The type of each parameter, if `name` is mangled.
pub(crate) fn parameter_types(name: &str) -> Option<Vec<String>> {
    let signature = try_demangle(name.split('.').next()?, Detail::Signature)?;
    let list = signature.strip_suffix(')')?;
    let mut types = Vec::new();
    let mut end = list.len();
    let mut depth = 0_usize;
    // From the end, since a name can have brackets too: `(anonymous namespace)::fill(int)`.
    for (at, c) in list.char_indices().rev() {
        match c {
            ',' | '(' if depth == 0 => {
                types.push(list[at + 1..end].trim().to_owned());
                end = at;
                if c == '(' {
                    return Some(types.into_iter().rev().filter(|it| !it.is_empty()).collect());
                }
            }
            ')' | '>' | ']' | '}' => depth += 1,
            '(' | '<' | '[' | '{' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

/// The usual case of [`template_name`], without the cost of demangling kilobytes of arguments.
fn leading_identifiers(name: &str) -> Option<String> {
    let encoding = name.strip_prefix(MANGLED_PREFIX)?;
    // A `<nested-name>` is `N`, its scopes, and `E`. Template arguments start with `I`.
    let is_nested = encoding.starts_with('N');
    let mut rest = encoding.strip_prefix('N').unwrap_or(encoding);
    let mut identifiers = Vec::new();
    loop {
        // `L` marks internal linkage.
        rest = rest.strip_prefix('L').unwrap_or(rest);
        let identifier = take_source_name(&mut rest)?;
        let is_anonymous = identifier.starts_with(ANONYMOUS_NAMESPACE);
        identifiers.push(if is_anonymous { "(anonymous namespace)" } else { identifier });
        if !is_nested || rest.starts_with(['I', 'E']) {
            return Some(identifiers.join("::"));
        }
    }
}

/// Takes a `<source-name>` off the start of `text`: a length, and an identifier of that length.
fn take_source_name<'a>(text: &mut &'a str) -> Option<&'a str> {
    let (length, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let (identifier, rest) = rest.split_at_checked(length.parse().ok()?)?;
    *text = rest;
    Some(identifier)
}

fn try_demangle(name: &str, detail: Detail) -> Option<String> {
    // Without this, a C name such as `f` would be read as a type.
    if !name.starts_with(MANGLED_PREFIX) {
        return None;
    }
    // `-fgpu-rdc` adds `.intern.HASH` to a static kernel's name, which the demangler cannot read.
    let (symbol, suffix) = name.split_at(name.find('.').unwrap_or(name.len()));
    let text = spelling::respell(&cpp::demangle(symbol, detail)?);
    Some(if suffix.is_empty() { text } else { format!("{text} ({suffix})") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_spelling_matches() {
        let name = "_Z4gemmILi16ELi8EEvPf";
        assert!(KernelFilter::new(["gemm<16, 8>"]).matches(name));
        assert!(KernelFilter::new(["other", "ILi16E"]).matches(name));
        assert!(!KernelFilter::new(["gemm,other"]).matches(name));
    }

    #[test]
    fn names_are_spelt_as_llvm_spells_them() {
        for (name, spelling) in [
            ("_Z1fILj256ELm3ELln1ELy7ELb1EEvv", "void f<256u, 3ul, -1l, 7ull, true>()"),
            ("_Z1fI1AI1BIiEEEvv", "void f<A<B<int>>>()"),
            ("_Z1fIiJEEvT_DpT0_", "void f<int>(int)"),
            ("_Z1fI1AEvPNT_4typeE", "void f<A>(A::type*)"),
            ("_ZL1fPi.intern.863f79a0dd4c77e4", "f(int*) (.intern.863f79a0dd4c77e4)"),
            ("_Z1fPFvlEM1Ai", "f(void (*)(long), int A::*)"),
        ] {
            assert_eq!(demangle(name), spelling);
        }
        assert!(KernelFilter::new(["f<A<B<int> > >"]).matches("_Z1fI1AI1BIiEEEvv"));
    }

    #[test]
    fn instances_share_their_template_name() {
        for (name, template) in [
            ("_ZL4gemmILi16EEvPf", "gemm"),
            ("_ZN7rocprim4scanILi256EfEEvPT0_", "rocprim::scan"),
            ("_ZN12_GLOBAL__N_1L4fillEPf", "(anonymous namespace)::fill"),
            ("_ZSt4sortIPfEvT_S1_", "std::sort"),
            ("plain<c>", "plain<c>"),
            ("_Z99short", "_Z99short"),
        ] {
            assert_eq!(template_name(name), template);
        }
    }

    #[test]
    fn parameters_are_split_at_their_own_commas() {
        let types = |name| parameter_types(name).map(|types| types.join("; "));
        assert_eq!(
            types("_ZN12_GLOBAL__N_11fE1AIifEPFviiE").unwrap(),
            "A<int, float>; void (*)(int, int)"
        );
        assert_eq!(types("_ZL1fPKf.intern.1a").unwrap(), "float const*");
        assert_eq!(parameter_types("_Z1fv"), Some(Vec::new()));
        assert_eq!(types("plain"), None);
    }

    #[test]
    fn a_name_that_expands_without_end_stays_mangled() {
        let doublings: String =
            ('0'..='9').chain('A'..='Y').map(|s| format!("S_IS{s}_S{s}_E")).collect();
        let name = format!("_Z1f1AIiiE{doublings}");
        assert!(demangle(&name[..30]).contains("A<A<int, int>, A<int, int>>"));
        assert_eq!(demangle(&name), name);
    }
}
