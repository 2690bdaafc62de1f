//! What is measured, and how rows are chosen.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use lanewise::samples::Shape::{self, *};

use Number::*;

/// The type of a key or a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
}

impl Number {
    pub fn bytes(self) -> usize {
        match self {
            U8 | I8 => 1,
            U16 | I16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 => 8,
            I128 => 16,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, F32 | F64)
    }

    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// A sort call, with the types of its keys and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    Keys(Number),
    Pairs(Number, Number),
    /// The indices are u32.
    Argsort(Number),
}

impl Call {
    pub fn key(self) -> Number {
        let (Call::Keys(key) | Call::Pairs(key, _) | Call::Argsort(key)) = self;
        key
    }

    /// The type of the values or indices.
    pub fn value(self) -> Option<Number> {
        match self {
            Call::Keys(_) => None,
            Call::Pairs(_, value) => Some(value),
            Call::Argsort(_) => Some(U32),
        }
    }

    /// Such as `i32` or `u64,u32`.
    pub fn types(self) -> String {
        self.value().map_or(self.key().name(), |value| format!("{},{}", self.key().name(), value.name()))
    }
}

/// One measurement.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub group: &'static str,
    pub call: Call,
    pub len: usize,
    pub shape: Shape,
    /// Only the bits below this one are compared.
    pub end_bit: Option<u32>,
}

impl Row {
    /// The algorithm, type, items and input columns, which together name the row.
    pub fn columns(&self) -> [String; 4] {
        let algorithm = match self.call {
            Call::Keys(_) => "radix sort keys",
            Call::Pairs(..) => "radix sort pairs",
            Call::Argsort(_) => "argsort",
        };
        let items = match (self.len / HUNDRED_MILLION, self.len % HUNDRED_MILLION) {
            _ if self.len.is_power_of_two() => format!("2^{}", self.len.ilog2()),
            (1, 0) => "10^8".into(),
            (many, 0) => format!("{many}*10^8"),
            _ => self.len.to_string(),
        };
        let input = self.end_bit.map_or(self.shape.to_string(), |end| format!("bits 0..{end}"));
        [algorithm.into(), self.call.types(), items, input]
    }

    /// A short name; the types tell keys from pairs.
    pub fn label(&self) -> String {
        let [_, types, items, input] = self.columns();
        let call = if let Call::Argsort(_) = self.call { "argsort " } else { "" };
        format!("{call}{types} {items} {input}")
    }

    pub fn key_bytes(&self) -> usize {
        self.len * self.call.key().bytes()
    }

    pub fn value_bytes(&self) -> usize {
        self.len * self.call.value().map_or(0, Number::bytes)
    }

    fn has(&self, word: &str) -> bool {
        self.group == word || self.columns().iter().any(|column| column == word)
    }
}

const LARGE: usize = 1 << 28;
const HUNDRED_MILLION: usize = 100_000_000;
const ENTROPIES: [Shape; 3] = [Uniform, MediumEntropy, LowEntropy];

/// Every combination of the calls, lengths and shapes.
fn product(group: &'static str, calls: &[Call], lens: &[usize], shapes: &[Shape]) -> Vec<Row> {
    let mut rows = Vec::new();
    for &call in calls {
        for &len in lens {
            rows.extend(shapes.iter().map(|&shape| Row { group, call, len, shape, end_bit: None }));
        }
    }
    rows
}

fn table_rows() -> Vec<Row> {
    product("sort-table", &[I8, I16, I32, I64, I128, F32, F64].map(Call::Keys), &[LARGE], &ENTROPIES)
}

fn sort_rows() -> Vec<Row> {
    let rows = |calls: &[Call], lens: &[usize], shapes: &[Shape]| product("sort", calls, lens, shapes);
    let pairs = [Call::Pairs(U32, U32), Call::Pairs(U64, U32), Call::Pairs(U64, U64)];
    let wide_shapes = [BelowBillion, Zipf, ThousandDistinct, Sorted, NearlySorted, MillionDistinct, IdAndTime];
    let ranged = rows(&[Call::Pairs(U64, U32)], &[1 << 20, 1 << 24], &[Uniform]);
    [
        rows(&[I32, I64, F32].map(Call::Keys), &[1 << 12, 1 << 16, 1 << 20, 1 << 24], &[Uniform]),
        rows(&pairs, &[LARGE], &[Uniform, LowEntropy]),
        rows(&[F32, F64].map(Call::Keys), &[LARGE], &[Normal]),
        rows(&[Call::Keys(I32)], &[LARGE], &[BelowBillion, MillionDistinct, Sorted]),
        rows(&[Call::Keys(I64)], &[LARGE], &wide_shapes),
        rows(&[Call::Keys(I64)], &[HUNDRED_MILLION, 6 * HUNDRED_MILLION], &[Uniform]),
        rows(&[Call::Keys(I32)], &[HUNDRED_MILLION, 1 << 31], &[Uniform]),
        ranged.into_iter().map(|row| Row { end_bit: Some(45), ..row }).collect(),
    ]
    .concat()
}

