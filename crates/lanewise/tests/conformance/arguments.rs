//! Bad arguments give a typed error that names them, and change nothing.

use lanewise::{Device, DeviceKind, Error, View, ViewMut};

use crate::devices;

#[test]
fn lengths_must_match() {
    for device in devices::plain() {
        let (mut keys, mut short) = (device.upload(&[3u32, 1, 2]).unwrap(), device.upload(&[7u32, 8]).unwrap());
        let results = [
            ("values", device.sort_pairs(&mut keys, &mut short)),
            ("keys_out", device.sort_into(&keys, &mut short)),
            ("indices", device.argsort_into(&keys, &mut short)),
        ];
        for (name, result) in results {
            assert!(
                matches!(result, Err(Error::Length { argument, expected: 3, found: 2 }) if argument == name),
                "{result:?}"
            );
        }
        assert_eq!((keys.to_vec().unwrap(), short.to_vec().unwrap()), (vec![3, 1, 2], vec![7, 8]));
    }
}

#[test]
fn bit_ranges_must_lie_within_the_key() {
    for device in devices::plain() {
        let mut keys = device.upload(&[2u16, 1]).unwrap();
        for (start, end) in [(0, 17), (9, 8)] {
            let result = device.sorter().bits(start..end).sort(&mut keys);
            assert!(matches!(result, Err(Error::BitRange { key_bits: 16, .. })), "{result:?}");
        }
    }
}

#[test]
fn partial_overlap_and_misalignment_are_refused() {
    for device in devices::plain() {
        let mut keys = device.upload(&[4u32, 3, 2, 1]).unwrap();
        // SAFETY: both views lie within `keys`, and the calls refuse them before any access.
        let (shifted, mut crooked) =
            unsafe { (View::<u32>::from_raw(keys.address() + 4, 3), ViewMut::<u32>::from_raw(keys.address() + 1, 3)) };
        assert!(matches!(device.sort_into(&shifted, &mut keys.slice_mut(..3)), Err(Error::Overlap { .. })));
        assert!(matches!(device.sort(&mut crooked), Err(Error::Misaligned { argument: "keys", alignment: 4 })));
        assert_eq!(keys.to_vec().unwrap(), [4, 3, 2, 1]);
    }
}

#[test]
fn indices_must_fit_their_type() {
    for device in devices::plain() {
        let keys = device.upload(&[0u8]).unwrap();
        // SAFETY: the call refuses the length before any access.
        let claimed = unsafe { View::<u8>::from_raw(keys.address(), (1 << 31) + 1) };
        assert!(matches!(device.argsort::<i32, _>(&claimed), Err(Error::IndexOverflow { index_type: "i32", .. })));
    }
}

#[test]
fn the_cpu_refuses_a_gpus_memory() {
    for device in devices::plain().into_iter().filter(|device| device.kind() != DeviceKind::Cpu) {
        let result = Device::cpu().sort(&mut device.upload(&[2u32, 1]).unwrap());
        assert!(matches!(result, Err(Error::WrongDevice { argument: "keys", .. })), "{result:?}");
    }
}
