//! 512-bit vectors.

use std::arch::x86_64::*;
use std::marker::PhantomData;

use lanewise_kernels::word::Word;

use super::{Pattern, Vector, avx2, split_orders};

static SPLIT_ORDERS: [[u8; 8]; 256] = split_orders();

pub fn is_present() -> bool {
    avx2::is_present()
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
pub fn enabled<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Sixteen `u32` or eight `u64`.
#[derive(Clone, Copy)]
pub struct Avx512<W>(__m512i, PhantomData<W>);

impl<W: Word> Avx512<W> {
    const IS_WIDE: bool = W::BITS == 64;

    #[inline(always)]
    fn new(register: __m512i) -> Self {
        Self(register, PhantomData)
    }

    /// A mask of the lanes below `count`, in units of 32 bits.
    #[inline(always)]
    unsafe fn first(count: usize) -> __mmask16 {
        // SAFETY: the caller has BMI2.
        unsafe { _bzhi_u32(u32::MAX, count.min(Self::LANES) as u32 * (W::BITS / 32)) as __mmask16 }
    }
}

impl<W: Word> Vector for Avx512<W> {
    type Word = W;
    const LANES: usize = 512 / W::BITS as usize;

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
            if Self::IS_WIDE { _mm512_set1_epi64(bits as i64) } else { _mm512_set1_epi32(bits as i32) }
        })
    }

    #[inline(always)]
    unsafe fn load(from: *const W) -> Self {
        // SAFETY: the caller's promise.
        Self::new(unsafe { _mm512_loadu_si512(from.cast()) })
    }

    #[inline(always)]
    unsafe fn load_first(from: *const W, count: usize) -> Self {
        // SAFETY: masked lanes are not read.
        Self::new(unsafe { _mm512_mask_loadu_epi32(_mm512_set1_epi32(-1), Self::first(count), from.cast()) })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut W) {
        // SAFETY: the caller's promise.
        unsafe { _mm512_storeu_si512(to.cast(), self.0) }
    }

    #[inline(always)]
    unsafe fn store_first(self, to: *mut W, count: usize) {
        // SAFETY: masked lanes are not written.
        unsafe { _mm512_mask_storeu_epi32(to.cast(), Self::first(count), self.0) }
    }

    #[inline(always)]
    unsafe fn store_split(self, high: u32, left: *mut W, right: *mut W) {
        // SAFETY: the caller allows a whole vector at both places.
        unsafe {
            if Self::IS_WIDE {
                let order = _mm512_cvtepu8_epi64(_mm_loadl_epi64(SPLIT_ORDERS[high as u8 as usize].as_ptr().cast()));
                let split = Self::new(_mm512_permutexvar_epi64(order, self.0));
                split.store(left);
                split.store(right.sub(Self::LANES));
            } else {
                // Compressing straight to memory is microcoded on Zen 4, so it is done in registers.
                let count = high.count_ones() as usize;
                Self::new(_mm512_mask_compress_epi32(self.0, !high as u16, self.0)).store(left);
                Self::new(_mm512_mask_compress_epi32(self.0, high as u16, self.0)).store_first(right.sub(count), count);
            }
        }
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut W) {
        // SAFETY: the caller's promise.
        unsafe { _mm512_stream_si512(to.cast(), self.0) }
    }

    #[inline(always)]
    fn above(self, other: Self) -> u32 {
        // SAFETY: the vector exists, so its instructions do.
        unsafe {
            if Self::IS_WIDE {
                _mm512_cmpgt_epu64_mask(self.0, other.0).into()
            } else {
                _mm512_cmpgt_epu32_mask(self.0, other.0).into()
            }
        }
    }

    #[inline(always)]
    fn ordered(self, other: Self) -> (Self, Self) {
        // SAFETY: the vector exists, so its instructions do.
        let (low, high) = unsafe {
            if Self::IS_WIDE {
                (_mm512_min_epu64(self.0, other.0), _mm512_max_epu64(self.0, other.0))
            } else {
                (_mm512_min_epu32(self.0, other.0), _mm512_max_epu32(self.0, other.0))
            }
        };
        (Self::new(low), Self::new(high))
    }

    #[inline(always)]
    fn pick(self, other: Self, pattern: &Pattern) -> Self {
        // SAFETY: the vector exists, so its instructions do, and a pattern is as long as a vector.
        Self::new(unsafe {
            let pattern = _mm512_loadu_si512(pattern.as_ptr().cast());
            if Self::IS_WIDE {
                _mm512_permutex2var_epi64(self.0, _mm512_cvtepu32_epi64(_mm512_castsi512_si256(pattern)), other.0)
            } else {
                _mm512_permutex2var_epi32(self.0, pattern, other.0)
            }
        })
    }
}
