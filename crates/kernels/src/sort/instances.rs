//! The compiled instances of the sort's kernels, and which of them serve each width of key.
#![allow(missing_docs, reason = "an instance is described by its line")]

use lanewise_simt::{Entry, Kernel, kernels};

use super::block::{self, BlockSort};
use super::direct::count::{CountArgs, count, count_bytes};
use super::direct::fill::{self, FillArgs, fill_narrow};
use super::direct::long::{clear_rows, finish_long};
use super::direct::plan::{PlanArgs, plan};
use super::direct::scatter::{SplitArgs, split};
use super::direct::short::{self, finish_short};
use super::direct::{BucketArgs, SHORT_CLASSES};
use super::finish::{FinishArgs, finish};
use super::indirect::{self, GatherArgs, PackArgs, RearrangeArgs, gather, pack, rearrange};
use super::split::label::{LabelArgs, label};
use super::split::relist::{RelistArgs, relist};
use super::split::sample::{SampleArgs, sample};
use super::split::scatter::{self, ScatterArgs, scatter};
use super::windows::{self, WindowArgs, sort_windows};
use crate::word::Word;

/// A kernel, with what a plan needs to size its shared memory.
#[derive(Clone, Copy)]
pub struct Shaped<A, F> {
    pub entry: Entry<A>,
    pub footprint: F,
    /// How many blocks are meant to share a multiprocessor.
    pub resident: u32,
}

/// A width of key, and its kernels.
pub trait SortWord: Word {
    /// For bare keys, then for a stable sort.
    const FINISH: [Shaped<FinishArgs<Self>, block::Footprint>; 2];
    /// Keys under 32 bits are never sampled.
    const SAMPLE: Option<Shaped<SampleArgs<Self>, block::Footprint>>;
    const LABEL: Entry<LabelArgs<Self>>;
    const RELIST: Option<Entry<RelistArgs<Self>>>;
    const WINDOWS: Shaped<WindowArgs<Self>, block::Footprint>;
    /// For values of 0, 1, 2, 4 and 8 bytes.
    const SCATTER: [Shaped<ScatterArgs, scatter::Footprint>; 5];
}

type NoValue = ();

macro_rules! sort_words {
    ($(
        $word:ident:
        $bare:ident $stable:ident ($threads:literal x $items:literal, $quads:literal, $resident:literal),
        $label:ident ($label_items:literal), $windows:ident,
        [$($scatter:ident ($value:ident, $scatter_items:literal, $half:literal, $scatter_resident:literal)),+]
        $(, $sample:ident $relist:ident)?;
    )*) => {$(
        kernels! {
            pub struct $bare = finish::<$word, false, $threads, $items, $quads>(FinishArgs<$word>),
                threads = $threads, resident = $resident, tiers = [sm_75, sm_90];
            pub struct $stable = finish::<$word, true, $threads, $items, $quads>(FinishArgs<$word>),
                threads = $threads, resident = $resident, tiers = [sm_75, sm_90];
            pub struct $label = label::<$word, $label_items>(LabelArgs<$word>), threads = 512, resident = 2;
            $(pub struct $scatter = scatter::<$word, $value, $scatter_items, $half>(ScatterArgs),
                threads = 512, resident = $scatter_resident, tiers = [sm_75, sm_90];)+
            $(pub struct $sample = sample::<$word, $threads, $items, $quads>(SampleArgs<$word>),
                threads = $threads, resident = $resident;
            pub struct $relist = relist::<$word>(RelistArgs<$word>), threads = super::BUCKETS;)?
            pub struct $windows = sort_windows::<$word, 18>(WindowArgs<$word>),
                threads = windows::THREADS, resident = $resident, tiers = [sm_75, sm_90];
        }

        impl SortWord for $word {
            const FINISH: [Shaped<FinishArgs<Self>, block::Footprint>; 2] = [
                Shaped {
                    entry: $bare::ENTRY,
                    footprint: BlockSort::<Self, false, $threads, $items, $quads>::FOOTPRINT,
                    resident: $resident,
                },
                Shaped {
                    entry: $stable::ENTRY,
                    footprint: BlockSort::<Self, true, $threads, $items, $quads>::FOOTPRINT,
                    resident: $resident,
                },
            ];
            const SAMPLE: Option<Shaped<SampleArgs<Self>, block::Footprint>> = [
                $(Some(Shaped {
                    entry: $sample::ENTRY,
                    footprint: BlockSort::<Self, false, $threads, $items, $quads>::FOOTPRINT,
                    resident: $resident,
                }),)?
                None,
            ][0];
            const LABEL: Entry<LabelArgs<Self>> = $label::ENTRY;
            const RELIST: Option<Entry<RelistArgs<Self>>> = [$(Some($relist::ENTRY),)? None][0];
            const WINDOWS: Shaped<WindowArgs<Self>, block::Footprint> = Shaped {
                entry: $windows::ENTRY,
                footprint: BlockSort::<Self, true, { windows::THREADS }, 18, { block::GROUPED_QUADS }>::FOOTPRINT,
                resident: $resident,
            };
            const SCATTER: [Shaped<ScatterArgs, scatter::Footprint>; 5] = [$(Shaped {
                entry: $scatter::ENTRY,
                footprint: scatter::Footprint::of::<Self, $value, $scatter_items, $half>(),
                resident: $scatter_resident,
            }),+];
        }
    )*};
}

