//! What a small call on PyTorch tensors has no time to do in Python.
//!
//! Only the commonest case is read and allocated here, by DLPack's C exchange API and the allocation function of
//! PyTorch's own compiled code. Anything else, and any version that lacks those, is left to `_frameworks.Torch`.

use std::sync::Mutex;

use lanewise_dynamic::DType;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;
use pyo3::{ffi, intern};

use super::exchange::Exchange;
use super::item::{Item, NUMBER_COUNT};
use super::{Argument, Operand, Stream};
use crate::devices::lock;
use crate::lane::Lent;

static TORCH: PyOnceLock<Torch> = PyOnceLock::new();

pub struct Torch {
    kind: Py<PyAny>,
    untyped_storage: Py<PyAny>,
    resizable: Py<PyAny>,
    record_stream: Py<PyAny>,
    shortcut: Option<Shortcut>,
}

struct Shortcut {
    tensor: Py<PyAny>,
    exchange: Exchange,
    is_neg: Py<PyAny>,
    /// On the host, and on the current GPU.
    empty_strided: [Py<PyAny>; 2],
    has_several_gpus: PyOnceLock<bool>,
    dtypes: [PyOnceLock<Py<PyAny>>; NUMBER_COUNT],
    /// The GPU, the handle and PyTorch's object of the stream that was current last.
    last_stream: Mutex<Option<(usize, usize, Py<PyAny>)>>,
}

/// Tells the native module of PyTorch, and of the `Kind` of its tensors.
#[pyfunction]
pub fn meet_torch(torch: &Bound<'_, PyAny>, kind: Py<PyAny>) -> PyResult<()> {
    let find = |path: &str| path.split('.').try_fold(torch.clone(), |at, name| at.getattr(name)).map(Bound::unbind);
    let shortcut = || {
        Some(Shortcut {
            tensor: find("Tensor").ok()?,
            exchange: Exchange::of(&torch.getattr("Tensor").ok()?)?,
            is_neg: find("Tensor.is_neg").ok()?,
            empty_strided: [
                find("_C._dynamo.guards._empty_strided_cpu").ok()?,
                find("_C._dynamo.guards._empty_strided_cuda").ok()?,
            ],
            has_several_gpus: PyOnceLock::new(),
            dtypes: [const { PyOnceLock::new() }; NUMBER_COUNT],
            last_stream: Mutex::default(),
        })
    };
    let known = Torch {
        kind,
        untyped_storage: find("Tensor.untyped_storage")?,
        resizable: find("UntypedStorage.resizable")?,
        record_stream: find("Tensor.record_stream")?,
        shortcut: shortcut(),
    };
    TORCH.get_or_init(torch.py(), || known);
    Ok(())
}

/// Calls a function with no tuple of arguments, which the stable ABI of 3.10 would otherwise need.
fn call<'py, const N: usize>(function: &Py<PyAny>, arguments: [&Bound<'py, PyAny>; N]) -> PyResult<Bound<'py, PyAny>> {
    const { assert!(N <= 3) };
    let [a, b, c, end] = std::array::from_fn(|i| arguments.get(i).map_or(std::ptr::null_mut(), |one| one.as_ptr()));
    // SAFETY: the arguments are live objects, and a null ends them.
    unsafe {
        Bound::from_owned_ptr_or_err(
            arguments[0].py(),
            ffi::PyObject_CallFunctionObjArgs(function.as_ptr(), a, b, c, end),
        )
    }
}

