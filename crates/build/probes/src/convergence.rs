//! Each probe tests one condition on both sides of a barrier or a shuffle, which tempts a compiler to clone what lies
//! between. `lanewise-build` holds the number of barriers and shuffles that each must have.

use lanewise_simt::*;

use crate::Args;

/// `if live { load }; collective; if live { store }`, the shape of every partial tile.
macro_rules! guarded {
    ($($name:ident: |$x:ident| $collective:expr;)*) => {$(
        fn $name(Args { data, len }: Args) {
            let live = thread() < len;
            let $x = if live { data.get(thread()) } else { 0 };
            let result = $collective;
            if live {
                data.set(thread(), result);
            }
        }
    )*};
}

guarded! {
    guarded_barrier: |x| { sync_block(); x + 1 };
    guarded_count: |x| sync_block_count(x > 7);
    guarded_shuffle: |x| shuffle_xor(x, 1);
    guarded_warp_scan: |x| warp_inclusive_sum(x);
    guarded_block_scan: |x| block_exclusive_sum::<256>(x, Shared::at_byte(0)).0;
    barrier_in_helper: |x| swap_with_neighbour(x);
}

/// Not marked for inlining, so LLVM first sees a plain call.
fn swap_with_neighbour(x: u32) -> u32 {
    let words = Shared::at_byte(0);
    words.set(thread(), x);
    sync_block();
    words.get(thread() ^ 1)
}

fn option_across_barrier(Args { data, len }: Args) {
    let item = if thread() < len { Some(data.get(thread())) } else { None };
    sync_block();
    if let Some(item) = item {
        data.set(thread() ^ 1, item);
    }
}

fn flag_across_shuffle(Args { data, len }: Args) {
    let (mut loaded, mut x) = (false, 0);
    if thread() < len {
        (loaded, x) = (true, data.get(thread()));
    }
    let next = shuffle_down(x, 1);
    if loaded {
        data.set(thread(), next);
    }
}

fn leader_in_loop(Args { data, len }: Args) {
    let word = Shared::at_byte(0);
    let leads = thread() == 0;
    for round in 0..len {
        keep_rolled();
        if leads {
            word.set(0, data.get(round));
        }
        sync_block();
        if leads {
            data.set(round, 0);
        }
        data.add(len + thread(), word.get(0));
        sync_block();
    }
}

fn unrolled_tile(Args { data, len }: Args) {
    unroll!(i < 4, {
        let at = i as u32 * 256 + thread();
        let x = if at < len { data.get(at) } else { 0 };
        let below = shuffle_up(x, 1);
        sync_block();
        if at < len {
            data.set(at, below);
        }
    });
}

macro_rules! probes {
    ($($name:ident = $function:ident,)*) => {
        kernels! {$(
            #[doc = concat!("The probe `", stringify!($function), "`.")]
            pub struct $name = $function(Args), threads = 256, tiers = [sm_75, sm_90];
        )*}
    };
}

probes! {
    GuardedBarrier = guarded_barrier,
    GuardedCount = guarded_count,
    GuardedShuffle = guarded_shuffle,
    GuardedWarpScan = guarded_warp_scan,
    GuardedBlockScan = guarded_block_scan,
    OptionAcrossBarrier = option_across_barrier,
    FlagAcrossShuffle = flag_across_shuffle,
    LeaderInLoop = leader_in_loop,
    BarrierInHelper = barrier_in_helper,
    UnrolledTile = unrolled_tile,
}
