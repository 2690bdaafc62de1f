//! Storing each item as it is loaded.

use lanewise_simt::{block, keep_rolled, thread, unroll};

use super::{Args, THREADS};

/// Loads `ITEMS` items a thread before it stores any.
#[inline(always)]
pub fn each<const W: usize, const ITEMS: usize>(args: Args) {
    let len = args.begin();
    let tile = u64::from(THREADS) * ITEMS as u64;
    let start = u64::from(block()) * tile;
    let mut first = start + u64::from(thread());
    if start + tile <= len {
        let mut items = [[0; W]; ITEMS];
        unroll!(i < ITEMS, { items[i] = args.load((first, i as u32 * THREADS)).0 });
        unroll!(i < ITEMS, { args.store((first, i as u32 * THREADS), items[i]) });
    } else {
        while first < len {
            keep_rolled();
            args.store::<W>((first, 0), args.load((first, 0)).0);
            first += u64::from(THREADS);
        }
    }
}
