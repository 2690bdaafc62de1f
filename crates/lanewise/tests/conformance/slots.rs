//! The `_into` forms, which write one value or a count to the caller's memory.

use lanewise::{Bool, Device, Error, Result, View, ViewMut, discard, ops};

use crate::devices;

/// What `call` writes between two guards, which it must leave alone.
fn written(device: &Device, call: impl FnOnce(&mut ViewMut<'_, u64>) -> Result<()>) -> u64 {
    let mut memory = device.upload(&[u64::MAX; 32]).unwrap();
    call(&mut memory.slice_mut(1..2)).unwrap();
    let mut memory = memory.to_vec().unwrap();
    let value = memory.remove(1);
    assert_eq!(memory, [u64::MAX; 31], "{device}");
    value
}

#[test]
fn a_slot_gets_what_a_scalar_would() {
    for device in &devices::plain() {
        let items = device.upload(&[4u64, 9, 9, 2, 7]).unwrap();
        let mask = device.upload(&[true, false, false, false, true].map(Bool::from)).unwrap();
        let mut out = device.zeroed::<u64>(5).unwrap();
        let found = [
            written(device, |slot| device.sum_into(&items, slot)),
            written(device, |slot| device.reduce_from_into(&items, ops::Min, 1u64, slot)),
            written(device, |slot| device.max_into(&items, slot)),
            written(device, |slot| device.argmin_into(&items, slot)),
            written(device, |slot| device.count_into(&mask, slot)),
            written(device, |slot| device.select_if_into(&items, ops::Above(5), discard(), slot)),
            written(device, |slot| device.dedup_into(&items, discard(), slot)),
            written(device, |slot| device.run_length_encode_into(&items, discard(), discard::<u32>(), slot)),
            written(device, |slot| device.run_length_decode_into(&items, &items, discard(), slot)),
            written(device, |slot| device.dedup_into(&items.slice(..0), discard(), slot)),
            written(device, |slot| device.partition_by_mask_into(&items, &mask, &mut out, slot)),
        ];
        assert_eq!(found, [31, 1, 9, 3, 2, 3, 4, 4, 31, 0, 2], "{device}");
        assert_eq!(out.to_vec().unwrap(), [4, 7, 9, 9, 2]);

        let (mut first, mut second) = ([0], [0]);
        device
            .partition_three_ways_into(&items, ops::Above(8), ops::Below(3), &mut out, &mut first, &mut second)
            .unwrap();
        assert_eq!((first, second, out.to_vec().unwrap()), ([2], [3], vec![9, 9, 2, 4, 7]), "{device}");
    }
}

#[test]
fn a_slot_is_one_item_and_cannot_be_left_empty() {
    for device in &devices::plain() {
        let wrong = Error::Length { argument: "out", expected: 1, found: 2 };
        assert_eq!(device.sum_into(&[1u64], &mut [0; 2]), Err(wrong));
        assert!(matches!(device.min_into(&[0u8; 0], &mut [0]), Err(Error::Fault { .. })), "{device}");
    }
}

#[test]
fn raw_host_memory_and_scratch_pass_between_calls() {
    for device in &devices::plain() {
        let (items, mut total) = ([1u32, 2, 3], 0u64);
        // SAFETY: both outlive the calls, and the scratch is written first.
        let (items, mut out, mut sums) = unsafe {
            let out = ViewMut::from_host(&raw mut total as u64, 1);
            (View::<u32>::from_host(items.as_ptr() as u64, 3), out, device.scratch::<u32>(3).unwrap())
        };
        device.inclusive_sum(&items, &mut sums).unwrap();
        device.sum_into(&sums, &mut out).unwrap();
        assert_eq!((total, device.scratch_usage().in_use), (10, 12), "{device}");
        drop(sums);
        assert_eq!(device.scratch_usage().in_use, 0);
    }
}
