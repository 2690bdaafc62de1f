//! A histogram's edges, and the thresholds that they make among the samples.

use super::format::{Format, float_images};
use super::guide::{Guess, Spread};
use crate::word::Word;

/// Where edges come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Source {
    /// Even steps over the rule's range.
    Even,
    /// Even steps between two numbers in memory.
    Spanning,
    /// All are in memory.
    Given,
}

/// How to find the edges of one histogram.
///
/// An edge is held as the bits of an `f64` if its format is a float's, and otherwise as an ordinal of the samples.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Rule {
    /// The first and last edge of [`Source::Even`], before they are rounded to `format`.
    pub range: [u128; 2],
    /// The type of the samples.
    pub samples: Format,
    /// The type of the edges: that of the samples, or `f64`.
    pub format: Format,
    /// At least one.
    pub bins: u32,
    /// Where the edges come from.
    pub source: Source,
}

impl Rule {
    /// Whether the guess may be wrong. It cannot be where it does the same integer arithmetic as the edges.
    #[inline(always)]
    pub fn needs_thresholds(&self) -> bool {
        let span = self.range[1].wrapping_sub(self.range[0]);
        self.source != Source::Even || self.format.is_float() || span >> 32 != 0 || (span == 0 && self.bins > 1)
    }
}

/// The edge that has these bits in memory.
#[inline(always)]
pub fn decode(format: Format, bits: u128) -> u128 {
    if format.is_float() { format.float(bits as u64).to_bits().into() } else { bits ^ format.zero::<u128>() }
}

/// The bits of an edge in memory.
#[inline(always)]
pub fn encode(format: Format, edge: u128) -> u128 {
    if format.is_float() { format.round(float(edge)).into() } else { edge ^ format.zero::<u128>() }
}

#[inline(always)]
fn float(edge: u128) -> f64 {
    f64::from_bits(edge as u64)
}

/// Whether the two are in order, and no NaN.
#[inline(always)]
fn rises(format: Format, low: u128, high: u128) -> bool {
    if format.is_float() { float(low) <= float(high) } else { low <= high }
}

/// Whether even bins can be made over this range.
#[inline(always)]
pub fn is_valid_range(format: Format, [low, high]: [u128; 2]) -> bool {
    let is_finite = |edge| float(decode(format, encode(format, edge))).is_finite();
    rises(format, low, high) && (!format.is_float() || is_finite(low) && is_finite(high))
}

/// The quotient and remainder, without the 128-bit division that a GPU lacks.
#[inline(always)]
pub(super) fn divide(dividend: u128, divisor: u32) -> (u128, u32) {
    let (mut quotient, mut remainder) = (0, 0);
    for limb in (0..4).rev() {
        let part = remainder << 32 | u64::from((dividend >> (32 * limb)) as u32);
        let digit = part.checked_div(divisor.into()).unwrap_or(0);
        (quotient, remainder) = (quotient << 32 | u128::from(digit), part - digit * u64::from(divisor));
    }
    (quotient, remainder as u32)
}

/// The edges of a rule. `read` gives the bits of an item in its memory.
#[derive(Clone, Copy)]
pub struct Edges<R> {
    rule: Rule,
    read: R,
    /// The whole and the remainder of an even integer bin's width, or a float one's.
    width: (u128, u32),
}

impl<R: Fn(u32) -> u128 + Copy> Edges<R> {
    /// Reads the range, if it is in memory.
    #[inline(always)]
    pub fn new(mut rule: Rule, read: R) -> Self {
        let (format, bins) = (rule.format, f64::from(rule.bins));
        if rule.source == Source::Spanning {
            rule.range = [decode(format, read(0)), decode(format, read(1))];
        }
        let [mut low, mut high] = [float(rule.range[0]), float(rule.range[1])];
        if format.is_float() && low == high {
            (low, high) = (low - 0.5, high + 0.5);
            rule.range = [low.to_bits().into(), high.to_bits().into()];
        }
        let width = match rule.source {
            Source::Given => (0, 0),
            _ if format.is_float() => (((high - low) / bins).to_bits().into(), 0),
            _ => divide(rule.range[1].wrapping_sub(rule.range[0]), rule.bins),
        };
        Self { rule, read, width }
    }

