//! The benchmark's output: a row for each measurement, and one for each series of them.

use std::collections::BTreeMap;

use super::benchmark::{Benchmark, Times};

/// A Markdown table that is printed as it grows.
pub struct Table {
    series: BTreeMap<&'static str, Series>,
}

/// One job on several inputs.
#[derive(Default)]
struct Series {
    reference: &'static str,
    target: String,
    ratios: Vec<f64>,
    met: usize,
}

impl Table {
    pub fn start() -> Self {
        println!("| job | gfxbin | peak memory | reference | its time | ratio | target | |");
        println!("|---|--:|--:|---|--:|--:|---|---|");
        Self { series: BTreeMap::new() }
    }

    pub fn add(&mut self, benchmark: &Benchmark, times: &Times, peak_mib: u64, reference: &str) {
        let ratio = times.reference.div_duration_f64(times.ours);
        let mut target = describe_ratio(benchmark.min_ratio);
        let mut is_met = ratio >= benchmark.min_ratio;
        if let Some(max_mib) = benchmark.max_mib {
            target += &format!(", {max_mib} MiB");
            is_met &= peak_mib <= max_mib;
        }
        println!(
            "| {} | {:.1?} | {peak_mib} MiB | {reference} | {:.1?} | {} | {target} | {} |",
            benchmark.name,
            times.ours,
            times.reference,
            describe_ratio(ratio),
            if is_met { "met" } else { "**missed**" },
        );
        if let Some(job) = benchmark.series {
            let series = self.series.entry(job).or_default();
            series.reference = benchmark.reference.name;
            series.target = target;
            series.ratios.push(ratio);
            series.met += usize::from(is_met);
        }
    }

    /// Prints the median and the range of each series since the last call.
    pub fn sum_up_series(&mut self) {
        for (job, Series { reference, target, mut ratios, met }) in std::mem::take(&mut self.series)
        {
            ratios.sort_by(f64::total_cmp);
            let count = ratios.len();
            let median = ratios[(count - 1) / 2].midpoint(ratios[count / 2]);
            let [median, worst, best] = [median, ratios[0], ratios[count - 1]].map(describe_ratio);
            println!(
                "| **{job}, median** | | | {reference} | | **{median}** ({worst} to {best}) \
                 | {target} | {met} of {count} met |"
            );
        }
    }
}

fn describe_ratio(ratio: f64) -> String {
    if ratio < 1.0 {
        format!("{}x as long", rounded(ratio.recip()))
    } else {
        format!("{}x faster", rounded(ratio))
    }
}

/// To two decimals below ten, and to none above.
fn rounded(factor: f64) -> f64 {
    if factor < 10.0 { (factor * 100.0).round() / 100.0 } else { factor.round() }
}
