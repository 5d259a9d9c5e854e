//! The names under which GPUs are sold.

use crate::Processor;

/// The processor in a product. Letter case, spaces and brand words such as `AMD`, `Radeon` and
/// `Instinct` do not matter.
///
/// ```
/// use gfxbin_isa::products::processor_of;
///
/// assert_eq!(processor_of("AMD Instinct MI300X").unwrap().name, "gfx942");
/// assert_eq!(processor_of("7900xtx").unwrap().name, "gfx1100");
/// ```
pub fn processor_of(product: &str) -> Option<&'static Processor> {
    let wanted = key(product);
    let exact = |(name, _): &(&str, _)| key(name) == wanted;
    // `RX` and `PRO` may be left out too, where that leaves no doubt.
    let short = |(name, _): &(&str, _)| {
        ["rx", "pro"].iter().any(|line| key(name).strip_prefix(line) == Some(&wanted))
    };
    let mut matches = all().filter(short).map(|(_, gpu)| gpu);
    let only = matches.next().filter(|first| matches.all(|other| other == *first));
    all().find(exact).map(|(_, gpu)| gpu).or(only)
}

/// Every product, with its processor.
pub fn all() -> impl Iterator<Item = (&'static str, &'static Processor)> {
    let known = PRODUCTS.iter().filter_map(|(gpu, names)| Some((Processor::named(gpu)?, names)));
    known.flat_map(|(gpu, names)| names.split(", ").map(move |name| (name, gpu)))
}

fn key(name: &str) -> String {
    let mut key = name.to_ascii_lowercase();
    key.retain(|c| c.is_ascii_alphanumeric());
    let brands = ["amd", "radeon", "instinct", "accelerator", "graphics"];
    brands.iter().fold(key, |key, word| key.replace(word, ""))
}

/// The products of LLVM 22's processor table, and the best-known ones that it lacks.
const PRODUCTS: &[(&str, &str)] = &[
    (
        "gfx700",
        "A6-7000, A6 Pro-7050B, A8-7100, A8 Pro-7150B, A10-7300, A10 Pro-7350B, FX-7500, \
                A8-7200P, A10-7400P, FX-7600P",
    ),
    ("gfx701", "FirePro W8100, FirePro W9100, FirePro S9150, FirePro S9170"),
    ("gfx702", "R9 290, R9 290X, R390, R390X, R9 390, R9 390X"),
    (
        "gfx703",
        "E1-2100, E1-2200, E1-2500, E2-3000, E2-3800, A4-5000, A4-5100, A6-5200, \
                A4 Pro-3340B",
    ),
    ("gfx704", "HD 7790, HD 8770, R7 260, R7 260X"),
    (
        "gfx801",
        "A6-8500P, Pro A6-8500B, A8-8600P, Pro A8-8600B, FX-8800P, Pro A12-8800B, \
                A10-8700P, Pro A10-8700B, A10-8780P, A10-9600P, A10-9630P, A12-9700P, \
                A12-9730P, FX-9800P, FX-9830P, E2-9010, A6-9210, A9-9410",
    ),
    ("gfx802", "R9 285, R9 380, R9 385"),
    (
        "gfx803",
        "R9 Nano, R9 Fury, R9 Fury X, Pro Duo, FirePro S9300x2, MI6, MI8, RX 460, RX 470, \
                RX 480, RX 570, RX 580",
    ),
    ("gfx805", "FirePro S7150, FirePro S7100, FirePro W7100, Mobile FirePro M7170"),
    ("gfx900", "Vega Frontier Edition, RX Vega 56, RX Vega 64, RX Vega 64 Liquid, MI25"),
    ("gfx902", "Ryzen 3 2200G, Ryzen 5 2400G"),
    ("gfx906", "MI50, MI60, Radeon VII, Radeon Pro VII"),
    ("gfx908", "MI100"),
    ("gfx90a", "MI210, MI250, MI250X"),
    (
        "gfx90c",
        "Ryzen 7 4700G, Ryzen 7 4700GE, Ryzen 5 4600G, Ryzen 5 4600GE, Ryzen 3 4300G, \
                Ryzen 3 4300GE, Ryzen Pro 4000G, Ryzen 7 Pro 4700G, Ryzen 7 Pro 4750GE, \
                Ryzen 5 Pro 4650G, Ryzen 5 Pro 4650GE, Ryzen 3 Pro 4350G, Ryzen 3 Pro 4350GE",
    ),
    ("gfx942", "MI300A, MI300X, MI308X, MI325X"),
    ("gfx950", "MI350X, MI355X"),
    ("gfx1010", "Pro 5600 XT, RX 5600M, RX 5700, RX 5700 XT"),
    ("gfx1011", "Pro V520, Pro 5600M"),
    ("gfx1012", "RX 5500, RX 5500 XT"),
    ("gfx1030", "RX 6800, RX 6800 XT, RX 6900 XT, RX 6950 XT, PRO W6800, PRO V620"),
    ("gfx1031", "RX 6700 XT, RX 6750 XT"),
    ("gfx1032", "RX 6600, RX 6600 XT, RX 6650 XT"),
    ("gfx1035", "Radeon 680M"),
    ("gfx1100", "PRO W7900 Dual Slot, PRO W7900, PRO W7800, RX 7900 XTX, RX 7900 XT, RX 7900 GRE"),
    ("gfx1101", "RX 7800 XT, RX 7700 XT, RX 7700"),
    ("gfx1102", "RX 7600 XT, RX 7600"),
    ("gfx1103", "Radeon 780M"),
    ("gfx1150", "Radeon 890M"),
    ("gfx1151", "Radeon 8060S"),
    ("gfx1152", "Radeon 860M"),
    ("gfx1200", "RX 9060, RX 9060 XT"),
    ("gfx1201", "RX 9070, RX 9070 XT, RX 9070 GRE, AI PRO R9700"),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_product_leads_to_its_own_processor() {
        assert!(PRODUCTS.iter().all(|(gpu, _)| Processor::named(gpu).is_some()));
        for (name, gpu) in all() {
            assert_eq!(processor_of(&format!("AMD {name}")), Some(gpu), "{name}");
        }
    }

    #[test]
    fn a_doubtful_name_matches_nothing() {
        for name in ["5600M", "", "Radeon", "MI3"] {
            assert_eq!(processor_of(name), None, "{name}");
        }
    }
}
