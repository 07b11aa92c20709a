//! What `-s` and `-d` print. HBase estimates from a sample; these figures are exact.

use std::collections::BTreeMap;
use std::io::{self, Write};

use hfile_format::Cell;
use hfile_format::text::Escaped;

const RANGES: [u64; 18] = [
    1,
    3,
    10,
    50,
    100,
    500,
    1_000,
    5_000,
    10_000,
    50_000,
    100_000,
    500_000,
    750_000,
    1_000_000,
    5_000_000,
    10_000_000,
    50_000_000,
    100_000_000,
];
const PERCENTILES: [(&str, f64); 6] = [
    ("median =", 0.5),
    ("75% <=", 0.75),
    ("95% <=", 0.95),
    ("98% <=", 0.98),
    ("99% <=", 0.99),
    ("99.9% <=", 0.999),
];
/// Sizes below this are counted in an array, which is quicker.
const SMALL_SIZES: u64 = 1 << 12;

/// How often each size occurs.
#[derive(Default)]
struct Histogram {
    small: Vec<u64>,
    large: BTreeMap<u64, u64>,
}

impl Histogram {
    #[inline]
    fn add(&mut self, size: u64) {
        if size < SMALL_SIZES {
            self.small.resize(SMALL_SIZES as usize, 0);
            self.small[size as usize] += 1;
        } else {
            *self.large.entry(size).or_default() += 1;
        }
    }

    /// Each size that occurs, ascending, with its count.
    fn counts(&self) -> impl Iterator<Item = (u64, u64)> {
        let large = self.large.iter().map(|(size, count)| (*size, *count));
        (0..).zip(self.small.iter().copied()).filter(|(_, count)| *count > 0).chain(large)
    }

    /// The size that has this rank, from 1.
    fn ranked(&self, rank: u64) -> u64 {
        let mut passed = 0;
        let reaches = |&(_, count): &(u64, u64)| {
            passed += count;
            passed >= rank
        };
        self.counts().find(reaches).or_else(|| self.counts().last()).map_or(0, |(size, _)| size)
    }

    fn print(&self, out: &mut impl Write, name: &str, with_ranges: bool) -> io::Result<()> {
        let total: u64 = self.counts().map(|(_, count)| count).sum();
        let sum_of = |term: &dyn Fn(f64) -> f64| -> f64 {
            self.counts().map(|(size, count)| term(size as f64) * count as f64).sum()
        };
        let mean = sum_of(&|size| size) / total as f64;
        let deviation = (sum_of(&|size| (size - mean).powi(2)) / (total - 1).max(1) as f64).sqrt();
        let percentiles = PERCENTILES.map(|(label, share)| {
            let rank = share * (total + 1) as f64;
            let [lower, upper] = [rank as u64, rank as u64 + 1].map(|rank| self.ranked(rank) as f64);
            (label, lower + rank.fract() * (upper - lower))
        });
        writeln!(
            out,
            "   {name}:\n{:>20} {}\n{:>20} {}",
            "min =",
            self.ranked(1),
            "max =",
            self.ranked(total)
        )?;
        for (label, figure) in [("mean =", mean), ("stddev =", deviation)].into_iter().chain(percentiles) {
            // Java rounds the shortest decimal form, and a half up.
            let hundredths: f64 = format!("{figure}e2").parse().unwrap_or(0.0);
            writeln!(out, "{label:>20} {:.2}", hundredths.round() / 100.0)?;
        }
        writeln!(out, "{:>20} {total}", "count =")?;
        if with_ranges { self.print_ranges(out) } else { Ok(()) }
    }

    fn print_ranges(&self, out: &mut impl Write) -> io::Result<()> {
        let mut counts = BTreeMap::<usize, u64>::new();
        for (size, count) in self.counts() {
            *counts.entry(RANGES.partition_point(|&limit| limit < size)).or_default() += count;
        }
        // The empty range before the first shows where that starts.
        counts.extend(counts.keys().next().and_then(|first| first.checked_sub(1)).map(|before| (before, 0)));
        writeln!(out, "           (range <= count):")?;
        counts.into_iter().try_for_each(|(range, count)| {
            writeln!(out, "{:>17} <= {count}", RANGES.get(range).map_or("inf".to_owned(), u64::to_string))
        })
    }
}

#[derive(Default)]
struct Row {
    name: Vec<u8>,
    bytes: u64,
    cells: u64,
    last_key_length: u64,
}

#[derive(Default)]
pub struct Stats {
    key_lengths: Histogram,
    value_lengths: Histogram,
    row_bytes: Histogram,
    row_cells: Histogram,
    row: Row,
    biggest_row: (u64, Vec<u8>),
}

impl Stats {
    pub fn add(&mut self, cell: Cell<'_>) {
        if self.row.name != cell.key.row() {
            self.end_row();
            cell.key.row().clone_into(&mut self.row.name);
        }
        let tags = if cell.tags.is_empty() { 0 } else { 2 + cell.tags.len() };
        self.value_lengths.add(cell.value.len() as u64);
        self.row.last_key_length = cell.key.as_bytes().len() as u64;
        self.row.bytes += self.row.last_key_length + (8 + cell.value.len() + tags) as u64;
        self.row.cells += 1;
    }

    fn end_row(&mut self) {
        let row = &mut self.row;
        if row.cells > 0 {
            self.key_lengths.add(row.last_key_length);
            self.row_bytes.add(row.bytes);
            self.row_cells.add(row.cells);
            if row.bytes > self.biggest_row.0 {
                self.biggest_row = (row.bytes, row.name.clone());
            }
            (row.bytes, row.cells) = (0, 0);
        }
    }

    pub fn print(mut self, out: &mut impl Write, with_ranges: bool) -> io::Result<()> {
        self.end_row();
        writeln!(out, "Stats:")?;
        if self.biggest_row.0 == 0 {
            return writeln!(out, "no data available for statistics");
        }
        self.key_lengths.print(out, "Key length", with_ranges)?;
        self.value_lengths.print(out, "Val length", with_ranges)?;
        self.row_bytes.print(out, "Row size (bytes)", with_ranges)?;
        self.row_cells.print(out, "Row size (columns)", with_ranges)?;
        writeln!(out, "\n\nKey of biggest row: {}", Escaped(&self.biggest_row.1))
    }
}
