//! Stable ranking of a tile's items by 8-bit labels.

use lanewise_simt::{Shared, ballot, lane, lanes_below, sync_warp, thread, unroll, warp};

use super::BUCKETS;

/// Counters in a warp's row; the two extra ones put the threads that share a label in different banks.
const ROW: u32 = BUCKETS + 2;
/// The warps whose counters one thread scans.
const WARPS_SCANNED: u32 = BUCKETS / 32;

/// Which items of a tile a thread holds: each warp takes a stretch, and its lanes take turns within it.
///
/// Ranking a warp's items round by round therefore follows their order in the tile.
#[derive(Clone, Copy)]
pub struct Stripes {
    /// The place of the thread's first item; the others follow 32 apart.
    pub first: u32,
    /// The rounds in which some lane of the warp has an item.
    pub rounds: u32,
    /// The thread's items.
    pub live: u32,
}

impl Stripes {
    #[inline(always)]
    pub fn new<const THREADS: u32>(len: u32) -> Self {
        let most = len.div_ceil(THREADS);
        let stretch = warp() * most * 32;
        let count_from = |place: u32| len.saturating_sub(place).div_ceil(32).min(most);
        Self { first: stretch + lane(), rounds: count_from(stretch), live: count_from(stretch + lane()) }
    }

    #[inline(always)]
    pub fn place(self, item: usize) -> u32 {
        self.first + 32 * item as u32
    }
}

/// A row of counters for each warp. The steps are `clear`, `rank` for each round, a barrier, `scanned_total`, a scan
/// of those over the block, `set_starts`, a barrier, and `start`.
#[derive(Clone, Copy)]
pub struct Ranker<const THREADS: u32>(pub Shared<u16>);

impl<const THREADS: u32> Ranker<THREADS> {
    pub const BYTES: u32 = (THREADS / 32 * ROW * 2).next_multiple_of(128);

    #[inline(always)]
    fn own_row(self) -> Shared<u16> {
        self.0.skip(warp() * ROW)
    }

    /// The counters that this thread scans: one label's, in consecutive warps.
    #[inline(always)]
    fn scanned(self) -> Shared<u16> {
        let sharing = THREADS / BUCKETS;
        self.0.skip(thread() % sharing * WARPS_SCANNED * ROW + thread() / sharing)
    }

    #[inline(always)]
    pub fn clear(self) {
        unroll!(i < BUCKETS / 64, { self.own_row().cast::<u32>().skip(lane()).set(32 * i as u32, 0) });
        sync_warp();
    }

    /// How many earlier items of this warp have `label`. The whole warp calls it; lanes with no item are not counted.
    #[inline(always)]
    pub fn rank(self, label: u32, has_item: bool) -> u32 {
        let mut peers = ballot(has_item);
        unroll!(bit < 8, {
            let is_set = label & (1 << bit) != 0;
            let set_in = ballot(is_set);
            peers &= if is_set { set_in } else { !set_in };
        });
        let rank = u32::from(self.own_row().get(label)) + (peers & lanes_below()).count_ones();
        sync_warp();
        if peers >> lane() == 1 {
            self.own_row().set(label, rank as u16 + 1);
        }
        sync_warp();
        rank
    }

    #[inline(always)]
    pub fn scanned_total(self) -> u32 {
        let mut total = 0;
        unroll!(i < WARPS_SCANNED, { total += u32::from(self.scanned().get(i as u32 * ROW)) });
        total
    }

    /// Replaces the counters that this thread scans by where their items start.
    #[inline(always)]
    pub fn set_starts(self, mut start: u32) {
        let mut counts = [0; WARPS_SCANNED as usize];
        unroll!(i < WARPS_SCANNED, { counts[i] = self.scanned().get(i as u32 * ROW) });
        unroll!(i < WARPS_SCANNED, {
            self.scanned().set(i as u32 * ROW, start as u16);
            start += u32::from(counts[i]);
        });
    }

    /// Where this warp's items with `label` start.
    #[inline(always)]
    pub fn start(self, label: u32) -> u32 {
        u32::from(self.own_row().get(label))
    }
}
