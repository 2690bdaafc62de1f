//! Kinds of fault that users of other libraries have reported.

use lanewise::{Error, View};

use crate::devices::{self, sized};

#[test]
fn a_nan_with_its_sign_bit_set_is_last_at_every_size() {
    for device in devices::plain() {
        for len in [16, 100, 200, sized(&device, 9500, 100_000)] {
            let mut input: Vec<_> = (0..len).map(|key| key as f32).collect();
            input[3] = f32::from_bits(0xffc0_0000);
            let mut keys = device.upload(&input).unwrap();
            device.sort(&mut keys).unwrap();
            let sorted = keys.to_vec().unwrap();
            assert_eq!(sorted[len - 1].to_bits(), 0xffc0_0000, "{device}");
            assert!(sorted[..len - 1].is_sorted(), "{device}");
        }
    }
}

#[test]
fn zeros_tie_and_keep_their_signs() {
    for device in devices::plain() {
        let zeros = [0.0f32, -0.0, 0.0, -0.0];
        let (mut keys, mut values) = (device.upload(&zeros).unwrap(), device.upload(&[0u32, 1, 2, 3]).unwrap());
        assert_eq!(device.argsort::<u32, _>(&keys).unwrap().to_vec().unwrap(), [0, 1, 2, 3]);
        device.sort_pairs(&mut keys, &mut values).unwrap();
        assert_eq!(values.to_vec().unwrap(), [0, 1, 2, 3]);
        assert_eq!(bytemuck::cast_vec::<f32, u32>(keys.to_vec().unwrap()), zeros.map(f32::to_bits));
    }
}

#[test]
fn an_output_may_be_its_own_input() {
    for device in devices::plain() {
        for len in [100, sized(&device, 9500, 1_000_000)] {
            let rising: Vec<u32> = (0..len).collect();
            let falling: Vec<u32> = (0..len).rev().collect();
            let (mut keys, mut values) = (device.upload(&falling).unwrap(), device.upload(&rising).unwrap());
            // SAFETY: the buffers outlive the views, and only this call uses them.
            let [same_keys, same_values] =
                [&keys, &values].map(|all| unsafe { View::<u32>::from_raw(all.address(), all.len()) });
            device.sort_pairs_into(&same_keys, &same_values, &mut keys, &mut values).unwrap();
            assert!(keys.to_vec().unwrap() == rising && values.to_vec().unwrap() == falling, "{device}");
        }
    }
}

#[test]
fn an_empty_bit_range_copies() {
    for device in devices::plain() {
        let len = sized(&device, 9500, 100_000);
        let rising: Vec<u32> = (0..len as u32).collect();
        let (keys, values) = (device.zeroed::<u32>(len).unwrap(), device.upload(&rising).unwrap());
        let [mut keys_out, mut values_out] = [(); 2].map(|()| device.upload(&vec![u32::MAX; len]).unwrap());
        device.sorter().bits(0..0).sort_pairs_into(&keys, &values, &mut keys_out, &mut values_out).unwrap();
        assert!(keys_out.to_vec().unwrap() == vec![0; len] && values_out.to_vec().unwrap() == rising, "{device}");
    }
}

#[test]
fn scratch_may_grow_during_a_capture() {
    for device in devices::plain() {
        let falling = |len: u32| device.upload(&(0..len).rev().collect::<Vec<_>>()).unwrap();
        let lens = [1000, sized(&device, 9500, 500_000)];
        let mut pairs = lens.map(|len| (falling(len), falling(len)));
        device.sort_pairs(&mut falling(1000), &mut falling(1000)).unwrap();
        let graph = device
            .capture(|device| pairs.iter_mut().try_for_each(|(keys, values)| device.sort_pairs(keys, values)))
            .unwrap();
        for _ in 0..2 {
            for column in pairs.iter_mut().flat_map(|(keys, values)| [keys, values]) {
                device.copy(&falling(column.len() as u32), column).unwrap();
            }
            device.trim().unwrap();
            graph.replay().unwrap();
            for column in pairs.iter().flat_map(|(keys, values)| [keys, values]) {
                assert!(column.to_vec().unwrap().into_iter().eq(0..column.len() as u32), "{device}");
            }
        }
    }
}

#[test]
fn a_sort_with_no_room_fails_and_then_succeeds() {
    for device in devices::plain() {
        let falling: Vec<u64> = (0..sized(&device, 9500, 10_000_000)).map(|key: u64| !key ^ key << 63).collect();
        let (mut keys, mut values) = (device.upload(&falling).unwrap(), device.upload(&falling).unwrap());
        device.set_scratch_cap(Some(1000));
        let refused = device.sort_pairs(&mut keys, &mut values);
        assert!(matches!(refused, Err(Error::OutOfMemory { .. })), "{device}: {refused:?}");
        assert!(keys.to_vec().unwrap() == falling && values.to_vec().unwrap() == falling, "{device}");
        device.set_scratch_cap(None);
        device.sort_pairs(&mut keys, &mut values).unwrap();
        assert!(keys.to_vec().unwrap().is_sorted() && values.to_vec().unwrap().is_sorted(), "{device}");
    }
}