// A finish is (threads x items, quads of bins, resident); a scatter is (value, items, half a group, resident).
sort_words! {
    u8: SortFinish1 SortFinishStable1 (512 x 18, 3, 2), SortLabel1 (16), SortWindows1,
        [SortScatter1V0 (NoValue, 14, 8, 2), SortScatter1V1 (u8, 22, 8, 1), SortScatter1V2 (u16, 22, 8, 1),
            SortScatter1V4 (u32, 22, 8, 1), SortScatter1V8 (u64, 18, 4, 1)];
    u16: SortFinish2 SortFinishStable2 (512 x 18, 3, 2), SortLabel2 (16), SortWindows2,
        [SortScatter2V0 (NoValue, 14, 8, 2), SortScatter2V1 (u8, 22, 8, 1), SortScatter2V2 (u16, 22, 8, 1),
            SortScatter2V4 (u32, 22, 4, 1), SortScatter2V8 (u64, 18, 4, 1)];
    u32: SortFinish4 SortFinishStable4 (512 x 18, 3, 2), SortLabel4 (16), SortWindows4,
        [SortScatter4V0 (NoValue, 14, 4, 2), SortScatter4V1 (u8, 22, 8, 1), SortScatter4V2 (u16, 22, 4, 1),
            SortScatter4V4 (u32, 22, 4, 1), SortScatter4V8 (u64, 18, 4, 1)],
        SortSample4 SortRelist4;
    u64: SortFinish8 SortFinishStable8 (512 x 18, 3, 2), SortLabel8 (8), SortWindows8,
        [SortScatter8V0 (NoValue, 22, 2, 1), SortScatter8V1 (u8, 18, 4, 1), SortScatter8V2 (u16, 18, 4, 1),
            SortScatter8V4 (u32, 18, 4, 1), SortScatter8V8 (u64, 15, 2, 1)],
        SortSample8 SortRelist8;
    u128: SortFinish16 SortFinishStable16 (768 x 12, 3, 1), SortLabel16 (4), SortWindows16,
        [SortScatter16V0 (NoValue, 14, 1, 1), SortScatter16V1 (u8, 12, 2, 1), SortScatter16V2 (u16, 12, 2, 1),
            SortScatter16V4 (u32, 12, 2, 1), SortScatter16V8 (u64, 12, 2, 1)],
        SortSample16 SortRelist16;
}

kernels! {
    pub struct SortCount1 = count_bytes(CountArgs<u8>), threads = 512, resident = 2;
    pub struct SortCount2 = count::<u16, 8>(CountArgs<u16>), threads = 1024, tiers = [sm_75, sm_90];
    pub struct SortCount4 = count::<u32, 4>(CountArgs<u32>), threads = 1024, tiers = [sm_75, sm_90];
    pub struct SortPlan = plan(PlanArgs), threads = 256;
    pub struct SortFill1 = fill_narrow::<u8, 16>(FillArgs<u8>), threads = fill::THREADS, resident = 4;
    pub struct SortFill2 = fill_narrow::<u16, 8>(FillArgs<u16>), threads = fill::THREADS, resident = 4;
    pub struct SortSplitTop = split::<u32, 4>(SplitArgs), threads = 512, resident = 2, tiers = [sm_75, sm_90];
    pub struct SortSplitHalves = split::<u16, 8>(SplitArgs), threads = 512, resident = 2, tiers = [sm_75, sm_90];
    pub struct SortClearRows = clear_rows(BucketArgs), threads = 1024;
    pub struct SortLong = finish_long::<false>(BucketArgs), threads = 1024, tiers = [sm_75, sm_90];
    pub struct SortLongRows = finish_long::<true>(BucketArgs), threads = 1024, tiers = [sm_75, sm_90];

    pub struct SortPack = pack(PackArgs), threads = indirect::THREADS;
    pub struct SortGather = gather(GatherArgs), threads = indirect::THREADS;
    pub struct SortRearrange = rearrange(RearrangeArgs), threads = indirect::THREADS;
}

macro_rules! short_classes {
    ($($name:ident: $class:literal, $threads:literal x $resident:literal;)*) => {
        kernels! {$(
            pub struct $name = finish_short::<$class, $threads>(BucketArgs),
                threads = $threads, resident = $resident, tiers = [sm_75, sm_90];
        )*}

        /// The kernel for each class of short bucket.
        pub const SHORT: [Shaped<BucketArgs, block::Footprint>; SHORT_CLASSES] =
            [$(Shaped { entry: $name::ENTRY, footprint: short::footprint::<$threads>(), resident: $resident }),*];
    };
}

short_classes! {
    SortShort0: 0, 32 x 32;
    SortShort1: 1, 64 x 16;
    SortShort2: 2, 128 x 8;
    SortShort3: 3, 256 x 4;
    SortShort4: 4, 512 x 2;
    SortShort5: 5, 1024 x 1;
}
