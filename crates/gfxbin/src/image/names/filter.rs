//! Choosing kernels by their names.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use glob::Pattern;

use super::spelling::respell;
use super::{demangle, wildcards};
use crate::base::Result;
use crate::image::{Image, Variant};

/// For each mangled name that had to be demangled, whether it is kept.
type Verdicts = HashMap<Box<str>, bool>;

/// Keeps kernels whose mangled or demangled name contains any of some texts, and those of a
/// [`Variant`] whose name does. The default keeps all.
///
/// A text with `*`, `?` or `[…]` is also tried as a glob for the whole name, with or without its
/// namespaces, template arguments and parameters. The `*` of `float*` is only a pointer's.
#[derive(Clone, Debug, Default)]
pub struct KernelFilter {
    texts: Vec<String>,
    globs: Vec<Pattern>,
    /// A library has each name once for every GPU, and demangling is slow.
    verdicts: Arc<Mutex<Verdicts>>,
}

impl KernelFilter {
    /// A filter for these texts. They are matched as they are, but GNU's `> >` stands for `>>`.
    pub fn new(texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let texts: Vec<String> = texts.into_iter().map(Into::into).collect();
        let globs = texts.iter().filter(|text| wildcards::is_glob(text));
        let globs = globs.map(|text| wildcards::pattern(text)).collect();
        Self { texts, globs, ..Self::default() }
    }

    /// The texts; none if this filter keeps everything.
    pub fn texts(&self) -> &[String] {
        &self.texts
    }

    /// Whether the kernel with this mangled name is kept.
    pub fn matches(&self, name: &str) -> bool {
        if self.texts.is_empty() || self.texts.iter().any(|text| name.contains(text)) {
            return true;
        }
        if let Some(&is_kept) = self.verdicts().get(name) {
            return is_kept;
        }
        let demangled = demangle(name);
        let is_kept = self.texts.iter().any(|text| demangled.contains(&respell(text)))
            || self.globs.iter().any(|glob| wildcards::matches_name(glob, name));
        self.verdicts().insert(name.into(), is_kept);
        is_kept
    }

    /// Whether every kernel of this variant is kept, for the variant's name.
    pub fn matches_variant(&self, variant: Option<&Variant>) -> bool {
        variant.map(Variant::name).is_some_and(|name| {
            self.texts.iter().any(|text| name.contains(text))
                || self.globs.iter().any(|glob| glob.matches(name))
        })
    }

    /// The filter for the kernels of `image`: one that keeps all, if this one names its variant.
    pub fn for_image(&self, image: &Image) -> Cow<'_, Self> {
        if self.matches_variant(image.variant()) { Cow::default() } else { Cow::Borrowed(self) }
    }

    /// Whether `image` has a kernel that is kept. The empty filter keeps any image, unread.
    pub fn matches_image(&self, image: &Image) -> Result<bool> {
        if self.texts.is_empty() || self.matches_variant(image.variant()) {
            return Ok(true);
        }
        let Some(object) = image.code_object()? else { return Ok(false) };
        Ok(object.kernels()?.iter().any(|kernel| self.matches(&kernel.name)))
    }

    /// The mangled names that this filter and its clones have turned down so far, sorted.
    pub fn rejected(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (name, is_kept) in self.verdicts().iter() {
            if !is_kept {
                names.push(name.to_string());
            }
        }
        names.sort_unstable();
        names
    }

    /// The texts that none of these mangled names contains, in either spelling, or matches.
    pub(crate) fn unmatched<'a>(
        &self,
        names: impl Iterator<Item = &'a str> + Clone,
    ) -> Vec<String> {
        let mut unmatched = self.texts.clone();
        unmatched.retain(|text| !names.clone().any(|name| name.contains(text)));
        unmatched.retain(|text| {
            let glob = wildcards::is_glob(text).then(|| wildcards::pattern(text));
            !glob.is_some_and(|glob| names.clone().any(|name| wildcards::matches_name(&glob, name)))
        });

        let mut spellings: Vec<String> = unmatched.iter().map(|text| respell(text)).collect();
        for name in names {
            if spellings.is_empty() {
                break;
            }
            let demangled = demangle(name);
            spellings.retain(|spelling| !demangled.contains(spelling));
        }
        unmatched.retain(|text| spellings.contains(&respell(text)));
        unmatched
    }

    fn verdicts(&self) -> MutexGuard<'_, Verdicts> {
        self.verdicts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
