//! The launch plan of a histogram.

use lanewise_kernels::fused::Length;
use lanewise_kernels::histogram::count::{Channel, CountArgs};
use lanewise_kernels::histogram::edges::{Rule, Source};
use lanewise_kernels::histogram::format::Format;
use lanewise_kernels::histogram::prepare::{self, PrepareArgs, Prepared};
use lanewise_kernels::histogram::slots::{Layout, slot_of};
use lanewise_kernels::histogram::totals::{FinishArgs, Total, Totals};
use lanewise_kernels::histogram::{COUNT_BYTES, FINISH, Ordinal, bytes, vector_counter};
use lanewise_kernels::operators::reproducible::Survey;
use lanewise_simt::{Entry, Global};

use super::request::{Job, Span};
use crate::Result;
use crate::device::Gpu;
use crate::device::Planner;

/// The most windows that are given a slot for each bin, for counts and for weights. On an H100 each reads 2^28 samples
/// in 0.3 or 2.5 ms, and a cache that always misses takes 3.1 or 10.
const MOST_WINDOWS: [u64; 2] = [8, 3];
/// The most slots of a cache. A quarter as many slow sorted samples by up to 40%, and speed none by over 14%.
const CACHE_SLOTS: u64 = 1 << 14;
/// The pixels after which a cache is emptied, which bounds how long a newly common bin can go without a slot.
const CACHE_CHUNK: u64 = 1 << 18;
/// The counts that one pass through a cache covers, so that they stay in the second-level cache. That takes 2^24 bins
/// from 16 ms to 6. A pass over weights costs too much to repeat.
const PASS_BYTES: u64 = 16 << 20;
/// With more passes than this, reading the samples again costs more than the misses.
const MOST_PASSES: u64 = 32;
/// The fewest pixels that are worth a block.
const LEAST_CHUNK: u64 = 1 << 14;

/// # Safety
/// The job's addresses are valid on `gpu` until the queued work has run.
pub(super) unsafe fn run(job: &Job<'_>, gpu: &Gpu) -> Result<()> {
    let can_fault = job.is_strict || job.rules.iter().any(|rule| rule.source != Source::Even);
    let plan = match job.rules[0].samples.bytes {
        16 => plan::<u128>,
        8 => plan::<u64>,
        _ => plan::<u32>,
    };
    // SAFETY: the plan names only the job's memory, which the caller vouches for, the fault word and its scratch.
    unsafe {
        let fault = if can_fault { Global::new(gpu.fault_word()?, 1) } else { Global::EMPTY };
        Planner::run(gpu, Length::all(job.grid.pixels), |planner| plan(planner, job, fault))
    }
}

fn items<T>(planner: &Planner<'_>, span: Span) -> Global<T> {
    planner.items(span.address, span.bytes / size_of::<T>() as u64)
}

/// The blocks of a kernel whose threads each take some of `len` bins.
fn blocks_for(planner: &Planner<'_>, len: u64) -> u64 {
    len.div_ceil(prepare::THREADS.into()).min(planner.limits.multiprocessors.into())
}

fn plan<W: Ordinal>(planner: &mut Planner<'_>, job: &Job<'_>, fault: Global<u32>) -> Result<()> {
    let prepared =
        job.rules.iter().zip(job.channels).map(|(&rule, &spans)| prepare::<W>(planner, job, rule, spans, fault));
    let channels = prepared.collect::<Result<Vec<_>>>()?;
    let sample_format = job.rules[0].samples;
    let args = CountArgs {
        samples: items(planner, job.samples),
        weights: items(planner, job.weights),
        grid: job.grid,
        channels: std::array::from_fn(|index| channels[index % channels.len()]),
        fault: if job.is_strict { fault } else { Global::EMPTY },
        sample_format,
        weight_format: job.weight_format.unwrap_or(Format::F64),
        layout: Layout { window: 0, slots: 0, is_cache: 0 },
        thresholds_byte: 0,
        channel_count: channels.len() as u32,
        windows: 0,
        first_bin: 0,
        chunk: 0,
    };
    let Some(weights) = job.weight_format else {
        return count_unweighted::<W>(planner, args);
    };
    if weights.is_float() {
        count::<W, Survey>(planner, W::SURVEY, args)?;
    }
    count::<W, i128>(planner, W::SUM, args)?;
    channels.iter().zip(job.channels).try_for_each(|(channel, &[.., sums])| {
        let args = FinishArgs { totals: channel.totals, sums: items(planner, sums) };
        planner.launch(FINISH, blocks_for(planner, args.sums.len()), 0, args)
    })
}

