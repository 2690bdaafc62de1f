//! What a bin accumulates.
//!
//! Float weights are added as a [reproducible sum](crate::operators::reproducible) for each bin, so every total is an
//! integer, and the order of the atomic operations cannot change it.

use bytemuck::Pod;
use lanewise_simt::{Global, Shared, unroll};

use super::format::Format;
use super::prepare::across_grid;
use crate::operators::reproducible::{self, Survey};

/// One histogram's totals in device memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Totals {
    /// A word for each bin's count, or two for its sum.
    pub words: Global<u64>,
    /// The survey of each bin's weights, if they are floats.
    pub surveys: Global<Survey>,
}

/// A count, a survey or a sum. All zeros is that of no samples.
pub trait Total: Pod + Send + Sync {
    /// Whether it depends on the weights.
    const IS_WEIGHTED: bool = true;
    /// The count of one sample, or the least mark that one can leave.
    const ONE: Self;
    /// Its 32-bit words.
    const WORDS: u32 = size_of::<Self>() as u32 / 4;

    /// That of one sample whose weight has these bits.
    fn of(weights: Format, bits: u64, survey_of_bin: impl FnOnce() -> Survey) -> Self;
    /// The total that starts these words.
    fn from_words(words: [u32; 4]) -> Self;
    /// That of the samples of both.
    fn join(self, other: Self) -> Self;
    /// Joins it to a total whose words lie `stride` apart.
    fn add_to_slot(self, words: Shared<u32>, slot: u32, stride: u32);
    /// Joins it to a bin's.
    fn add_to_bin(self, totals: Totals, bin: u32);
}

impl Total for u32 {
    const IS_WEIGHTED: bool = false;
    const ONE: Self = 1;

    #[inline(always)]
    fn of(_: Format, _: u64, _: impl FnOnce() -> Survey) -> Self {
        1
    }

    #[inline(always)]
    fn from_words(words: [u32; 4]) -> Self {
        words[0]
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        self + other
    }

    /// When lanes add a constant one to the same word, the hardware counts them at once.
    #[inline(always)]
    fn add_to_slot(self, words: Shared<u32>, slot: u32, _: u32) {
        words.add(slot, self);
    }

    #[inline(always)]
    fn add_to_bin(self, totals: Totals, bin: u32) {
        totals.words.add(bin, self.into());
    }
}

impl Total for Survey {
    const ONE: Self = [1, 0];

    #[inline(always)]
    fn of(weights: Format, bits: u64, _: impl FnOnce() -> Survey) -> Self {
        reproducible::survey(weights.float(bits))
    }

    #[inline(always)]
    fn from_words(words: [u32; 4]) -> Self {
        [words[0], words[1]]
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        reproducible::join_surveys(self, other)
    }

    /// Few weights change a survey, and loads of one word do not take turns as atomic operations do.
    #[inline(always)]
    fn add_to_slot(self, words: Shared<u32>, slot: u32, stride: u32) {
        if words.load_relaxed(slot) < self[0] {
            words.fetch_max(slot, self[0]);
        }
        if self[1] != 0 {
            words.fetch_or(slot + stride, self[1]);
        }
    }

    #[inline(always)]
    fn add_to_bin(self, totals: Totals, bin: u32) {
        let words = totals.surveys.skip(bin).cast::<u32>();
        words.fetch_max(0, self[0]);
        if self[1] != 0 {
            words.fetch_or(1, self[1]);
        }
    }
}

/// Whoever makes a word overflow carries one to the next, so the words are right once all have finished.
impl Total for i128 {
    const ONE: Self = 1;

    #[inline(always)]
    fn of(weights: Format, bits: u64, survey_of_bin: impl FnOnce() -> Survey) -> Self {
        if weights.is_float() {
            return reproducible::to_units(weights.float(bits), survey_of_bin());
        }
        (bits ^ weights.zero::<u64>()).wrapping_sub(weights.zero()).into()
    }

    #[inline(always)]
    fn from_words(words: [u32; 4]) -> Self {
        bytemuck::must_cast(words)
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn add_to_slot(self, words: Shared<u32>, slot: u32, stride: u32) {
        let mut carry = false;
        unroll!(i < 4, {
            let term;
            (term, carry) = ((self >> (32 * i)) as u32).overflowing_add(carry.into());
            if term != 0 {
                carry = words.fetch_add(slot + i as u32 * stride, term).overflowing_add(term).1;
            }
        });
    }

    #[inline(always)]
    fn add_to_bin(self, totals: Totals, bin: u32) {
        let (words, low) = (totals.words.skip(2 * bin), self as u64);
        let carry = low != 0 && words.fetch_add(0, low).overflowing_add(low).1;
        let high = ((self >> 64) as u64).wrapping_add(carry.into());
        if high != 0 {
            words.add(1, high);
        }
    }
}

/// The bits of a sum: an `f64` if the weights were surveyed, and otherwise an integer, which wraps.
#[inline(always)]
pub fn sum_of(units: i128, survey: Option<Survey>) -> u64 {
    survey.map_or(units as u64, |survey| reproducible::from_units(units, survey).to_bits())
}

/// The arguments of [`finish`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FinishArgs {
    /// As many bins as there are sums.
    pub totals: Totals,
    /// The results.
    pub sums: Global<u64>,
}

/// Writes the sums of weights.
#[inline(always)]
pub fn finish(FinishArgs { totals, sums }: FinishArgs) {
    across_grid(sums.len(), |bin| {
        let survey = (!totals.surveys.is_empty()).then(|| totals.surveys.get(bin));
        sums.set(bin, sum_of(totals.words.cast().get(bin), survey));
    });
}
