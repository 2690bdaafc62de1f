//! A float sum that does not depend on the order of its terms.
//!
//! One pass finds the greatest exponent. A second adds the terms exactly, as 128-bit multiples of a unit far below it.

/// The bits kept from the top of the greatest term down, which leaves room for 2^40 terms.
const KEPT_BITS: u32 = 86;
const FRACTION_BITS: u32 = 52;
const NOT_FINITE: u32 = 0x7ff;

/// The greatest exponent field of the finite terms, and a bit for each of +inf, -inf and NaN.
pub type Survey = [u32; 2];

#[inline(always)]
fn exponent_field(term: f64) -> u32 {
    (term.to_bits() >> FRACTION_BITS) as u32 & NOT_FINITE
}

/// The survey of one term.
#[inline(always)]
pub fn survey(term: f64) -> Survey {
    match exponent_field(term) {
        NOT_FINITE => [1, if term.is_nan() { 4 } else { 1 << (term.to_bits() >> 63) }],
        field => [field.max(1), 0],
    }
}

/// The survey of two sets of terms.
#[inline(always)]
pub fn join_surveys(a: Survey, b: Survey) -> Survey {
    [a[0].max(b[0]), a[1] | b[1]]
}

/// A term in units, rounded towards zero.
#[inline(always)]
pub fn to_units(term: f64, [greatest, _]: Survey) -> i128 {
    let field = exponent_field(term);
    let significand = term.to_bits() & ((1 << FRACTION_BITS) - 1) | u64::from(field != 0) << FRACTION_BITS;
    let shift = greatest.wrapping_sub(field.max(1)).min(KEPT_BITS);
    let units = (u128::from(significand) << (KEPT_BITS - FRACTION_BITS - 1) >> shift) as i128;
    if term.is_sign_negative() { -units } else { units }
}

/// The float nearest to a sum of units.
#[inline(always)]
pub fn from_units(units: i128, [greatest, not_finite]: Survey) -> f64 {
    match not_finite {
        0 => {}
        1 => return f64::INFINITY,
        2 => return f64::NEG_INFINITY,
        _ => return f64::NAN,
    }
    let magnitude = units.unsigned_abs();
    let dropped = 64u32.saturating_sub(magnitude.leading_zeros());
    // The lowest bit stands for all that were dropped, so that the conversion rounds as they would.
    let top = (magnitude >> dropped) as u64 | u64::from(magnitude.trailing_zeros() < dropped);
    let exponent = (greatest + dropped) as i32 - 1023 - (KEPT_BITS as i32 - 1);
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << FRACTION_BITS);
    let sum = top as f64 * power(exponent / 2) * power(exponent - exponent / 2);
    if units < 0 { -sum } else { sum }
}
