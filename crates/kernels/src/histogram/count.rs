//! The kernels that read the samples.
//!
//! Neighbouring blocks read the same chunk, all but one from the cache, and each takes one window of one channel.

use lanewise_simt::{Global, Shared, block, blocks, keep_rolled, thread, unroll};

use super::MOST_CHANNELS;
use super::format::Format;
use super::guide::Guide;
use super::prepare::Prepared;
use super::slots::{Destination, Layout, NO_BIN, Slots, THREADS, across_block, slot_of};
use super::totals::{Total, Totals};
use crate::vectors::{self, Turn, Visitor};
use crate::word::Word;

/// Where the first sample of each pixel lies, in samples.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Grid {
    /// The pixels in all the rows.
    pub pixels: u64,
    /// The pixels in a row; at least one.
    pub width: u64,
    /// From one pixel to the next.
    pub pixel_stride: u64,
    /// From one row to the next.
    pub row_stride: u64,
}

impl Grid {
    /// A pixel's column, and its first sample.
    #[inline(always)]
    pub fn locate(self, pixel: u64) -> (u64, u64) {
        let row = pixel.checked_div(self.width).unwrap_or(0);
        let column = pixel - row * self.width;
        (column, row.wrapping_mul(self.row_stride).wrapping_add(column.wrapping_mul(self.pixel_stride)))
    }

    /// The pixel that lies as far after `from` as `step` does after the first, with no division.
    #[inline(always)]
    fn advance(self, from: (u64, u64), step: (u64, u64)) -> (u64, u64) {
        let (column, sample) = (from.0 + step.0, from.1.wrapping_add(step.1));
        let gap = self.row_stride.wrapping_sub(self.width * self.pixel_stride);
        if column < self.width { (column, sample) } else { (column - self.width, sample.wrapping_add(gap)) }
    }
}

/// One histogram of a call.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Channel {
    /// What finds its bins.
    pub prepared: Prepared,
    /// Where they are added up.
    pub totals: Totals,
    /// How many there are.
    pub bins: u32,
}

/// The arguments of a count.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CountArgs {
    /// The samples.
    pub samples: Global<u8>,
    /// A weight for each pixel, or none.
    pub weights: Global<u8>,
    /// Where the pixels are.
    pub grid: Grid,
    /// The first `channel_count` are used.
    pub channels: [Channel; MOST_CHANNELS],
    /// The fault word, if a sample in no bin is a fault.
    pub fault: Global<u32>,
    /// The type of the samples.
    pub sample_format: Format,
    /// The type of the weights.
    pub weight_format: Format,
    /// The totals in shared memory.
    pub layout: Layout,
    /// Where the thresholds lie in shared memory, or zero if they do not fit.
    pub thresholds_byte: u32,
    /// At least one.
    pub channel_count: u32,
    /// The windows of each channel in this launch. The blocks are a multiple of these times the channels.
    pub windows: u32,
    /// The first bin of the first window.
    pub first_bin: u32,
    /// The pixels after which a block empties its slots; at most 2^31.
    pub chunk: u32,
}

impl CountArgs {
    /// Indexing by a variable would put the whole array in local memory.
    #[inline(always)]
    fn channel(&self, index: u32) -> Channel {
        let mut channel = self.channels[0];
        unroll!(i < MOST_CHANNELS, {
            if i as u32 == index {
                channel = self.channels[i];
            }
        });
        channel
    }

    #[inline(always)]
    pub(super) fn destination(&self, channel: Channel) -> Destination {
        Destination { totals: channel.totals, bins: channel.bins, fault: self.fault }
    }
}

/// Finds bins, with the thresholds wherever they are.
#[derive(Clone, Copy)]
struct Finder<W> {
    guide: Guide<W>,
    thresholds: Global<W>,
    thresholds_byte: u32,
}

impl<W: Word> Finder<W> {
    /// A barrier must follow.
    #[inline(always)]
    fn new(args: &CountArgs, channel: Channel) -> Self {
        let guide = channel.prepared.guide(args.sample_format, channel.bins);
        let finder =
            Self { guide, thresholds: channel.prepared.thresholds.cast(), thresholds_byte: args.thresholds_byte };
        if guide.searches() && finder.thresholds_byte != 0 {
            across_block(channel.bins, |bin| finder.copies().set(slot_of(bin), finder.thresholds.get(bin)));
        }
        finder
    }

    /// They have gaps, since a search looks at thresholds a power of two apart.
    #[inline(always)]
    fn copies(self) -> Shared<W> {
        Shared::at_byte(self.thresholds_byte)
    }

    #[inline(always)]
    fn bins_of<const N: usize>(self, samples: [W; N]) -> [u32; N] {
        self.guide.bins_of(
            samples,
            #[inline(always)]
            |bin| if self.thresholds_byte != 0 { self.copies().get(slot_of(bin)) } else { self.thresholds.get(bin) },
        )
    }
}

