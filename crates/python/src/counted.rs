//! Results whose length depends on the data.

use lanewise::Device;
use lanewise_dynamic::{self as dynamic, Array, DType};
use pyo3::prelude::*;

use crate::arrays::{Argument, Axes, Item, Operand};
use crate::call::Call;
use crate::output::{Output, Wanted, clear};

/// How many results a call gives.
#[derive(Clone, Copy)]
pub enum Length {
    Known(usize),
    /// It depends on the data. With a `size`, the results are cut or padded to that, and their count follows them.
    AtMost {
        most: usize,
        size: Option<usize>,
    },
}

/// Computes 1-D results of one length, each like an argument and of a type. `work` writes them and their count.
pub fn counted<'py>(
    call: &Call<'_, 'py>,
    length: Length,
    columns: &[(&Argument<'py>, &Item<'py>)],
    work: impl FnOnce(&Device, &[Array], Array) -> dynamic::Result<()> + Send,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (Length::Known(len) | Length::AtMost { size: Some(len), .. } | Length::AtMost { most: len, .. }) = length;
    let (shape, first, count_item) = ([len], columns[0].0, Item::number(DType::I64));
    let outputs = columns.iter().map(|&(like, item)| Wanted::new(like, &shape, item).prepare(call));
    let outputs: Vec<_> = outputs.collect::<PyResult<_>>()?;
    let arrays: Axes<_> = outputs.iter().map(Output::array).collect();
    let (len, count) = match length {
        Length::Known(len) if first.operand.gpu.is_some() => {
            let count = call.temporary(&first.operand, &[], &count_item)?.array();
            call.run(|device| work(device, &arrays, count))?;
            (len, None)
        }
        Length::Known(_) | Length::AtMost { size: None, .. } => {
            (call.wait_for_count(|device, count| work(device, &arrays, count))?, None)
        }
        Length::AtMost { most, size: Some(size) } => {
            let count = Wanted::new(first, &[], &count_item).prepare(call)?;
            let to = count.array();
            pad(call, &outputs, most, |device, arrays| work(device, arrays, to))?;
            (size, Some(count.deliver(call)))
        }
    };
    outputs.into_iter().map(|output| output.deliver_first(call, len)).chain(count).collect()
}

/// Fills the outputs with the first of the up to `most` results of `work`, then zeros.
fn pad<'py>(
    call: &Call<'_, 'py>,
    outputs: &[Output<'_, 'py>],
    most: usize,
    work: impl FnOnce(&Device, &[Array]) -> dynamic::Result<()> + Send,
) -> PyResult<()> {
    let size = outputs[0].room().len();
    let room = |output: &Output<'_, 'py>| {
        if size < most {
            call.temporary(output.room(), &[most], &output.room().item)
        } else {
            Ok(output.room().clone())
        }
    };
    let rooms: Vec<_> = outputs.iter().map(room).collect::<PyResult<_>>()?;
    let arrays: Axes<_> = rooms.iter().map(Operand::array).collect();
    let kept: Axes<_> = rooms.iter().map(|room| room.first(size).array()).collect();
    call.run(|device| {
        kept.iter().try_for_each(|&array| clear(device, array))?;
        work(device, &arrays)
    })?;
    let mut cut = rooms.iter().zip(outputs).filter(|_| size < most);
    cut.try_for_each(|(room, output)| call.copy(&room.first(size), output.room(), true))
}
