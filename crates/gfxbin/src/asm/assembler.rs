//! The state of one pass over a source, its start and its end.

use std::fmt::Display;

use super::conditions::Conditions;
use super::diagnostic::AssemblyError;
use super::extensions::{OuterScope, Pin};
use super::files::IncludedFiles;
use super::fixup::Fixup;
use super::instruction::Instructions;
use super::kernel::{KernelBlock, KernelEntry};
use super::layout::{Assumptions, Layout};
use super::linking::Link;
use super::listing::Listing;
use super::macros::Macros;
use super::metadata::ReadAhead;
use super::predefined::RegisterCounts;
use super::problem::{At, Problem, Result, SourceRange};
use super::scanner::Scanner;
use super::sections::SectionHistory;
use super::sources::Sources;
use super::statement::{Flow, Nesting};
use super::symbols::{NumericLabels, SymbolSize};
use super::variables::Variables;
use super::{Observer, Options, dwarf, target};
use crate::base::limits;
use crate::code_object::builder::CodeObjectBuilder;
use crate::code_object::builder::contents::{Place, SectionId};

/// Each of the other files adds the methods for its own directives.
pub(super) struct Assembler<'s> {
    pub options: &'s Options,
    pub observer: &'s mut dyn Observer,
    pub builder: CodeObjectBuilder,
    pub sources: Sources<'s>,

    pub flow: Flow,
    pub nesting: Nesting,
    pub conditions: Conditions,
    pub macros: Macros,
    pub outer_scope: Option<OuterScope>,
    pub included_files: IncludedFiles,
    /// The first word of the statement that is being read.
    pub directive: SourceRange,

    pub section: SectionId,
    pub section_history: SectionHistory,
    pub layout: Layout,
    pub instructions: Instructions,
    pub register_counts: RegisterCounts,
    pub variables: Variables,
    pub numeric_labels: NumericLabels,
    pub debug: dwarf::Debug,
    /// Whether the pass ends with the last statement, and resolves nothing.
    pub is_dry: bool,
    pub listing: Option<Box<Listing>>,
    pub read_ahead: Option<ReadAhead>,
    pub deferred: Deferred,
    pub messages: Messages,
}

/// What names symbols that may be defined further on.
#[derive(Default)]
pub(super) struct Deferred {
    pub sizes: Vec<SymbolSize>,
    pub links: Vec<Link>,
    pub pins: Vec<Pin>,
    pub fixups: Vec<Fixup>,
    pub kernels: Vec<KernelBlock>,
    pub entries: Vec<KernelEntry>,
}

/// What the caller is told, if this pass is the last.
#[derive(Default)]
pub(super) struct Messages {
    errors: Vec<Problem>,
    warnings: Vec<Problem>,
    pub printed: Vec<String>,
    /// How many errors there may be, and how many warnings.
    most: usize,
}

impl<'s> Assembler<'s> {
    pub fn new(
        source: &'s str,
        options: &'s Options,
        assumptions: Assumptions,
        observer: &'s mut dyn Observer,
    ) -> Result<Self> {
        let mut builder = target::new_builder(source, options)?;
        if let Some(version) = options.code_object_version {
            builder.set_version(version.into()).map_err(|error| Problem::new(None, error))?;
        }
        let mut most = limits::DIAGNOSTICS.max as usize;
        if options.all_errors {
            most += memchr::memchr_iter(b'\n', source.as_bytes()).count();
        }
        let section = builder.contents.section(".text");
        let mut assembler = Self {
            options,
            observer,
            sources: Sources::new(source),
            flow: Flow::Reading,
            nesting: Nesting::default(),
            conditions: Conditions::default(),
            macros: Macros::default(),
            outer_scope: None,
            included_files: IncludedFiles::default(),
            directive: 0..0,
            section,
            section_history: SectionHistory::default(),
            layout: Layout::new(assumptions),
            instructions: Instructions::new(builder.processor(), options)?,
            register_counts: RegisterCounts::default(),
            variables: Variables::default(),
            numeric_labels: NumericLabels::default(),
            debug: dwarf::Debug::default(),
            is_dry: false,
            listing: None,
            read_ahead: None,
            deferred: Deferred::default(),
            messages: Messages { most, ..Messages::default() },
            builder,
        };
        assembler.predefine_symbols()?;
        Ok(assembler)
    }