fn cliff_rows() -> Vec<Row> {
    let rows = |calls: &[Call], lens: &[usize], shapes: &[Shape]| product("cliffs", calls, lens, shapes);
    let calls = [Call::Keys(I32), Call::Keys(I64), Call::Keys(F32), Call::Pairs(U32, U32), Call::Pairs(U64, U32)];
    let repeats = [AllEqual, TwoDistinct, SixteenDistinct, HalfHeavy, MostlyHeavy, Repeated, PowersOfTwo];
    let patterns = [Reversed, Sawtooth, OrganPipe, IdAndTime, Clusters, WideEvery64th, NestedClusters];
    let smaller = [SixteenDistinct, HalfHeavy, Clusters, NestedClusters];
    [
        rows(&calls, &[LARGE], &[repeats, patterns].concat()),
        rows(&[F32, F64].map(Call::Keys), &[LARGE], &[SpecialValues]),
        rows(&[Call::Keys(I32), Call::Keys(I64), Call::Pairs(U64, U32)], &[1 << 20, 1 << 24], &smaller),
        rows(&[Call::Pairs(U8, U32), Call::Pairs(U16, U32)], &[LARGE], &[Uniform, LowEntropy]),
        rows(&[Call::Argsort(U32), Call::Argsort(U64)], &[LARGE], &[Uniform]),
        rows(&[Call::Argsort(F32)], &[1 << 20, LARGE], &[Normal]),
    ]
    .concat()
}

fn size_rows() -> Vec<Row> {
    let lens: Vec<usize> = (8..=27).map(|power| 1 << power).collect();
    product("sizes", &[Call::Keys(I32), Call::Keys(I64), Call::Pairs(U32, U32)], &lens, &[Uniform])
}

/// The rows that match any filter, or all with no filter, cut to `max_len` items and with no name twice.
pub fn select(filters: &[String], max_len: usize) -> Result<Vec<Row>> {
    let all = [table_rows(), sort_rows(), cliff_rows(), size_rows()].concat();
    // A word that is some row's whole column must match whole, so that "sorted" leaves out "nearly sorted".
    let words = filters.iter().flat_map(|filter| filter.split(['+', '/']));
    let whole: HashSet<&str> = words.filter(|word| all.iter().any(|row| row.has(word))).collect();
    let found =
        |row: &Row, word: &str| row.has(word) || !whole.contains(word) && row.columns().join(" ").contains(word);
    let matches = |row: &Row, filter: &str| filter.split('+').all(|term| term.split('/').any(|word| found(row, word)));
    for filter in filters {
        ensure!(all.iter().any(|row| matches(row, filter)), "no row matches {filter:?}; see --list");
    }
    let chosen = all.iter().filter(|row| filters.is_empty() || filters.iter().any(|filter| matches(row, filter)));
    let mut names = HashSet::new();
    Ok(chosen.map(|&row| Row { len: row.len.min(max_len), ..row }).filter(|row| names.insert(row.columns())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(filters: &[&str]) -> Result<Vec<String>> {
        let filters: Vec<String> = filters.iter().map(|&filter| filter.into()).collect();
        Ok(select(&filters, usize::MAX)?.iter().map(Row::label).collect())
    }

    #[test]
    fn filters_combine_whole_columns_and_substrings() -> Result<()> {
        assert_eq!(labels(&["sort-table"])?.len(), 21);
        assert_eq!(labels(&["sort+i64+sorted"])?, ["i64 2^28 sorted"]);
        assert_eq!(labels(&["i8/f64+0.2"])?, ["i8 2^28 entropy 0.201", "f64 2^28 entropy 0.201"]);
        assert_eq!(labels(&["6*10^8", "bits+2^20"])?, ["i64 6*10^8 entropy 1.000", "u64,u32 2^20 bits 0..45"]);
        assert!(labels(&["sort", "no such row"]).is_err());
        Ok(())
    }

    #[test]
    fn a_row_in_two_groups_runs_once() -> Result<()> {
        assert_eq!(labels(&["i32+2^16"])?, ["i32 2^16 entropy 1.000"]);
        Ok(())
    }
}
