//! Copying between arrays of several axes with any strides.

use lanewise::Device;
use lanewise::erased::{Axis, Column, MOST_AXES};

use crate::array::Argument;
use crate::{Array, DType, Error, Result};

/// Items along several axes.
#[derive(Clone, Copy, Debug)]
pub struct Strided<'a> {
    /// Starts at the item whose indices are all zero, at any alignment. Its length is ignored, and what was promised of
    /// it holds for all the memory from the lowest item to the highest.
    pub first: Array,
    /// The bytes from one item to the next along each axis, which may be negative or zero.
    pub strides: &'a [i64],
}

/// Copies each item of one layout to the same indices of another. The two may not span any of the same memory.
pub fn copy_strided(device: &Device, shape: &[usize], from: Strided<'_>, to: Strided<'_>) -> Result {
    for (name, side) in [("from", from), ("to", to)] {
        if side.strides.len() != shape.len() {
            return Err(Error::argument(name, "it does not have one stride for each axis"));
        }
    }
    if shape.contains(&0) {
        return Ok(());
    }
    let sides = [from.first.first_item("from")?, to.first.first_item("to")?];
    let size = sides[0].size();
    if sides[1].size() != size {
        return Err(Error::DType { argument: "to", found: to.first.dtype(), needs: format!("items of {size} bytes") });
    }
    let axes =
        (0..shape.len()).map(|axis| Axis { len: shape[axis] as u64, strides: [from.strides[axis], to.strides[axis]] });
    let mut axes: Vec<_> = axes.filter(|axis| axis.len > 1).collect();
    // So that neighbouring threads write neighbouring bytes.
    axes.sort_by_key(|axis| axis.strides[1].unsigned_abs());
    axes.insert(0, Axis { len: size as u64, strides: [1, 1] });
    check(sides, &axes)?;
    let word = widen(sides, &mut axes);
    copy(device, word, &axes, sides, sides.map(|side| side.address()))
}

/// The axes count bytes, and are in the order of the output's strides.
fn check(sides: [Argument; 2], axes: &[Axis]) -> Result {
    let spans = [0, 1].map(|side| {
        let first = i128::from(sides[side].address());
        axes.iter().try_fold(first..first + 1, |span, axis| {
            let stride = i128::from(axis.strides[side]);
            if side == 1 && stride.abs() < span.end - span.start {
                return Err(Error::argument("to", "its items may overlap each other"));
            }
            let reach = stride * i128::from(axis.len - 1);
            let span = span.start.saturating_add(reach.min(0))..span.end.saturating_add(reach.max(0));
            let is_in_memory = span.start > 0 && span.end <= i64::MAX.into();
            if is_in_memory {
                Ok(span)
            } else {
                Err(Error::argument(sides[side].name, "its strides reach outside memory"))
            }
        })
    });
    let [from, to] = spans;
    let (from, to) = (from?, to?);
    let overlap = lanewise::Error::Overlap { argument: "to", other: "from" };
    if from.start.max(to.start) < from.end.min(to.end) { Err(overlap.into()) } else { Ok(()) }
}

/// Joins the axes that carry on from each other, and makes the first count the widest words that suit them all.
fn widen(sides: [Argument; 2], axes: &mut Vec<Axis>) -> DType {
    axes.dedup_by(|outer, inner| {
        let carries_on = inner.strides.map(|stride| stride.checked_mul(inner.len as i64)) == outer.strides.map(Some);
        inner.len *= if carries_on { outer.len } else { 1 };
        carries_on
    });
    let strides = axes[1..].iter().flat_map(|axis| axis.strides).map(|stride| stride as u64);
    let offsets = strides.chain(sides.map(|side| side.address()));
    let size = 1 << offsets.fold(axes[0].len | 16, |all, offset| all | offset).trailing_zeros();
    axes[0] = Axis { len: axes[0].len / size, strides: [size as i64; 2] };
    axes.retain(|axis| axis.len > 1);
    DType::word(size as usize)
}

fn copy(device: &Device, word: DType, axes: &[Axis], sides: [Argument; 2], firsts: [u64; 2]) -> Result {
    if let Some((outer, inner)) = axes.split_last().filter(|_| axes.len() > MOST_AXES) {
        return (0..outer.len as i64).try_for_each(|index| {
            copy(
                device,
                word,
                inner,
                sides,
                [0, 1].map(|side| firsts[side].wrapping_add_signed(index * outer.strides[side])),
            )
        });
    }
    // SAFETY: the promise made of each side. No axis is empty, the words are aligned, and those of `to` are apart.
    let outcome = unsafe {
        let [from, to] =
            [0, 1].map(|side| Column::new(sides[side].name, firsts[side], 1, word.size(), sides[side].is_on_host()));
        with_type!(word, words, W => device.copy_erased::<W>(axes, from, to))
    };
    Ok(outcome.expect("it is a word")?)
}
