//! Learning where the assembler's modifiers differ from those that the disassembler prints.

use gfxbin_isa::Family;

use super::{Probe, Sample};
use crate::isa::syntax::{Register, modifier_name};

/// The modifiers with an element for each operand.
const ARRAYS: [&str; 4] = ["op_sel", "op_sel_hi", "neg_lo", "neg_hi"];

/// LLVM's messages for a modifier that the instruction has, but that asks for other operands.
const CONFLICTS: [&str; 3] = ["size does not match", "tuple size", "conflicts with 16-bit"];

/// A modifier that not every instruction with its bits may use.
struct Restricted {
    name: &'static str,
    /// A spelling that changes nothing.
    neutral: &'static str,
    /// One that does.
    active: &'static str,
}

const fn switch(name: &'static str, neutral: &'static str) -> Restricted {
    Restricted { name, neutral, active: name }
}

const RESTRICTED: [Restricted; 24] = [
    switch("a16", "noa16"),
    switch("clamp", "noclamp"),
    switch("d16", "nod16"),
    switch("dlc", "nodlc"),
    switch("gds", "nogds"),
    switch("glc", "noglc"),
    switch("lwe", "nolwe"),
    switch("nt", "nont"),
    switch("nv", "nonv"),
    switch("r128", "nor128"),
    switch("sc0", "nosc0"),
    switch("sc1", "nosc1"),
    switch("scale_offset", "noscale_offset"),
    switch("scc", "noscc"),
    switch("slc", "noslc"),
    switch("tfe", "notfe"),
    switch("unorm", "nounorm"),
    Restricted { name: "dst_sel", neutral: "dst_sel:DWORD", active: "dst_sel:WORD_1" },
    Restricted { name: "dst_unused", neutral: "dst_unused:0", active: "dst_unused:1" },
    Restricted { name: "fi", neutral: "fi:0", active: "fi:1" },
    Restricted { name: "offset", neutral: "offset:0", active: "offset:4" },
    Restricted { name: "omod", neutral: "mul:1", active: "mul:2" },
    Restricted { name: "scope", neutral: "scope:SCOPE_CU", active: "scope:SCOPE_SE" },
    Restricted { name: "th", neutral: "th:TH_DEFAULT", active: "" },
];

impl Probe<'_> {
    /// `None` until that is known.
    pub(super) fn without_optional_modifiers(&self, sample: Sample) -> Option<Sample> {
        let mut required = Vec::new();
        let mut is_known = true;
        for (index, modifier) in sample.modifiers.iter().enumerate() {
            let mut shorter = sample.clone();
            shorter.modifiers.remove(index);
            is_known &= self.ask(&shorter).is_some();
            if self.words(&shorter).is_none() {
                required.push(modifier.clone());
            }
        }
        is_known.then_some(Sample { modifiers: required, ..sample })
    }

    /// As `rules.txt` writes them. The sample has only the modifiers that it needs.
    pub(super) fn modifier_exceptions(&self, sample: &Sample) -> Vec<String> {
        let mut exceptions = Vec::new();
        for modifier in &sample.modifiers {
            exceptions.push(format!("required:{}", modifier_name(modifier)));
        }
        let may_be_taken = |name: &str| {
            let is_plausible = self.is_printed(name) || self.unprinted(sample).contains(&name);
            is_plausible && !sample.has(name)
        };
        for modifier in RESTRICTED.iter().filter(|modifier| may_be_taken(modifier.name)) {
            exceptions.extend(self.exception(sample, modifier));
        }
        for name in ARRAYS.into_iter().filter(|name| may_be_taken(name)) {
            exceptions.extend(self.array_exceptions(sample, name));
        }
        exceptions
    }

    fn is_printed(&self, name: &str) -> bool {
        self.subject.form.modifiers.iter().any(|modifier| modifier.name == name)
    }

    /// The modifiers that the assembler may know in this encoding, even where they are not printed.
    fn unprinted(&self, sample: &Sample) -> Vec<&'static str> {
        let cache_policy = match self.processor.family {
            family if family >= Family::Rdna4 => "th scope nv scale_offset",
            Family::Cdna3 | Family::Cdna4 if self.subject.encoding != "smem" => "sc0 nt sc1",
            _ => "glc slc dlc scc",
        };
        let [own, shared] = match self.subject.encoding {
            "vop3" => ["clamp omod op_sel", ""],
            "vop3p" => ["clamp op_sel op_sel_hi neg_lo neg_hi", ""],
            "vinterp" => ["op_sel", ""],
            "vop1" | "vop2" | "vopc" if self.is_printed("src0_sel") => {
                ["clamp omod dst_sel dst_unused", ""]
            }
            "ds" => ["gds", ""],
            "smem" | "flat" | "vflat" | "mubuf" | "mtbuf" | "vbuffer" => ["", cache_policy],
            "mimg" | "vimage" | "vsample" => ["a16 d16 lwe r128 tfe unorm", cache_policy],
            _ => ["", ""],
        };
        let dpp8 = if sample.has("dpp8") { "fi" } else { "" };
        [own, shared, dpp8].iter().flat_map(|names| names.split_whitespace()).collect()
    }

    fn exception(&self, sample: &Sample, modifier: &Restricted) -> Option<String> {
        let Restricted { name, neutral, active } = *modifier;
        let is_printed = self.is_printed(name);
        if is_printed && (active.is_empty() || self.takes(sample, active)) {
            return None;
        }
        let state = match self.takes(sample, neutral) {
            false if is_printed => "refused",
            false => return None,
            true if !is_printed && !active.is_empty() && self.takes(sample, active) => "dropped",
            true => "neutral",
        };
        Some(format!("{state}:{name}"))
    }

    fn array_exceptions(&self, sample: &Sample, name: &str) -> Vec<String> {
        let is_printed = self.is_printed(name);
        if !self.takes(sample, &format!("{name}:[0]")) {
            return Vec::from_iter(is_printed.then(|| format!("refused:{name}")));
        }
        let mut exceptions = Vec::from_iter((!is_printed).then(|| format!("dropped:{name}")));
        for element in 0..4 {
            if !self.takes(sample, &format!("{name}:[{}1]", "0,".repeat(element))) {
                exceptions.push(format!("zero:{name}[{element}]"));
            }
        }
        exceptions
    }

    /// Whether the form takes one more modifier, in its place if the form has one for it.
    fn takes(&self, sample: &Sample, modifier: &str) -> bool {
        let name = modifier_name(modifier.strip_prefix("no").unwrap_or(modifier));
        let mut base = sample.clone();
        if name == "tfe"
            && modifier == name
            && let Some(data) = sample.operands.first().and_then(|_| sample.register(0))
        {
            base = base.with(0, Register { count: data.count + 1, ..data });
        }
        let order = &self.subject.form.modifiers;
        let place = order.iter().position(|modifier| modifier.name == name);
        let positions = match place {
            Some(place) => {
                let earlier = order[..place].iter().filter(|earlier| sample.has(&earlier.name));
                vec![earlier.count()]
            }
            None => Vec::from_iter(0..=sample.modifiers.len()),
        };

        let mut is_taken = false;
        for position in positions {
            let mut longer = base.clone();
            longer.modifiers.insert(position, modifier.to_owned());
            let verdict = self.ask(&longer);
            is_taken |= self.words(&longer).is_some()
                || CONFLICTS.iter().any(|part| verdict.is_some_and(|v| v.is_refused_with(part)));
        }
        is_taken
    }
}
