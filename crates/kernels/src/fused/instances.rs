//! The compiled instances of these kernels: one of each for every width of item.
#![allow(missing_docs, reason = "an instance is described by its line")]

use lanewise_simt::{Entry, Kernel, kernels};

use super::each::each;
use super::reduce::{reduce, reduce_loosely};
use super::scan::scan;
use super::select::select;
use super::stretch::shared_bytes;
use super::{Args, THREADS};

/// A kernel, and the shape of its blocks.
#[derive(Clone, Copy)]
pub struct Shaped {
    pub entry: Entry<Args>,
    /// The items that a block takes at once.
    pub tile: u32,
    pub shared_bytes: u32,
    pub resident: u32,
}

/// The kernels for items of up to `words` words.
pub struct Width {
    pub words: usize,
    pub each: Shaped,
    pub reduce: Shaped,
    pub reduce_loosely: Shaped,
    pub scan: Shaped,
    pub select: Shaped,
}

macro_rules! widths {
    ($(
        $words:literal words, $staged:literal staged, $held:literal held, $resident:literal resident:
        $each:ident $reduce:ident $loosely:ident $scan:ident $select:ident;
    )*) => {
        kernels! {$(
            pub struct $each = each::<$words, { $held / 2 }>(Args), threads = THREADS, resident = $resident;
            pub struct $reduce = reduce::<$words, $staged>(Args), threads = THREADS, resident = $resident;
            pub struct $loosely = reduce_loosely::<$words, $held>(Args), threads = THREADS, resident = $resident;
            pub struct $scan = scan::<$words, $staged>(Args), threads = THREADS, resident = $resident;
            pub struct $select = select::<$words, $staged>(Args), threads = THREADS, resident = $resident;
        )*}

        /// From the narrowest up.
        pub const WIDTHS: &[Width] = &[$({
            const fn shaped(entry: Entry<Args>, items: u32, staged: usize) -> Shaped {
                Shaped { entry, tile: THREADS * items, shared_bytes: shared_bytes($words, staged), resident: $resident }
            }
            Width {
                words: $words,
                each: shaped($each::ENTRY, $held / 2, 0),
                reduce: shaped($reduce::ENTRY, $staged, $staged),
                reduce_loosely: shaped($loosely::ENTRY, $held, 0),
                scan: shaped($scan::ENTRY, $staged, $staged),
                select: shaped($select::ENTRY, $staged, $staged),
            }
        }),*];
    };
}

// Turing holds at most four such blocks, and ptxas ignores a bound that cannot be met.
widths! {
    1 words, 31 staged, 24 held, 6 resident: FusedEach1 FusedReduce1 FusedLoose1 FusedScan1 FusedSelect1;
    2 words, 21 staged, 16 held, 5 resident: FusedEach2 FusedReduce2 FusedLoose2 FusedScan2 FusedSelect2;
    3 words, 15 staged, 12 held, 4 resident: FusedEach3 FusedReduce3 FusedLoose3 FusedScan3 FusedSelect3;
    4 words, 13 staged, 8 held, 4 resident: FusedEach4 FusedReduce4 FusedLoose4 FusedScan4 FusedSelect4;
    8 words, 5 staged, 4 held, 3 resident: FusedEach8 FusedReduce8 FusedLoose8 FusedScan8 FusedSelect8;
    20 words, 3 staged, 2 held, 1 resident: FusedEach20 FusedReduce20 FusedLoose20 FusedScan20 FusedSelect20;
    24 words, 1 staged, 2 held, 1 resident: FusedEach24 FusedReduce24 FusedLoose24 FusedScan24 FusedSelect24;
}
