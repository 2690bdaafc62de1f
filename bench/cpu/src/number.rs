//! The key types that are timed, and the Rust peers' sorts of them.

use std::cmp::Ordering;

use rdst::RadixSort as _;
use voracious_radix_sort::RadixSort as _;

pub trait Number: lanewise::Key + lanewise::samples::Number + PartialEq {
    const NAME: &str;
    /// NumPy's name for the type.
    const DTYPE: &str;

    fn compare(&self, other: &Self) -> Ordering;
    fn std_sort(keys: &mut [Self]);
    fn voracious_sort(keys: &mut [Self], threads: usize);
    fn rdst_sort(keys: &mut [Self]);
}

macro_rules! numbers {
    ($($type:ident $dtype:literal $compare:ident $sort:expr;)*) => {$(
        impl Number for $type {
            const NAME: &str = stringify!($type);
            const DTYPE: &str = $dtype;

            fn compare(&self, other: &Self) -> Ordering {
                self.$compare(other)
            }

            fn std_sort(keys: &mut [Self]) {
                $sort(keys);
            }

            fn voracious_sort(keys: &mut [Self], threads: usize) {
                if threads == 1 { keys.voracious_sort() } else { keys.voracious_mt_sort(threads) }
            }

            fn rdst_sort(keys: &mut [Self]) {
                keys.radix_sort_unstable();
            }
        }
    )*};
}

numbers! {
    u32 "uint32" cmp <[u32]>::sort_unstable;
    u64 "uint64" cmp <[u64]>::sort_unstable;
    f32 "float32" total_cmp |keys: &mut [f32]| keys.sort_unstable_by(f32::total_cmp);
}
