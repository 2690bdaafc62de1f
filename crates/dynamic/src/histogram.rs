//! Histograms.
//!
//! `totals` has an item for each bin: a 64-bit integer, or an `f64` if the weights are floats.

use lanewise::erased::{Binning, Column, Numbers};
use lanewise::{Device, Pixels, bf16, f16};
use lanewise_kernels::order::Encoding;

use crate::{Array, DType, Result};

/// Where the bins lie. Edges have the type of the samples, or are `f64`. `edges_out` gives the type of even edges, and
/// room for them unless it is empty.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant's line describes its fields")]
pub enum Bins<'a> {
    /// Even bins over a `range`: the bytes of the first edge, then those of the last.
    Even { range: &'a [u8], edges_out: Array },
    /// Even bins with float edges, which are rounded only after they are spread over the `range`.
    Rounded { range: [f64; 2], edges_out: Array },
    /// Bins between these edges.
    Edges(Array),
}

fn encoding(dtype: DType) -> Option<Encoding> {
    let digits = match dtype {
        DType::Bool | DType::U8 | DType::U16 | DType::U32 | DType::U64 | DType::U128 => {
            return Some(Encoding::Unsigned);
        }
        DType::F16 => f16::MANTISSA_DIGITS,
        DType::BF16 => bf16::MANTISSA_DIGITS,
        DType::F32 => f32::MANTISSA_DIGITS,
        DType::F64 => f64::MANTISSA_DIGITS,
        _ => return dtype.is_signed().then_some(Encoding::Signed),
    };
    Some(Encoding::Float { fraction_bits: digits - 1 })
}

fn numbers(name: &'static str, array: Array) -> Result<Numbers> {
    let array = array.named(name)?;
    let encoding = encoding(array.dtype()).ok_or_else(|| array.wrong_type("integers or real floats"))?;
    Ok(Numbers { column: array.column(), encoding })
}

fn totals_for(weights: Option<Numbers>, totals: Array) -> Result<Column> {
    let totals = totals.named("totals")?;
    if weights.is_some_and(|weights| matches!(weights.encoding, Encoding::Float { .. })) {
        totals.check_type(DType::F64)?;
    } else if totals.dtype().wrapping() != DType::U64 {
        return Err(totals.wrong_type("64-bit integers"));
    }
    Ok(totals.column())
}

/// Writes the totals of each histogram: one, or with `pixels`, one for each of up to four channels.
pub fn histograms(
    device: &Device,
    samples: Array,
    weights: Option<Array>,
    pixels: Option<Pixels>,
    histograms: &[(Bins<'_>, Array)],
) -> Result {
    let (samples, weights) = (numbers("samples", samples)?, weights.map(|all| numbers("weights", all)).transpose()?);
    let erased = histograms.iter().map(|&(bins, totals)| {
        let binning = match bins {
            Bins::Even { range, edges_out } => Binning::Even { range, edges_out: numbers("edges", edges_out)? },
            Bins::Rounded { range, edges_out } => Binning::Rounded { range, edges_out: numbers("edges", edges_out)? },
            Bins::Edges(edges) => Binning::Edges(numbers("edges", edges)?),
        };
        Ok((binning, totals_for(weights, totals)?))
    });
    Ok(device.histograms_erased(samples, pixels, weights, &erased.collect::<Result<Vec<_>>>()?)?)
}

/// Writes the total of each index of `totals` among the integers `indices`. Any other number is a fault.
pub fn bincount(device: &Device, indices: Array, weights: Option<Array>, totals: Array) -> Result {
    let (indices, weights) = (numbers("indices", indices)?, weights.map(|all| numbers("weights", all)).transpose()?);
    Ok(device.bincount_erased(indices, weights, totals_for(weights, totals)?)?)
}
