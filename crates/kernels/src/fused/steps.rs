//! What a scan, a selection and a reduction of runs each do with one item after another.
//!
//! Each carries a *state* of `C` words from item to item. States of neighbouring items can be joined, so threads first
//! step through their own items from nothing, and once they know the state before those, step again for the results.

use lanewise_simt::unroll;

use super::{Args, Item, Partial};

/// A pass in which each item gives at most one result, from itself and all before it.
pub trait Steps<const W: usize, const C: usize> {
    /// Whether only flagged items give a result. The state then starts with a count.
    const IS_SPARSE: bool;

    /// The state after an item, and its result. A count takes no carry, so it is right only in a walk from nothing.
    fn step(args: &Args, before: Partial<C>, item: Item<W>, flag: bool) -> (Item<C>, Item<W>);

    /// The state after two stretches of items, from what each gives alone.
    fn join(args: &Args, earlier: Item<C>, later: Item<C>) -> Item<C>;

    /// The results of a sparse pass that come before a state.
    #[inline(always)]
    fn count(state: Partial<C>) -> u64 {
        number(state)
    }
}

/// The first two words of a state, or zero.
#[inline(always)]
fn number<const C: usize>(state: Partial<C>) -> u64 {
    let [low, high] = part(state.item, 0);
    if state.is_some { u64::from(high) << 32 | u64::from(low) } else { 0 }
}

/// The words from `first` on, padded with zeros.
#[inline(always)]
fn part<const FROM: usize, const TO: usize>(words: Item<FROM>, first: usize) -> Item<TO> {
    let mut part = [0; TO];
    unroll!(i < TO, { part[i] = if first + i < FROM { words[first + i] } else { 0 } });
    part
}

/// A number and then an item, as far as they fit.
#[inline(always)]
fn state<const W: usize, const C: usize>(number: u64, item: Item<W>) -> Item<C> {
    let mut state = part([number as u32, (number >> 32) as u32], 0);
    unroll!(i < W, {
        if i + 2 < C {
            state[i + 2] = item[i]
        }
    });
    state
}

/// The state is the total so far.
pub struct Scan;

impl<const W: usize> Steps<W, W> for Scan {
    const IS_SPARSE: bool = false;

    #[inline(always)]
    fn step(args: &Args, before: Partial<W>, item: Item<W>, _: bool) -> (Item<W>, Item<W>) {
        let through = if before.is_some { args.combine(before.item, item) } else { item };
        (through, if args.is_exclusive != 0 { before.item } else { through })
    }

    #[inline(always)]
    fn join(args: &Args, earlier: Item<W>, later: Item<W>) -> Item<W> {
        args.combine(earlier, later)
    }
}

/// The state is the number of items kept.
pub struct Select;

impl<const W: usize> Steps<W, 2> for Select {
    const IS_SPARSE: bool = true;

    #[inline(always)]
    fn step(_: &Args, before: Partial<2>, item: Item<W>, is_kept: bool) -> (Item<2>, Item<W>) {
        ([(number(before) as u32).wrapping_add(is_kept.into()), 0], item)
    }

    #[inline(always)]
    fn join(_: &Args, earlier: Item<2>, later: Item<2>) -> Item<2> {
        state(number(Partial::some(earlier)) + number(Partial::some(later)), [])
    }
}

/// A flag ends a run. The state is twice the runs that have ended, plus one if another is open, then the total of that.
pub struct Runs;

impl<const W: usize, const C: usize> Steps<W, C> for Runs {
    const IS_SPARSE: bool = true;

    #[inline(always)]
    fn step(args: &Args, before: Partial<C>, item: Item<W>, is_end: bool) -> (Item<C>, Item<W>) {
        let tally = number(before) as u32;
        let total = if tally & 1 != 0 { args.combine(part(before.item, 2), item) } else { item };
        (state(((tally | 1).wrapping_add(is_end.into())).into(), total), total)
    }

    #[inline(always)]
    fn join(args: &Args, earlier: Item<C>, later: Item<C>) -> Item<C> {
        let (a, b) = (number(Partial::some(earlier)), number(Partial::some(later)));
        let (is_one_run, open) = ((a & 1 != 0) & (b == 1), part::<C, W>(later, 2));
        state((a & !1) + b, if is_one_run { args.combine(part(earlier, 2), open) } else { open })
    }

    #[inline(always)]
    fn count(state: Partial<C>) -> u64 {
        number(state) >> 1
    }
}

impl Runs {
    /// The state of items that end no run, from their total.
    #[inline(always)]
    pub(super) fn unended<const W: usize, const C: usize>(total: Item<W>) -> Partial<C> {
        Partial::some(state(1, total))
    }

    /// The total of the run that is open in a state.
    #[inline(always)]
    pub(super) fn open<const W: usize, const C: usize>(state: Partial<C>) -> Partial<W> {
        Partial { is_some: number(state) & 1 != 0, item: part(state.item, 2) }
    }
}

/// Steps through `count` items, and shows `visit` each one's number, flag and result.
#[inline(always)]
pub fn walk<S: Steps<W, C>, const W: usize, const C: usize>(
    args: &Args,
    before: Partial<C>,
    count: u32,
    item: impl Fn(u32) -> (Item<W>, bool),
    mut visit: impl FnMut(u32, bool, Item<W>),
) -> Item<C> {
    if count == 0 {
        return before.item;
    }
    // Only the first step asks whether there is a state.
    let (first, flag) = item(0);
    let (mut state, result) = S::step(args, before, first, flag);
    visit(0, flag, result);
    let mut i = 1;
    while i < count {
        let (next, flag) = item(i);
        let result;
        (state, result) = S::step(args, Partial::some(state), next, flag);
        visit(i, flag, result);
        i += 1;
    }
    state
}
