//! Items as bytes, their values as `f64`s, and arrays that hold them.

use lanewise::{Buffer, Device, DeviceKind, bf16, f16};
use lanewise_dynamic::Array;
use lanewise_dynamic::DType::{self, *};

pub const ORDERED: [DType; 16] = [Bool, U8, U16, U32, U64, U128, I8, I16, I32, I64, I128, F16, BF16, F32, F64, Time];
pub const INDICES: [DType; 4] = [U32, I32, U64, I64];

pub fn numbers() -> impl Iterator<Item = DType> {
    ORDERED.into_iter().chain([ComplexF32, ComplexF64])
}

pub fn devices() -> Vec<Device> {
    match std::env::var("LANEWISE_TEST_DEVICES") {
        Ok(names) => names.split(',').map(|name| Device::named(name).unwrap()).collect(),
        Err(_) => ["cpu", "emulator", "cuda"].into_iter().filter_map(|name| Device::named(name).ok()).collect(),
    }
}

/// Also the GPUs with the kernels that otherwise only long inputs take.
pub fn devices_and_piped() -> Vec<Device> {
    // SAFETY: those kernels take any length.
    let piped = |device: &Device| unsafe { Device::builder().tune("piped_from", 0) }.named(&device.name()).unwrap();
    let plain = devices();
    plain.iter().filter(|device| device.kind() != DeviceKind::Cpu).map(piped).chain(plain.clone()).collect()
}

/// Enough for several blocks in the emulator, which is slow, and for several threads or waves elsewhere.
pub fn long(device: &Device) -> usize {
    if device.kind() == DeviceKind::Emulator { 600 } else { 140_001 }
}

/// Counts and lengths of rows that are done one at a time, and together.
pub fn shapes(device: &Device) -> Vec<(usize, usize)> {
    let many = if device.kind() == DeviceKind::Emulator { vec![] } else { vec![(9001, 5), (700, 67)] };
    [(0, 3), (3, 40), (20, 1), (41, 7)].into_iter().chain(many).collect()
}

pub fn random(len: usize, seed: u64) -> impl Iterator<Item = u64> {
    let mix = |x: u64| (x ^ x >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (0..len as u64).map(move |index| mix(mix(mix(index + 1) ^ seed)) >> 16)
}

pub fn random_bytes(len: usize, seed: u64) -> Vec<u8> {
    random(len, seed).map(|number| number as u8).collect()
}

/// Whole numbers so small that no sum of them depends on its order.
pub fn small(dtype: DType, len: usize, seed: u64) -> Vec<f64> {
    let (least, count) = match dtype {
        Bool => (0.0, 2),
        U8 | U16 | U32 | U64 | U128 => (0.0, 4),
        _ => (-3.0, 7),
    };
    random(len, seed).map(|number| least + (number % count) as f64).collect()
}

/// [`small`], with some NaNs and negative zeros where the type has them.
pub fn awkward(dtype: DType, len: usize, seed: u64) -> Vec<f64> {
    let mut values = small(dtype, len, seed);
    for (value, number) in values.iter_mut().zip(random(len, !seed)) {
        match (dtype, number % 9) {
            (F16 | BF16 | F32 | F64 | Time, 0) => *value = f64::NAN,
            (F16 | BF16 | F32 | F64, 1) => *value = -0.0,
            _ => {}
        }
    }
    values
}

/// Integers wrap, and a complex number has no imaginary part.
pub fn encode(dtype: DType, values: &[f64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for &value in values {
        let bits = match dtype {
            Bool => (value != 0.0).into(),
            F16 => f16::from_f64(value).to_bits().into(),
            BF16 => bf16::from_f64(value).to_bits().into(),
            F32 | ComplexF32 => (value as f32).to_bits().into(),
            F64 | ComplexF64 => value.to_bits().into(),
            Time if value.is_nan() => i64::MIN.into(),
            _ => value as i128,
        };
        bytes.extend(&bits.to_le_bytes()[..dtype.size()]);
    }
    bytes
}

/// Bytes on a device, between guards.
pub struct Held {
    buffer: Buffer<u8>,
    start: usize,
    bytes: usize,
    pub array: Array,
}

const GUARD: u8 = 0xEE;

impl Held {
    /// A struct is put at an odd address unless `aligned`.
    pub fn placed(device: &Device, dtype: DType, bytes: &[u8], aligned: bool) -> Self {
        let start = if aligned { 128 } else { 128 + dtype.align() };
        let buffer = device.upload(&[&vec![GUARD; start], bytes, &[GUARD; 128]].concat()).unwrap();
        // SAFETY: the buffer lives as long as `self`, and is freed in the device's order.
        let array = unsafe { Array::on_device(buffer.address() + start as u64, bytes.len() / dtype.size(), dtype) };
        Self { buffer, start, bytes: bytes.len(), array }
    }

    pub fn new(device: &Device, dtype: DType, bytes: &[u8]) -> Self {
        Self::placed(device, dtype, bytes, true)
    }

    pub fn of(device: &Device, dtype: DType, values: &[f64]) -> Self {
        Self::placed(device, dtype, &encode(dtype, values), false)
    }

    pub fn room(device: &Device, dtype: DType, len: usize) -> Self {
        Self::new(device, dtype, &vec![GUARD; len * dtype.size()])
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut all = self.buffer.to_vec().unwrap();
        let own = all.drain(self.start..self.start + self.bytes).collect();
        assert!(all.iter().all(|&byte| byte == GUARD), "a call wrote outside its output");
        own
    }

    /// Checks that it holds these bytes, and that any after them are as [`room`](Self::room) left them.
    #[track_caller]
    pub fn check_bytes(&self, expected: &[u8], what: impl std::fmt::Debug) {
        let (found, mut expected) = (self.bytes(), expected.to_vec());
        expected.resize(found.len().max(expected.len()), GUARD);
        let size = self.array.dtype().size();
        let wrong = found.chunks(size).zip(expected.chunks(size)).enumerate().find(|(_, (a, b))| a != b);
        assert!(found == expected, "{} {:?} {what:?}: {wrong:?}", self.buffer.device(), self.array);
    }

    #[track_caller]
    pub fn check(&self, expected: &[f64], what: impl std::fmt::Debug) {
        self.check_bytes(&encode(self.array.dtype(), expected), what);
    }
}

pub fn ties(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

/// The range of each run of keys that tie.
pub fn runs(keys: &[f64]) -> Vec<std::ops::Range<usize>> {
    let mut end = 0;
    let range = |run: &[f64]| {
        end += run.len();
        end - run.len()..end
    };
    keys.chunk_by(|&a, &b| ties(a, b)).map(range).collect()
}
