//! Choosing how to sort keys that are one aligned number each.

use std::ops::Range;

use lanewise_kernels::order::{Encoding, Ranks};
use lanewise_kernels::sort::instances::SortWord;
use lanewise_kernels::sort::ordinals::Ordinals;

use super::passes::Passes;
use super::{direct, segmented};
use crate::Result;
use crate::device::Planner;
use lanewise_kernels::segments::list::List;

/// An aligned column of numbers on its way through a sort.
#[derive(Clone, Copy)]
pub(super) struct Route {
    /// `None` stands for values that are each item's index.
    pub from: Option<u64>,
    /// `None` for keys that are not wanted.
    pub to: Option<u64>,
    /// Room that may be overwritten. It may be `from`.
    pub spare: Option<u64>,
    /// Bytes an item: a power of two, and at most 8 for values.
    pub size: u64,
}

impl Route {
    /// Whether these are keys with no room of their own, and so wide that two copies would be too much scratch.
    pub fn slides(self) -> bool {
        self.to.is_none() && self.spare.is_none() && self.size >= 8
    }
}

#[derive(Clone)]
pub(super) struct Numbers {
    pub encoding: Encoding,
    /// The low bits that are no part of a float key, but an unsigned number that follows it.
    pub trailing_bits: u32,
    pub descending: bool,
    /// `None` is every bit.
    pub bits: Option<Range<u32>>,
    pub keys: Route,
    pub values: Option<Route>,
}

impl Numbers {
    pub fn is_stable(&self) -> bool {
        self.values.is_some() || self.bits.is_some()
    }

    pub fn bits(&self) -> Range<u32> {
        self.bits.clone().unwrap_or(0..8 * self.keys.size as u32)
    }

    pub fn ordinals<W: SortWord>(&self) -> Ordinals<W> {
        if self.is_stable() {
            let Range { start, end } = self.bits();
            Ordinals::stable(Ranks::new(self.encoding, self.descending, start, end).above(self.trailing_bits))
        } else {
            Ordinals::bare(self.encoding, self.descending)
        }
    }

    pub fn sort(&self, planner: &mut Planner) -> Result<()> {
        planner.step(|planner| match self.keys.size {
            1 => self.sort_as::<u8>(planner),
            2 => self.sort_as::<u16>(planner),
            4 => self.sort_as::<u32>(planner),
            8 => self.sort_as::<u64>(planner),
            _ => self.sort_as::<u128>(planner),
        })
    }

    pub fn suits_digits<W: SortWord>(&self, planner: &Planner) -> bool {
        // A third digit would need two whole copies of keys that slide.
        let most_bits = planner.tuned("digit_bits", if self.keys.slides() { 16 } else { 24 });
        W::SAMPLE.is_none() || self.bits().len() as u64 <= most_bits
    }

    fn sort_as<W: SortWord>(&self, planner: &mut Planner) -> Result<()> {
        let passes = Passes::<W>::new(planner, self);
        if let Some(segments) = planner.segments {
            return segmented::sort::<W>(planner, self, segments);
        }
        if planner.len.most <= passes.capacity() {
            passes.in_one_block(planner)
        } else if direct::suits(planner, self) {
            direct::sort(planner, self)
        } else if self.suits_digits::<W>(planner) {
            passes.by_digits(planner, List::NONE)
        } else {
            passes.by_samples(planner)
        }
    }
}
