//! Sorting each row.
//!
//! Short rows on a GPU are sorted together: all the keys in one stable sort, and then their indices stably by row.

use lanewise::erased::Routine;
use lanewise::{Device, DeviceKind, ops};

use super::Rows;
use crate::array::{Argument, with_scratch};
use crate::sort::Output;
use crate::transform::write;
use crate::{DType, Order, Result, coordinate, gather};

pub(crate) fn sort(device: &Device, keys: Argument, row_len: usize, order: &Order, output: Output) -> Result {
    let rows = Rows::new(keys, row_len)?;
    if device.kind() == DeviceKind::Cpu || rows.take_a_call_each(device) {
        return rows.for_each(device, |row| {
            let part = |array: Argument| array.slice(rows.items(row));
            let output = match output {
                Output::Keys(keys_out) => Output::Keys(part(keys_out)),
                Output::Pairs { values, keys_out, values_out } => {
                    Output::Pairs { values: part(values), keys_out: part(keys_out), values_out: part(values_out) }
                }
                Output::Indices(indices) => Output::Indices(part(indices)),
            };
            order.run_whole(device, part(keys), output)
        });
    }
    let index_type = if u32::try_from(keys.len()).is_ok() { DType::U32 } else { DType::U64 };
    with_scratch(device, keys.len(), index_type, |indices| {
        sort_all(device, keys, order, matches!(output, Output::Keys(_)), indices)?;
        group_by_row(device, rows, indices)?;
        match output {
            Output::Keys(keys_out) => rearrange(device, indices, &[(keys, keys_out)]),
            Output::Pairs { values, keys_out, values_out } => {
                rearrange(device, indices, &[(keys, keys_out), (values, values_out)])
            }
            Output::Indices(out) => coordinate(device, *indices, 1, row_len as u64, *out),
        }
    })
}

fn sort_all(device: &Device, keys: Argument, order: &Order, is_bare: bool, indices: Argument) -> Result {
    // Bare floats that tie come in the order of their bits, which is that of their images.
    match with_type!(keys.dtype(), floats, T => Routine::of::<(T,), _>(ops::Image)) {
        Some(image) if is_bare && order.bits.is_none() => {
            with_scratch(device, keys.len(), DType::word(keys.size()), |images| {
                write(device, keys.reading().map(image), size_of::<u64>(), images)?;
                order.run_whole(device, images, Output::Indices(indices))
            })
        }
        _ => order.run_whole(device, keys, Output::Indices(indices)),
    }
}

fn group_by_row(device: &Device, rows: Rows, indices: Argument) -> Result {
    with_scratch(device, indices.len(), indices.dtype(), |numbers| {
        coordinate(device, *indices, rows.len as u64, rows.count as u64, *numbers)?;
        let by_row = Order { bits: Some(0..rows.count.next_power_of_two().ilog2()), ..Order::default() };
        by_row.run_whole(device, numbers, Output::Pairs { values: indices, keys_out: numbers, values_out: indices })
    })
}

/// Takes all its scratch before it writes any output.
fn rearrange(device: &Device, indices: Argument, columns: &[(Argument, Argument)]) -> Result {
    let Some((&(items, out), others)) = columns.split_first() else { return Ok(()) };
    let out = out.read_as(items.dtype());
    if !out.is(items) {
        rearrange(device, indices, others)?;
        return gather(device, *items, *indices, *out);
    }
    with_scratch(device, items.len(), items.dtype(), |moved| {
        gather(device, *items, *indices, *moved)?;
        rearrange(device, indices, others)?;
        Ok(device.copy(&moved.view::<u8>(), &mut out.view_mut::<u8>())?)
    })
}
