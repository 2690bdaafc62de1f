//! Sorting numbers within segments: the short ones many to a block, and the long ones by the passes of any sort.

use lanewise_kernels::segments::Bounds;
use lanewise_kernels::segments::list::MOST_LISTS;
use lanewise_kernels::segments::marks::Marks;
use lanewise_kernels::sort::finish::FinishArgs;
use lanewise_kernels::sort::instances::SortWord;
use lanewise_kernels::sort::windows::WindowArgs;

use super::numbers::Numbers;
use super::passes::{Passes, most_depth, shared_for};
use crate::Result;
use crate::device::Planner;
use crate::segments::gpu::{list, new_list};

/// The share of a block's capacity that a window has. The rest is for the last segment, which reaches past it.
const WINDOW_PERCENT: u64 = 90;

pub(super) fn sort<W: SortWord>(
    planner: &mut Planner,
    numbers: &Numbers,
    (bounds, marks): (Bounds, Marks),
) -> Result<()> {
    let (len, mut passes) = (planner.len.most, Passes::<W>::new(planner, numbers));
    let (finish, kernel) = (passes.straight(planner), W::WINDOWS);
    let width = finish.value_size.max(W::BITS / 8);
    let capacity = kernel.footprint.capacity(shared_for(planner, kernel.resident), width).min(finish.capacity);
    let (shortest, longest) = if bounds.size == 0 { (bounds.len, bounds.len) } else { (0, len) };
    let mut floor = u64::from(capacity);
    if shortest <= floor {
        let window = match bounds.size {
            0 => floor / bounds.len * bounds.len,
            _ => floor * planner.tuned("window", WINDOW_PERCENT) / 100,
        };
        let args = WindowArgs { finish: FinishArgs { capacity, ..finish }, marks, window: window as u32 };
        planner.launch(kernel.entry, len.div_ceil(window), kernel.footprint.bytes(capacity, width), args)?;
    }

    // Segments that take as many levels are sorted together.
    let (by_digits, mut lists, mut levels) = (numbers.suits_digits::<W>(planner), Vec::new(), Vec::new());
    for level in 1..=MOST_LISTS as u32 {
        let is_last = by_digits || level == MOST_LISTS as u32;
        let ceiling = if is_last { len } else { passes.bucket_len(planner) << (most_depth(planner) * level) };
        if floor < longest.min(ceiling) && shortest <= ceiling {
            lists.push((floor, new_list(planner, (len / (floor + 1)).min(bounds.count).max(1))?));
            levels.push(level);
        }
        floor = floor.max(ceiling);
    }
    if !lists.is_empty() {
        list(planner, (bounds, marks), &lists)?;
    }
    lists.into_iter().zip(levels).try_for_each(|((floor, list), levels)| {
        planner.step(|planner| match Passes::<W>::new(planner, numbers) {
            passes if by_digits => passes.by_digits(planner, list),
            passes => passes.listed_by_samples(planner, list, floor, levels),
        })
    })
}
