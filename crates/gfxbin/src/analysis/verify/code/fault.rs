//! What a check finds in one function, and how that becomes a finding.

use std::fmt;

use gfxbin_isa::{Access, RegisterId};

use crate::analysis::verify::log::{Log, Rule};
use crate::analysis::verify::{Finding, Severity};
use crate::base::limits;
use crate::code::{Function, Graph};

pub(super) struct Fault {
    pub rule: Rule,
    /// That of the instruction which goes wrong.
    pub address: u64,
    /// That of the instruction which it follows too closely.
    pub earlier_address: Option<u64>,
    pub message: String,
}

impl Fault {
    /// `what` goes on from the instruction's text and address.
    pub fn new(rule: Rule, graph: &Graph, step: usize, what: impl fmt::Display) -> Self {
        Self {
            rule,
            address: graph.address(step),
            earlier_address: None,
            message: format!("{} {what}", quote(graph, step)),
        }
    }

    pub fn after(self, graph: &Graph, earlier: usize) -> Self {
        Self { earlier_address: Some(graph.address(earlier)), ..self }
    }
}

/// An instruction's text and address.
pub(super) fn quote(graph: &Graph, step: usize) -> String {
    let address = graph.address(step);
    match graph.instruction(step) {
        Some(instruction) => format!("`{instruction}` at {address:#x}"),
        None => format!("the word at {address:#x}"),
    }
}

/// The first register that both accesses have.
#[inline]
pub(super) fn shared_register(one: &Access, other: &Access) -> Option<RegisterId> {
    let first = one.first.max(other.first);
    (first.index() < one.indices().end.min(other.indices().end)).then_some(first)
}

/// Logs the faults of one function by address. Past a limit, those of a kind are only counted.
pub(super) fn report(function: &Function, mut faults: Vec<Fault>, log: &mut Log) {
    faults.sort_by_key(|fault| fault.address);
    let mut listed: Vec<Finding> = Vec::new();
    for fault in faults {
        let mut alike = Vec::from_iter(listed.iter_mut().filter(|it| fault.rule.is_that_of(it)));
        let most = match fault.rule.severity {
            Severity::Error => limits::LISTED_FAULTS,
            Severity::Note => 1,
        };
        if alike.len() >= most {
            alike[most - 1].count += 1;
            continue;
        }
        let finding = if function.is_kernel {
            log.finding(fault.rule, Some(&function.name), fault.message)
        } else {
            let message = format_args!("function {}: {}", function.name, fault.message);
            log.finding(fault.rule, None, message)
        };
        listed.push(Finding {
            address: Some(fault.address),
            earlier_address: fault.earlier_address,
            ..finding
        });
    }
    listed.into_iter().for_each(|finding| log.push(finding));
}
