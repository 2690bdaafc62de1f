//! Reductions.

use std::fmt::Debug;

use lanewise::samples::{Shape, vector};
use lanewise::{Bool, Complex, Device, Error, Ordered, Source, bf16, constant, f16, ops};

use crate::devices::{self, sized};
use crate::operators::{Affine, Widest, compose, compose_widest, splice, square};
use crate::sort_check::Guarded;

pub fn random<T: bytemuck::Pod>(len: usize, seed: u64) -> Vec<T> {
    bytemuck::pod_collect_to_vec(&vector::<u8>(len * size_of::<T>(), Shape::Uniform, seed))
}

/// Odd factors, so that a long product keeps its start.
pub fn maps(len: usize) -> Vec<Affine> {
    random::<Affine>(len, 1).into_iter().map(|[a, b]| [a | 1, b]).collect()
}

pub fn widest_maps(len: usize) -> Vec<Widest> {
    random::<Widest>(len, 2).into_iter().map(|Widest(words)| Widest(words.map(|word| word | 1))).collect()
}

#[test]
fn integers_sum_in_64_bits() {
    for (device, len) in devices::with_lengths() {
        let (bytes, words, wide) = (random::<i8>(len, 1), random::<u32>(len, 2), random::<i128>(len, 3));
        let crooked = Guarded::new(&device, &bytes, 1);
        assert_eq!(device.sum(&crooked.view()).unwrap().get(), Ok(bytes.iter().map(|&x| i64::from(x)).sum()));
        assert_eq!(device.sum(&words).unwrap().get(), Ok(words.iter().map(|&x| u64::from(x)).sum()));
        assert_eq!(device.sum(&wide).unwrap().get(), Ok(wide.iter().fold(0, |sum: i128, &x| sum.wrapping_add(x))));
        let dot = words
            .iter()
            .zip(words.iter().rev())
            .fold(0, |sum: u64, (&a, &b)| sum.wrapping_add(u64::from(a) * u64::from(b)));
        assert_eq!(device.dot(&words, words.reversed()).unwrap().get(), Ok(dot), "{device}, {len}");
        assert_eq!(device.product(constant(3u8, len)).unwrap().get(), Ok(3u64.wrapping_pow(len as u32)));
    }
}

#[test]
fn floats_sum_within_rounding() {
    for (device, len) in devices::with_lengths() {
        let items = vector::<f32>(len, Shape::Normal, 1);
        let (exact, size) =
            items.iter().fold((0.0, 0.0), |(sum, size), &x| (sum + f64::from(x), size + f64::from(x.abs())));
        let sum = device.sum(&items).unwrap().get().unwrap();
        assert!((f64::from(sum) - exact).abs() <= 1e-6 * size, "{device}, {len}: {sum} for {exact}");
        assert_eq!(
            device.sum(constant(f16::from_f32(0.03125), len)).unwrap().get(),
            Ok(f16::from_f32(len as f32 / 32.0))
        );
        assert_eq!(device.sum(constant(bf16::ONE, len)).unwrap().get(), Ok(bf16::from_f32(len as f32)));
        let turn = Complex::new(0.0, 1.0);
        assert_eq!(device.sum(constant(turn, len)).unwrap().get(), Ok(Complex::new(0.0, len as f64)));
        assert_eq!(device.product(constant(turn, len)).unwrap().get(), Ok(turn.powu(len as u32 % 4)));
    }
}

#[test]
fn an_operator_need_not_commute() {
    for (device, len) in devices::with_lengths() {
        let (maps, widest, bytes) = (maps(len), widest_maps(len.min(200_000)), random::<[u8; 3]>(len, 3));
        assert_eq!(
            device.reduce(&maps, compose).unwrap().get_option(),
            Ok(maps.iter().copied().reduce(compose::apply))
        );
        assert_eq!(
            device.reduce_from(&maps, compose, [3, 4]).unwrap().get(),
            Ok(maps.iter().copied().fold([3, 4], compose::apply))
        );
        assert_eq!(
            device.reduce(&bytes, splice).unwrap().get_option(),
            Ok(bytes.iter().copied().reduce(splice::apply))
        );
        let expected = widest.iter().copied().reduce(compose_widest::apply);
        assert_eq!(device.reduce(&widest, compose_widest).unwrap().get_option(), Ok(expected), "{device}, {len}");
    }
}

