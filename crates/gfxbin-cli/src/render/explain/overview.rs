//! Any number of functions on one screen: a table of those that spill most, and the first one's page.

use std::io::{self, Write};

use super::{Extent, Page, count, lane_spills, scratch_spills, write_each, write_hint};
use crate::render::table::{Cell, Column, Table};
use crate::render::text::{or_dash, plural};
use crate::render::{names, screen};

/// So few functions need no table, such as a kernel and its callee.
const MOST_PAGES: usize = 2;
const TABLE_ROWS: usize = 8;

#[derive(Default)]
pub struct Overview {
    /// In the order of the file while there are few, and then the weightiest first.
    first: Vec<Page>,
    /// The weightiest, if device functions have pushed every kernel out of `first`.
    kernel: Option<Page>,
    functions: usize,
}

/// Greater for a function that has more need of an explanation.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Weight {
    scratch_in_loops: u64,
    scratch: u64,
    lanes: u64,
    peak: u16,
}

fn weight(page: &Page) -> Weight {
    Weight {
        scratch_in_loops: scratch_spills(&page.spills.in_loops),
        scratch: scratch_spills(&page.spills.all),
        lanes: lane_spills(&page.spills.all),
        peak: page.explanation.peak_vgprs,
    }
}

impl Overview {
    pub fn of(pages: impl Iterator<Item = Page>) -> Self {
        let mut overview = Self::default();
        pages.for_each(|page| overview.add(page));
        overview
    }

    fn add(&mut self, page: Page) {
        self.functions += 1;
        self.first.push(page);
        if self.functions > MOST_PAGES {
            self.first.sort_by_cached_key(|page| std::cmp::Reverse(weight(page)));
        }
        if self.first.len() > TABLE_ROWS
            && let Some(last) = self.first.pop().filter(|page| page.explanation.is_kernel)
            && self.kernel.as_ref().is_none_or(|kernel| weight(kernel) < weight(&last))
        {
            self.kernel = Some(last);
        }
    }

    /// The most that fits in `lines`, if there is such a limit.
    pub fn write(&self, out: &mut impl Write, lines: Option<usize>) -> io::Result<()> {
        let mut text = Vec::new();
        for extent in [Extent::USUAL].into_iter().chain(Extent::SHORTER) {
            text.clear();
            self.write_pages(&mut text, extent)?;
            if lines.is_none_or(|lines| screen::height_of(&text) <= lines) {
                return out.write_all(&text);
            }
        }
        if self.functions == 1 {
            return out.write_all(&text);
        }
        table(&self.first).write(out)?;
        write_hint(out, "--kernel and --target choose a function, and --all explains each")
    }

    fn write_pages(&self, out: &mut impl Write, extent: Extent) -> io::Result<()> {
        let is_usual = extent == Extent::USUAL;
        if self.functions <= MOST_PAGES {
            write_each(out, &self.first, extent)?;
            return if is_usual { Ok(()) } else { write_hint(out, "--all shows the rest") };
        }
        table(if is_usual { &self.first } else { extent.first(&self.first) }).write(out)?;
        writeln!(out)?;
        let pages = self.chosen();
        write_each(out, pages.iter().copied(), extent)?;
        writeln!(out)?;
        let rest = plural(self.functions - pages.len(), "more function");
        write_hint(out, &format!("{rest}; --kernel and --target choose, and --all explains them"))
    }

    /// The weightiest kernel, and a device function if that spills more.
    fn chosen(&self) -> Vec<&Page> {
        let kernel = self.first.iter().chain(&self.kernel).find(|page| page.explanation.is_kernel);
        let function = self.first.first().filter(|Page { explanation, .. }| {
            !explanation.is_kernel && (kernel.is_none() || scratch_spills(&explanation.spills) > 0)
        });
        kernel.into_iter().chain(function).collect()
    }
}

fn table(pages: &[Page]) -> Table {
    let mut table = Table::new([
        Column::Text("TARGET"),
        Column::Number("SPILLS"),
        Column::Number("IN LOOPS"),
        Column::Number("TO LANES"),
        Column::Number("PEAK"),
        Column::Name("FUNCTION"),
    ]);
    for page in pages {
        let function = &page.explanation;
        let weight = weight(page);
        let owner = &function.owner;
        table.row([
            Cell::new(or_dash(owner.target.as_ref())),
            count(weight.scratch),
            count(weight.scratch_in_loops),
            count(weight.lanes),
            count(weight.peak.into()),
            Cell::new(names::with_variant(&owner.name, function.variant.as_ref())),
        ]);
    }
    table
}