/// Has `count` add each of this block's chunks, given as its first pixel and its length, to fresh slots.
#[inline(always)]
fn each_chunk<T: Total>(args: &CountArgs, channel: Channel, count: impl Fn(Slots<T>, u64, u32)) {
    let (windows, ways) = (args.windows.max(1), (args.windows * args.channel_count).max(1));
    let first_bin = args.first_bin + block() % windows * args.layout.window;
    let mut chunk = block() / ways;
    loop {
        keep_rolled();
        let first = u64::from(chunk) * u64::from(args.chunk);
        if first >= args.grid.pixels || first_bin > channel.bins {
            return;
        }
        let slots = Slots::begin(args.layout, first_bin, chunk, args.destination(channel));
        count(slots, first, (args.grid.pixels - first).min(args.chunk.into()) as u32);
        slots.end();
        chunk += blocks() / ways;
    }
}

#[derive(Clone, Copy)]
struct Counter<W> {
    finder: Finder<W>,
    slots: Slots<u32>,
}

impl<K: Word, W: Word> Visitor<K> for Counter<W> {
    #[inline(always)]
    fn loads(self) -> u32 {
        if K::BITS >= 32 { 4 } else { 2 }
    }

    #[inline(always)]
    fn visit<const N: usize>(self, _: u64, samples: [K; N]) {
        let mut widened = [W::ZERO; N];
        unroll!(i < N, { widened[i] = W::from_word(samples[i]) });
        self.slots.add(self.finder.bins_of(widened), 1);
    }
}

/// Counts one channel of contiguous samples of type `K`, `PER` to a load.
#[inline(always)]
pub fn count_vectors<K: Word, W: Word, const PER: usize>(mut args: CountArgs) {
    args.sample_format.bytes = K::BITS / 8;
    let finder = Finder::<W>::new(&args, args.channels[0]);
    each_chunk(
        &args,
        args.channels[0],
        #[inline(always)]
        |slots, first, len| {
            let (samples, all) = (args.samples.cast::<K>().skip(first), Turn { own: 0, of: 1 });
            vectors::visit::<K, PER, THREADS>(samples, len.into(), all, Counter { finder, slots });
        },
    );
}

/// Adds up samples in any layout, `N` at a time.
#[inline(always)]
pub fn count_pixels<W: Word, T: Total, const N: usize>(mut args: CountArgs) {
    if const { W::BITS > 32 } {
        args.sample_format.bytes = W::BITS / 8;
    }
    let own = block() / args.windows.max(1) % args.channel_count.max(1);
    let channel = args.channel(own);
    let (finder, grid) = (Finder::<W>::new(&args, channel), args.grid);
    let (samples, step) = (args.samples.skip(own * args.sample_format.bytes), grid.locate(THREADS.into()));
    each_chunk(
        &args,
        channel,
        #[inline(always)]
        |slots, first, len| {
            let (mut pixel, mut at, mut run) = (thread(), grid.locate(first + u64::from(thread())), Run::NONE);
            while pixel < len {
                keep_rolled();
                let is_live = |i: usize| pixel + i as u32 * THREADS < len;
                let (mut places, mut pixels) = ([0; N], [0; N]);
                unroll!(i < N, {
                    if is_live(i) {
                        (places[i], pixels[i]) = (at.1, first + u64::from(pixel + i as u32 * THREADS));
                    }
                    at = grid.advance(at, step);
                });
                let loaded = args.sample_format.load(samples, places);
                let weights = if T::IS_WEIGHTED { args.weight_format.load(args.weights, pixels) } else { [0; N] };
                let mut bins = finder.bins_of(loaded);
                unroll!(i < N, { bins[i] = if is_live(i) { bins[i] } else { NO_BIN } });
                if const { T::IS_WEIGHTED } {
                    unroll!(i < N, { run.extend(slots, channel, bins[i], args.weight_format, weights[i]) });
                } else {
                    slots.add(bins, T::ONE);
                }
                pixel += N as u32 * THREADS;
            }
            slots.add([run.bin], run.total);
        },
    );
}

/// The total of a thread's latest samples in one bin. Without it, lanes would take turns at a bin that has most.
#[derive(Clone, Copy)]
struct Run<T> {
    bin: u32,
    total: T,
}

impl<T: Total> Run<T> {
    const NONE: Self = Self { bin: NO_BIN, total: T::ONE };

    #[inline(always)]
    fn extend(&mut self, slots: Slots<T>, channel: Channel, bin: u32, weights: Format, bits: u64) {
        if !slots.keeps(bin) {
            return;
        }
        // A sample in no bin need only leave a mark.
        let total = match bin < channel.bins {
            true => T::of(weights, bits, || channel.totals.surveys.get(bin)),
            false => T::ONE,
        };
        if bin == self.bin {
            self.total = self.total.join(total);
        } else {
            slots.add([self.bin], self.total);
            *self = Self { bin, total };
        }
    }
}
