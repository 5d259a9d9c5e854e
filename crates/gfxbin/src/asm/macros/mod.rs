//! Macros: their definitions and their calls. A call replaces parameters in the body's text, and
//! the result is read as any other text is.

mod arguments;
mod repetition;
mod template;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use arguments::Arguments;
use foldhash::HashMap;
use template::{Syntax, Template, Values};

use super::assembler::Assembler;
use super::problem::{Problem, Result, SourceRange};
use super::scanner::Scanner;
use super::sources::Origin;
use super::statement::Flow;
use crate::base::limits;

#[derive(Default)]
pub(super) struct Macros {
    pub scope: MacroScope,
    /// The calls so far, which `\@` stands for.
    calls: u64,
    /// The macros and repetitions that are being read.
    depth: usize,
    /// What arguments have added to them.
    argument_size: u64,
    /// The searches for a macro that was meant. Each compares every name.
    searches: Cell<u64>,
    /// Buffers that are used again, so that a call allocates nothing.
    spare_arguments: Arguments,
    spare_texts: Vec<String>,
}

/// The macros that there are, and how they are read.
#[derive(Default)]
pub(super) struct MacroScope {
    definitions: HashMap<Rc<str>, Rc<Macro>>,
    /// After `.altmacro`.
    pub is_alternate: bool,
    /// After `.macros_off`.
    pub is_disabled: bool,
}

pub(super) struct Macro {
    name: Rc<str>,
    parameters: Vec<Parameter>,
    body: String,
    body_address: usize,
    /// The body, prepared at its first call under each syntax.
    template: OnceCell<Template>,
    alternate_template: OnceCell<Template>,
    /// Its own calls so far, which `\+` stands for.
    calls: Cell<u64>,
}

struct Parameter {
    name: String,
    default: String,
    is_required: bool,
    /// Whether it takes the rest of the line.
    is_variadic: bool,
}

/// A body with its values put in.
struct Expansion {
    text: String,
    argument_size: u64,
}

impl Macro {
    fn template(&self, is_alternate: bool) -> &Template {
        let cell = if is_alternate { &self.alternate_template } else { &self.template };
        cell.get_or_init(|| {
            let names = self.parameters.iter().map(|parameter| parameter.name.as_str());
            Template::new(&self.body, names, Syntax { is_alternate, has_serial: true })
        })
    }
}

impl Macros {
    pub fn is_empty(&self) -> bool {
        self.scope.definitions.is_empty()
    }

    #[inline]
    pub fn find(&self, name: &str) -> Option<Rc<Macro>> {
        if self.scope.definitions.is_empty() || self.scope.is_disabled {
            return None;
        }
        self.scope.definitions.get(name).cloned()
    }

    /// Takes back an expansion that has been read.
    fn release(&mut self, expansion: Expansion) {
        self.argument_size -= expansion.argument_size;
        self.spare_texts.push(expansion.text);
    }

    /// Adds to an error about an unknown name the macro that may have been meant.
    pub fn suggest(&self, unknown: &str, problem: Problem) -> Problem {
        if self.searches.replace(self.searches.get() + 1) >= limits::DIAGNOSTICS.max {
            return problem;
        }
        match self.scope.definitions.keys().filter(|name| differ_by_a_slip(name, unknown)).min() {
            Some(name) => problem.help(format_args!("there is a macro `{name}`")),
            None => problem,
        }
    }
}

/// Whether two names are the same but for letter case, and one character or a swap of two.
fn differ_by_a_slip(a: &str, b: &str) -> bool {
    let is_same = |(a, b): &(u8, u8)| a.eq_ignore_ascii_case(b);
    let prefix = a.bytes().zip(b.bytes()).take_while(is_same).count();
    let suffix = a.bytes().rev().zip(b.bytes().rev()).take_while(is_same).count();
    let longest = a.len().max(b.len());
    let shared = (prefix + suffix).min(a.len()).min(b.len());
    let is_swap = a.len() == b.len()
        && shared + 2 == longest
        && a.bytes().skip(prefix).take(2).eq(b.bytes().skip(prefix).take(2).rev());
    shared >= 3 && (shared + 1 >= longest || is_swap)
}

