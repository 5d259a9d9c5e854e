//! The kernels and GPUs against which nothing is held.

use super::{Inventory, KernelChange, Sides, gpus};
use crate::image::KernelFilter;
use crate::target::TargetId;

/// The rules of [`Policy::ignore`](super::Policy::ignore), ready for matching.
pub(super) struct Ignored {
    names: KernelFilter,
    /// The rules that read as a target.
    targets: Vec<TargetId>,
}

impl Ignored {
    pub fn new(rules: &[String]) -> Self {
        // A blank, as unset variables leave one, is in most demangled names.
        let rules = rules.iter().filter(|rule| !rule.trim().is_empty());
        Self {
            targets: rules.clone().filter_map(|rule| rule.parse().ok()).collect(),
            names: KernelFilter::new(rules),
        }
    }

    pub fn has_kernel(&self, kernel: &KernelChange) -> bool {
        let mut targets = kernel.target.iter().chain(&kernel.old_target);
        if targets.any(|target| self.has_target(target)) {
            return true;
        }
        self.names.matches_variant(kernel.variant.as_ref())
            || (!self.names.texts().is_empty() && self.names.matches(&kernel.name))
    }

    /// A rule that leaves a feature out is about both of its settings.
    pub fn has_target(&self, target: &TargetId) -> bool {
        self.targets.iter().any(|rule| rule.serves(target))
    }

    /// The rules that match no kernel and no GPU of either build.
    pub fn unmatched(&self, builds: Sides<&Inventory>) -> Vec<String> {
        if self.names.texts().is_empty() {
            return Vec::new();
        }
        let targets = builds.both().flat_map(|build| &build.survey.targets);
        let gpus: Vec<_> =
            targets.clone().flat_map(gpus::devices).chain(targets.cloned()).collect();
        let mut others = Vec::new();
        for rule in self.names.texts() {
            let target = rule.parse::<TargetId>();
            let names_a_gpu = target.is_ok_and(|target| gpus.iter().any(|gpu| target.serves(gpu)));
            if !names_a_gpu {
                others.push(rule);
            }
        }
        KernelFilter::new(others).unmatched(builds.both().flat_map(|build| build.names()))
    }
}

/// The rule on a line of an ignore file, without its comment.
pub(super) fn rule_of(line: &str) -> &str {
    for (at, _) in line.match_indices('#') {
        let before = &line[..at];
        if !is_lambda_number(before, &line[at + 1..]) {
            return before.trim();
        }
    }
    line.trim()
}

/// Whether the `#` between these texts is that of a demangled `{lambda()#1}`.
fn is_lambda_number(before: &str, after: &str) -> bool {
    let after_number = after.trim_start_matches(|c: char| c.is_ascii_digit());
    before.ends_with(|c: char| !c.is_whitespace())
        && after_number.len() < after.len()
        && (after_number.is_empty() || after_number.starts_with('}'))
}

#[cfg(test)]
mod tests {
    use super::rule_of;

    #[test]
    fn a_comment_ends_a_rule_but_a_lambdas_number_does_not() {
        for (line, rule) in [
            ("  fir<144>   # known", "fir<144>"),
            ("fir<144>#known", "fir<144>"),
            ("fir\t#12", "fir"),
            ("# 1 kernel", ""),
            ("run<{lambda()#2}> # see #3", "run<{lambda()#2}>"),
        ] {
            assert_eq!(rule_of(line), rule);
        }
    }
}
