//! A pass of [`Steps`] with a block for each tile.

use lanewise_simt::{ballot, lane, lanes_below, shuffle, sync_warp, unroll};

use super::steps::{Steps, walk};
use super::stretch::{Scanned, Stretch};
use super::tile::Tile;
use super::{Args, Partial};

/// The items wait in shared memory for the state of the blocks before, so that many blocks can be in flight.
#[inline(always)]
pub fn tiled<S: Steps<W, C>, const W: usize, const C: usize, const ITEMS: usize>(args: Args) {
    let Some(tile) = Tile::own(&args) else { return };
    let join = |a, b| S::join(&args, a, b);
    let stretch = tile.stretch::<W, ITEMS>(&args);
    let flags = Flags::load(&args, stretch, S::IS_SPARSE);
    let ((own, count), own_flags) = (stretch.own(), if S::IS_SPARSE { flags.own(&args) } else { 0 });
    let item = |i| (own.get(i), own_flags >> i & 1 != 0);

    let lanes = Scanned::new(walk::<S, W, C>(&args, Partial::NONE, count, item, |_, _, _| ()), stretch.lanes(), join);
    let total = lanes.total();
    let before = tile.before_warp(&args, total.item, || args.initial(), join);
    walk::<S, W, C>(&args, before.then(lanes.before(), join), count, item, |i, _, result| own.set(i, result));
    sync_warp();
    if !S::IS_SPARSE {
        return stretch.store(&args);
    }
    flags.pack(stretch);
    sync_warp();
    stretch.store_at(&args, S::count(before), S::count(total) as u32);
    if stretch.is_last {
        args.set_count(S::count(before) + S::count(total));
    }
}

/// The flags of a stretch's items. Each lane holds those of one row.
#[derive(Clone, Copy)]
struct Flags(u32);

impl Flags {
    /// Stages the items too.
    #[inline(always)]
    fn load<const W: usize, const ITEMS: usize>(args: &Args, stretch: Stretch<W, ITEMS>, are_wanted: bool) -> Self {
        let (staged, mut own_row) = (stretch.staged.skip(lane()), 0);
        stretch.load(
            args,
            #[inline(always)]
            |row, item, is_set| {
                staged.set(row, item);
                let flags = if are_wanted { ballot(is_set) } else { 0 };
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
            let is_set = flags >> own & 1 != 0;
            let item = if is_set { stretch.staged.skip(own).get(32 * row as u32) } else { [0; W] };
            sync_warp();
            if is_set {
                stretch.staged.set(packed + (flags & lanes_below()).count_ones(), item);
            }
            packed += flags.count_ones();
        });
    }
}
