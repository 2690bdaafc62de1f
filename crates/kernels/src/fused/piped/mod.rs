//! A pass of [`Steps`] whose blocks stay, and whose warps each have one job. It needs bulk copies.
//!
//! A block has a ring of *stages*, and each tile that it claims goes round the roles in one of them. The *loader* has
//! the tile's bytes copied in. *Folders* find each thread's state. The stage's *looker* asks the chain for the state of
//! the tiles before. *Writers* step through the items again, free the stage and store the results. So no role waits
//! for memory or for other blocks while it has other work.

mod ring;
mod stream;

use lanewise_simt::{ballot, lane, shuffle, unroll, warp};
pub use ring::{Footprint, MOST_STAGES};
use ring::{Ring, Signal, Stage};
pub use stream::{MOST_STREAMS, Stream};

use super::steps::{Steps, walk};
use super::stretch::{Scanned, store_rows};
use super::tile::{before_stretch, look_back};
use super::{Args, Item, LOAD_STAGED, Partial, WARPS};

/// The folders, the writers, the loader and the lookers.
pub const THREADS: u32 = 32 * (2 * WARPS + 1 + MOST_STAGES);

/// The arguments of [`piped`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PipedArgs {
    /// Those of any pass.
    pub pass: Args,
    /// All that its loads read.
    pub streams: [Stream; MOST_STREAMS],
    /// How many stages there are.
    pub stages: u32,
    /// The bytes of each, a multiple of 128.
    pub stage_bytes: u32,
}

/// A thread's neighbouring items of a tile.
#[derive(Clone, Copy)]
struct Own<const W: usize, const ITEMS: usize> {
    /// The index of the first item of the warp.
    warp_first: u64,
    warp_len: u32,
    is_inside: bool,
    origins: [u32; MOST_STREAMS],
}

impl<const W: usize, const ITEMS: usize> Own<W, ITEMS> {
    const STRETCH: u32 = 32 * ITEMS as u32;
    const TILE: u32 = WARPS * Self::STRETCH;

    #[inline(always)]
    fn new<const C: usize>(args: &PipedArgs, stage: Stage<C>, tile: u32, len: u64) -> Self {
        let start = u64::from(tile) * u64::from(Self::TILE);
        let warp_first = start + u64::from(warp() % WARPS * Self::STRETCH);
        let mut origins = [0; MOST_STREAMS];
        unroll!(i < MOST_STREAMS, { origins[i] = args.streams[i].origin(stage.bytes(), start) });
        Self {
            warp_first,
            warp_len: len.saturating_sub(warp_first).min(Self::STRETCH.into()) as u32,
            is_inside: warp_first != 0 && warp_first + u64::from(Self::STRETCH) < len,
            origins,
        }
    }

    #[inline(always)]
    fn count(self) -> u32 {
        self.warp_len.saturating_sub(lane() * ITEMS as u32).min(ITEMS as u32)
    }

    /// As [`walk`] does.
    #[inline(always)]
    fn walk<S: Steps<W, C>, const C: usize>(
        self,
        args: &Args,
        mut state: Partial<C>,
        mut visit: impl FnMut(u32, bool, Item<W>),
    ) -> Item<C> {
        let first = self.warp_first + u64::from(lane() * ITEMS as u32);
        let load = |i: u32, is_inside: u32| {
            args.program.hole::<LOAD_STAGED, 1, MOST_STREAMS, W>((first, i), [is_inside], self.origins)
        };
        if !self.is_inside {
            return walk::<S, W, C>(args, state, self.count(), |i| load(i, 0), visit);
        }
        let mut items = [([0; W], false); ITEMS];
        unroll!(i < ITEMS, { items[i] = load(i as u32, 1) });
        unroll!(i < ITEMS, {
            let (after, result) = S::step(args, state, items[i].0, items[i].1);
            state = Partial::some(after);
            visit(i as u32, items[i].1, result);
        });
        state.item
    }
}

/// Runs this warp's role.
#[inline(always)]
pub fn piped<S: Steps<W, C>, const W: usize, const C: usize, const ITEMS: usize>(args: PipedArgs) {
    let len = args.pass.begin();
    let (pass, tile_len) = (&args.pass, Own::<W, ITEMS>::TILE);
    let tiles = len.div_ceil(tile_len.into()).max(1) as u32;
    let ring = Ring::<C>::begin(Footprint::of::<W, C, ITEMS>(), args.stages, args.stage_bytes, tiles);
    let join = |a, b| S::join(pass, a, b);
    let role = warp();
    if role < WARPS {
        ring.serve(Signal::Loaded, Signal::Folded, |stage, tile| {
            let own = Own::<W, ITEMS>::new(&args, stage, tile, len);
            let state = own.walk::<S, C>(pass, Partial::NONE, |_, _, _| ());
            let lanes = Scanned::new(state, ballot(own.count() != 0).count_ones(), join);
            stage.before_lanes().set(32 * role + lane(), lanes.before().item);
            let total = lanes.total().item;
            if lane() == 0 {
                stage.warps().set(role, total);
            }
            || ()
        });
    } else if role < 2 * WARPS {
        let (role, results) = (role - WARPS, Footprint::results::<W>((role - WARPS) * Own::<W, ITEMS>::STRETCH));
        ring.serve(Signal::Known, Signal::Free, |stage, tile| {
            let own = Own::<W, ITEMS>::new(&args, stage, tile, len);
            let before = before_stretch(pass, tile, role, stage.warps());
            let within = stage.before_lanes().get(32 * role + lane());
            let within = Partial { is_some: lane() != 0 && own.count() != 0, item: within };
            let mut next = results.skip(if S::IS_SPARSE { S::count(within) as u32 } else { lane() * ITEMS as u32 });
            own.walk::<S, C>(pass, before.then(within, join), |_, flag, result| {
                if flag || !S::IS_SPARSE {
                    next.set(0, result);
                    next = next.skip(1);
                }
            });
            move || {
                if !S::IS_SPARSE {
                    return store_rows(pass, own.warp_first, own.warp_len, |at| results.get(at));
                }
                let place = (next.0.address() - results.0.address()) / (4 * W as u32);
                let count = shuffle(place, own.warp_len.saturating_sub(1) / ITEMS as u32);
                store_rows(pass, S::count(before), count, |at| results.get(at));
                if own.warp_first + u64::from(own.warp_len) == len && (own.warp_len != 0 || own.warp_first == 0) {
                    pass.set_count(S::count(before) + u64::from(count));
                }
            }
        });
    } else if role == 2 * WARPS {
        ring.fill(
            || pass.chain.claim(tiles),
            |stage, tile| {
                let start = u64::from(tile) * u64::from(tile_len);
                unroll!(i < MOST_STREAMS, {
                    args.streams[i].load(stage.bytes(), stage.barrier(Signal::Loaded), start, tile_len, len, pass)
                });
            },
        );
    } else if role - 2 * WARPS - 1 < args.stages {
        ring.serve_one(role - 2 * WARPS - 1, Signal::Folded, Signal::Known, |stage, tile| {
            let first = u64::from(tile) * u64::from(tile_len) + u64::from(lane() * Own::<W, ITEMS>::STRETCH);
            let has_items = lane() < WARPS && first < len;
            let total = if has_items { stage.warps().get(lane()) } else { [0; C] };
            let warps = Scanned::new(total, ballot(has_items).count_ones(), join);
            look_back(pass, (tile, tiles), warps, pass.initial_of(tile), join, stage.warps());
        });
    }
}
