//! Choosing some GPUs out of many.

use std::fmt;
use std::str::FromStr;

use wildmatch::WildMatch;

use crate::{Error, Result, TargetId};

/// A list of processors, target IDs and globs. The empty filter keeps everything.
///
/// ```
/// use gfxbin::{TargetFilter, TargetId};
///
/// let filter: TargetFilter = "gfx90a, gfx942:xnack+, gfx11*".parse()?;
/// let keeps = |target| filter.matches(Some(&TargetId::from_stored(target)));
/// assert!(keeps("gfx90a:xnack-") && keeps("gfx942:xnack+") && keeps("gfx1151"));
/// assert!(!keeps("gfx942") && !keeps("gfx1030"));
/// # Ok::<(), gfxbin::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct TargetFilter(Vec<Pattern>);

#[derive(Clone, Debug)]
struct Pattern {
    glob: WildMatch,
    /// Without features, a pattern is about the processor alone.
    has_features: bool,
}

impl TargetFilter {
    /// A filter that keeps what any of the comma-separated `lists` names.
    pub fn new(lists: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut patterns = Vec::new();
        for list in lists {
            let list = list.as_ref();
            for text in list.strip_suffix(',').unwrap_or(list).split(',') {
                let target = match text.contains(['*', '?']) {
                    true => TargetId::from_stored(text.trim()),
                    false => text.parse()?,
                };
                let glob = WildMatch::new_case_insensitive(target.as_str());
                patterns.push(Pattern { glob, has_features: target.features().next().is_some() });
            }
        }
        Ok(Self(patterns))
    }

    /// Whether this filter keeps everything.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether code for `target` is kept. Code with no known target passes only the empty filter.
    pub fn matches(&self, target: Option<&TargetId>) -> bool {
        let Some(target) = target else { return self.is_empty() };
        self.is_empty()
            || self.0.iter().any(|Pattern { glob, has_features }| {
                glob.matches(target.as_str())
                    || (!has_features && glob.matches(target.processor_name()))
            })
    }

    /// The canonical spelling of each pattern.
    pub fn patterns(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|pattern| pattern.glob.to_string())
    }
}

impl FromStr for TargetFilter {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self> {
        Self::new([list])
    }
}

impl fmt::Display for TargetFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.patterns().collect::<Vec<_>>().join(", "))
    }
}
