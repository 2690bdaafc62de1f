//! NumPy's datetime64 and timedelta64.

use core::cmp::Ordering;
use core::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};

/// A count of ticks, or [`Time::NOT_A_TIME`], which compares and spreads as a NaN does.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Time(pub i64);

// SAFETY: it is a transparent `i64`.
unsafe impl Zeroable for Time {}
// SAFETY: as above.
unsafe impl Pod for Time {}

impl Time {
    /// The least count.
    pub const NOT_A_TIME: Self = Self(i64::MIN);

    #[inline(always)]
    fn are_times(self, other: Self) -> bool {
        (self.0 != Self::NOT_A_TIME.0) & (other.0 != Self::NOT_A_TIME.0)
    }
}

impl PartialEq for Time {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.are_times(*other) & (self.0 == other.0)
    }
}

impl PartialOrd for Time {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.are_times(*other).then_some(self.0.cmp(&other.0))
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident $wrapping:ident),*) => {$(
        impl $trait for Time {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                if self.are_times(other) { Self(self.0.$wrapping(other.0)) } else { Self::NOT_A_TIME }
            }
        }
    )*};
}

arithmetic!(Add add wrapping_add, Sub sub wrapping_sub, Mul mul wrapping_mul);
