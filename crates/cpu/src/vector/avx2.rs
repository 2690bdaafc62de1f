//! 256-bit vectors.

use std::arch::x86_64::*;
use std::marker::PhantomData;

use lanewise_kernels::word::Word;

use super::{Pattern, Vector, split_orders};

static NARROW_SPLIT_ORDERS: [[u8; 8]; 256] = split_orders();
static WIDE_SPLIT_ORDERS: [[u8; 8]; 16] = split_orders();

pub fn is_present() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
}

#[inline(never)]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
pub fn enabled<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Eight `u32` or four `u64`. AVX2 compares 64-bit lanes only as signed, so those are held with the top bit inverted.
#[derive(Clone, Copy)]
pub struct Avx2<W>(__m256i, PhantomData<W>);

impl<W: Word> Avx2<W> {
    const IS_WIDE: bool = W::BITS == 64;

    #[inline(always)]
    fn new(register: __m256i) -> Self {
        Self(register, PhantomData)
    }

    /// Turns words as they lie in memory into words as they are held, and back.
    #[inline(always)]
    unsafe fn rebias(register: __m256i) -> __m256i {
        // SAFETY: the caller has AVX2.
        if Self::IS_WIDE { unsafe { _mm256_xor_si256(register, _mm256_set1_epi64x(i64::MIN)) } } else { register }
    }

    /// All bits set in the lanes below `count`.
    #[inline(always)]
    unsafe fn first(count: usize) -> __m256i {
        static EDGE: [i32; 16] = [-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0];
        // SAFETY: the caller has AVX2, and the load starts in the first half of the table or at its middle.
        unsafe { _mm256_loadu_si256(EDGE.as_ptr().add(8 - count.min(Self::LANES) * (8 / Self::LANES)).cast()) }
    }
}

impl<W: Word> Vector for Avx2<W> {
    type Word = W;
    const LANES: usize = 256 / W::BITS as usize;

    #[inline(always)]
    unsafe fn enabled<R>(work: impl FnOnce() -> R) -> R {
        // SAFETY: the caller's promise.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    unsafe fn splat(word: W) -> Self {
        let bits = word.widen();
        // SAFETY: the caller's promise.
        Self::new(unsafe {
            Self::rebias(if Self::IS_WIDE { _mm256_set1_epi64x(bits as i64) } else { _mm256_set1_epi32(bits as i32) })
        })
    }

    #[inline(always)]
    unsafe fn load(from: *const W) -> Self {
        // SAFETY: the caller's promise.
        Self::new(unsafe { Self::rebias(_mm256_loadu_si256(from.cast())) })
    }

    #[inline(always)]
    unsafe fn load_first(from: *const W, count: usize) -> Self {
        // SAFETY: masked lanes are not read.
        Self::new(unsafe {
            let mask = Self::first(count);
            let padding = _mm256_xor_si256(mask, _mm256_set1_epi32(-1));
            Self::rebias(_mm256_or_si256(_mm256_maskload_epi32(from.cast(), mask), padding))
        })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut W) {
        // SAFETY: the caller's promise.
        unsafe { _mm256_storeu_si256(to.cast(), Self::rebias(self.0)) }
    }

    #[inline(always)]
    unsafe fn store_first(self, to: *mut W, count: usize) {
        // SAFETY: masked lanes are not written.
        unsafe { _mm256_maskstore_epi32(to.cast(), Self::first(count), Self::rebias(self.0)) }
    }

    #[inline(always)]
    unsafe fn store_split(self, high: u32, left: *mut W, right: *mut W) {
        let order = if Self::IS_WIDE {
            &WIDE_SPLIT_ORDERS[high as usize % 16]
        } else {
            &NARROW_SPLIT_ORDERS[high as usize % 256]
        };
        // SAFETY: the caller allows a whole vector at both places.
        unsafe {
            let order = _mm256_cvtepu8_epi32(_mm_loadl_epi64(order.as_ptr().cast()));
            let split = Self::new(_mm256_permutevar8x32_epi32(self.0, order));
            split.store(left);
            split.store(right.sub(Self::LANES));
        }
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut W) {
        // SAFETY: the caller's promise.
        unsafe { _mm256_stream_si256(to.cast(), Self::rebias(self.0)) }
    }

    #[inline(always)]
    fn above(self, other: Self) -> u32 {
        // SAFETY: the vector exists, so its instructions do.
        unsafe {
            if Self::IS_WIDE {
                _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpgt_epi64(self.0, other.0))) as u32
            } else {
                let signed = |register| _mm256_xor_si256(register, _mm256_set1_epi32(i32::MIN));
                _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(signed(self.0), signed(other.0)))) as u32
            }
        }
    }

    #[inline(always)]
    fn ordered(self, other: Self) -> (Self, Self) {
        // SAFETY: the vector exists, so its instructions do.
        let (low, high) = unsafe {
            if Self::IS_WIDE {
                let swap = _mm256_cmpgt_epi64(self.0, other.0);
                (_mm256_blendv_epi8(self.0, other.0, swap), _mm256_blendv_epi8(other.0, self.0, swap))
            } else {
                (_mm256_min_epu32(self.0, other.0), _mm256_max_epu32(self.0, other.0))
            }
        };
        (Self::new(low), Self::new(high))
    }

    #[inline(always)]
    fn pick(self, other: Self, pattern: &Pattern) -> Self {
        // SAFETY: the vector exists, so its instructions do, and a pattern is longer than a vector.
        Self::new(unsafe {
            let mut pattern = _mm256_loadu_si256(pattern.as_ptr().cast());
            if Self::IS_WIDE {
                let doubled = _mm256_slli_epi64::<1>(_mm256_cvtepu32_epi64(_mm256_castsi256_si128(pattern)));
                pattern = _mm256_add_epi64(
                    _mm256_or_si256(doubled, _mm256_slli_epi64::<32>(doubled)),
                    _mm256_set1_epi64x(1 << 32),
                );
            }
            // With a constant pattern the compiler folds these into the best shuffles for it.
            let (first, second) =
                (_mm256_permutevar8x32_epi32(self.0, pattern), _mm256_permutevar8x32_epi32(other.0, pattern));
            _mm256_blendv_epi8(first, second, _mm256_cmpgt_epi32(pattern, _mm256_set1_epi32(7)))
        })
    }
}
