//! Learning the names of special registers, hardware registers, messages and the like.

use super::learn::Form;
use super::llvm::Oracle;
use super::syntax::{Line, Register};
use super::word::Run;

/// The rows of `names.txt` for one instruction set: table, value and name.
pub fn learn(oracle: &Oracle, forms: &[&Form]) -> Vec<(&'static str, u32, String)> {
    let mut names = Vec::new();
    let mut scan =
        |table, mnemonic: &str, run: Run, count: u32, name: fn(&Line) -> Option<&str>| {
            let Some(form) = forms.iter().find(|form| form.mnemonic == mnemonic) else { return };
            for value in 0..count {
                let answer = oracle
                    .ask(form.example.with(run, value))
                    .filter(|answer| answer.diagnostics() == 0);
                let line = answer
                    .map(|answer| Line::parse(&answer, 0))
                    .filter(|line| line.mnemonic == mnemonic);
                let name = line
                    .as_ref()
                    .and_then(name)
                    .filter(|name| name.starts_with(char::is_alphabetic));
                names.extend(name.map(|name| (table, value, name.to_owned())));
            }
        };
    scan("register", "v_mov_b32_e32", Run(0, 9), 255, special_register);
    scan("pair", "s_mov_b64", Run(0, 8), 255, special_register);
    scan("hwreg", "s_getreg_b32", Run(0, 16), 64, |line| arguments(line)?.split(',').next());
    scan(
        "sendmsg",
        "s_sendmsg",
        Run(0, 16),
        if oracle.processor.major() < 11 { 1024 } else { 256 },
        arguments,
    );
    scan("version", "s_version", Run(0, 16), 256, last_operand);
    scan("dpp", "v_mov_b32_dpp", Run(40, 9), 512, |line| {
        line.modifiers.first().map(String::as_str)
    });

    // Bit 7 of a message means nothing before gfx11, and the first 256 DPP patterns are regular.
    names.retain(|&(table, value, _)| match table {
        "sendmsg" => oracle.processor.major() >= 11 || value & 0x80 == 0,
        "dpp" => value >= 256,
        _ => true,
    });
    names.iter_mut().filter(|name| name.0 == "dpp").for_each(|name| name.1 -= 256);
    names
}

fn last_operand(line: &Line) -> Option<&str> {
    line.operands.last().map(|operand| operand.text.as_str())
}

fn special_register(line: &Line) -> Option<&str> {
    let is_numbered = |name: &str| {
        name.starts_with("ttmp") || (Register::parse(name).is_some() && !name.starts_with("vcc"))
    };
    last_operand(line).filter(|name| !is_numbered(name) && !name.starts_with("lit"))
}

fn arguments(line: &Line) -> Option<&str> {
    last_operand(line)?.split_once('(')?.1.strip_suffix(')')
}
