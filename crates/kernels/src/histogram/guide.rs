//! Finding a sample's bin: a guess by arithmetic, then a search of the few thresholds that it leaves in doubt.

use core::hint::select_unpredictable;

use lanewise_simt::{keep_rolled, unroll};

use super::MOST_BINS;
use super::edges::divide;
use super::format::{Format, float_images};
use crate::word::Word;

/// The most bits of a place that lie below the bin. With more, few samples would be spared a comparison.
const FINE_BITS: u32 = 12;

/// Maps each ordinal between two bounds to a *place*: its bin if all were as wide, in fixed point. Places never fall.
#[derive(Clone, Copy)]
pub struct Guess<W> {
    samples: Format,
    bounds: [W; 2],
    fine_bits: u32,
    /// The low bits that are dropped from an integer's distance to the first bound, to leave 32.
    dropped: u32,
    /// Places for each step of that distance, with 64 bits of fraction. For floats, `fraction` is all of it.
    whole: u32,
    fraction: u64,
}

/// How wrong a guess can be. Each field is the greatest over the thresholds examined.
#[derive(Clone, Copy)]
pub struct Spread {
    /// The places by which it overshoots a sample's bin.
    pub over: u32,
    /// The places by which it falls short.
    pub under: u32,
    /// The last bin that any sample can reach.
    pub top: u32,
    /// One if the edges cannot be used.
    pub is_invalid: u32,
}

impl Spread {
    /// That of no thresholds.
    pub const NONE: Self = Self::from_words([0; 4]);

    /// That of a guess which is never wrong.
    #[inline(always)]
    pub const fn exact(bins: u32) -> Self {
        Self { top: bins - 1, ..Self::NONE }
    }

    /// That of the thresholds of both.
    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        let (mut words, others) = (self.words(), other.words());
        unroll!(i < 4, { words[i] = words[i].max(others[i]) });
        Self::from_words(words)
    }

    #[inline(always)]
    pub(super) const fn words(self) -> [u32; 4] {
        [self.over, self.under, self.top, self.is_invalid]
    }

    #[inline(always)]
    pub(super) const fn from_words([over, under, top, is_invalid]: [u32; 4]) -> Self {
        Self { over, under, top, is_invalid }
    }
}

impl<W: Word> Guess<W> {
    /// For `bins` that hold the ordinals from one bound to the other.
    #[inline(always)]
    pub fn new(samples: Format, bounds: [W; 2], bins: u32) -> Self {
        let fine_bits = ((bins - 1).leading_zeros() - MOST_BINS.leading_zeros() - 1).min(FINE_BITS);
        let places = bins << fine_bits;
        let mut guess = Self { samples, bounds, fine_bits, dropped: 0, whole: 0, fraction: 0 };
        let [low, high] = [float_images().key(bounds[0]), float_images().key(bounds[1])];
        if !guess.is_of_floats() {
            let span = bounds[1].wrapping_sub(bounds[0]);
            guess.dropped = (W::BITS - 32).saturating_sub(span.leading_zeros());
            // Rounded up, this makes the floor of its product with any 32-bit distance exact.
            let (ratio, remainder) = divide(u128::from(places) << 64, (span >> guess.dropped).low_u32().max(1));
            let ratio = ratio + u128::from(remainder != 0);
            (guess.whole, guess.fraction) = ((ratio >> 64) as u32, ratio as u64);
        } else if const { W::BITS == 32 } {
            guess.fraction = (places as f32 / (single(high) - single(low))).to_bits().into();
        } else {
            guess.fraction = (f64::from(places) / (double(high) - double(low))).to_bits();
        }
        guess
    }

    #[inline(always)]
    fn is_of_floats(&self) -> bool {
        W::BITS <= 64 && self.samples.is_float()
    }

    #[inline(always)]
    fn place_of_integer(&self, ordinal: W) -> u32 {
        let distance = ordinal.wrapping_sub(self.bounds[0]);
        let distance = u64::from(if const { W::BITS > 32 } { distance >> self.dropped } else { distance }.low_u32());
        let carry = (distance * u64::from(self.fraction as u32)) >> 32;
        let of_fraction = (distance * (self.fraction >> 32) + carry) >> 32;
        (distance as u32).wrapping_mul(self.whole).wrapping_add(of_fraction as u32)
    }