impl Assembler<'_> {
    /// `.macro NAME PARAMETER[:req|:vararg][=DEFAULT], ...`
    pub fn define_macro(&mut self, scanner: &mut Scanner) -> Result {
        let start = scanner.position();
        let name = scanner.name();
        let name_span = scanner.since(start);
        scanner.eat(",");
        let parameters = parameters(scanner);
        // The body is passed even if the first line is wrong.
        let body = scanner.body(&[".macro"], &[".endm", ".endmacro"]);
        let name: Rc<str> = name?.into();
        let parameters = parameters?;
        let body = body.ok_or_else(|| self.error(".endm is missing"))?;
        if self.macros.scope.definitions.contains_key(&name) {
            let problem =
                Problem::new(name_span, format_args!("macro `{name}` is already defined"));
            return Err(problem.help(format_args!("remove it first, with .purgem {name}")));
        }
        self.sources.keep();
        let definition = Macro {
            name: name.clone(),
            parameters,
            body_address: body.start,
            body: scanner.text(body).to_owned(),
            template: OnceCell::new(),
            alternate_template: OnceCell::new(),
            calls: Cell::new(0),
        };
        self.macros.scope.definitions.insert(name, definition.into());
        Ok(())
    }

    pub fn purge_macro(&mut self, scanner: &mut Scanner) -> Result {
        let start = scanner.position();
        let name = scanner.name()?;
        if self.macros.scope.definitions.remove(name).is_some() {
            return Ok(());
        }
        let message = format_args!("macro `{name}` is not defined");
        Err(self.macros.suggest(name, Problem::new(scanner.since(start), message)))
    }

    pub fn call_macro(&mut self, definition: &Macro, scanner: &mut Scanner) -> Result {
        let call = self.directive.clone();
        let mut arguments = std::mem::take(&mut self.macros.spare_arguments);
        self.bind_arguments(definition, &mut arguments, scanner)?;
        let round = definition.calls.replace(definition.calls.get() + 1);
        let values = Values { arguments: &arguments, serial: self.macros.calls, round };
        self.macros.calls += 1;
        let template = definition.template(self.macros.scope.is_alternate);
        let expansion = self.expand(template, &definition.body, &values, &call)?;
        self.macros.spare_arguments = arguments;

        let origin =
            || Origin::Macro { name: definition.name.clone(), body: definition.body_address };
        let sequels = self.nesting.forecast.sequels_of_call(&definition.name, scanner);
        let result =
            self.in_expansion(|this| this.read_nested(&expansion.text, &call, sequels, origin));
        self.macros.release(expansion);
        result
    }

    /// The body with its values put in, in a spare buffer.
    fn expand(
        &mut self,
        template: &Template,
        body: &str,
        values: &Values,
        statement: &SourceRange,
    ) -> Result<Expansion> {
        let argument_size = template.argument_size(values);
        self.macros.argument_size += argument_size;
        self.check_limit(limits::ARGUMENT_SIZE, self.macros.argument_size, statement)?;
        let mut text = self.macros.spare_texts.pop().unwrap_or_default();
        text.clear();
        template.expand(body, values, &mut text);
        Ok(Expansion { text, argument_size })
    }

    /// Does what `.exitm` can cut short.
    fn in_expansion(&mut self, read: impl FnOnce(&mut Self) -> Result) -> Result {
        let open_conditions = self.conditions.depth();
        self.macros.depth += 1;
        let result = read(self);
        self.macros.depth -= 1;
        if self.flow == Flow::LeavingExpansion {
            self.flow = Flow::Reading;
            self.conditions.close_from(open_conditions);
        }
        result
    }

    /// `.exitm`, or an `.endm` that does not start its line.
    pub fn leave_expansion(&mut self, directive: &str) -> Result {
        if self.macros.depth == 0 {
            return Err(self.error(format_args!("{directive} is in no macro")));
        }
        self.flow = Flow::LeavingExpansion;
        Ok(())
    }
}

fn parameters(scanner: &mut Scanner) -> Result<Vec<Parameter>> {
    let mut parameters: Vec<Parameter> = Vec::new();
    while !scanner.is_at_line_end() {
        let start = scanner.position();
        let name = scanner.name()?;
        let span = scanner.since(start);
        if parameters.iter().any(|parameter| parameter.name == name) {
            return Err(Problem::new(span, format_args!("the parameter `{name}` is repeated")));
        }
        if parameters.last().is_some_and(|last| last.is_variadic) {
            return Err(Problem::new(span, "no parameter can follow one with :vararg"));
        }
        let count = parameters.len() as u64 + 1;
        limits::MACRO_PARAMETERS.check(count).map_err(|error| Problem::new(span, error))?;
        let qualifier = if scanner.eat(":") { qualifier(scanner)? } else { "" };
        let mut default = String::new();
        if scanner.eat("=") {
            arguments::read_plain(scanner, &mut default)?;
        }
        parameters.push(Parameter {
            name: name.to_owned(),
            default,
            is_required: qualifier == "req",
            is_variadic: qualifier == "vararg",
        });
        scanner.eat(",");
    }
    Ok(parameters)
}

fn qualifier<'t>(scanner: &mut Scanner<'t>) -> Result<&'t str> {
    match scanner.clone().word() {
        "req" | "vararg" => Ok(scanner.word()),
        _ => Err(scanner.expected("`req` or `vararg`")),
    }
}
