//! Histograms of numbers whose types are known only at run time.

use lanewise_kernels::histogram::format::Format;
use lanewise_kernels::order::Encoding;

use super::Pixels;
use super::bins::edge_from;
use super::request::{Channel, Cuts, Request, Values};
use crate::device::Operand;
use crate::erased::Column;
use crate::{Device, Error, Result};

/// A column of one of the types that [`samples::Number`](crate::samples::Number) has.
#[derive(Clone, Copy, Debug)]
pub struct Numbers {
    /// Where they are.
    pub column: Column,
    /// How their bits are read.
    pub encoding: Encoding,
}

impl Numbers {
    fn format(self) -> Format {
        assert!(self.column.size.is_power_of_two() && self.column.size <= 16, "a number has 1, 2, 4, 8 or 16 bytes");
        Format::new(self.encoding, self.column.size)
    }

    fn values(self) -> Values<'static> {
        Values { operand: Operand::erased(self.column, false), format: self.format() }
    }
}

/// The counterpart of [`Bins`](crate::Bins). `edges_out` gives the type of even edges, and room for them unless it is
/// empty.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant's line describes its fields")]
pub enum Binning<'a> {
    /// Even bins over a `range`: the bytes of the first edge, then those of the last.
    Even { range: &'a [u8], edges_out: Numbers },
    /// Even bins with float edges, which are rounded only after they are spread over the `range`.
    Rounded { range: [f64; 2], edges_out: Numbers },
    /// Bins between these edges.
    Edges(Numbers),
}

fn totals(column: Column) -> Operand<'static> {
    assert_eq!(column.size, size_of::<u64>(), "a count or a sum has 64 bits");
    Operand::erased(column, true)
}

fn channel((binning, column): (Binning<'_>, Column)) -> Result<Channel<'static>> {
    let (range, edges) = match binning {
        Binning::Edges(edges) => {
            let Values { operand, format } = edges.values();
            return Ok(Channel { cuts: Cuts::Given(operand), format, edges_out: None, totals: totals(column) });
        }
        Binning::Even { range, edges_out } if range.len() == 2 * edges_out.column.size => {
            let (low, high) = range.split_at(edges_out.column.size);
            ([low, high].map(|end| edge_from(edges_out.format(), end)), edges_out)
        }
        Binning::Rounded { range, edges_out } if edges_out.format().is_float() => {
            (range.map(|end| end.to_bits().into()), edges_out)
        }
        _ => return Err(Error::Argument { argument: "bins", reason: "its range is not two numbers like its edges" }),
    };
    let edges_out = (edges.column.len != 0).then(|| Operand::erased(edges.column, true));
    Ok(Channel { cuts: Cuts::Even(range), format: edges.format(), edges_out, totals: totals(column) })
}

fn request(samples: Numbers, pixels: Option<Pixels>, weights: Option<Numbers>) -> Result<Request<'static>> {
    if let Some(weights) = weights.filter(|weights| weights.column.size > size_of::<u64>()) {
        return Err(Error::Argument { argument: weights.column.name, reason: "a weight may have at most 64 bits" });
    }
    Ok(Request { samples: samples.values(), pixels, weights: weights.map(Numbers::values) })
}

impl Device {
    /// Any of [`histogram`](Self::histogram) and its forms with weights and channels.
    pub fn histograms_erased(
        &self,
        samples: Numbers,
        pixels: Option<Pixels>,
        weights: Option<Numbers>,
        histograms: &[(Binning<'_>, Column)],
    ) -> Result<()> {
        request(samples, pixels, weights)?
            .histograms(self, histograms.iter().copied().map(channel).collect::<Result<_>>()?)
    }

    /// [`bincount`](Self::bincount) or [`weighted_bincount`](Self::weighted_bincount).
    pub fn bincount_erased(&self, indices: Numbers, weights: Option<Numbers>, out: Column) -> Result<()> {
        request(indices, None, weights)?.bincount(self, totals(out))
    }
}
