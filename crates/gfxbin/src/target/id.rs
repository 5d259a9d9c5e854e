//! A processor with its feature settings.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use gfxbin_isa::Processor;

use super::EntryId;
use crate::base::{Error, Result};

/// What code was compiled for, such as `gfx90a:sramecc+:xnack-`.
///
/// A feature that is not named may be on or off. An unknown processor keeps its exact name.
///
/// ```
/// use gfxbin::TargetId;
///
/// let device: TargetId = "GFX90A:xnack-:sramecc+".parse()?;
/// assert_eq!(device.as_str(), "gfx90a:sramecc+:xnack-");
/// assert!("gfx90a".parse::<TargetId>()?.serves(&device));
/// assert!(!"gfx90a:xnack+".parse::<TargetId>()?.serves(&device));
/// # Ok::<(), gfxbin::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetId(Arc<str>);

impl TargetId {
    /// A processor with the given settings; `None` leaves a feature out.
    pub fn new(processor: &str, sramecc: Option<bool>, xnack: Option<bool>) -> Self {
        let mut text = processor.to_owned();
        for (name, setting) in [(":sramecc", sramecc), (":xnack", xnack)] {
            if let Some(on) = setting {
                text.extend([name, if on { "+" } else { "-" }]);
            }
        }
        Self(text.into())
    }

    /// Reads a target ID as a file stores it. Nothing is refused, since unknown names are data.
    pub fn from_stored(text: &str) -> Self {
        let mut parts = text.split(':');
        let name = parts.next().unwrap_or_default();
        // Before code object v4, features were suffixes: `gfx906+xnack+sram-ecc`.
        let mut old_features = name.split('+');
        let name = old_features.next().unwrap_or_default();
        let mut features: Vec<String> = old_features
            .map(|feature| feature.replace("sram-ecc", "sramecc") + "+")
            .chain(parts.map(str::to_ascii_lowercase))
            .collect();
        let processor = Processor::named(name);
        if processor.is_some_and(|gpu| gpu.has_fixed_xnack) {
            features.retain(|feature| feature != "xnack+");
        }
        features.sort();
        features.insert(0, processor.map_or(name, |gpu| gpu.name).to_owned());
        Self(features.join(":").into())
    }

    /// The canonical spelling, with the features in alphabetical order.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The processor's name.
    pub fn processor_name(&self) -> &str {
        self.0.split(':').next().unwrap_or_default()
    }

    /// The processor, if it is a known one.
    pub fn processor(&self) -> Option<&'static Processor> {
        Processor::named(self.processor_name())
    }

    /// The features that are named, each with its `+` or `-`.
    pub fn features(&self) -> impl Iterator<Item = &str> {
        self.0.split(':').skip(1)
    }

    /// Whether it names this feature with this sign, such as `xnack+`.
    pub(crate) fn has_feature(&self, setting: &str) -> bool {
        self.features().any(|feature| feature == setting)
    }

    /// The XNACK setting, if there is one.
    pub fn xnack(&self) -> Option<bool> {
        self.setting("xnack")
    }

    /// The SRAMECC setting, if there is one.
    pub fn sramecc(&self) -> Option<bool> {
        self.setting("sramecc")
    }

    fn setting(&self, name: &str) -> Option<bool> {
        self.features().find_map(|feature| feature.strip_prefix(name)).map(|sign| sign == "+")
    }

    /// Whether code for this target can be given to `request`: the processor is the same, and
    /// every feature named here is set the same way there.
    pub fn serves(&self, request: &TargetId) -> bool {
        self.processor_name() == request.processor_name()
            && self.features().all(|feature| request.has_feature(feature))
    }

    /// What is wrong with `typed`, which was read as this target.
    fn mistake_in(&self, typed: &str) -> Option<&'static str> {
        if self.processor_name().is_empty() {
            return Some("the processor is missing");
        }
        let is_list = typed.contains(|c: char| ",*?".contains(c) || c.is_whitespace());
        let has_second_triple = EntryId::strip_triple(self.as_str()) != self.as_str();
        if is_list || has_second_triple {
            return Some("expected one target, such as gfx90a:xnack+");
        }
        let mut previous = None;
        for feature in self.features() {
            let name = feature.strip_suffix(['+', '-']).filter(|name| !name.is_empty());
            if name.is_none() {
                return Some("a feature ends in + or -, as in gfx90a:xnack+");
            }
            if name == previous {
                return Some("a feature is set twice");
            }
            previous = name;
        }
        None
    }

    /// Major, minor and stepping; for an unknown processor, more than any known one's.
    fn version(&self) -> [u8; 3] {
        self.processor().map_or([u8::MAX; 3], |gpu| gpu.version)
    }
}

/// The `xnack` of `xnack+`.
pub(crate) fn feature_name(setting: &str) -> &str {
    setting.trim_end_matches(['+', '-'])
}

/// The `gfx90a` of major 9, minor 0 and stepping 10, whether or not it is a known processor.
pub(crate) fn processor_name([major, minor, stepping]: [u32; 3]) -> String {
    format!("gfx{major}{minor:x}{stepping:x}")
}

/// Whether `name` is such a name and no more.
pub(crate) fn is_gfx_number(name: &str) -> bool {
    name.strip_prefix("gfx").is_some_and(|number| {
        (3..=4).contains(&number.len()) && number.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}

/// Reads a target ID as a person types it: in any letter case, alone or after a triple.
impl FromStr for TargetId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let typed = text.trim().to_ascii_lowercase();
        let target = Self::from_stored(EntryId::strip_triple(&typed));
        match target.mistake_in(&typed) {
            Some(cause) => Err(Error::invalid(format_args!("target `{text}`: {cause}"))),
            None => Ok(target),
        }
    }
}

/// Oldest GPU first, so that gfx906 comes before gfx1030; unknown processors come last.
impl Ord for TargetId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.version().cmp(&other.version()).then_with(|| self.0.cmp(&other.0))
    }
}

impl PartialOrd for TargetId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for TargetId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_spellings_become_canonical() {
        for (given, canonical) in [
            (" Fiji ", "gfx803"),
            ("gfx906+xnack+sram-ecc", "gfx906:sramecc+:xnack+"),
            ("amdgcn-amd-amdhsa--gfx10-3-generic", "gfx10-3-generic"),
            ("hipv4-amdgcn-amd-amdhsa--gfx90a:XNACK-", "gfx90a:xnack-"),
            ("gfx9999", "gfx9999"),
        ] {
            assert_eq!(given.parse::<TargetId>().unwrap().as_str(), canonical);
        }
        for bad in
            ["", ":xnack+", "gfx90a:xnack", "gfx90a:", "gfx90a:xnack+:xnack-", "gfx90a,gfx942"]
        {
            assert!(bad.parse::<TargetId>().is_err(), "{bad}");
        }
    }

    #[test]
    fn unknown_processors_do_not_match_each_other() {
        assert!(!TargetId::from_stored("gfx9998").serves(&TargetId::from_stored("gfx9999")));
        assert!(TargetId::from_stored("gfx9999").serves(&TargetId::from_stored("gfx9999:xnack+")));
    }
}
