//! How much of a function's page is written.

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Extent {
    /// Of each table.
    pub(super) rows: usize,
    /// With none, there is no chart.
    pub(super) chart_rows: usize,
    pub(super) has_peak_values: bool,
    pub(super) has_whole_name: bool,
}

impl Extent {
    pub const ALL: Self = Self { rows: usize::MAX, ..Self::USUAL };

    pub(super) const USUAL: Self =
        Self { rows: 6, chart_rows: 6, has_peak_values: true, has_whole_name: true };

    /// What is tried in turn on a terminal that is too short for the usual.
    pub(super) const SHORTER: [Self; 3] = [
        Self { rows: 3, chart_rows: 3, has_peak_values: true, has_whole_name: false },
        Self { rows: 2, chart_rows: 2, has_peak_values: false, has_whole_name: false },
        Self { rows: 2, chart_rows: 0, has_peak_values: false, has_whole_name: false },
    ];

    pub(super) fn first<T>(self, rows: &[T]) -> &[T] {
        &rows[..rows.len().min(self.rows)]
    }
}
