//! NumPy arrays, through its C API.

use std::ffi::c_int;

use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ARRAY_WRITEABLE, npy_intp};
use numpy::{PY_ARRAY_API, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::{Axes, Item, Operand};

pub fn address(array: &Bound<'_, PyUntypedArray>) -> u64 {
    // SAFETY: it is a live array.
    unsafe { (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.expose_provenance() as u64 }
}

pub fn is_writable(array: &Bound<'_, PyUntypedArray>) -> bool {
    // SAFETY: it is a live array.
    unsafe { (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).flags & NPY_ARRAY_WRITEABLE != 0 }
}

pub fn read<'py>(name: &str, array: &Bound<'py, PyUntypedArray>) -> PyResult<Operand<'py>> {
    Ok(Operand {
        address: address(array),
        item: Item::of_descr(name, array.dtype())?,
        shape: Axes::from_slice(array.shape()),
        strides: array.strides().iter().map(|&stride| stride as i64).collect(),
        gpu: None,
    })
}

/// An array whose items have not been written.
pub fn empty<'py>(py: Python<'py>, shape: &[usize], item: &Item<'py>) -> PyResult<Bound<'py, PyUntypedArray>> {
    let mut shape: Axes<npy_intp> = shape.iter().map(|&len| len as npy_intp).collect();
    let descr = item.descr(py)?.into_dtype_ptr();
    // SAFETY: the shape has that many lengths, which NumPy checks. It takes over `descr`, and gives an array or an
    // exception.
    unsafe {
        let array = PY_ARRAY_API.PyArray_Empty(py, shape.len() as c_int, shape.as_mut_ptr(), descr, 0);
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}

/// The array, or a NumPy scalar if it has no axes.
pub fn scalar_if_0d<'py>(array: Bound<'py, PyUntypedArray>) -> PyResult<Bound<'py, PyAny>> {
    let py = array.py();
    // SAFETY: NumPy takes over the reference, and gives a new one or an exception.
    unsafe { Bound::from_owned_ptr_or_err(py, PY_ARRAY_API.PyArray_Return(py, array.into_ptr().cast())) }
}
