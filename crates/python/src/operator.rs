//! Operators: the built-in ones by name, and Python functions as `_operators.py` compiles them.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lanewise_dynamic::{self as dynamic, DType, Definition, HostFunction};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::arrays::{Argument, Item};
use crate::call::Call;
use crate::error::explain;

/// A compiled function. One with host code serves a single call, since it notes that call's failure.
#[pyclass(frozen, module = "lanewise._native")]
pub struct Operator {
    pub compiled: dynamic::Operator,
    /// The type of its result.
    output: Py<PyAny>,
    _host_code: Py<PyAny>,
    /// The host code sets it in place of raising an exception.
    has_failed: Arc<AtomicBool>,
}

#[pymethods]
impl Operator {
    /// `host_code` is None, or a `numba.cfunc` of pointers to the result, both inputs and a flag for failure.
    #[new]
    fn new<'py>(
        inputs: Vec<Bound<'py, PyAny>>,
        output: Bound<'py, PyAny>,
        ptx: Option<String>,
        host_code: Bound<'py, PyAny>,
    ) -> PyResult<Self> {
        let inputs = inputs.iter().map(|input| Ok(Item::parse("op", input)?.dtype)).collect::<PyResult<Vec<_>>>()?;
        let address: usize = if host_code.is_none() { 0 } else { host_code.getattr("address")?.extract()? };
        let has_failed = Arc::<AtomicBool>::default();
        let definition = Definition {
            inputs: &inputs,
            output: Item::parse("op", &output)?.dtype,
            ptx: ptx.as_deref(),
            name: Some("lanewise_operator"),
            // SAFETY: it is null or the address of such a function.
            host: unsafe { mem::transmute::<usize, Option<HostFunction>>(address) },
            context: if address == 0 { 0 } else { has_failed.as_ptr().expose_provenance() as _ },
            commutes: false,
        };
        // SAFETY: Numba compiled both forms from one function for these types, and the code and flag are kept with them.
        let compiled = unsafe { dynamic::Operator::new(definition) }.map_err(|error| explain(error, &[]))?;
        Ok(Self { compiled, output: output.unbind(), _host_code: host_code.unbind(), has_failed })
    }
}

impl Operator {
    /// Compiles the argument `name` for the call's device. With no `output`, that is what the function returns.
    pub fn compile<'py>(
        call: &Call<'_, 'py>,
        name: &'static str,
        function: &Bound<'py, PyAny>,
        inputs: &[Item<'py>],
        output: Option<&Item<'py>>,
    ) -> PyResult<Bound<'py, Self>> {
        let py = function.py();
        let inputs: Vec<_> = inputs.iter().map(|input| input.spec(py)).collect();
        let arguments = (name, function, inputs, output.map(|output| output.spec(py)), call.is_on_gpu());
        let operator = python!(py, "lanewise._operators", "compile_operator").call1(arguments)?.cast_into()?;
        call.uses(name, &operator);
        Ok(operator)
    }

    /// An error if the function, which is the argument `name`, has raised an exception.
    pub fn check(&self, name: &str) -> PyResult<()> {
        if self.has_failed.load(Ordering::Relaxed) {
            let message = format!("`{name}` raised an exception on some item, such as for an index out of bounds");
            return Err(PyValueError::new_err(message));
        }
        Ok(())
    }

    pub fn output<'py>(&self, py: Python<'py>) -> PyResult<Item<'py>> {
        Item::parse("op", self.output.bind(py))
    }
}

/// The type in which a Python function sees such items. Numba has no 16-bit floats on the CPU.
pub fn seen_as<'py>(item: &Item<'py>) -> PyResult<Item<'py>> {
    if matches!(item.dtype, DType::F16 | DType::BF16) { Ok(Item::number(DType::F32)) } else { item.native() }
}

pub fn check_no_dates(items: &Argument<'_>) -> PyResult<()> {
    let (name, item) = (items.name, items.item());
    if item.is_date()? {
        let message = format!("`{name}` has dtype {item}, for dates or times of day, which cannot be added up");
        return Err(PyTypeError::new_err(message));
    }
    Ok(())
}

