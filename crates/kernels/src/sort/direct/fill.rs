//! Writing sorted keys from nothing but where each value starts.

use lanewise_simt::{Global, block, keep_rolled, lane, shuffle, unroll, warp};

use crate::sort::ordinals::Ordinals;
use crate::word::Word;

/// The threads of a block of [`fill_narrow`].
pub const THREADS: u32 = 256;

/// Rising starts, numbered by slot.
pub(super) trait Starts<W>: Copy {
    fn last_slot(self) -> u32;
    /// Whether the slot's keys start at or before `place`.
    fn has_begun(self, slot: u32, place: u32) -> bool;
    fn key(self, slot: u32) -> W;
}

/// The slot in `low..=high` that holds each place. The bounds are the same throughout the warp.
#[inline(always)]
fn search<W, const N: usize>(starts: impl Starts<W>, places: [u32; N], low: u32, high: u32) -> [u32; N] {
    let mut slots = [low; N];
    // Halving the count itself keeps the steps off powers of two, which would put the probes in one bank.
    let mut count = high - low + 1;
    while count > 1 {
        keep_rolled();
        let step = count / 2;
        unroll!(i < N, { slots[i] += if starts.has_begun(slots[i] + step, places[i]) { step } else { 0 } });
        count -= step;
    }
    slots
}

/// Writes the places `begin..end` of `to`, `PER` keys to a thread's store.
///
/// A warp writes a *span* at a time. Its lanes first find the slots at the edges of up to 31 spans, which leaves a
/// short search within each span, and none if one key fills it.
#[inline(always)]
pub(super) fn fill<W: Word, const PER: usize, const THREADS: u32>(
    to: Global<W>,
    begin: u32,
    end: u32,
    starts: impl Starts<W>,
) {
    let (per, len) = (PER as u32, end - begin);
    let span = 32 * per;
    // Offsets count from the 128-byte line in which `begin` lies.
    let lead = to.skip(begin).address() as u32 % 128 / (W::BITS / 8);
    let place_of = |offset: u32| begin + offset.saturating_sub(lead).min(len - 1);
    let spans = (lead + len).div_ceil(span);
    let rounds = spans.div_ceil(31 * THREADS / 32);
    let batch = spans.div_ceil(rounds * THREADS / 32);
    let mut first = warp() * batch;
    while first < spans {
        keep_rolled();
        let [edge] = search(starts, [place_of((first + lane()) * span)], 0, starts.last_slot());
        for index in 0..batch.min(spans - first) {
            keep_rolled();
            let (low, high) = (shuffle(edge, index), shuffle(edge, index + 1));
            let offset = (first + index) * span + lane() * per;
            let mut keys = [starts.key(low); PER];
            if low != high {
                // A place outside the range finds some slot, and is not written.
                let mut places = [0; PER];
                unroll!(i < PER, { places[i] = (begin + offset + i as u32).wrapping_sub(lead) });
                let slots = search(starts, places, low, high);
                unroll!(i < PER, { keys[i] = starts.key(slots[i]) });
            }
            if offset >= lead && offset + per <= lead + len {
                to.skip(begin + offset - lead).cast().set(0u32, keys);
            } else {
                unroll!(i < PER, {
                    let place = (offset + i as u32).wrapping_sub(lead);
                    if place < len {
                        to.set(begin + place, keys[i]);
                    }
                });
            }
        }
        first += batch * THREADS / 32;
    }
}

/// The arguments of [`fill_narrow`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FillArgs<W> {
    /// The order.
    pub ordinals: Ordinals<W>,
    /// Where the keys of each ordinal start.
    pub starts: Global<u64>,
    /// Where the keys go.
    pub to: Global<W>,
    /// The keys that each block writes.
    pub share: u32,
}

#[derive(Clone, Copy)]
struct StartsInMemory<W> {
    args: FillArgs<W>,
    first_place: u64,
}

impl<W: Word> Starts<W> for StartsInMemory<W> {
    #[inline(always)]
    fn last_slot(self) -> u32 {
        W::MAX.low_u32()
    }

    #[inline(always)]
    fn has_begun(self, slot: u32, place: u32) -> bool {
        self.args.starts.get(slot) <= self.first_place + u64::from(place)
    }

    #[inline(always)]
    fn key(self, slot: u32) -> W {
        self.args.ordinals.key(W::from_word(slot))
    }
}

/// Writes this block's share of sorted keys of 8 or 16 bits.
#[inline(always)]
pub fn fill_narrow<W: Word, const PER: usize>(args: FillArgs<W>) {
    let first_place = u64::from(block()) * u64::from(args.share);
    let len = (args.to.len() - first_place).min(args.share.into()) as u32;
    fill::<W, PER, THREADS>(args.to.skip(first_place), 0, len, StartsInMemory { args, first_place });
}