    /// Bounds that are infinite or equal make NaNs here, but only for the least samples or for all, which get place 0.
    #[inline(always)]
    fn place_of_float(&self, bits: W) -> u32 {
        let low = float_images().key(self.bounds[0]);
        let place = if const { W::BITS == 32 } {
            (single(bits) - single(low)) * f32::from_bits(self.fraction as u32)
        } else {
            ((double(bits) - double(low)) * f64::from_bits(self.fraction)) as f32
        };
        #[allow(clippy::manual_clamp, reason = "`clamp` keeps a NaN")]
        // SAFETY: it is no NaN and in range. A checked conversion would keep the CPU's loop out of vectors.
        let place = unsafe { place.max(0.0).min(MOST_BINS as f32).to_int_unchecked::<i32>() };
        place as u32
    }

    /// How wrong the guess is on both sides of the threshold of bin `k`.
    #[inline(always)]
    pub(super) fn spread_at(&self, k: u32, threshold: W) -> Spread {
        let place = |ordinal| match self.is_of_floats() {
            true => self.place_of_float(float_images().key(ordinal)),
            false => self.place_of_integer(ordinal),
        };
        if threshold > self.bounds[1] || threshold < self.bounds[0] {
            return Spread::NONE;
        }
        let start = k << self.fine_bits;
        let past_previous = if threshold > self.bounds[0] { place(threshold.wrapping_sub(W::ONE)) + 1 } else { 0 };
        let (over, under) = (past_previous.saturating_sub(start), start.saturating_sub(place(threshold)));
        Spread { over, under, top: k, is_invalid: 0 }
    }
}

#[inline(always)]
fn single(bits: impl Word) -> f32 {
    f32::from_bits(bits.low_u32())
}

#[inline(always)]
fn double(bits: impl Word) -> f64 {
    f64::from_bits(u64::from_word(bits))
}

/// A guess whose spread is known.
#[derive(Clone, Copy)]
pub struct Guide<W> {
    /// The guess.
    pub guess: Guess<W>,
    /// Its spread over every threshold.
    pub spread: Spread,
    /// The number of bins, which is also the bin of a sample that lies in none.
    pub bins: u32,
}

impl<W: Word> Guide<W> {
    /// Whether [`bins_of`](Self::bins_of) ever asks for a threshold.
    #[inline(always)]
    pub fn searches(&self) -> bool {
        self.spread.over | self.spread.under != 0
    }

    /// The bins of the samples with these bits. `threshold` is asked only of bins up to the spread's top.
    #[inline(always)]
    pub fn bins_of<const N: usize>(&self, mut samples: [W; N], threshold: impl Fn(u32) -> W) -> [u32; N] {
        let (Guess { samples: format, bounds: [first, last], fine_bits, .. }, spread) = (self.guess, self.spread);
        let (mut ordinals, mut places, mut bins) = (samples, [0; N], [0; N]);
        if self.guess.is_of_floats() {
            if W::BITS == 32 && format.bytes == 2 {
                unroll!(i < N, { samples[i] = W::from_word(format.widen_half(samples[i].low_u32())) });
            }
            unroll!(i < N, {
                (ordinals[i], places[i]) = (float_images().image(samples[i]), self.guess.place_of_float(samples[i]));
            });
        } else {
            unroll!(i < N, {
                ordinals[i] = samples[i] ^ format.zero();
                places[i] = self.guess.place_of_integer(ordinals[i]);
            });
        }
        let bin_at = |place: u32| (place >> fine_bits).min(spread.top);
        if self.searches() {
            let (mut highest, mut doubt) = ([0; N], 0);
            unroll!(i < N, {
                bins[i] = bin_at(places[i].saturating_sub(spread.over));
                highest[i] = bin_at(places[i].wrapping_add(spread.under)).max(bins[i]);
                doubt |= highest[i] - bins[i];
            });
            let mut step = if doubt == 0 { 0 } else { 1 << doubt.ilog2() };
            while step != 0 {
                keep_rolled();
                unroll!(i < N, {
                    let probe = (bins[i] + step).min(highest[i]);
                    bins[i] = select_unpredictable(threshold(probe) <= ordinals[i], probe, bins[i]);
                });
                step /= 2;
            }
        } else {
            unroll!(i < N, { bins[i] = bin_at(places[i]) });
        }
        unroll!(i < N, { bins[i] = if (first <= ordinals[i]) & (ordinals[i] <= last) { bins[i] } else { self.bins } });
        bins
    }
}
