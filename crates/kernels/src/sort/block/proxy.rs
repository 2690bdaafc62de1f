//! The 32-bit numbers that a block sorts in place of its items.
//!
//! A bare ordinal of up to 32 bits is *plain*: its proxy holds all of it. Any other stays where it was loaded, and
//! its proxy is a *prefix*, which says roughly where it lies in the block's range, above its *origin*, its place in
//! the input.

use lanewise_simt::{Shared, mul_high};

use super::SCRATCH_BYTES;
use crate::word::Word;

pub const fn is_plain<W: Word, const STABLE: bool>() -> bool {
    W::BITS <= 32 && !STABLE
}

/// Where the bins, and then the proxies, lie.
#[inline(always)]
pub fn slots() -> Shared<u32> {
    Shared::at_byte(SCRATCH_BYTES)
}

/// A rising map from the items of a range to proxies, and from those to bins.
#[derive(Clone, Copy)]
pub struct Spread<W, const STABLE: bool> {
    low: W,
    /// The leading zeros of the range's width.
    zeros: u32,
    origin_mask: u32,
    /// In a narrow range, an item's place fills the gap up to the next ordinal, so that repeats spread too.
    place_step: u32,
    is_exact: bool,
    scale: u32,
    bin_shift: u32,
}

impl<W: Word, const STABLE: bool> Spread<W, STABLE> {
    #[inline(always)]
    pub fn new((low, high): (W, W), len: u32, bins: u32) -> Self {
        let width = high.wrapping_sub(low) | W::ONE;
        let zeros = width.leading_zeros();
        let gap = u32::MAX.checked_shr(W::BITS - zeros).unwrap_or(0);
        let greatest = Self::top_bits(width, zeros) | gap;
        let origin_mask = u32::MAX >> len.leading_zeros();
        // Scaling at most halves a distance, so what is left of each gap keeps the prefixes of ordinals apart.
        let spare_gap = gap.checked_sub(2 * (origin_mask + 2));
        let bin_shift = if const { is_plain::<W, STABLE>() } { 0 } else { bins.leading_zeros() };
        // A little under the quotient, so that rounding cannot carry the greatest item past the last bin.
        let scale = ((bins << bin_shift) as f32 * 4_294_900_000.0 / greatest as f32) as u32;
        let place_step = spare_gap.unwrap_or(0) >> (32 - len.leading_zeros());
        Self { low, zeros, origin_mask, place_step, is_exact: spare_gap.is_some(), scale, bin_shift }
    }

    #[inline(always)]
    pub fn top_bits(offset: W, zeros: u32) -> u32 {
        if const { W::BITS < 32 } {
            (offset << zeros).low_u32() << 32u32.saturating_sub(W::BITS)
        } else {
            (offset << zeros >> W::BITS.saturating_sub(32)).low_u32()
        }
    }

    #[inline(always)]
    pub fn proxy(self, ordinal: W, place: u32) -> u32 {
        if const { is_plain::<W, STABLE>() } {
            return ordinal.low_u32();
        }
        let top_bits = Self::top_bits(ordinal.wrapping_sub(self.low), self.zeros);
        mul_high(top_bits + place * self.place_step, self.scale) & !self.origin_mask | place
    }

    #[inline(always)]
    pub fn bin(self, proxy: u32) -> u32 {
        if const { is_plain::<W, STABLE>() } {
            mul_high(Self::top_bits(W::from_word(proxy).wrapping_sub(self.low), self.zeros), self.scale)
        } else {
            proxy >> self.bin_shift
        }
    }

    #[inline(always)]
    pub fn staged(self, ordinals: Shared<W>) -> Staged<W, STABLE> {
        Staged { ordinals, origin_mask: self.origin_mask, is_exact: self.is_exact }
    }
}

/// The proxies in shared memory, and the ordinals that they stand for.
#[derive(Clone, Copy)]
pub struct Staged<W, const STABLE: bool> {
    pub(super) ordinals: Shared<W>,
    pub(super) origin_mask: u32,
    is_exact: bool,
}

impl<W: Word, const STABLE: bool> Staged<W, STABLE> {
    /// For proxies with no prefix. `most` is a power of two.
    #[inline(always)]
    pub(super) fn unspread(ordinals: Shared<W>, most: u32) -> Self {
        Self { ordinals, origin_mask: most - 1, is_exact: false }
    }

    /// Whether the order of the proxies is that of the items, even where prefixes are equal.
    #[inline(always)]
    pub(super) fn is_exact(self) -> bool {
        is_plain::<W, STABLE>() || self.is_exact
    }

    #[inline(always)]
    pub(super) fn ordinal_of(self, proxy: u32) -> W {
        if const { is_plain::<W, STABLE>() } {
            W::from_word(proxy)
        } else {
            self.ordinals.get(proxy & self.origin_mask)
        }
    }

    #[inline(always)]
    pub fn ordinal(self, place: u32) -> W {
        self.ordinal_of(slots().get(place))
    }

    /// Where in the input the item at `place` was. Plain items do not know.
    #[inline(always)]
    pub fn origin(self, place: u32) -> u32 {
        slots().get(place) & self.origin_mask
    }
}
