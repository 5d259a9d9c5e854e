//! Learning all there is to know of every instruction set.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use gfxbin_isa::{Dialect, Processor};
use rayon::prelude::*;

use super::field::TextField;
use super::layout::encodings;
use super::learn::{self, Form, FormOperand, LearnedOpcode};
use super::llvm::Llvm;
use super::names::{self, NamedValue};
use super::rules::aliases::{self, Alias};
use super::rules::{self, Rules, Sample, Subject};
use super::tables::split_suffix;
use super::word::Word;

/// What is learned of one instruction set.
pub struct LearnedSet {
    pub processor: &'static Processor,
    pub opcodes: Vec<RuledOpcode>,
    pub names: Vec<NamedValue>,
    pub aliases: Vec<Alias>,
}

pub struct RuledOpcode {
    pub encoding: &'static str,
    pub opcode: u32,
    pub forms: Vec<RuledForm>,
}

pub struct RuledForm {
    pub form: Form,
    /// For the text as it is printed, and then for that with whole registers in the place of halves.
    pub rules: Vec<Option<Rules>>,
}

/// A set for each of `processors`, in their order.
pub fn learn(llvm: Llvm, processors: &[&'static Processor]) -> Result<Vec<LearnedSet>> {
    let generations = processors.chunk_by(|previous, next| is_assembled_alike(previous, next));
    let generations = Vec::from_iter(generations).into_par_iter().with_max_len(1);
    let learned = generations.map(|processors| learn_generation(llvm, processors));
    let mut sets: Vec<LearnedSet> =
        learned.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();

    let stems: BTreeSet<&str> = sets.iter().flat_map(|set| set.samples().into_keys()).collect();
    let aliases = sets.par_iter().with_max_len(1);
    let aliases = aliases.map(|set| aliases::learn(set.processor, &stems, &set.samples()));
    let aliases: Vec<Vec<Alias>> = aliases.collect::<Result<_>>()?;
    for (set, aliases) in sets.iter_mut().zip(aliases) {
        set.aliases = aliases;
    }
    Ok(sets)
}

/// Whether a form that both have has the same rules on both.
fn is_assembled_alike(one: &Processor, other: &Processor) -> bool {
    one.family == other.family && Dialect::of(one) == Dialect::of(other)
}

/// All that tells a subject from the others of its generation.
#[derive(PartialEq, Eq, Hash)]
struct SubjectKey {
    mnemonic: String,
    fixed: Word,
    example: Word,
    operands: Vec<FormOperand>,
    modifiers: Vec<TextField>,
    names_halves: bool,
}

impl SubjectKey {
    fn of(Subject { form, names_halves, .. }: Subject) -> Self {
        let Form { mnemonic, fixed, example, operands, modifiers, .. } = form.clone();
        Self { mnemonic, fixed, example, operands, modifiers, names_halves }
    }
}

fn learn_generation(llvm: Llvm, processors: &[&'static Processor]) -> Result<Vec<LearnedSet>> {
    let mut known_rules = HashMap::new();
    let mut sets = Vec::new();
    for &processor in processors {
        let oracle = llvm.oracle(processor)?;
        let encodings = encodings(processor);
        let opcodes = learn::opcodes(&oracle, &encodings, |_, _| true)?;
        let forms: Vec<&Form> = opcodes.iter().flat_map(|opcode| &opcode.forms).collect();
        let names = names::learn(&oracle, &forms);
        let mut opcodes = with_rules(processor, opcodes, &mut known_rules)?;
        if Dialect::of(processor) == Dialect::Llvm22 {
            add_later_opcodes(llvm, processor, &mut opcodes)?;
        }
        sets.push(LearnedSet { processor, opcodes, names, aliases: Vec::new() });
    }
    Ok(sets)
}

/// Fills in the opcodes that LLVM 23 has for a processor, and 22 lacks. Newer compilers emit them.
fn add_later_opcodes(llvm: Llvm, processor: &Processor, opcodes: &mut [RuledOpcode]) -> Result<()> {
    let later = Box::leak(Box::new(*processor));
    later.llvm_release = Some(23);
    let mut vacant: HashMap<_, _> = (opcodes.iter_mut())
        .filter(|opcode| opcode.forms.is_empty())
        .map(|opcode| ((opcode.encoding, opcode.opcode), opcode))
        .collect();
    let is_vacant = |encoding, opcode| vacant.contains_key(&(encoding, opcode));
    let learned = learn::opcodes(&llvm.oracle(later)?, &encodings(processor), is_vacant)?;
    for opcode in with_rules(later, learned, &mut HashMap::new())? {
        if let Some(place) = vacant.get_mut(&(opcode.encoding, opcode.opcode)) {
            **place = opcode;
        }
    }
    Ok(())
}

fn with_rules(
    processor: &'static Processor,
    opcodes: Vec<LearnedOpcode>,
    known: &mut HashMap<SubjectKey, Option<Rules>>,
) -> Result<Vec<RuledOpcode>> {
    let mut new = Vec::new();
    for opcode in &opcodes {
        let all = opcode.forms.iter().flat_map(|form| subjects(opcode.encoding, form));
        new.extend(all.filter(|&subject| !known.contains_key(&SubjectKey::of(subject))));
    }
    let rules = rules::learn(processor, &new)?;
    known.extend(new.into_iter().map(SubjectKey::of).zip(rules));

    let mut ruled_opcodes = Vec::new();
    for LearnedOpcode { encoding, opcode, forms } in opcodes {
        let mut ruled_forms = Vec::new();
        for form in forms {
            let keys = subjects(encoding, &form).map(SubjectKey::of);
            let rules = keys.map(|key| known[&key].clone()).collect();
            ruled_forms.push(RuledForm { form, rules });
        }
        ruled_opcodes.push(RuledOpcode { encoding, opcode, forms: ruled_forms });
    }
    Ok(ruled_opcodes)
}

fn subjects<'a>(encoding: &'static str, form: &'a Form) -> impl Iterator<Item = Subject<'a>> {
    let ways: &[bool] = if form.has_halves() { &[true, false] } else { &[false] };
    ways.iter().map(move |&names_halves| Subject { encoding, form, names_halves })
}

impl LearnedSet {
    /// For each stem, the line of its last form, which is the plainest.
    fn samples(&self) -> BTreeMap<&str, &Sample> {
        let mut samples = BTreeMap::new();
        for opcode in &self.opcodes {
            let last = opcode.forms.iter().filter_map(|ruled| {
                let rules = ruled.rules.last()?.as_ref()?;
                Some((split_suffix(&ruled.form.mnemonic).0, &rules.sample))
            });
            samples.extend(last);
        }
        samples
    }
}