/// How a reduction or a scan combines two items.
#[derive(Clone)]
pub enum Op<'py> {
    Sum,
    Product,
    Min,
    Max,
    Any,
    All,
    Function(Bound<'py, PyAny>),
}

/// An [`Op`] that is ready to run.
pub struct Combiner<'py> {
    op: Op<'py>,
    compiled: Option<Bound<'py, Operator>>,
    /// The type that it accumulates in, which is the result's unless that is a 16-bit float.
    pub item: Item<'py>,
}

impl<'py> Op<'py> {
    pub fn parse(op: &Bound<'py, PyAny>) -> PyResult<Self> {
        let expected = "a function, or one of \"sum\", \"prod\", \"min\", \"max\", \"any\" and \"all\"";
        let message = || format!("`op` is {op:?}, but must be {expected}");
        let Ok(name) = op.cast::<PyString>() else {
            return op.is_callable().then(|| Self::Function(op.clone())).ok_or_else(|| PyTypeError::new_err(message()));
        };
        match name.to_str()? {
            "sum" => Ok(Self::Sum),
            "prod" => Ok(Self::Product),
            "min" => Ok(Self::Min),
            "max" => Ok(Self::Max),
            "any" => Ok(Self::Any),
            "all" => Ok(Self::All),
            _ => Err(PyValueError::new_err(message())),
        }
    }

    /// Whether the order of the items cannot change the result, beyond rounding.
    pub fn ignores_order(&self, item: &Item<'_>) -> bool {
        match self {
            // Of floats that tie, the first wins.
            Self::Min | Self::Max => item.is_integer(),
            Self::Function(_) => false,
            _ => true,
        }
    }

    /// The type of the result by NumPy's rules: that of `dtype=`, else of `out=`, else what suits the items.
    pub fn result(
        &self,
        items: &Argument<'py>,
        dtype: Option<&Bound<'py, PyAny>>,
        out: Option<&Argument<'py>>,
    ) -> PyResult<Item<'py>> {
        let (name, item) = (items.name, items.item());
        if matches!(self, Self::Sum | Self::Product) {
            check_no_dates(items)?;
        }
        let result = match (self, dtype, out) {
            (Self::Any | Self::All, ..) => return Ok(Item::number(DType::Bool)),
            (_, Some(dtype), _) => Item::asked("dtype", dtype)?,
            (_, None, Some(out)) => out.item().clone(),
            (Self::Sum | Self::Product, ..) => return item.summed(),
            _ => return item.native(),
        };
        if !item.is_number() && !item.is_like(&result)? {
            return Err(PyTypeError::new_err(format!("`{name}` has dtype {item}, which cannot become {result}")));
        }
        Ok(result)
    }

    /// The type in which NumPy combines the items. That of an `out=` alone widens it, and never narrows it.
    pub fn accumulator(
        &self,
        items: &Argument<'py>,
        dtype: Option<&Bound<'py, PyAny>>,
        out: Option<&Argument<'py>>,
        result: &Item<'py>,
    ) -> PyResult<Item<'py>> {
        let is_of_out = dtype.is_none() && out.is_some() && !matches!(self, Self::Any | Self::All);
        if is_of_out && items.item().is_number() && result.is_number() {
            return result.promoted(items.object.py(), items.item());
        }
        Ok(result.clone())
    }

    pub fn prepare(self, call: &Call<'_, 'py>, result: &Item<'py>) -> PyResult<Combiner<'py>> {
        let Self::Function(function) = &self else {
            return Ok(Combiner { op: self, compiled: None, item: result.clone() });
        };
        let item = seen_as(result)?;
        let compiled = Operator::compile(call, "op", function, &[item.clone(), item.clone()], Some(&item))?;
        Ok(Combiner { op: self, compiled: Some(compiled), item })
    }
}

impl Combiner<'_> {
    pub fn get(&self) -> dynamic::Combiner<'_> {
        match (&self.op, &self.compiled) {
            (_, Some(operator)) => dynamic::Combiner::Foreign(&operator.get().compiled),
            (Op::Min, _) => dynamic::Combiner::Min,
            (Op::Max, _) => dynamic::Combiner::Max,
            (Op::Product | Op::All, _) => dynamic::Combiner::Product,
            _ => dynamic::Combiner::Sum,
        }
    }
}
