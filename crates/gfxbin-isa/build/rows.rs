//! The syntax that the tables share.

use std::fs;

/// One line of a table, split at white space.
pub struct Row(Vec<String>);

pub fn read(table: &str) -> Vec<Row> {
    let path = format!("tables/{table}.txt");
    let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| Row(line.split_whitespace().map(str::to_owned).collect())).collect()
}

impl Row {
    pub fn word(&self, index: usize) -> &str {
        &self.0[index]
    }

    pub fn number(&self, index: usize) -> usize {
        self.word(index).parse().expect("a decimal number")
    }

    pub fn words(&self, first: usize) -> impl Iterator<Item = &str> {
        self.0[first..].iter().map(String::as_str)
    }

    pub fn rest(&self, first: usize) -> String {
        self.0[first..].join(" ")
    }

    /// Whether the first word, such as `gfx803..gfx906,gfx1030`, includes line `index` of `sets`.
    pub fn holds_for(&self, index: usize, sets: &[Row]) -> bool {
        let line = |name| sets.iter().position(|set| set.word(0) == name).expect("a known set");
        self.word(0).split(',').any(|range| {
            let (first, last) = range.split_once("..").unwrap_or((range, range));
            (line(first)..=line(last)).contains(&index)
        })
    }
}

/// Reads `11:2+14` as two bits from bit 11, then bit 14; `-` is no bits.
pub fn bit_runs(text: &str) -> Vec<(usize, usize)> {
    let number = |text: &str| text.parse().expect("a bit number");
    let runs = text.split('+').filter(|run| *run != "-");
    runs.map(|run| run.split_once(':').unwrap_or((run, "1")))
        .map(|(low, len)| (number(low), number(len)))
        .collect()
}

pub fn run((low, len): (usize, usize)) -> String {
    assert!(low % 32 + len <= 32, "bits {low}:{len} cross from one word into the next");
    format!("Run({low},{len})")
}

pub fn bits(text: &str) -> String {
    let mut runs = bit_runs(text);
    assert!(runs.len() <= 3, "{text} has more than three runs of bits");
    runs.resize(3, (0, 0));
    format!("Bits([{}])", runs.into_iter().map(run).collect::<Vec<_>>().join(","))
}

/// The `Class` of a mnemonic: that of the first prefix that fits.
pub fn class(mnemonic: &str) -> &'static str {
    const PREFIXES: [(&str, &str); 8] = [
        ("Matrix", "v_mfma v_smfmac v_wmma v_swmmac"),
        ("Vector", "v_"),
        ("Lds", "ds_ lds_"),
        ("Scratch", "scratch_ s_scratch_"),
        ("Wait", "s_wait s_barrier s_nop s_sleep s_delay_alu s_monitor_sleep"),
        (
            "Branch",
            "s_branch s_cbranch s_call s_setpc s_swappc s_set_pc s_swap_pc s_add_pc s_subvector s_rfe s_endpgm",
        ),
        ("Memory", "s_load s_store s_buffer s_atomic s_dcache s_prefetch s_gl1 s_atc"),
        ("Scalar", "s_"),
    ];
    let fits = |prefixes: &str| prefixes.split(' ').any(|prefix| mnemonic.starts_with(prefix));
    PREFIXES.iter().find(|(_, prefixes)| fits(prefixes)).map_or("Memory", |(class, _)| class)
}
