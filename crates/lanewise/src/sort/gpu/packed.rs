//! Sorting by keys of several fields, whose ranks are packed into numbers.

use lanewise_kernels::order::{Encoding, Ranks};
use lanewise_kernels::sort::indirect::{MOST_FIELDS, Order, PackArgs, PackedField};
use lanewise_kernels::sort::instances::SortPack;
use lanewise_simt::{Global, Kernel};

use super::indirect::{bytes, launch};
use super::numbers::{Numbers, Route};
use crate::Result;
use crate::device::Planner;
use crate::sort::job::Job;

/// Sorts the indices by as many of the keys' fields as fit in `round_bits` at a time, the least significant first.
pub(super) fn sort_packed(
    planner: &mut Planner,
    job: &Job,
    keys: Route,
    mut indices: Route,
    round_bits: u32,
) -> Result<()> {
    let len = job.len as u64;
    for (fields, bits) in rounds(planner, job, keys, round_bits) {
        planner.step(|planner| {
            let size = u64::from(bits.div_ceil(8).next_power_of_two());
            let packed = planner.take(len * size);
            let order = Order {
                indices: indices.from.map_or(Global::EMPTY, |address| planner.items(address, len * indices.size)),
                len: planner.len,
                size: indices.size as u32,
            };
            launch(planner, SortPack::ENTRY, PackArgs { fields, to: bytes(planner, packed, size, 0..size), order })?;
            let keys = Route { from: Some(packed), to: None, spare: Some(packed), size };
            Numbers {
                encoding: Encoding::Unsigned,
                trailing_bits: 0,
                descending: false,
                bits: Some(0..bits),
                keys,
                values: Some(indices),
            }
            .sort(planner)
        })?;
        indices.from = indices.to;
    }
    Ok(())
}

/// The fields of each round, and their bits in all. There is always a round.
fn rounds(planner: &Planner, job: &Job, keys: Route, round_bits: u32) -> Vec<([PackedField; MOST_FIELDS], u32)> {
    let part = |range| bytes(planner, keys.from.expect("keys are read"), keys.size, range);
    let unused = PackedField {
        ranks: Ranks::new(Encoding::Unsigned, false, 0, 0),
        bytes: part(0..0),
        lowest_bit: 0,
        position: 0,
    };
    let compared = job.bits.clone().unwrap_or(0..u32::MAX);
    let (mut rounds, mut fields, mut count, mut position, mut below) = (vec![], [unused; MOST_FIELDS], 0, 0, 0);
    for field in job.fields.iter().rev() {
        let width = 8 * field.size as u32;
        let (begin, end) = (compared.start.saturating_sub(below), compared.end.saturating_sub(below).min(width));
        below += width;
        let pad = 128 - width;
        let encoding = match field.encoding {
            Encoding::Float { fraction_bits } => Encoding::Float { fraction_bits: fraction_bits + pad },
            integer => integer,
        };
        for begin in (begin..end).step_by(round_bits as usize) {
            let end = end.min(begin + round_bits);
            if count == MOST_FIELDS || position + end - begin > round_bits {
                rounds.push((fields, position));
                (fields, count, position) = ([unused; MOST_FIELDS], 0, 0);
            }
            fields[count] = PackedField {
                ranks: Ranks::new(encoding, job.descending, pad + begin, pad + end),
                bytes: part(field.offset as u64..(field.offset + field.size) as u64),
                lowest_bit: pad + begin,
                position,
            };
            (count, position) = (count + 1, position + end - begin);
        }
    }
    rounds.push((fields, position));
    rounds
}
