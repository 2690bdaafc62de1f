//! Turns numbers and bit patterns into keys of a type chosen at run time.

use crate::order::Encoding;
use crate::word::Word;

/// A key type. Its keys are held in the low bits of a `u128`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Format {
    pub bits: u32,
    /// Zero for integers.
    pub fraction_bits: u32,
    pub signed: bool,
}

impl Format {
    pub fn new(encoding: Encoding, bytes: usize) -> Self {
        let fraction_bits = if let Encoding::Float { fraction_bits } = encoding { fraction_bits } else { 0 };
        Self { bits: 8 * bytes as u32, fraction_bits, signed: encoding != Encoding::Unsigned }
    }

    #[inline(always)]
    pub fn is_float(self) -> bool {
        self.fraction_bits != 0
    }

    #[inline(always)]
    pub fn top_bit(self) -> u128 {
        1 << (self.bits - 1)
    }

    /// The greatest finite key.
    #[inline(always)]
    pub fn largest(self) -> u128 {
        let all_set = u128::low_bits(self.bits - u32::from(self.signed));
        if self.is_float() { all_set - (1 << self.fraction_bits) } else { all_set }
    }

    /// The key with these low bits; an infinity or a NaN loses a bit of its exponent.
    #[inline(always)]
    pub fn pattern(self, bits: u128) -> u128 {
        let key = bits & u128::low_bits(self.bits);
        if self.is_float() && key & !self.top_bit() > self.largest() { key ^ (self.top_bit() >> 1) } else { key }
    }

    /// The key that lies `place / 2^64` of the way through the finite keys in order.
    #[inline(always)]
    pub fn at(self, place: u64) -> u128 {
        if self.is_float() {
            let each_sign = self.largest() as u64 + 1;
            let step = ((u128::from(place) * u128::from(2 * each_sign)) >> 64) as u64;
            return match step.checked_sub(each_sign) {
                Some(magnitude) => magnitude.into(),
                None => self.top_bit() | u128::from(each_sign - 1 - step),
            };
        }
        let step = (u128::from(place) << 64) >> (128 - self.bits);
        if self.signed { step ^ self.top_bit() } else { step }
    }

    /// The key for a whole number: its value as a float, else its low bits.
    #[inline(always)]
    pub fn whole(self, number: u64) -> u128 {
        if self.is_float() { self.real(number as f64) } else { self.pattern(number.into()) }
    }

    /// The float key for `number`, rounded towards zero. Numbers too small to be normal give zero.
    #[inline(always)]
    pub fn real(self, number: f64) -> u128 {
        let magnitude = (number.abs().to_bits().saturating_sub(self.rebias())) >> (52 - self.fraction_bits);
        let magnitude = if magnitude >> self.fraction_bits == 0 { 0 } else { magnitude.min(self.largest() as u64) };
        u128::from(magnitude) | if number < 0.0 { self.top_bit() } else { 0 }
    }

    /// The value of the greatest finite float key.
    #[inline(always)]
    pub fn largest_real(self) -> f64 {
        f64::from_bits(((self.largest() as u64) << (52 - self.fraction_bits)) + self.rebias())
    }

    /// How much greater the exponent field of an f64 is than this float's, in its place.
    #[inline(always)]
    fn rebias(self) -> u64 {
        (1024 - (1 << (self.bits - self.fraction_bits - 2))) << 52
    }
}
