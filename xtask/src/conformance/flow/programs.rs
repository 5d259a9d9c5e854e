//! Random OpenCL functions with loops inside loops, branches that lanes differ on, and calls.

use std::fmt::Write;

const MAX_DEPTH: usize = 4;

struct Writer {
    random: fastrand::Rng,
    text: String,
    /// Those that may be called.
    helpers: usize,
}

/// A source with `count` functions, of which every fourth is a device function.
pub fn source(seed: u64, count: usize) -> String {
    let mut writer =
        Writer { random: fastrand::Rng::with_seed(seed), text: String::new(), helpers: 0 };
    for number in 0..count {
        writer.function(number);
    }
    writer.text
}

impl Writer {
    fn function(&mut self, number: usize) {
        let is_helper = number.is_multiple_of(4);
        let head = match is_helper {
            true => format!("__attribute__((noinline)) void helper{}", self.helpers),
            false => format!("kernel void kernel{number}"),
        };
        self.line(format!("{head}(global volatile int *p, int n) {{"));
        self.line("int lane = __builtin_amdgcn_workitem_id_x(), sum = 0;");
        self.statements(0, 0);
        self.line("p[lane] = sum; }");
        self.helpers += usize::from(is_helper);
    }

    /// `loops` of the `depth` statements around these are loops.
    fn statements(&mut self, depth: usize, loops: usize) {
        for _ in 0..self.random.usize(1..=3) {
            let value = self.value();
            let limit = self.random.u32(2..100);
            match self.random.u32(if depth == MAX_DEPTH { 6..12 } else { 0..12 }) {
                0..=2 => {
                    self.line(format!("for (int i{depth} = 0; i{depth} < {value}; i{depth}++) {{"));
                    self.body(depth, loops + 1, "}");
                }
                3 => {
                    self.line("do {");
                    self.body(depth, loops + 1, &format!("}} while (p[{value}] > {limit});"));
                }
                4 => {
                    self.line(format!("if ({value} > {limit}) {{"));
                    self.body(depth, loops, "}");
                }
                5 => {
                    self.line(format!("if ({value} & {limit}) {{"));
                    self.body(depth, loops, "} else {");
                    self.body(depth, loops, "}");
                }
                6 if loops > 0 => self.line(format!("if (p[{value}] == {limit}) break;")),
                7 if loops > 0 => self.line(format!("if ({value} == {limit}) continue;")),
                8 if self.helpers > 0 => {
                    let helper = self.random.usize(..self.helpers);
                    self.line(format!("helper{helper}(p, {value});"));
                }
                9 => self.line(format!("p[{limit}] = sum;")),
                _ => self.line(format!("sum = sum * {limit} + p[{value}];")),
            }
        }
    }

    fn body(&mut self, depth: usize, loops: usize, end: &str) {
        self.statements(depth + 1, loops);
        self.line(end);
    }

    /// The first two are the same in every lane of a kernel.
    fn value(&mut self) -> &'static str {
        ["n", "(n >> 3)", "lane", "sum"][self.random.usize(..4)]
    }

    fn line(&mut self, line: impl std::fmt::Display) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.text, "{line}");
    }
}
