//! Counting samples of one byte as they are, since finding the bins of 256 values costs less than those of the samples.

use lanewise_simt::{Shared, block, sync_block, thread, unroll};

use super::MOST_CHANNELS;
use super::count::{Channel, CountArgs};
use super::slots::{THREADS, across_block};
use crate::vectors::{self, Turn, Visitor};

const VALUES: u32 = 256;
const PER_LOAD: usize = 16;
/// The most samples in a pixel.
pub const MOST_STRIDE: u64 = 16;
/// The most pixels for a block, so that its samples have 32-bit places.
pub const MOST_CHUNK: u64 = (1 << 31) / MOST_STRIDE;
/// The shared memory of a block.
pub const SHARED_BYTES: u32 = (MOST_STRIDE as u32 + PER_LOAD as u32) * VALUES * 4;

/// Table `t` counts channel `t % stride`. Each byte of a load takes the next table, which is a constant offset.
#[derive(Clone, Copy)]
struct Tables {
    stride: u32,
}

impl Tables {
    #[inline(always)]
    fn counts() -> Shared<u32> {
        Shared::at_byte(0)
    }

    #[inline(always)]
    fn len(self) -> u32 {
        self.stride + PER_LOAD as u32 - 1
    }

    #[inline(always)]
    fn count(self, channel: u32, value: u32) -> u32 {
        let (mut table, mut count) = (channel, 0);
        while table < self.len() {
            count += Self::counts().get(table * VALUES + value);
            table += self.stride;
        }
        count
    }
}

impl Visitor<u8> for Tables {
    #[inline(always)]
    fn visit<const N: usize>(self, place: u64, samples: [u8; N]) {
        let first = Self::counts().skip((place as u32).checked_rem(self.stride).unwrap_or(0) * VALUES);
        unroll!(i < N, { first.skip(samples[i].into()).add(i as u32 * VALUES, 1) });
    }
}

/// Counts every channel of one chunk a block, for pixels with no gaps between their rows.
#[inline(always)]
pub fn count_bytes(args: CountArgs) {
    const { assert!(THREADS == MOST_CHANNELS as u32 * VALUES, "a thread finishes one value of one channel") };
    let (stride, first) = (args.grid.pixel_stride, u64::from(block()) * u64::from(args.chunk));
    let (tables, len) = (Tables { stride: stride as u32 }, (args.grid.pixels - first).min(args.chunk.into()));
    across_block(tables.len() * VALUES, |word| Tables::counts().set(word, 0));
    sync_block();
    vectors::visit::<u8, PER_LOAD, THREADS>(
        args.samples.skip(first * stride),
        len * stride,
        Turn { own: 0, of: 1 },
        tables,
    );
    sync_block();
    unroll!(own < MOST_CHANNELS, {
        if own as u32 == thread() / VALUES && (own as u32) < args.channel_count {
            let (channel, value) = (args.channels[own], thread() % VALUES);
            add_value(&args, channel, value, tables.count(own as u32, value));
        }
    });
}

/// The whole warp must call it.
#[inline(always)]
fn add_value(args: &CountArgs, channel: Channel, value: u32, count: u32) {
    let (guide, thresholds) = (channel.prepared.guide(args.sample_format, channel.bins), channel.prepared.thresholds);
    if count != 0 {
        let [bin] = guide.bins_of([value], move |bin| thresholds.cast().get(bin));
        args.destination(channel).add(bin, count);
    }
}