    pub fn read(&mut self, source: &str) {
        self.read_statements(&mut Scanner::new(source, 0));
        self.sources.finish();
        match self.flow {
            Flow::GivenUp => return,
            // Sources write `.end` after an `.error`. What is missing then is no news.
            Flow::Ended if self.has_errors() => return,
            Flow::Ended => {}
            Flow::Reading | Flow::LeavingExpansion => self.finish_conditions(),
        }
        if self.is_dry {
            return;
        }
        self.finish_subsections();
        self.finish_symbols();
        self.finish_links();
        self.finish_layout();
        self.finish_debug();
        self.finish_pins();
        self.finish_fixups();
        self.finish_kernels();
    }

    pub fn into_object(self) -> std::result::Result<Vec<u8>, AssemblyError> {
        let is_shared = self.options.shared;
        self.conclude(|builder| {
            let file = if is_shared { builder.shared() } else { builder.relocatable() };
            file.map_err(|error| Problem::new(None, error))
        })
    }

    /// Passes the messages on and, if none is an error, has `make` finish what was built.
    pub fn conclude<T>(
        self,
        make: impl FnOnce(CodeObjectBuilder) -> Result<T>,
    ) -> std::result::Result<T, AssemblyError> {
        let Messages { mut errors, warnings, printed, .. } = self.messages;
        for text in printed {
            self.observer.print(&text);
        }
        for warning in self.sources.diagnostics(warnings) {
            self.observer.warning(warning);
        }
        if errors.is_empty() {
            match make(self.builder) {
                Ok(product) => return Ok(product),
                Err(problem) => errors.push(problem),
            }
        }
        Err(AssemblyError::new(&self.sources, errors))
    }

    pub fn has_errors(&self) -> bool {
        !self.messages.errors.is_empty()
    }

    /// Records an error. After too many, the source is not read further.
    #[cold]
    pub fn report(&mut self, problem: Problem) {
        let Messages { errors, most, .. } = &mut self.messages;
        if errors.len() < *most {
            errors.push(problem);
            self.sources.keep();
        } else if errors.len() == *most {
            errors.push(Problem::new(None, format_args!("stopped after {most} errors")));
            self.flow = Flow::GivenUp;
        }
    }

    #[cold]
    pub fn warn(&mut self, problem: Problem) {
        let Messages { warnings, most, .. } = &mut self.messages;
        if warnings.len() < *most {
            warnings.push(problem);
            self.sources.keep();
        } else if warnings.len() == *most {
            warnings.push(Problem::new(None, format_args!("only {most} warnings are shown")));
        }
    }

    /// Records an error, if there is one.
    #[inline]
    pub fn record(&mut self, result: Result) {
        if let Err(problem) = result {
            self.report(problem);
        }
    }

    /// Records a statement's error, and drops the rest of its line.
    #[inline]
    pub fn recover(&mut self, scanner: &mut Scanner, result: Result) {
        if let Err(problem) = result {
            self.report(problem);
            scanner.skip_line();
        }
    }

    /// An error of the whole directive.
    pub fn error(&self, message: impl Display) -> Problem {
        Problem::new(self.directive.clone(), message)
    }

    /// The offset of the next byte in the current section.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.builder.contents.end_of(self.section)
    }

    /// The location counter, `.`.
    pub fn here(&self) -> Place {
        Place::In(self.section, self.offset())
    }

    /// Appends `bytes` `count` times.
    #[inline]
    pub fn emit(&mut self, bytes: &[u8], count: u64) -> Result {
        self.before_data();
        let contents = &mut self.builder.contents;
        let start = match count {
            1 => contents.append(self.section, bytes),
            _ => contents.repeat(self.section, bytes, count),
        };
        start.map(drop).at(&self.directive)
    }

    /// Reads items between commas, of which there may be none.
    pub fn comma_separated<'t>(
        &mut self,
        scanner: &mut Scanner<'t>,
        mut read_item: impl FnMut(&mut Self, &mut Scanner<'t>) -> Result,
    ) -> Result {
        if scanner.is_at_line_end() {
            return Ok(());
        }
        read_item(self, scanner)?;
        while scanner.eat(",") {
            read_item(self, scanner)?;
        }
        Ok(())
    }
}
