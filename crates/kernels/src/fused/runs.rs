//! Storing the total of each run of items. A load's flag says whether its item ends a run.

use lanewise_simt::{ballot, lane, lanes_below, shuffle, sync_warp, unroll};

use super::stretch::{Scanned, Stretch};
use super::tile::Tile;
use super::{Args, Combine, Item, Partial};

/// What some neighbouring items come to.
#[derive(Clone, Copy)]
struct Runs<const W: usize> {
    ended: u64,
    /// The total of those after the last end.
    open: Partial<W>,
}

impl<const W: usize> Runs<W> {
    #[inline(always)]
    fn then(self, later: Self, combine: impl Combine<W>) -> Self {
        let continued = Partial { is_some: self.open.is_some & (later.ended == 0), ..self.open };
        Self { ended: self.ended + later.ended, open: continued.then(later.open, combine) }
    }

    #[inline(always)]
    fn pack<const PACKED: usize>(self) -> Item<PACKED> {
        let (mut words, tally) = ([0; PACKED], self.ended << 1 | u64::from(self.open.is_some));
        (words[0], words[1]) = (tally as u32, (tally >> 32) as u32);
        unroll!(i < W, { words[i + 2] = self.open.item[i] });
        words
    }

    #[inline(always)]
    fn unpack<const PACKED: usize>(words: Partial<PACKED>) -> Self {
        let tally = if words.is_some { u64::from(words.item[1]) << 32 | u64::from(words.item[0]) } else { 0 };
        let mut item = [0; W];
        unroll!(i < W, { item[i] = words.item[i + 2] });
        Self { ended: tally >> 1, open: Partial { is_some: tally & 1 != 0, item } }
    }
}

/// Each thread totals the runs among its own items. Only its first can lack items of other threads, and only a
/// warp's first those of other warps, so one item is mended at each step. `PACKED` words hold an item and two more.
#[inline(always)]
pub fn reduce_runs<const W: usize, const ITEMS: usize, const PACKED: usize>(args: Args) {
    let Some(tile) = Tile::own(&args) else { return };
    let combine = |a, b| args.combine::<W>(a, b);
    let join = |a, b| Runs::unpack(Partial::some(a)).then(Runs::unpack(Partial::some(b)), combine).pack::<PACKED>();
    let stretch = tile.stretch::<W, ITEMS>(&args);
    let ends = Ends::load(&args, stretch);

    let ((own, count), own_ends) = (stretch.own(), ends.own(&args));
    let (mut open, mut i) = (Partial::NONE, 0);
    while i < count {
        open = open.then(Partial::some(own.get(i)), combine);
        own.set(i, open.item);
        open.is_some = own_ends >> i & 1 == 0;
        i += 1;
    }
    let lanes = Scanned::new(Runs { ended: own_ends.count_ones().into(), open }.pack(), stretch.lanes(), join);
    let (before, total) = (Runs::<W>::unpack(lanes.before()), Runs::<W>::unpack(lanes.total()));
    if before.open.is_some && own_ends != 0 {
        own.set(own_ends.trailing_zeros(), combine(before.open.item, own.get(own_ends.trailing_zeros())));
    }

    let before =
        Runs::<W>::unpack(tile.before_warp(&args, total.pack(), || Partial::NONE, join, || ends.pack(stretch)));
    if before.open.is_some && total.ended != 0 && lane() == 0 {
        stretch.staged.set(0, combine(before.open.item, stretch.staged.get(0)));
    }
    sync_warp();
    stretch.store_at(&args, before.ended, total.ended as u32);
    if stretch.is_last {
        args.set_count(before.ended + total.ended);
    }
}

/// Which of a stretch's items end a run. Each lane holds the flags of one row.
#[derive(Clone, Copy)]
struct Ends(u32);

impl Ends {
    /// Stages the items too.
    #[inline(always)]
    fn load<const W: usize, const ITEMS: usize>(args: &Args, stretch: Stretch<W, ITEMS>) -> Self {
        let (staged, mut own_row) = (stretch.staged.skip(lane()), 0);
        stretch.load(
            args,
            #[inline(always)]
            |row, item, is_end| {
                staged.set(row, item);
                let flags = ballot(is_end);
                own_row = if row == 32 * lane() { flags } else { own_row };
            },
        );
        sync_warp();
        Self(own_row)
    }

    /// The flags of this thread's neighbouring items.
    #[inline(always)]
    fn own(self, args: &Args) -> u32 {
        let first = lane() * args.items;
        let rows = u64::from(shuffle(self.0, first / 32 + 1)) << 32 | u64::from(shuffle(self.0, first / 32));
        (rows >> (first % 32)) as u32 & ((1 << args.items) - 1)
    }

    /// Moves the flagged items to the front of the stage.
    #[inline(always)]
    fn pack<const W: usize, const ITEMS: usize>(self, stretch: Stretch<W, ITEMS>) {
        let (own, mut packed) = (lane(), 0);
        unroll!(row < ITEMS, {
            let flags = shuffle(self.0, row as u32);
            let is_end = flags >> own & 1 != 0;
            let item = if is_end { stretch.staged.skip(own).get(32 * row as u32) } else { [0; W] };
            sync_warp();
            if is_end {
                stretch.staged.set(packed + (flags & lanes_below()).count_ones(), item);
            }
            packed += flags.count_ones();
        });
    }
}
