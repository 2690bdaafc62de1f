//! Histograms. Bins are found a block at a time in vectors, and each task adds them to tables of its own.

use std::ops::Range;
use std::{ptr, slice};

use lanewise_kernels::fused::Fault;
use lanewise_kernels::histogram::count::Grid;
use lanewise_kernels::histogram::edges::{Edges, Rule, encode};
use lanewise_kernels::histogram::format::Format;
use lanewise_kernels::histogram::guide::{Guess, Guide, Spread};
use lanewise_kernels::histogram::totals::{Total, sum_of};
use lanewise_kernels::operators::reproducible::Survey;
use lanewise_kernels::word::Word;

use crate::pointer::{LINE, Shared};
use crate::vector::Level;
use crate::{checkpoint, threads};

/// Samples whose bins are found at once.
const BATCH: usize = 32;
/// Samples whose bins are found before any is counted.
const BLOCK: usize = 32 * BATCH;
/// The fewest samples or bins that are worth waking another thread for.
const A_THREAD: usize = 1 << 16;
/// Neighbouring samples use different copies of a small table, so that equal ones do not wait for each other.
const COPIES: usize = 4;
const MOST_COPIED_BINS: usize = 4096;

/// Numbers in host memory, aligned to their size.
#[derive(Clone, Copy)]
pub struct Numbers {
    /// The first.
    pub address: u64,
    /// Their type.
    pub format: Format,
}

impl Numbers {
    fn start<K>(self) -> *mut K {
        ptr::with_exposed_provenance_mut(self.address as usize)
    }

    /// Fills `to` with the bits of the items at `first`, `first + step` and so on, which must exist.
    #[inline(always)]
    unsafe fn read<W: Word>(self, first: usize, step: usize, to: &mut [W]) {
        #[inline(always)]
        unsafe fn read<K: Word, W: Word>(from: *const K, step: usize, to: &mut [W]) {
            // SAFETY: the caller's promise.
            let item = |place| W::from_word(unsafe { from.add(place).read() });
            match step {
                1 => to.iter_mut().enumerate().for_each(|(i, to)| *to = item(i)),
                _ => to.iter_mut().enumerate().for_each(|(i, to)| *to = item(i * step)),
            }
        }
        // SAFETY: the caller's promise.
        unsafe {
            match self.format.bytes {
                1 => read(self.start::<u8>().add(first), step, to),
                2 => read(self.start::<u16>().add(first), step, to),
                4 => read(self.start::<u32>().add(first), step, to),
                8 => read(self.start::<u64>().add(first), step, to),
                _ => read(self.start::<u128>().add(first), step, to),
            }
        }
    }
}

/// One histogram whose arguments have passed every check.
#[derive(Clone, Copy)]
pub struct Histogram {
    /// The channel's first sample, and those after it.
    pub samples: Numbers,
    /// Where the others are.
    pub grid: Grid,
    /// One for each pixel.
    pub weights: Option<Numbers>,
    /// How to find the edges.
    pub rule: Rule,
    /// The address of what the rule reads.
    pub source: u64,
    /// The address of room for the edges.
    pub edges_out: Option<u64>,
    /// The address and number of the 64-bit results. Any past the rule's bins are zero.
    pub totals: (u64, usize),
    /// Whether a sample in no bin is a fault.
    pub is_strict: bool,
}

impl Histogram {
    fn bins(&self) -> usize {
        self.rule.bins as usize
    }

    /// A task is worth its table only if it has as many samples, and its counts have 32 bits.
    fn tasks(&self) -> usize {
        let pixels = self.grid.pixels as usize;
        (pixels / self.bins().max(A_THREAD)).clamp(1, threads::available()).max(pixels.div_ceil(1 << 31))
    }

    /// A copy of a table has one more total, for the samples in no bin, and shares no cache line with another.
    fn table_len(&self) -> usize {
        (self.bins() + 1).next_multiple_of(LINE / 4)
    }

    fn copies(&self) -> usize {
        if self.bins() <= MOST_COPIED_BINS && self.grid.pixels as usize > COPIES * self.bins() { COPIES } else { 1 }
    }