fn check_extremes<T: Ordered + Debug>(device: &Device, items: &[T]) {
    let first_nan = items.iter().position(|x| x.partial_cmp(x).is_none());
    let first = |is_better: fn(&T, &T) -> bool| {
        first_nan.or((0..items.len()).reduce(|best, i| if is_better(&items[i], &items[best]) { i } else { best }))
    };
    let (least, greatest) = (first(T::lt), first(T::gt));
    let bits = |item: Option<T>| item.map(|item| bytemuck::bytes_of(&item).to_vec());
    let expected = [least, greatest].map(|index| bits(index.map(|index| items[index])));
    let (what, items) = (format!("{device}, {}", items.len()), device.upload(items).unwrap());
    assert_eq!(device.argmin(&items).unwrap().get_option(), Ok(least.map(|index| index as u64)), "{what}");
    assert_eq!(device.argmax(&items).unwrap().get_option(), Ok(greatest.map(|index| index as u64)), "{what}");
    assert_eq!(
        [device.min(&items), device.max(&items)].map(|found| bits(found.unwrap().get_option().unwrap())),
        expected,
        "{what}"
    );
    let both = device.minmax(&items).unwrap().get_option().unwrap();
    assert_eq!([0, 1].map(|side| bits(both.map(|both| both[side]))), expected, "{what}");
}

#[test]
fn extremes_are_the_first_and_any_nan_wins() {
    for (device, len) in devices::with_lengths() {
        check_extremes(&device, &vector::<i16>(len, Shape::SixteenDistinct, 1));
        check_extremes(&device, &vector::<f64>(len, Shape::SpecialValues, 2));
        check_extremes(&device, &vector::<f32>(len, Shape::Normal, 3));
        check_extremes(
            &device,
            &random::<u8>(len, 4).iter().map(|x| if x % 2 == 0 { 0.0f32 } else { -0.0 }).collect::<Vec<_>>(),
        );
    }
    for device in devices::plain() {
        assert_eq!(device.max(&[0u8; 0]).unwrap().get(), Err(Error::Empty));
    }
}

#[test]
fn any_byte_but_zero_is_true() {
    for (device, len) in devices::with_lengths() {
        for flags in [vec![0u8; len], vec![128; len], vector(len, Shape::LowEntropy, 1)] {
            let (set, flags) = (flags.iter().filter(|&&flag| flag != 0).count(), bytemuck::cast_vec::<u8, Bool>(flags));
            assert_eq!(device.count(&flags).unwrap().get(), Ok(set as u64));
            assert_eq!(device.any(&flags).unwrap().get(), Ok((set != 0).into()));
            assert_eq!(device.all(&flags).unwrap().get(), Ok((set == len).into()));
        }
    }
}

#[test]
fn a_block_may_take_many_tiles() {
    for device in devices::tuned(&[("waves", 1)]) {
        let len = sized(&device, 200_001, 20_000_001);
        let (maps, numbers) = (maps(len), vector::<i32>(len, Shape::BelowBillion, 1));
        assert_eq!(
            device.reduce(&maps, compose).unwrap().get_option(),
            Ok(maps.iter().copied().reduce(compose::apply))
        );
        let squares = numbers.iter().fold(0, |sum: i64, &x| sum.wrapping_add(square::apply(x)));
        assert_eq!(device.reduce(numbers.map(square), ops::Add).unwrap().get(), Ok(squares));
    }
}

#[test]
fn a_reproducible_sum_has_the_same_bits_everywhere() {
    let items = vector::<f32>(20_000, Shape::Normal, 1);
    let units: i128 = items.iter().map(|&x| (f64::from(x) * 2f64.powi(70)) as i128).sum();
    let tiny = f64::from_bits(3);
    for device in devices::plain() {
        let sum = |items: &[f64]| device.reproducible_sum(items).unwrap().get().unwrap();
        assert_eq!(device.reproducible_sum(&items).unwrap().get(), Ok(units as f64 / 2f64.powi(70)));
        assert_eq!(device.reproducible_sum(items.reversed()).unwrap().get(), Ok(units as f64 / 2f64.powi(70)));
        assert_eq!([sum(&[]), sum(&[1e18, 1.0, -1e18]), sum(&[tiny, tiny])], [0.0, 1.0, 2.0 * tiny]);
        assert_eq!([sum(&[f64::MAX, f64::MAX, f64::MIN]), sum(&[f64::MIN, f64::MIN])], [f64::MAX, f64::NEG_INFINITY]);
        assert_eq!(sum(&[1.0, f64::INFINITY]), f64::INFINITY);
        assert!(sum(&[f64::NEG_INFINITY, f64::INFINITY]).is_nan() && sum(&[1.0, f64::NAN]).is_nan());
    }
}
