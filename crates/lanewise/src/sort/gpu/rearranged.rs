//! Sorting keys of several fields as numbers, by moving their bytes so that the compared fields are at the top.

use std::ops::Range;

use lanewise_kernels::order::Encoding;

use super::indirect::{IN_ORDER, rearrange};
use super::numbers::{Numbers, Route};
use crate::Result;
use crate::device::Planner;
use crate::sort::job::{Column, Field, Job};

/// A way to store a key in a number.
#[derive(Clone, Copy)]
struct Layout {
    /// The byte of the key that each byte of the number holds.
    bytes: [u32; 16],
    /// The bits of the number that are inverted.
    flip: u128,
}

impl Layout {
    const PLAIN: Self = Self { bytes: IN_ORDER, flip: 0 };

    /// The sources and the flip that turn this layout into `next`.
    fn to(self, next: Self) -> ([u32; 16], u128) {
        let place = |byte| self.bytes.iter().position(|&held| held == byte).expect("a layout holds every byte");
        let sources = next.bytes.map(place);
        let undone = u128::from_le_bytes(sources.map(|source| self.flip.to_le_bytes()[source]));
        (sources.map(|source| source as u32), undone ^ next.flip)
    }
}

/// One stable sort by some neighbouring fields, of which only the first may be a float.
struct Round {
    layout: Layout,
    encoding: Encoding,
    trailing_bits: u32,
    bits: Range<u32>,
}

impl Round {
    /// `compared` counts from the lowest bit of the last of `fields`.
    fn new(fields: &[Field], size: usize, compared: Range<u32>) -> Self {
        let own = |field: &Field| field.offset as u32..(field.offset + field.size) as u32;
        let mut bytes: Vec<_> = (0..size as u32).filter(|byte| !fields.iter().any(|f| own(f).contains(byte))).collect();
        let (lowest_bit, mut flip) = (8 * bytes.len() as u32, 0);
        for field in fields.iter().rev() {
            bytes.extend(own(field));
            flip |= u128::from(field.encoding == Encoding::Signed) << (8 * bytes.len() - 1);
        }
        let trailing_bits = 8 * (size - fields[0].size) as u32;
        Self {
            layout: Layout { bytes: std::array::from_fn(|i| bytes.get(i).copied().unwrap_or(i as u32)), flip },
            encoding: match fields[0].encoding {
                Encoding::Float { fraction_bits } => Encoding::Float { fraction_bits: fraction_bits + trailing_bits },
                Encoding::Signed | Encoding::Unsigned => Encoding::Unsigned,
            },
            trailing_bits,
            bits: lowest_bit + compared.start..lowest_bit + compared.end,
        }
    }
}

pub(super) struct Rearranged {
    keys: Column,
    descending: bool,
    /// The least significant first. There is always one.
    rounds: Vec<Round>,
}

impl Rearranged {
    /// The plan, if the keys fit in a number. With `has_room`, only if it is faster than packing them.
    pub fn new(job: &Job, keys: Column, has_room: bool) -> Option<Self> {
        let mut offsets: Vec<_> = job.fields.iter().flat_map(|field| field.offset..field.offset + field.size).collect();
        offsets.sort_unstable();
        if keys.size > 16 || offsets.windows(2).any(|pair| pair[0] == pair[1]) {
            return None;
        }
        let (size, compared) = (keys.size.next_power_of_two(), job.bits.clone().unwrap_or(0..u32::MAX));
        let (mut rounds, mut below) = (Vec::new(), 0);
        for fields in job.fields.chunk_by(|_, next| !matches!(next.encoding, Encoding::Float { .. })).rev() {
            let width = 8 * fields.iter().map(|field| field.size as u32).sum::<u32>();
            let bits = compared.start.saturating_sub(below)..compared.end.saturating_sub(below).min(width);
            rounds.extend((!bits.is_empty()).then(|| Round::new(fields, size, bits)));
            below += width;
        }
        let most_rounds = match (Self::stays_in_place(keys), has_room) {
            (true, true) => 2,
            (true, false) => usize::MAX,
            (false, true) => 1,
            (false, false) => 0,
        };
        let suits = (1..=most_rounds).contains(&rounds.len());
        suits.then_some(Self { keys, descending: job.descending, rounds })
    }

    fn stays_in_place(keys: Column) -> bool {
        keys.size.is_power_of_two() && (keys.to | keys.spare.unwrap_or(0)).is_multiple_of(keys.size as u64)
    }

    pub fn sort(&self, planner: &mut Planner, mut values: Option<Route>) -> Result<()> {
        planner.step(|planner| {
            let (key_size, size) = (self.keys.size as u64, self.keys.size.next_power_of_two() as u64);
            let (numbers, spare) = if Self::stays_in_place(self.keys) {
                (self.keys.to, self.keys.spare)
            } else {
                (planner.take(planner.len.most * size), None)
            };
            let (mut at, mut layout) = ((self.keys.from, key_size), Layout::PLAIN);
            for round in &self.rounds {
                rearrange(planner, at, (numbers, size), layout.to(round.layout))?;
                (at, layout) = ((numbers, size), round.layout);
                let ties_are_same = round.encoding == Encoding::Unsigned && round.bits.len() as u64 == 8 * key_size;
                Numbers {
                    encoding: round.encoding,
                    trailing_bits: round.trailing_bits,
                    descending: self.descending,
                    bits: (!ties_are_same).then(|| round.bits.clone()),
                    keys: Route { from: Some(numbers), to: Some(numbers), spare, size },
                    values,
                }
                .sort(planner)?;
                values = values.map(|values| Route { from: values.to, ..values });
            }
            rearrange(planner, at, (self.keys.to, key_size), layout.to(Layout::PLAIN))
        })
    }
}
