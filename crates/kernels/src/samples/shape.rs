//! The kinds of sample input, and their names.

use core::fmt;

macro_rules! shapes {
    ($($(#[$doc:meta])* $shape:ident = $name:literal,)*) => {
        /// How the keys of a sample are distributed. Only [`Shape::SpecialValues`] holds NaNs or infinities.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u32)]
        pub enum Shape {
            $($(#[$doc])* $shape,)*
        }

        impl Shape {
            /// Every shape.
            pub const ALL: &[Shape] = &[$(Shape::$shape),*];

            /// The name that benchmark tables show.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Shape::$shape => $name,)*
                }
            }
        }
    };
}

shapes! {
    /// Integers random in every bit, or floats uniform in value over the positive range.
    Uniform = "entropy 1.000",
    /// The bitwise AND of three uniform keys.
    MediumEntropy = "entropy 0.544",
    /// The bitwise AND of five uniform keys.
    LowEntropy = "entropy 0.201",
    /// The standard normal distribution; for integers, a bell about the middle of their range.
    Normal = "normal",
    /// Whole numbers below 10^9, or their low bits in a narrower key.
    BelowBillion = "below 10^9",
    /// Whole numbers from 1 up, `k` with a frequency near `k^-1.1`, capped at the largest key.
    Zipf = "zipf 1.1",
    /// One random key.
    AllEqual = "all equal",
    /// Draws from 2 random keys.
    TwoDistinct = "2 distinct",
    /// Draws from 16 random keys.
    SixteenDistinct = "16 distinct",
    /// Draws from 1,000 random keys.
    ThousandDistinct = "1000 distinct",
    /// Draws from 2^20 random keys.
    MillionDistinct = "2^20 distinct",
    /// Random keys, each about 100 times.
    Repeated = "100 of each",
    /// One key in half of the places, and uniform keys in the rest.
    HalfHeavy = "one key 50%",
    /// One key in 99% of the places, and uniform keys in the rest.
    MostlyHeavy = "one key 99%",
    /// Ascending over the whole range.
    Sorted = "sorted",
    /// Ascending, with 1% of the keys replaced by random ones.
    NearlySorted = "nearly sorted",
    /// Descending over the whole range.
    Reversed = "reversed",
    /// Sixteen ascending runs, each over the whole range.
    Sawtooth = "sawtooth",
    /// Ascending, then descending.
    OrganPipe = "organ pipe",
    /// `id << 32 | time`, for 2^20 ids and the seconds of one day; scaled down in keys under 64 bits.
    IdAndTime = "id and time",
    /// 256 clusters, from one value wide to nearly the whole range.
    Clusters = "clusters",
    /// Powers of two.
    PowersOfTwo = "powers of two",
    /// Normal keys, an eighth of them replaced by zeros, infinities and NaNs of both signs, and the type's extremes.
    SpecialValues = "special values",
    /// A narrow range, but a uniform key in every 64th place, which misleads a sample taken at regular steps.
    WideEvery64th = "wide every 64th",
    /// Each byte has one value in seven keys of eight, so a split at any depth leaves most keys together.
    NestedClusters = "nested clusters",
}

impl Shape {
    /// The shape that has this [name](Shape::name).
    pub fn named(name: &str) -> Option<Shape> {
        Self::ALL.iter().copied().find(|shape| shape.name() == name)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