impl Torch {
    /// PyTorch, if the argument is one of its tensors.
    pub fn of<'py>(argument: &Argument<'py>) -> Option<&'py Self> {
        Self::of_kind(argument.kind.as_ref()?)
    }

    fn of_kind<'py>(kind: &Bound<'py, PyAny>) -> Option<&'py Self> {
        TORCH.get(kind.py()).filter(|torch| torch.kind.is(kind))
    }

    /// What the `lend` of `kind` would give, if that is PyTorch's and need not be left to Python.
    pub fn lend<'py>(kind: &Bound<'py, PyAny>, bytes: usize, gpu: usize) -> PyResult<Option<Lent<'py>>> {
        let Some(torch @ Self { shortcut: Some(shortcut), .. }) = Self::of_kind(kind) else { return Ok(None) };
        let tensor = torch.empty(kind.py(), &Operand::packed(0, Item::number(DType::U8), &[bytes], Some(gpu)))?;
        tensor.map(|(tensor, address)| Ok((tensor, address, shortcut.current_stream(kind, gpu)?))).transpose()
    }

    /// The argument, if it is a plain tensor of real numbers that needs no gradients.
    pub fn read<'py>(name: &'static str, object: &Bound<'py, PyAny>) -> PyResult<Option<Argument<'py>>> {
        let py = object.py();
        let Some(Self { kind, shortcut: Some(shortcut), .. }) = TORCH.get(py) else { return Ok(None) };
        if object.get_type_ptr().cast() != shortcut.tensor.as_ptr()
            || object.getattr(intern!(py, "requires_grad"))?.is_truthy()?
            || call(&shortcut.is_neg, [object])?.is_truthy()?
        {
            return Ok(None);
        }
        // SAFETY: it is of the type that the API came from.
        let Ok(operand) = (unsafe { shortcut.exchange.read(name, object) }) else { return Ok(None) };
        if operand.address == 0 || matches!(operand.item.dtype, DType::ComplexF32 | DType::ComplexF64) {
            return Ok(None);
        }
        let kind = kind.bind(py).clone();
        let stream = operand.gpu.map(|gpu| shortcut.current_stream(&kind, gpu)).transpose()?.flatten();
        let (object, keeper) = (object.clone(), object.clone());
        Ok(Some(Argument { name, operand, object, keeper, kind: Some(kind), stream, event: 0 }))
    }

    /// An unwritten tensor in C order and its address, unless that must be left to Python. So must any failure.
    pub fn empty<'py>(&self, py: Python<'py>, layout: &Operand<'py>) -> PyResult<Option<(Bound<'py, PyAny>, u64)>> {
        let (Some(shortcut), Some(place)) = (&self.shortcut, layout.item.place()) else { return Ok(None) };
        let kind = self.kind.bind(py);
        if !layout.gpu.map_or(Ok(true), |gpu| shortcut.is_current(kind, gpu))? {
            return Ok(None);
        }
        let find_dtype =
            || kind.call_method1("dtype_of", (Item::number(layout.item.dtype).spec(py),)).map(Bound::unbind);
        let dtype = shortcut.dtypes[place].get_or_try_init(py, find_dtype)?.bind(py);
        let size = layout.item.dtype.size() as i64;
        let shape = PyTuple::new(py, layout.shape.iter())?;
        let strides = PyTuple::new(py, layout.strides.iter().map(|stride| (stride / size).max(1)))?;
        let empty_strided = &shortcut.empty_strided[usize::from(layout.gpu.is_some())];
        let Ok(tensor) = call(empty_strided, [shape.as_any(), strides.as_any(), dtype]) else { return Ok(None) };
        // SAFETY: it is a plain tensor.
        let address = unsafe { shortcut.exchange.address(&tensor) }?;
        Ok(Some((tensor, address)))
    }

    /// Has PyTorch keep a tensor's memory for the work that is queued on `stream`, if it can.
    pub fn protect<'py>(&self, tensor: &Bound<'py, PyAny>, stream: &Bound<'py, PyAny>) -> PyResult<bool> {
        // Memory that PyTorch has only borrowed cannot be resized, and its allocator knows nothing of it.
        let is_own = call(&self.resizable, [&call(&self.untyped_storage, [tensor])?])?.is_truthy()?;
        if is_own {
            call(&self.record_stream, [tensor, stream])?;
        }
        Ok(is_own)
    }
}

impl Shortcut {
    fn current_stream<'py>(&self, kind: &Bound<'py, PyAny>, gpu: usize) -> PyResult<Option<Stream<'py>>> {
        let (py, handle) = (kind.py(), self.exchange.current_stream(kind.py(), gpu)?);
        if let Some((.., owner)) = lock(&self.last_stream).as_ref().filter(|last| (last.0, last.1) == (gpu, handle)) {
            return Ok(Some(Stream { handle, owner: Some(owner.bind(py).clone()) }));
        }
        let stream = Stream::parse(kind.call_method1("current_stream", (gpu,))?)?;
        let last = stream.as_ref().and_then(|stream| Some((gpu, stream.handle, stream.owner.clone()?.unbind())));
        let _former = std::mem::replace(&mut *lock(&self.last_stream), last);
        Ok(stream)
    }

    fn is_current(&self, kind: &Bound<'_, PyAny>, gpu: usize) -> PyResult<bool> {
        let py = kind.py();
        let ask = |name| kind.getattr(intern!(py, "torch"))?.getattr(intern!(py, "cuda"))?.call_method0(name);
        let has_several = self.has_several_gpus.get_or_try_init(py, || ask(intern!(py, "device_count"))?.gt(1))?;
        Ok(!has_several || ask(intern!(py, "current_device"))?.eq(gpu)?)
    }
}