fn prepare<W: Ordinal>(
    planner: &mut Planner<'_>,
    job: &Job<'_>,
    rule: Rule,
    [source, edges_out, out]: [Span; 3],
    fault: Global<u32>,
) -> Result<Channel> {
    let mut cleared = items::<u64>(planner, out);
    let (len, mut totals) = (cleared.len(), Totals { words: cleared, surveys: Global::EMPTY });
    if let Some(weights) = job.weight_format {
        let surveys = if weights.is_float() { len } else { 0 };
        cleared = planner.take_items(2 * len + surveys);
        totals = Totals { words: cleared, surveys: planner.items(cleared.address() + 16 * len, surveys) };
    }
    let blocks = blocks_for(planner, len);
    let prepared = Prepared {
        thresholds: planner.take_items::<W>(if rule.needs_thresholds() { rule.bins.into() } else { 0 }).cast(),
        bounds: planner.take_items(2),
        spreads: planner.take_items(blocks),
    };
    let (source, edges_out) = (items(planner, source), items(planner, edges_out));
    let args = PrepareArgs { rule, source, edges_out, prepared, cleared, fault };
    planner.launch(W::PREPARE, blocks, prepare::SHARED_BYTES, args)?;
    Ok(Channel { prepared, totals, bins: rule.bins })
}

/// The pixels in each chunk, so that `teams` take as many chunks each.
fn chunk_for(planner: &Planner<'_>, pixels: u64, teams: u64, most: u64) -> u64 {
    let chunks = teams * pixels.div_ceil(teams * most).max(1);
    // Whole cache lines of any sample.
    pixels.div_ceil(chunks).max(planner.tuned("least_chunk", LEAST_CHUNK)).next_multiple_of(128)
}

fn count_unweighted<W: Ordinal>(planner: &Planner<'_>, mut args: CountArgs) -> Result<()> {
    let (grid, size) = (args.grid, args.sample_format.bytes);
    let is_one_row = grid.width >= grid.pixels;
    if is_one_row && size == 1 && grid.pixel_stride <= bytes::MOST_STRIDE {
        let chunk = chunk_for(planner, grid.pixels, planner.limits.multiprocessors.into(), bytes::MOST_CHUNK);
        args.chunk = chunk as u32;
        return planner.launch(COUNT_BYTES, grid.pixels.div_ceil(chunk), bytes::SHARED_BYTES, args);
    }
    count::<W, u32>(
        planner,
        vector_counter(size).filter(|_| is_one_row && grid.pixel_stride == 1).unwrap_or(W::COUNT),
        args,
    )
}

/// Shares out shared memory, the bins and the pixels, and queues the passes that add up totals of type `T`.
fn count<W: Ordinal, T: Total>(planner: &Planner<'_>, entry: Entry<CountArgs>, mut args: CountArgs) -> Result<()> {
    let (pixels, shared) = (args.grid.pixels, u64::from(planner.limits.shared_per_block));
    let most = |size: fn(&Channel) -> u64| args.channels.iter().map(size).max().unwrap_or(0);
    // Samples in no bin count in one more, if they must be noticed.
    let bins = most(|channel| channel.bins.into()) + u64::from(!args.fault.is_empty());
    let thresholds = most(|channel| channel.prepared.thresholds.len()) / size_of::<W>() as u64;
    let copied_bytes = Some(u64::from(slot_of(thresholds as u32)) * size_of::<W>() as u64)
        .filter(|&bytes| bytes <= planner.tuned("copied_bytes", shared / 2))
        .unwrap_or(0);

    // The gaps between slots take less than a 24th.
    let fitting = (shared - copied_bytes - 64) / size_of::<T>() as u64 * 24 / 25;
    let windows = bins.div_ceil(planner.tuned("window", fitting));
    let (window, passes, most_chunk);
    if windows <= planner.tuned("most_windows", MOST_WINDOWS[usize::from(T::IS_WEIGHTED)]) {
        (window, passes, most_chunk) = (bins.div_ceil(windows) as u32, 1, 1 << 31);
        (args.windows, args.layout) = (windows as u32, Layout { window, slots: slot_of(window) + 1, is_cache: 0 });
    } else {
        let bytes = bins * u64::from(args.channel_count) * size_of::<u64>() as u64;
        let wanted = bytes.div_ceil(planner.tuned("pass_bytes", PASS_BYTES));
        // A second pass pays only if the totals are each met several times.
        passes = if !T::IS_WEIGHTED && wanted <= MOST_PASSES && pixels > 2 * bins { wanted } else { 1 };
        (window, most_chunk) = (bins.div_ceil(passes) as u32, planner.tuned("cache_chunk", CACHE_CHUNK));
        let slots = planner.tuned("cache_slots", CACHE_SLOTS).min(fitting / 2) as u32;
        (args.windows, args.layout) = (1, Layout { window, slots, is_cache: 1 });
    }
    let slots_bytes = (4 * args.layout.words(T::WORDS)).next_multiple_of(16);
    args.thresholds_byte = if copied_bytes == 0 { 0 } else { slots_bytes };

    let ways = u64::from(args.windows * args.channel_count);
    let teams = (u64::from(planner.limits.multiprocessors) / ways).max(1);
    let chunk = chunk_for(planner, pixels, teams, most_chunk);
    args.chunk = chunk as u32;
    let blocks = teams.min(pixels.div_ceil(chunk)) * ways;
    (0..passes as u32).try_for_each(|pass| {
        args.first_bin = pass * window;
        planner.launch(entry, blocks, slots_bytes + copied_bytes as u32, args)
    })
}
