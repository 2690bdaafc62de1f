//! Sorts many keys in two trips through memory: they are dealt into buckets, and each bucket is sorted in cache.
//!
//! Nothing is counted first. A thread collects each bucket's images in a block of its own, and moves a full block to a
//! second buffer, where a bucket is a chain of blocks. It uses only places there whose keys it has already read, so
//! threads never contend for one, and the second buffer can be the input itself.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;
use std::{iter, ptr, slice};

use super::{Keys, Segment, Sorter, parallel, to_keys};
use crate::pointer::{LINE, Shared, prefetch_bytes};
use crate::sort::buckets::{Buckets, OVERSAMPLING, sample_places};
use crate::threads::{self, lock};
use crate::vector::{Lane, Vector, finish_streaming, with_vector};

const BLOCK_BYTES: usize = 1024;
/// Keys whose images and cells are computed by vector instructions before they are dealt one by one.
const BATCH: usize = 64;
/// How far ahead of the dealing the keys are fetched.
const READ_AHEAD_BYTES: usize = 2048;
/// How many blocks of a chain are fetched ahead of the one being copied.
const BLOCKS_AHEAD: usize = 4;
/// The work buffers hold a bucket of this many times the mean length.
const HEADROOM: usize = 3;
/// With more of the sample than this in overfull cells, dealing gains less than it costs.
const MOST_CROWDED: f32 = 0.5;
/// The end of a chain.
const NO_BLOCK: usize = usize::MAX;

pub struct Plan<'a, W> {
    sorter: &'a Sorter,
    keys: &'a Keys<W>,
    buckets: Buckets<W>,
    threads: usize,
    /// The longest bucket that is sorted in a thread's work buffers.
    capacity: usize,
}

/// The parts of the scratch memory.
#[derive(Clone, Copy)]
struct Memory<W> {
    /// The full blocks.
    blocks: Shared<W>,
    /// For each full block, the one before it in its chain.
    links: Shared<usize>,
    /// For each thread, a block for each bucket, aligned to its size.
    open_blocks: Shared<W>,
    /// Two work buffers for each thread.
    work: Shared<W>,
}

/// What one thread has dealt.
struct Hand<W> {
    /// For each bucket, where its next image goes.
    cursors: Vec<Shared<W>>,
    /// For each bucket, its last full block and the number of them.
    chains: Vec<(usize, usize)>,
    /// Blocks whose keys this thread has taken and that it has not yet filled.
    free: VecDeque<Range<usize>>,
}

impl<'a, W: Lane> Plan<'a, W> {
    const BLOCK: usize = BLOCK_BYTES / size_of::<W>();

    /// A plan for these keys, unless they are too few or too alike to gain from one.
    ///
    /// # Safety
    /// As for [`Sorter::keys`].
    pub unsafe fn new(sorter: &'a Sorter, keys: &'a Keys<W>) -> Option<Self> {
        let (tuning, bytes) = (sorter.tuning, keys.len * size_of::<W>());
        if bytes < tuning.deal_from_bytes {
            return None;
        }
        let wanted = (bytes / tuning.bucket_bytes).clamp(tuning.bucket_counts.0, tuning.bucket_counts.1);
        // SAFETY: the places are below the length.
        let sample = sample_places(keys.len, wanted * OVERSAMPLING).map(|place| unsafe { keys.from.add(place).read() });
        let buckets = Buckets::fit(sorter.level, sample.map(|key| keys.images.image(key)).collect(), wanted);
        let capacity = (HEADROOM * keys.len / wanted).next_multiple_of(Self::BLOCK);
        // With the links, the threads' own memory stays under a quarter of the keys' size.
        let affordable = bytes / 17 * 4 / (buckets.count() * BLOCK_BYTES + 2 * capacity * size_of::<W>());
        let threads = sorter.threads_for(bytes, tuning.bytes_a_thread).min(affordable);
        (buckets.crowded <= MOST_CROWDED && threads > 0).then_some(Self { sorter, keys, buckets, threads, capacity })
    }

    /// The bytes of the open blocks, the work buffers, the full blocks and the links, which lie in that order.
    fn sizes(&self) -> [usize; 4] {
        let blocks = self.keys.len / Self::BLOCK;
        [
            self.threads * self.buckets.count() * BLOCK_BYTES,
            self.threads * 2 * self.capacity * size_of::<W>(),
            if self.keys.spare.is_some() { 0 } else { self.keys.len.next_multiple_of(Self::BLOCK) * size_of::<W>() },
            blocks * size_of::<usize>(),
        ]
    }

