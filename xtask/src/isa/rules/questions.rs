//! Straight-line code that asks the assembler about one line at a time, run in batches.
//!
//! Starting LLVM takes as long as thousands of lines do. So a question that is new gets no answer
//! but is noted, and the code that asked it runs again once all such questions have been put.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use gfxbin_isa::Processor;

use crate::isa::assembler::{self, Mode, Verdict};

#[derive(PartialEq, Eq, Hash)]
struct Question {
    mode: Mode,
    line: String,
}

#[derive(Default)]
pub struct Questions {
    verdicts: HashMap<Question, Verdict>,
    open: RefCell<Vec<Question>>,
}

impl Questions {
    /// `None` until the next round.
    pub fn ask(&self, mode: Mode, line: String) -> Option<&Verdict> {
        let question = Question { mode, line };
        let verdict = self.verdicts.get(&question);
        if verdict.is_none() {
            self.open.borrow_mut().push(question);
        }
        verdict
    }

    fn put_open_ones(&mut self, processor: &Processor) -> Result<()> {
        let mut lines_by_mode = BTreeMap::<Mode, BTreeSet<String>>::new();
        for Question { mode, line } in self.open.take() {
            lines_by_mode.entry(mode).or_default().insert(line);
        }
        for (mode, lines) in lines_by_mode {
            let batch: Vec<&str> = lines.iter().map(String::as_str).collect();
            let verdicts = assembler::assemble(processor, mode, &batch)?;
            let questions = lines.into_iter().map(|line| Question { mode, line });
            self.verdicts.extend(questions.zip(verdicts));
        }
        Ok(())
    }
}

/// What `learn` returns for each subject once all its questions have answers.
pub fn settle<Subject, Fact>(
    processor: &Processor,
    subjects: &[Subject],
    learn: impl Fn(&Subject, &Questions) -> Fact,
) -> Result<Vec<Fact>> {
    let mut questions = Questions::default();
    let mut facts = BTreeMap::new();
    while facts.len() < subjects.len() {
        for (index, subject) in subjects.iter().enumerate() {
            if facts.contains_key(&index) {
                continue;
            }
            let open_before = questions.open.borrow().len();
            let fact = learn(subject, &questions);
            if questions.open.borrow().len() == open_before {
                facts.insert(index, fact);
            }
        }
        questions.put_open_ones(processor)?;
    }
    Ok(facts.into_values().collect())
}
