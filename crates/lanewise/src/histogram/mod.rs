//! Histograms: the public calls. `request` checks their arguments, and `gpu` and `lanewise-cpu` do the work.

mod bins;
pub(crate) mod erased;
mod gpu;
mod request;

pub use bins::{Bins, Edge, Pixels, Weight};
use bins::{format_of, read};
use request::{Channel, Request};

use crate::device::Operand;
use crate::samples::Number;
use crate::{Device, Items, ItemsMut, Result};

fn channel<'a, E: Number>(bins: Bins<'a, E>, totals: Operand<'a>) -> Channel<'a> {
    Channel { cuts: bins.cuts, format: format_of::<E>(), edges_out: bins.edges_out, totals }
}

impl Device {
    /// The most bins that a histogram may have: 2^30.
    pub const MOST_BINS: usize = lanewise_kernels::histogram::MOST_BINS as usize;

    /// Writes how many samples lie in each bin. Those in none, and NaNs, are left out.
    pub fn histogram<T: Number, E: Edge<T>>(
        &self,
        samples: &(impl Items<T> + ?Sized),
        bins: Bins<'_, E>,
        counts: &mut (impl ItemsMut<u64> + ?Sized),
    ) -> Result<()> {
        let request = Request { samples: read("samples", samples), pixels: None, weights: None };
        request.histograms(self, vec![channel(bins, Operand::write("counts", counts))])
    }

    /// Writes the sum of the weights of each bin's samples.
    ///
    /// Integers wrap. A sum of floats is their [`reproducible_sum`](Self::reproducible_sum), on every device.
    pub fn weighted_histogram<T: Number, E: Edge<T>, W: Weight>(
        &self,
        samples: &(impl Items<T> + ?Sized),
        weights: &(impl Items<W> + ?Sized),
        bins: Bins<'_, E>,
        sums: &mut (impl ItemsMut<W::Sum> + ?Sized),
    ) -> Result<()> {
        let weights = Some(read("weights", weights));
        let request = Request { samples: read("samples", samples), pixels: None, weights };
        request.histograms(self, vec![channel(bins, Operand::write("sums", sums))])
    }

    /// Makes a [`histogram`](Self::histogram) of each of the first channels of the pixels, up to four, in one pass.
    pub fn channel_histograms<'a, T: Number, E: Edge<T>, Counts: ItemsMut<u64> + ?Sized + 'a>(
        &self,
        samples: &(impl Items<T> + ?Sized),
        pixels: Pixels,
        histograms: impl IntoIterator<Item = (Bins<'a, E>, &'a mut Counts)>,
    ) -> Result<()> {
        let channels = histograms.into_iter().map(|(bins, counts)| channel(bins, Operand::write("counts", counts)));
        let request = Request { samples: read("samples", samples), pixels: Some(pixels), weights: None };
        request.histograms(self, channels.collect())
    }

    /// [`channel_histograms`](Self::channel_histograms), with a weight for each pixel and no gaps between their rows.
    pub fn weighted_channel_histograms<'a, T: Number, E: Edge<T>, W: Weight, Sums: ItemsMut<W::Sum> + ?Sized + 'a>(
        &self,
        samples: &(impl Items<T> + ?Sized),
        weights: &(impl Items<W> + ?Sized),
        pixels: Pixels,
        histograms: impl IntoIterator<Item = (Bins<'a, E>, &'a mut Sums)>,
    ) -> Result<()> {
        let channels = histograms.into_iter().map(|(bins, sums)| channel(bins, Operand::write("sums", sums)));
        let weights = Some(read("weights", weights));
        Request { samples: read("samples", samples), pixels: Some(pixels), weights }
            .histograms(self, channels.collect())
    }

    /// Writes how often each index of `counts` occurs among the integers `indices`. Any other number is a fault.
    pub fn bincount<T: Number + Ord>(
        &self,
        indices: &(impl Items<T> + ?Sized),
        counts: &mut (impl ItemsMut<u64> + ?Sized),
    ) -> Result<()> {
        let request = Request { samples: read("indices", indices), pixels: None, weights: None };
        request.bincount(self, Operand::write("counts", counts))
    }

    /// [`bincount`](Self::bincount), with weights as in [`weighted_histogram`](Self::weighted_histogram).
    pub fn weighted_bincount<T: Number + Ord, W: Weight>(
        &self,
        indices: &(impl Items<T> + ?Sized),
        weights: &(impl Items<W> + ?Sized),
        sums: &mut (impl ItemsMut<W::Sum> + ?Sized),
    ) -> Result<()> {
        let weights = Some(read("weights", weights));
        Request { samples: read("indices", indices), pixels: None, weights }
            .bincount(self, Operand::write("sums", sums))
    }
}