    pub fn scratch_bytes(&self) -> usize {
        BLOCK_BYTES + self.sizes().iter().sum::<usize>()
    }

    /// # Safety
    /// As for [`Sorter::keys`], and `scratch` holds [`Self::scratch_bytes`].
    pub unsafe fn run(&self, scratch: Shared<u8>) {
        let mut next = scratch.wrapping_add(scratch.addr().wrapping_neg() % BLOCK_BYTES);
        let [open_blocks, work, blocks, links] = self.sizes().map(|size| {
            next = next.wrapping_add(size);
            next.wrapping_sub(size)
        });
        let memory = Memory {
            blocks: self.keys.spare.unwrap_or(Shared(blocks.cast())),
            links: Shared(links.cast()),
            open_blocks: Shared(open_blocks.cast()),
            work: Shared(work.cast()),
        };
        // SAFETY: the caller's promise.
        unsafe { self.sort_buckets(memory, &self.deal(memory)) }
    }

    unsafe fn deal(&self, memory: Memory<W>) -> Vec<Hand<W>> {
        let count = self.buckets.count();
        let hand = |worker: usize| Hand {
            cursors: (0..count)
                .map(|bucket| Shared(memory.open_blocks.wrapping_add((worker * count + bucket) * Self::BLOCK)))
                .collect(),
            chains: vec![(NO_BLOCK, 0); count],
            free: VecDeque::new(),
        };
        let hands: Vec<_> = (0..self.threads).map(|worker| Mutex::new(hand(worker))).collect();
        let (blocks, parts) = (self.keys.len / Self::BLOCK, 32 * self.threads);
        threads::for_each(self.threads, parts, &|part, worker| {
            let (hand, taken) = (&mut *lock(&hands[worker]), threads::part(blocks, parts, part));
            let end = if part + 1 == parts { self.keys.len } else { taken.end * Self::BLOCK };
            let places = taken.start * Self::BLOCK..end;
            hand.free.extend(Some(taken).filter(|taken| !taken.is_empty()));
            // SAFETY: the part's keys and blocks are this task's alone, and the processor has the level.
            unsafe { with_vector!(self.sorter.level, V => self.deal_part::<V<W>>(memory, hand, places)) };
            finish_streaming();
        });
        hands.into_iter().filter_map(|hand| hand.into_inner().ok()).collect()
    }

    unsafe fn deal_part<V: Vector<Word = W>>(&self, memory: Memory<W>, hand: &mut Hand<W>, places: Range<usize>) {
        let (from, images, cells, table) =
            (self.keys.from, self.keys.images, self.buckets.cells, self.buckets.table.as_ptr());
        // SAFETY: the table has an entry for every cell and the hand a cursor for every bucket. A cursor stays in its
        // block, because it returns to the start on reaching the end.
        unsafe {
            V::enabled(
                #[inline(always)]
                move || {
                    let cursors = hand.cursors.as_mut_ptr();
                    let mut put = |image: W, cell: u32| {
                        let bucket = table.add(cell as usize).read() as usize;
                        let cursor = cursors.add(bucket).read();
                        cursor.write(image);
                        cursors.add(bucket).write(Shared(cursor.add(1)));
                        if cursor.add(1).addr().is_multiple_of(BLOCK_BYTES) {
                            self.close_block::<V>(memory, hand, bucket);
                        }
                    };
                    let (batches, rest) =
                        slice::from_raw_parts(from.add(places.start), places.len()).as_chunks::<BATCH>();
                    let (mut batch_images, mut batch_cells) = ([W::ZERO; BATCH], [0; BATCH]);
                    for batch in batches {
                        prefetch_bytes(batch.as_ptr().wrapping_byte_add(READ_AHEAD_BYTES), size_of_val(batch));
                        for i in 0..BATCH {
                            batch_images[i] = images.image(batch[i]);
                            batch_cells[i] = cells.of(batch_images[i]);
                        }
                        for group in 0..BATCH / 8 {
                            for i in 0..8 {
                                put(batch_images[8 * group + i], batch_cells[8 * group + i]);
                            }
                        }
                    }
                    rest.iter().map(|&key| images.image(key)).for_each(|image| put(image, cells.of(image)));
                },
            );
        }
    }