    /// Edge `k`, up to `bins`.
    #[inline(always)]
    pub fn edge(&self, k: u32) -> u128 {
        let Rule { range: [low, high], format, bins, source, .. } = self.rule;
        if source == Source::Given {
            return decode(format, (self.read)(k));
        }
        if !format.is_float() {
            let spread = u64::from(k) * u64::from(self.width.1) + u64::from(bins - 1);
            let whole = self.width.0.wrapping_mul(k.into());
            return low.wrapping_add(whole).wrapping_add(spread.checked_div(bins.into()).unwrap_or(0).into());
        }
        let (low, high, width, steps) = (float(low), float(high), float(self.width.0), f64::from(k));
        let exact = match width.is_finite() {
            _ if k == bins => high,
            true => steps * width + low,
            false => 2.0 * (steps * ((high / 2.0 - low / 2.0) / f64::from(bins)) + low / 2.0),
        };
        decode(format, format.round(exact.min(high)).into())
    }

    /// The least ordinal that is not below an edge, if there is one.
    #[inline(always)]
    fn threshold(&self, edge: u128) -> Option<u128> {
        if self.rule.format.is_float() { least_reaching(self.rule.samples, float(edge)) } else { Some(edge) }
    }

    /// The least and greatest ordinal in any bin. The least is the greater if there are none.
    #[inline(always)]
    pub fn bounds<W: Word>(&self) -> [W; 2] {
        let (samples, high) = (self.rule.samples, self.edge(self.rule.bins));
        let last = match self.rule.format.is_float() {
            false => Some(high),
            true if samples.is_float() && float(high) == f64::INFINITY => self.threshold(high),
            true => least_reaching(samples, float(high).next_up())
                .map_or(Some(samples.greatest()), |above| above.checked_sub(1)),
        };
        match (self.threshold(self.edge(0)), last) {
            (Some(first), Some(last)) => [W::truncate(first), W::truncate(last)],
            _ => [W::ONE, W::ZERO],
        }
    }

    /// The threshold of bin `k`, and how well the guess finds it.
    #[inline(always)]
    pub fn examine<W: Word>(&self, guess: &Guess<W>, k: u32) -> (W, Spread) {
        let (edge, Rule { format, range, source, .. }) = (self.edge(k), self.rule);
        let is_valid = match source {
            Source::Given => rises(format, edge, self.edge(k + 1)),
            Source::Even | Source::Spanning => k != 0 || is_valid_range(format, range),
        };
        let threshold = self.threshold(edge).map(W::truncate);
        let spread = threshold.map_or(Spread::NONE, |threshold| guess.spread_at(k, threshold));
        (threshold.unwrap_or(W::MAX), Spread { is_invalid: u32::from(!is_valid), ..spread })
    }
}

/// The least ordinal of a sample that is at least `edge` as an `f64`.
#[inline(always)]
fn least_reaching(samples: Format, edge: f64) -> Option<u128> {
    let edge = if edge == 0.0 { -0.0 } else { edge };
    if samples == Format::F64 {
        Some(float_images().image(edge.to_bits()).into())
    } else if samples.is_float() {
        let near = edge as f32;
        let least = if f64::from(near) < edge { near.next_up() } else { near };
        Some(float_images().image(least.to_bits()).into())
    } else if edge > 0.0 {
        least_whole(edge)?.checked_add(samples.zero()).filter(|&ordinal| ordinal <= samples.greatest())
    } else {
        let too_far = least_whole((-edge).next_up());
        Some(too_far.map_or(0, |too_far| samples.zero::<u128>().saturating_sub(too_far - 1)))
    }
}

/// The least whole number whose nearest `f64` is at least `edge`, which is positive.
#[inline(always)]
fn least_whole(edge: f64) -> Option<u128> {
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    if edge <= (1u64 << f64::MANTISSA_DIGITS) as f64 {
        let whole = edge as u64;
        return Some(u128::from(whole) + u128::from((whole as f64) < edge));
    }
    // Numbers round to it from half way to the float below, and a tie goes to whichever of the two is even.
    let below = edge.to_bits().wrapping_sub(1);
    let significand = below & u64::low_bits(FRACTION_BITS) | 1 << FRACTION_BITS;
    let shift = ((below >> FRACTION_BITS) as u32).wrapping_sub(1023 + FRACTION_BITS + 1);
    (shift <= 128 - (FRACTION_BITS + 2)).then(|| (u128::from(2 * significand + 1) << shift) + u128::from(!below & 1))
}