    /// The bytes of the thresholds, the surveys and the tables.
    fn parts(&self) -> [usize; 3] {
        let threshold = if self.rule.needs_thresholds() { self.samples.format.bytes.max(4) as usize } else { 0 };
        let (survey, total) = self.weights.map_or((0, size_of::<u32>()), |_| (size_of::<Survey>(), size_of::<i128>()));
        [threshold, survey, total * self.tasks() * self.copies()].map(|bytes| bytes * self.table_len())
    }

    /// The scratch that [`run`](Self::run) needs.
    pub fn scratch_bytes(&self) -> usize {
        self.parts().iter().sum()
    }

    /// Writes the totals, and the edges if they are wanted.
    ///
    /// # Safety
    /// Every address is of aligned host memory that is long enough, and nothing else uses what is written. `scratch`
    /// is aligned to a cache line.
    pub unsafe fn run(&self, scratch: *mut u8) -> Result<(), Fault> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.samples.format.bytes {
                16 => self.run_with::<u128>(scratch),
                8 => self.run_with::<u64>(scratch),
                _ => self.run_with::<u32>(scratch),
            }
        }
    }

    unsafe fn run_with<W: Word>(&self, scratch: *mut u8) -> Result<(), Fault> {
        let [thresholds_bytes, surveys_bytes, _] = self.parts();
        let (thresholds, surveys) = (Shared(scratch.cast::<W>()), Shared(scratch.wrapping_add(thresholds_bytes)));
        let (tables, surveys) = (surveys.wrapping_add(surveys_bytes), Shared(surveys.cast::<Survey>()));
        let out = Shared(ptr::with_exposed_provenance_mut::<u64>(self.totals.0 as usize));
        // SAFETY: the caller's promise. Each pass writes all of its bins, once each, before the next reads any.
        unsafe {
            out.add(self.bins()).write_bytes(0, self.totals.1 - self.bins());
            let guide = self.prepare(thresholds)?;
            let find = |pixels, bins: &mut [u32; BLOCK]| self.find_bins(&guide, thresholds, pixels, bins);
            let Some(weights) = self.weights else {
                let add = |sum: u64, count: u32| sum + u64::from(count);
                return self.add_up(&find, tables, surveys, add, |bin, count| out.add(bin).write(count));
            };
            let is_surveyed = weights.format.is_float();
            if is_surveyed {
                self.add_up(&find, tables, surveys, Survey::join, |bin, survey| surveys.add(bin).write(survey))?;
            }
            self.add_up(&find, tables, surveys, i128::join, |bin, units| {
                out.add(bin).write(sum_of(units, is_surveyed.then(|| surveys.add(bin).read())));
            })
        }
    }

    unsafe fn prepare<W: Word>(&self, thresholds: Shared<W>) -> Result<Guide<W>, Fault> {
        let Rule { samples, format, bins, .. } = self.rule;
        let edges = Edges::new(self.rule, |k| {
            let mut bits = [0];
            // SAFETY: the promise made to `run`.
            unsafe { Numbers { address: self.source, format }.read(k as usize, 1, &mut bits) };
            bits[0]
        });
        if let Some(address) = self.edges_out {
            let (to, size) = (Numbers { address, format }, format.bytes as usize);
            in_parts(self.bins() + 1, |part| {
                for k in part {
                    let bytes = encode(format, edges.edge(k as u32)).to_le_bytes();
                    // SAFETY: the promise made to `run`, and parts are disjoint.
                    unsafe { to.start::<u8>().add(k * size).copy_from_nonoverlapping(bytes.as_ptr(), size) };
                }
            });
        }
        let guess = Guess::new(samples, edges.bounds(), bins);
        if !self.rule.needs_thresholds() {
            return Ok(Guide { guess, spread: Spread::exact(bins), bins });
        }
        let examine = |spread: Spread, k: usize| {
            let (threshold, there) = edges.examine(&guess, k as u32);
            // SAFETY: there is room for each bin's, and parts are disjoint.
            unsafe { thresholds.add(k).write(threshold) };
            spread.join(there)
        };
        let spreads = in_parts(self.bins(), |part| part.fold(Spread::NONE, examine));
        let spread = spreads.into_iter().fold(Spread::NONE, Spread::join);
        if spread.is_invalid == 0 { Ok(Guide { guess, spread, bins }) } else { Err(Fault::Edges) }
    }

    /// Writes the bins of at most a block of pixels.
    unsafe fn find_bins<W: Word>(
        &self,
        guide: &Guide<W>,
        thresholds: Shared<W>,
        pixels: Range<usize>,
        bins: &mut [u32; BLOCK],
    ) {
        let (mut samples, guide, grid) = ([W::ZERO; BLOCK], *guide, self.grid);
        Level::preferred().vectorise(
            #[inline(always)]
            move || {
                let ((mut column, mut first), mut left) =
                    (grid.locate(pixels.start as u64), &mut samples[..pixels.len()]);
                while !left.is_empty() {
                    let row;
                    (row, left) = left.split_at_mut(left.len().min((grid.width - column) as usize));
                    // SAFETY: the promise made to `run`; these pixels lie in one row.
                    unsafe { self.samples.read(first as usize, grid.pixel_stride as usize, row) };
                    (column, first) = (0, (first - column * grid.pixel_stride).wrapping_add(grid.row_stride));
                }
                let batches = samples.as_chunks::<BATCH>().0.iter().zip(bins.as_chunks_mut().0);
                for (samples, bins) in batches.take(pixels.len().div_ceil(BATCH)) {
                    // SAFETY: a guide that searches has thresholds, and asks only for those of its bins.
                    *bins = guide.bins_of(*samples, |bin| unsafe { thresholds.add(bin as usize).read() });
                }
            },
        );
    }

    /// Makes one pass, then gives `write` each bin and the `add` of its totals in all the tables.
    unsafe fn add_up<T: Total, Sum: Default>(
        &self,
        find: &(dyn Fn(Range<usize>, &mut [u32; BLOCK]) + Sync),
        tables: *mut u8,
        surveys: Shared<Survey>,
        add: impl Fn(Sum, T) -> Sum + Sync,
        write: impl Fn(usize, Sum) + Sync,
    ) -> Result<(), Fault> {
        let (tables, tasks, copies, len) = (Shared(tables.cast::<T>()), self.tasks(), self.copies(), self.table_len());
        let (outside, weights) = (self.bins(), self.weights.unwrap_or(self.samples));
        threads::for_each(threads::available(), tasks, &|task, _| {
            let own = tables.wrapping_add(task * copies * len);
            // SAFETY: these tables are the task's alone.
            unsafe { own.write_bytes(0, copies * len) };
            let own: [_; COPIES] = std::array::from_fn(|copy| own.wrapping_add(copy % copies * len));
            let (mut bins, mut bits) = ([0; BLOCK], [0u64; BLOCK]);
            let pixels = threads::part(self.grid.pixels as usize, tasks, task);
            for (block, start) in pixels.clone().step_by(BLOCK).enumerate() {
                let count = BLOCK.min(pixels.end - start);
                find(start..start + count, &mut bins);
                if T::IS_WEIGHTED {
                    // SAFETY: the promise made to `run`.
                    unsafe { weights.read(start, 1, &mut bits[..count]) };
                }
                // SAFETY: a bin is at most `outside`, and a pass that reads surveys follows the one that wrote them.
                let tally = |i: usize, table: *mut T| unsafe {
                    let bin = bins[i] as usize;
                    let total = match T::IS_WEIGHTED && bin != outside {
                        true => T::of(weights.format, bits[i], || surveys.add(bin).read()),
                        false => T::ONE,
                    };
                    table.add(bin).write(table.add(bin).read().join(total));
                };
                (0..count / COPIES).for_each(|group| (0..COPIES).for_each(|i| tally(COPIES * group + i, own[i])));
                (count - count % COPIES..count).for_each(|i| tally(i, own[0]));
                if block.is_multiple_of(64) {
                    checkpoint();
                }
            }
        });
        // SAFETY: every task has written all of its tables, and has ended.
        let tables = unsafe { slice::from_raw_parts(*tables, tasks * copies * len) };
        let totals = |bin: usize| (0..tasks * copies).map(move |table| tables[table * len + bin]);
        in_parts(outside, |part| part.for_each(|bin| write(bin, totals(bin).fold(Sum::default(), &add))));
        let is_marked = |total: T| bytemuck::bytes_of(&total).iter().any(|&byte| byte != 0);
        if self.is_strict && totals(outside).any(is_marked) { Err(Fault::Index) } else { Ok(()) }
    }
}

/// The results of `work` on each part of `0..len`.
fn in_parts<T: Send>(len: usize, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    let parts = len.div_ceil(A_THREAD);
    threads::map(threads::available(), parts, |part| work(threads::part(len, parts, part)))
}
