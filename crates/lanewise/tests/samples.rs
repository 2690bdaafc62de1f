//! Sample inputs have the distributions that their names promise.

use std::collections::HashSet;

use lanewise::samples::{Number, Shape, fill, vector};
use lanewise::{Device, bf16, f16};

const LEN: usize = 100_000;

fn share<T>(keys: &[T], counts: impl Fn(&T) -> bool) -> f64 {
    keys.iter().filter(|key| counts(key)).count() as f64 / keys.len() as f64
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 0.006, "found {found}, expected {expected}");
}

#[test]
fn every_shape_is_made_at_every_width_and_small_length() {
    for &shape in Shape::ALL {
        assert_eq!(Shape::named(shape.name()), Some(shape));
        for len in [0, 1, 2, 3, 17, 1000] {
            assert_eq!(vector::<u8>(len, shape, 1).len(), len);
            assert_eq!(vector::<i16>(len, shape, 1).len(), len);
            assert_eq!(vector::<u128>(len, shape, 1).len(), len);
            assert_eq!(vector::<i128>(len, shape, 1).len(), len);
        }
    }
}

fn check_fill<T: Number>(device: &Device, shape: Shape) {
    for len in [0, 5001] {
        let mut keys = device.zeroed::<T>(len + 2).unwrap();
        fill(device, &mut keys.slice_mut(1..=len), shape, 2).unwrap();
        let expected = [vec![T::zeroed()], vector(len, shape, 2), vec![T::zeroed()]].concat();
        let bytes = bytemuck::cast_slice::<T, u8>;
        assert!(bytes(&keys.to_vec().unwrap()) == bytes(&expected), "{shape} on {device}");
    }
}

#[test]
fn every_device_makes_the_same_keys() {
    for device in [Device::cpu(), Device::emulator(), Device::auto().unwrap()] {
        for &shape in Shape::ALL {
            check_fill::<i8>(&device, shape);
            check_fill::<f16>(&device, shape);
            check_fill::<f32>(&device, shape);
            check_fill::<f64>(&device, shape);
            check_fill::<u64>(&device, shape);
            check_fill::<i128>(&device, shape);
        }
    }
}

#[test]
fn the_seed_decides_the_keys() {
    for &shape in Shape::ALL {
        assert_eq!(vector::<i64>(100, shape, 1), vector::<i64>(100, shape, 1), "{shape}");
        assert_ne!(vector::<i64>(100, shape, 1), vector::<i64>(100, shape, 2), "{shape}");
    }
}

#[test]
fn entropy_sets_the_chance_of_every_bit() {
    for (shape, chance) in [(Shape::Uniform, 0.5), (Shape::MediumEntropy, 0.125), (Shape::LowEntropy, 0.031_25)] {
        let keys = vector::<i128>(LEN, shape, 3);
        (0..128).for_each(|bit| assert_near(share(&keys, |key| key >> bit & 1 == 1), chance));
    }
}

#[test]
fn uniform_floats_are_uniform_in_value() {
    assert_near(share(&vector::<f32>(LEN, Shape::Uniform, 4), |key| (0.0..f32::MAX / 10.0).contains(key)), 0.1);
    assert_near(share(&vector::<f64>(LEN, Shape::Uniform, 4), |key| (0.0..f64::MAX / 10.0).contains(key)), 0.1);
}

#[test]
fn normal_and_zipf_have_the_right_quantiles() {
    let normal = vector::<f32>(LEN, Shape::Normal, 5);
    for (bound, below) in [(-2.0, 0.022_75), (0.0, 0.5), (1.0, 0.841_34)] {
        assert_near(share(&normal, |&key| key < bound), below);
    }
    assert_near(share(&vector::<i64>(LEN, Shape::Zipf, 5), |&key| key >= 1024), 0.5);
}

#[test]
fn repeats_are_as_many_as_named() {
    let named = [(Shape::AllEqual, 1), (Shape::TwoDistinct, 2), (Shape::SixteenDistinct, 16)];
    for (shape, distinct) in named.into_iter().chain([(Shape::ThousandDistinct, 1000), (Shape::Repeated, LEN / 100)]) {
        assert_eq!(HashSet::<u64>::from_iter(vector(LEN, shape, 6)).len(), distinct, "{shape}");
    }
    let heavy = vector::<u64>(1, Shape::AllEqual, 6)[0];
    assert_near(share(&vector::<u64>(LEN, Shape::HalfHeavy, 6), |&key| key == heavy), 0.5);
    assert_near(share(&vector::<u64>(LEN, Shape::MostlyHeavy, 6), |&key| key == heavy), 0.99);
}

#[test]
fn ordered_shapes_are_in_the_order_of_their_type() {
    assert!(vector::<u8>(LEN, Shape::Sorted, 7).is_sorted());
    assert!(vector::<i32>(LEN, Shape::Sorted, 7).is_sorted());
    assert!(vector::<f32>(LEN, Shape::Sorted, 7).is_sorted());
    assert!(vector::<f64>(LEN, Shape::Reversed, 7).iter().rev().is_sorted());
    assert_eq!(vector::<i128>(LEN, Shape::Sawtooth, 7).chunk_by(|a, b| a <= b).count(), 16);
    let pipe = vector::<i64>(LEN, Shape::OrganPipe, 7);
    assert!(pipe[..LEN / 2].is_sorted() && pipe[LEN / 2..].iter().rev().is_sorted());
}

#[test]
fn only_special_values_are_not_finite() {
    for &shape in Shape::ALL {
        let finite = shape != Shape::SpecialValues;
        assert_eq!(vector::<f16>(10_000, shape, 8).iter().all(|key| key.is_finite()), finite, "{shape}");
        assert_eq!(vector::<bf16>(10_000, shape, 8).iter().all(|key| key.is_finite()), finite, "{shape}");
        assert_eq!(vector::<f32>(10_000, shape, 8).iter().all(|key| key.is_finite()), finite, "{shape}");
        assert_eq!(vector::<f64>(10_000, shape, 8).iter().all(|key| key.is_finite()), finite, "{shape}");
    }
    let special = HashSet::<u32>::from_iter(vector(LEN, Shape::SpecialValues, 8).into_iter().map(f32::to_bits));
    for key in [0.0, f32::INFINITY, f32::MAX, f32::from_bits(1), f32::from_bits(0x7fff_ffff)] {
        assert!(special.contains(&key.to_bits()) && special.contains(&(-key).to_bits()), "{key}");
    }
}

#[test]
fn misleading_shapes_crowd_about_one_key() {
    let centre = vector::<u64>(1, Shape::AllEqual, 9)[0];
    for (index, key) in vector::<u64>(LEN, Shape::WideEvery64th, 9).into_iter().enumerate() {
        assert_eq!(key >> 32 == centre >> 32, index % 64 != 0);
    }
    let nested = vector::<u64>(LEN, Shape::NestedClusters, 9);
    (0..8).for_each(|byte| assert_near(share(&nested, |key| (key ^ centre).to_le_bytes()[byte] == 0), 0.875));
}
