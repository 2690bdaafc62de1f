//! What a GPU is, learnt without making a context on it.

use std::ffi::CStr;
use std::fmt;

use cudarc::driver::sys::CUdevice;
use cudarc::driver::sys::CUdevice_attribute::*;

use super::kernels::BASELINE_TIER;
use crate::device::{DeviceKind, Limits};
use crate::{Error, Result};

pub(crate) struct Card {
    pub ordinal: usize,
    pub raw: CUdevice,
    pub model: String,
    /// The compute capability: 90 for 9.0.
    pub capability: u32,
    pub memory_bytes: usize,
    pub limits: Limits,
    pub has_pools: bool,
    /// Whether the host may touch managed memory while any kernel runs.
    pub shares_managed_memory: bool,
}

impl Card {
    pub fn new(ordinal: usize) -> Result<Self> {
        let count = super::count()?;
        if ordinal >= count {
            return Err(unavailable(ordinal, format!("the last GPU is {}", DeviceKind::Cuda(count - 1))));
        }
        let (mut raw, mut memory_bytes, mut model) = (0, 0, [0u8; 256]);
        // SAFETY: the driver has started, and the pointers are to locals of the stated sizes.
        unsafe {
            driver!(cuDeviceGet(&mut raw, ordinal as i32))?;
            driver!(cuDeviceTotalMem_v2(&mut memory_bytes, raw))?;
            driver!(cuDeviceGetName(model.as_mut_ptr().cast(), model.len() as i32, raw))?;
        }
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: as above.
            unsafe { driver!(cuDeviceGetAttribute(&mut value, attribute, raw)) }.map(|()| value as u32)
        };
        Ok(Self {
            ordinal,
            raw,
            model: CStr::from_bytes_until_nul(&model).unwrap_or_default().to_string_lossy().into_owned(),
            capability: 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            memory_bytes,
            limits: Limits {
                multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
                shared_per_block: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
                shared_per_multiprocessor: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
            },
            has_pools: attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
            shares_managed_memory: attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0,
        })
    }

    pub fn check_supported(&self) -> Result<()> {
        if self.capability >= BASELINE_TIER {
            return Ok(());
        }
        let reason = format!("it is sm_{}, and the kernels need sm_{BASELINE_TIER} (Turing) or later", self.capability);
        Err(unavailable(self.ordinal, reason))
    }
}

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gibibytes = self.memory_bytes as f64 / f64::from(1 << 30);
        let Self { model, capability, limits: Limits { multiprocessors, .. }, .. } = self;
        write!(f, "{model}, sm_{capability}, {multiprocessors} multiprocessors, {gibibytes:.0} GiB")
    }
}

pub(super) fn unavailable(ordinal: usize, reason: String) -> Error {
    Error::Unavailable { device: DeviceKind::Cuda(ordinal).to_string(), reason }
}
