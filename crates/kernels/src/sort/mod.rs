//! The kernels of the sort.
//!
//! - [`block`] sorts what fits in one block's shared memory, and [`finish`] does so for each bucket in memory.
//! - [`split`] cuts keys of any width into such buckets, stably, at bounds drawn from a sample.
//! - [`direct`] counts and splits bare keys of up to 32 bits by their own top bits.
//! - [`indirect`] reduces wide keys and unusual values to the above.

/// [`unroll!`](lanewise_simt::unroll) over the first `$live` of `$count` items, skipping dead ones four at a time.
macro_rules! each_live {
    ($i:ident < $count:expr, $live:expr, $body:block) => {
        lanewise_simt::unroll!(four < $count.div_ceil(4), {
            if 4 * (four as u32) < $live {
                lanewise_simt::unroll!(one < 4, {
                    let $i = 4 * four + one;
                    if $i < $count && ($i as u32) < $live {
                        $body
                    }
                });
            }
        })
    };
}

pub mod block;
pub mod direct;
pub mod finish;
pub mod indirect;
pub mod instances;
mod lane_counters;
mod merge;
pub mod ordinals;
mod ranker;
mod reduce;
pub mod split;
mod stage;

/// The most buckets that one pass splits into.
pub const BUCKETS: u32 = 256;
