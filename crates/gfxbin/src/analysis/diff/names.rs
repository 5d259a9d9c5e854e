//! A kernel's name without the parts that can change while it stays the same kernel.

use std::borrow::Cow;

use crate::image::names::{ANONYMOUS_NAMESPACE, function_name, template_name};

/// An OpenMP kernel is called `__omp_offloading_<device>_<file>_<function>_l<line>`.
const OPENMP_PREFIX: &str = "__omp_offloading_";

/// clang and LLVM put one of these and a hash after the name of what is static or is made external.
const HASH_MARKS: [&str; 6] = [".intern.", ".static.", ".anon.", "__intern", ".llvm.", ".__uniq."];

/// `name` without the part that changes whenever its source file moves or is built anew.
pub(super) fn without_unit_hash(name: &str) -> Cow<'_, str> {
    if let Some(rest) = name.strip_prefix(OPENMP_PREFIX)
        && let Some(function) = rest.splitn(3, '_').nth(2)
    {
        return format!("{OPENMP_PREFIX}{function}").into();
    }
    let mut stable = name;
    while let Some(shorter) = without_last_hash(stable) {
        stable = shorter;
    }
    stable.into()
}

/// Like [`without_unit_hash`], but still a name that has the same identity.
pub(super) fn with_neutral_hash(name: &str) -> Cow<'_, str> {
    match without_unit_hash(name) {
        Cow::Owned(openmp) => openmp.replacen(OPENMP_PREFIX, "__omp_offloading_0_0_", 1).into(),
        stable => stable,
    }
}

fn without_last_hash(name: &str) -> Option<&str> {
    let before_hash = name.trim_end_matches(|c: char| c.is_ascii_hexdigit() || c == '_');
    HASH_MARKS.iter().find_map(|mark| before_hash.strip_suffix(mark))
}

/// The name with its template arguments, and without what an edit of its signature changes.
pub(super) fn without_parameters(name: &str) -> String {
    let stable = without_unit_hash(name);
    match function_name(&stable) {
        Some(function) => without_version_namespaces(&function),
        None => without_version_namespaces(without_line(&stable)),
    }
}

/// A quick [`without_parameters`] that also leaves out the template arguments.
pub(super) fn without_arguments(name: &str) -> String {
    let stable = without_unit_hash(name);
    without_version_namespaces(&template_name(without_line(&stable)))
}

/// Whether the kernel is static or in an unnamed namespace, so that another unit's kernel of this
/// name is another kernel.
pub(super) fn has_internal_linkage(name: &str) -> bool {
    let template = template_name(name);
    let identifier = template.rsplit("::").next().unwrap_or_default();
    let mangled_as_static = format!("L{}{identifier}", identifier.len());
    name.contains(ANONYMOUS_NAMESPACE) || name.contains(&mangled_as_static)
}

fn without_version_namespaces(name: &str) -> String {
    let scopes: Vec<_> = name.split("::").filter(|scope| !is_version_namespace(scope)).collect();
    scopes.join("::")
}

/// Libraries put their ABI's version in an inline namespace: `std::__1`, `rocprim::ROCPRIM_400000_NS`.
fn is_version_namespace(scope: &str) -> bool {
    let is_library_version = scope.ends_with("_NS")
        && scope.contains(|c: char| c.is_ascii_digit())
        && scope.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_library_version || ["__1", "__2", "__cxx11"].contains(&scope)
}

/// An OpenMP kernel's name ends with the line of its construct.
fn without_line(name: &str) -> &str {
    if !name.starts_with(OPENMP_PREFIX) {
        return name;
    }
    name.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix("_l").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_known_without_its_parameters() {
        for (name, function, internal) in [
            ("_Z3firILi16EEvPfi", "fir<16>", false),
            ("_ZL3firPfj", "fir", true),
            ("_ZN2nsL3firEPf", "ns::fir", true),
            ("_ZL3firPf.intern.1a", "fir", true),
            ("__omp_offloading_fd00_1a2b_main_l12", "__omp_offloading_main", false),
            ("_Z1fINSt3__17complexIfEEEvv", "f<std::complex<float>>", false),
            ("_ZN7rocprim17ROCPRIM_400000_NS4scanEv", "rocprim::scan", false),
            ("fir_l12", "fir_l12", false),
        ] {
            assert_eq!(without_parameters(name), function);
            assert_eq!(has_internal_linkage(name), internal, "{name}");
        }
    }
}
