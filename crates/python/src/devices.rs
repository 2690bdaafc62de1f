//! The devices that calls have used, and the choice among them.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use lanewise::{Device, DeviceKind, Error};
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::arrays::Stream;
use crate::error::exception;
use crate::lane::Lane;

/// A lane keeps its stream and some memory, so those unused for longest are dropped.
const MOST_LANES: usize = 128;

pub static CPU: LazyLock<Device> = LazyLock::new(Device::cpu);
static EMULATOR: LazyLock<Device> = LazyLock::new(Device::emulator);
/// The process that last used the emulator, and how many of its uses are under way. Locked only with the GIL.
static EMULATOR_USES: Mutex<(u32, usize)> = Mutex::new((0, 0));

/// The one used last is last.
static LANES: Mutex<Vec<Py<Lane>>> = Mutex::new(Vec::new());
/// The scratch caps, for one device or for all. The last that applies counts.
static CAPS: Mutex<Vec<(Option<DeviceKind>, Option<usize>)>> = Mutex::new(Vec::new());

/// Locks a mutex whose contents no panic can leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A use of the emulator. One that is under way at a fork never ends in the child, and may hold locks there.
pub struct EmulatorUse<'py> {
    _gil: Python<'py>,
}

impl<'py> EmulatorUse<'py> {
    pub fn begin(py: Python<'py>) -> PyResult<Self> {
        let (mut uses, this_process) = (lock(&EMULATOR_USES), std::process::id());
        let (process, count) = *uses;
        if count > 0 && process != this_process {
            let message = "the emulator cannot be used: this process was forked while another thread was using it";
            return Err(PyRuntimeError::new_err(message));
        }
        *uses = (this_process, count + 1);
        Ok(Self { _gil: py })
    }

    pub fn device(&self) -> &Device {
        &EMULATOR
    }
}

impl Drop for EmulatorUse<'_> {
    fn drop(&mut self) {
        lock(&EMULATOR_USES).1 -= 1;
    }
}

/// What `device=` names, else `LANEWISE_DEVICE`, else where the data is: on the GPU `gpu`, or on the host.
pub fn choose(device: Option<&Bound<'_, PyAny>>, gpu: Option<usize>) -> PyResult<DeviceKind> {
    match device.map(name_of).transpose()?.or_else(from_environment) {
        Some(name) => named(&name, gpu),
        None => Ok(gpu.map_or(DeviceKind::Cpu, DeviceKind::Cuda)),
    }
}

fn from_environment() -> Option<String> {
    std::env::var_os("LANEWISE_DEVICE").filter(|name| !name.is_empty()).map(|name| name.to_string_lossy().into_owned())
}

fn name_of(device: &Bound<'_, PyAny>) -> PyResult<String> {
    if device.is_instance_of::<PyString>() {
        return device.extract();
    }
    let name: Option<String> = python!(device.py(), "lanewise._handles", "device_name").call1((device,))?.extract()?;
    name.ok_or_else(|| PyTypeError::new_err(format!("`device` is {device:?}, not a name such as \"cuda:0\"")))
}

fn named(name: &str, gpu: Option<usize>) -> PyResult<DeviceKind> {
    match (name, gpu) {
        ("cpu", _) => Ok(DeviceKind::Cpu),
        ("emulator", _) => Ok(DeviceKind::Emulator),
        ("cuda", _) | ("auto", Some(_)) => Ok(DeviceKind::Cuda(gpu.unwrap_or(0))),
        ("auto", None) => automatic(),
        _ => match name.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()) {
            Some(ordinal) => Ok(DeviceKind::Cuda(ordinal)),
            None => Err(exception(Error::UnknownDevice { name: name.to_owned() })),
        },
    }
}

/// What [`Device::auto`] would open, without opening it each time.
fn automatic() -> PyResult<DeviceKind> {
    static FIRST_USABLE: LazyLock<lanewise::Result<DeviceKind>> = LazyLock::new(|| Ok(Device::auto()?.kind()));
    match from_environment().filter(|name| name != "auto") {
        Some(name) => named(&name, None),
        None => FIRST_USABLE.clone().map_err(exception),
    }
}

/// The lane on a stream that has an owner, or else on the legacy default stream.
pub fn lane<'py>(py: Python<'py>, gpu: usize, stream: Option<&Stream<'py>>) -> PyResult<Bound<'py, Lane>> {
    let legacy = Stream { handle: 0, owner: None };
    let stream = stream.filter(|stream| stream.owner.is_some()).unwrap_or(&legacy);
    let mut lanes = lock(&LANES);
    if let Some(place) = lanes.iter().rposition(|lane| (lane.get().gpu, lane.get().handle) == (gpu, stream.handle)) {
        lanes[place..].rotate_left(1);
        return Ok(lanes[lanes.len() - 1].bind(py).clone());
    }
    // Making and dropping Python objects may run any code, so neither is done under the lock.
    drop(lanes);
    // SAFETY: any other stream than the legacy one has an owner.
    let lane = Bound::new(py, unsafe { Lane::new(gpu, stream.clone()) }?)?;
    let mut lanes = lock(&LANES);
    lanes.push(lane.clone().unbind());
    let _oldest = (lanes.len() > MOST_LANES).then(|| lanes.remove(0));
    drop(lanes);
    Ok(lane)
}

/// Calls `visit`, without the GIL, on every open device of that kind or of any.
pub fn each<R: Send>(py: Python<'_>, kind: Option<DeviceKind>, visit: impl Fn(&Device) -> R + Sync) -> Vec<R> {
    let lanes: Vec<_> = lock(&LANES).iter().map(|lane| lane.clone_ref(py)).collect();
    let mut devices = vec![CPU.clone()];
    let emulator = EmulatorUse::begin(py).ok();
    devices.extend(emulator.as_ref().map(|emulator| emulator.device().clone()));
    devices.extend(lanes.iter().flat_map(|lane| lane.get().devices()));
    devices.retain(|device| kind.is_none_or(|kind| device.kind() == kind));
    py.detach(|| devices.iter().map(&visit).collect())
}

pub fn scratch_cap(kind: DeviceKind) -> Option<usize> {
    lock(&CAPS).iter().rfind(|(capped, _)| capped.is_none_or(|capped| capped == kind))?.1
}

pub fn set_scratch_cap(py: Python<'_>, kind: Option<DeviceKind>, cap: Option<usize>) {
    let mut caps = lock(&CAPS);
    caps.retain(|&(capped, _)| kind.is_some() && capped != kind);
    caps.push((kind, cap));
    drop(caps);
    each(py, kind, |device| device.set_scratch_cap(cap));
}