    /// Moves a full block to the next free place and adds it to its chain.
    #[cold]
    #[inline(never)]
    unsafe fn close_block<V: Vector<Word = W>>(&self, memory: Memory<W>, hand: &mut Hand<W>, bucket: usize) {
        let (free, chain) = (&mut hand.free, &mut hand.chains[bucket]);
        let full = Shared(hand.cursors[bucket].wrapping_sub(Self::BLOCK));
        hand.cursors[bucket] = full;
        let block = free.front_mut().and_then(Iterator::next).expect("a thread fills no more blocks than it has read");
        if free[0].is_empty() {
            free.pop_front();
        }
        // SAFETY: the block and its link are this thread's, and the keys that were there have been read.
        unsafe {
            memory.links.add(block).write(chain.0);
            *chain = (block, chain.1 + 1);
            let to = memory.blocks.add(block * Self::BLOCK);
            // Keys that were just read are in cache, where a plain store is cheaper.
            if !to.addr().is_multiple_of(LINE) || *memory.blocks == *self.keys.from {
                return ptr::copy_nonoverlapping(*full, to, Self::BLOCK);
            }
            V::enabled(
                #[inline(always)]
                move || {
                    for i in 0..Self::BLOCK / V::LANES {
                        V::load(full.add(i * V::LANES)).stream(to.add(i * V::LANES));
                    }
                },
            );
        }
    }

    unsafe fn sort_buckets(&self, memory: Memory<W>, hands: &[Hand<W>]) {
        let (level, keys) = (self.sorter.level, self.keys);
        let mut starts = vec![0];
        for bucket in 0..self.buckets.count() {
            let held = |hand: &Hand<W>| hand.chains[bucket].1 * Self::BLOCK + open_len(hand.cursors[bucket]);
            starts.push(starts[bucket] + hands.iter().map(held).sum::<usize>());
        }
        let long = Mutex::new(Vec::new());
        // SAFETY: buckets have their own places in the output, and threads their own work buffers. Long buckets use the
        // blocks' memory only after every block has been read.
        unsafe {
            threads::for_each(self.threads, self.buckets.count(), &|bucket, worker| {
                let (start, len) = (starts[bucket], starts[bucket + 1] - starts[bucket]);
                let (out, (low, high)) = (keys.to.add(start), self.buckets.bounds(bucket));
                if len > self.capacity {
                    hands.iter().fold(out, |to, hand| Self::collect(memory, hand, bucket, to));
                    let other = memory.blocks.add(start);
                    return lock(&long).push(Segment { words: out, other, out, len, low, high, is_even: false });
                }
                let words = memory.work.add(worker * 2 * self.capacity);
                hands.iter().fold(words, |to, hand| Self::collect(memory, hand, bucket, to));
                Segment { words, other: words.add(self.capacity), out, len, low, high, is_even: true }.sort(level);
                to_keys(level, keys.images, out, len);
            });
            parallel::sort_segments(self.sorter, std::mem::take(&mut lock(&long)), keys.images);
        }
    }

    /// Copies what one thread dealt to a bucket, and returns the end of the copy.
    unsafe fn collect(memory: Memory<W>, hand: &Hand<W>, bucket: usize, mut to: *mut W) -> *mut W {
        let (last, cursor) = (hand.chains[bucket].0, hand.cursors[bucket]);
        // SAFETY: the chain holds blocks that `close_block` wrote, and the caller has room for the bucket.
        unsafe {
            let exists = |block: usize| Some(block).filter(|&block| block != NO_BLOCK);
            let chain = || {
                iter::successors(exists(last), |&block| exists(memory.links.add(block).read()))
                    .map(|block| memory.blocks.add(block * Self::BLOCK))
            };
            let mut ahead = chain().skip(BLOCKS_AHEAD);
            for block in chain() {
                if let Some(later) = ahead.next() {
                    prefetch_bytes(later, BLOCK_BYTES);
                }
                ptr::copy_nonoverlapping(block, to, Self::BLOCK);
                to = to.add(Self::BLOCK);
            }
            let len = open_len(cursor);
            ptr::copy_nonoverlapping(cursor.sub(len), to, len);
            to.add(len)
        }
    }
}

/// The number of images before a cursor in its open block.
fn open_len<W>(cursor: Shared<W>) -> usize {
    cursor.addr() % BLOCK_BYTES / size_of::<W>()
}
