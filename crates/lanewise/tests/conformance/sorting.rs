//! Sorts of every type, shape and route, on both sides of each threshold.

use lanewise::samples::Shape;
use lanewise::{Bool, Device, SMALL_THRESHOLDS, Tuple2, Tuple3, bf16, f16};

use crate::devices::{self, sized};
use crate::reference::{Hit, Modelled, Neighbour, key_bits};
use crate::sort_check::{Case, Route, draws};

type Check = fn(&Case, &Device);

/// A bit range that follows from the case's seed. Half of them are short.
fn ranged<K: Modelled>(case: &Case) -> Case {
    let [begin, width, is_short] = draws(!case.seed).map(|draw| draw as u32);
    let begin = begin % (key_bits::<K>() + 1);
    let most = (key_bits::<K>() - begin).min(if is_short % 2 == 0 { 26 } else { u32::MAX });
    case.clone().with_bits(begin..begin + width % (most + 1))
}

macro_rules! checks {
    ($($key:ty),*) => {
        &[$(
            Case::keys::<$key>,
            Case::pairs::<$key, u32>,
            Case::pairs::<$key, u64>,
            Case::indices::<$key, u32>,
            Case::indices::<$key, i64>,
            |case, device| ranged::<$key>(case).keys::<$key>(device),
            |case, device| ranged::<$key>(case).pairs::<$key, u32>(device),
            |case, device| ranged::<$key>(case).indices::<$key, u32>(device),
        )*]
    };
}

const EACH_WIDTH: &[Check] = checks!(i8, f16, f32, i64, u128);
const OTHER_NUMBERS: &[Check] = checks!(Bool, u8, u16, i16, bf16, u32, i32, u64, f64, i128);
const COMPOSITES: &[Check] = checks!(Hit, Tuple2<u8, f64>, Tuple3<i128, f32, i16>, [u8; 11], [f64; 8]);
/// Keys of several fields that fit in a number: in one round, in several, and padded.
const SHORT_COMPOSITES: &[Check] = &[
    Case::keys::<Neighbour>,
    Case::keys::<Tuple2<i32, u32>>,
    Case::keys::<[i16; 2]>,
    Case::keys::<Tuple3<i8, f16, i8>>,
    Case::keys::<[f64; 2]>,
    Case::keys::<[i16; 3]>,
    Case::pairs::<Neighbour, u16>,
    Case::pairs::<[f32; 4], [u8; 3]>,
    Case::pairs::<[i16; 3], u128>,
    |case, device| ranged::<Neighbour>(case).keys::<Neighbour>(device),
    |case, device| ranged::<[f32; 4]>(case).pairs::<[f32; 4], u32>(device),
    |case, device| ranged::<[i16; 3]>(case).keys::<[i16; 3]>(device),
];
const ODD_VALUES: &[Check] = &[
    Case::pairs::<u8, u8>,
    Case::pairs::<i8, u16>,
    Case::pairs::<u16, u8>,
    Case::pairs::<f16, u16>,
    Case::pairs::<f64, u8>,
    Case::pairs::<u64, u16>,
    Case::pairs::<i128, u8>,
    Case::pairs::<u128, u16>,
    Case::pairs::<u32, u8>,
    Case::pairs::<f32, u16>,
    Case::pairs::<u8, [u8; 3]>,
    Case::pairs::<i64, [u16; 3]>,
    Case::pairs::<i32, [u8; 8]>,
    Case::pairs::<u64, u128>,
    Case::pairs::<i16, [u32; 3]>,
    Case::pairs::<f64, [u8; 37]>,
    Case::pairs::<u32, [u64; 8]>,
    Case::pairs::<Hit, [u8; 5]>,
];

/// Runs each check `rounds` times, on a random shape and a length in `least..most`.
fn run_at_random(device: &Device, checks: &[Check], rounds: usize, (least, most): (usize, usize), salt: u64) {
    for (seed, check) in (salt << 32..).zip(checks.iter().cycle().take(rounds * checks.len())) {
        let [len, shape] = draws(seed ^ 1 << 31);
        check(&Case::new(least + len % (most - least), Shape::ALL[shape % Shape::ALL.len()], seed), device);
    }
}

#[test]
fn every_type_sorts_in_one_block() {
    for device in devices::plain() {
        for checks in [EACH_WIDTH, OTHER_NUMBERS, COMPOSITES, SHORT_COMPOSITES, ODD_VALUES] {
            run_at_random(&device, checks, sized(&device, 1, 4), (0, 300), 1);
            run_at_random(&device, checks, sized(&device, 1, 4), (300, sized(&device, 1500, 9216)), 2);
        }
    }
}

#[test]
fn every_type_sorts_in_passes() {
    for device in devices::plain() {
        run_at_random(&device, EACH_WIDTH, 1, (9217, sized(&device, 15_000, 300_000)), 3);
    }
    for device in devices::real() {
        for checks in [OTHER_NUMBERS, COMPOSITES, SHORT_COMPOSITES, ODD_VALUES] {
            run_at_random(&device, checks, 1, (9217, 60_000), 4);
        }
    }
}

#[test]
fn lengths_at_each_edge_sort() {
    let checks: [Check; 4] = [Case::keys::<f32>, Case::keys::<u8>, Case::pairs::<u64, u32>, Case::indices::<i16, u32>];
    for device in devices::plain() {
        let edges = [1, 32, 64, 600, 9216].into_iter().chain(sized(&device, vec![], vec![4096, 16_384, 1 << 16]));
        for (seed, len) in (0..).zip(edges.flat_map(|edge| edge - 1..=edge + 1)) {
            checks.iter().for_each(|check| check(&Case::new(len, Shape::Uniform, seed), &device));
        }
    }
}

#[test]
fn every_shape_sorts_in_one_block() {
    for device in devices::plain() {
        for (seed, &shape) in (0..).zip(Shape::ALL) {
            let case = Case::new(sized(&device, 1200, 8000), shape, seed);
            case.keys::<f32>(&device);
            case.keys::<i128>(&device);
            case.pairs::<f64, u32>(&device);
        }
    }
}

#[test]
fn every_shape_sorts_in_several_levels() {
    for device in devices::tuned(SMALL_THRESHOLDS[0]).into_iter().chain(devices::real()) {
        for (seed, &shape) in (0..).zip(Shape::ALL) {
            let case = Case::new(sized(&device, 4000, 70_000), shape, seed);
            case.keys::<f64>(&device);
            case.pairs::<i32, u32>(&device);
            if seed % 2 == 0 { case.indices::<f64, u32>(&device) } else { case.indices::<i128, u32>(&device) }
        }
    }
}

#[test]
fn small_thresholds_change_no_result() {
    for (salt, tuning) in (5..).zip(SMALL_THRESHOLDS) {
        for device in devices::tuned(tuning) {
            for checks in [EACH_WIDTH, ODD_VALUES, SHORT_COMPOSITES, &COMPOSITES[..sized(&device, 24, 40)]] {
                run_at_random(&device, checks, 1, (601, sized(&device, 3000, 40_000)), salt);
            }
        }
    }
}

#[test]
fn smaller_cards_sort() {
    for (salt, device) in (20..).zip(devices::capped()) {
        run_at_random(&device, EACH_WIDTH, 1, (2000, sized(&device, 10_000, 150_000)), salt);
    }
}

#[test]
fn counted_keys_of_every_shape_sort() {
    for device in devices::tuned(SMALL_THRESHOLDS[2]) {
        for (seed, &shape) in (0..).zip(Shape::ALL) {
            let case = Case::new(sized(&device, 1000, 300_000), shape, seed);
            if seed % 2 == 0 { case.keys::<f32>(&device) } else { case.keys::<i32>(&device) }
        }
    }
}

#[test]
fn counted_buckets_of_every_length_sort() {
    for device in devices::tuned(&[("capacity", 200), ("direct_from", 1), ("piece", 0)]) {
        let lens = [576, 577, 1153, 2305, 4608, 4609, 9217, 18_432, 18_433, 131_104, 131_105];
        for (seed, len) in (0..).zip(lens) {
            for route in [Route::InPlace, Route::Into] {
                let mut case = Case::new(len, Shape::Uniform, seed);
                case.route = route;
                case.keys::<OneBucket>(&device);
            }
        }
    }
}

#[test]
fn counted_keys_are_carried_between_tiles() {
    for device in devices::tuned(&[("direct_from", 1), ("blocks", 2)]) {
        for (seed, shape) in [(1, Shape::ThousandDistinct), (2, Shape::Normal), (3, Shape::Zipf)] {
            Case::new(sized(&device, 45_000, 400_000), shape, seed).keys::<f32>(&device);
        }
    }
}

/// A 32-bit key whose top half never varies.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct OneBucket {
    number: u32,
}
lanewise::key!(OneBucket { number });

impl Modelled for OneBucket {
    fn ranks(self) -> Vec<(u128, u32)> {
        self.number.ranks()
    }

    fn sample(len: usize, shape: Shape, seed: u64) -> Vec<Self> {
        u16::sample(len, shape, seed).into_iter().map(|low| Self { number: 0xbeef << 16 | u32::from(low) }).collect()
    }
}

#[test]
fn words_sort_on_both_sides_of_the_direct_split() {
    for device in devices::real() {
        let mut keys: Vec<i32> = lanewise::samples::vector(1 << 24, Shape::MediumEntropy, 1);
        let (mut all, mut fewer) = (device.upload(&keys).unwrap(), device.upload(&keys[1..]).unwrap());
        device.sort(&mut all).and(device.sort(&mut fewer)).unwrap();
        keys[1..].sort_unstable();
        assert!(fewer.to_vec().unwrap() == keys[1..], "{device}");
        keys.sort();
        assert!(all.to_vec().unwrap() == keys, "{device}");
    }
}

#[test]
fn millions_of_items_sort() {
    for device in devices::real() {
        Case::new(1_200_000, Shape::Normal, 1).keys::<f32>(&device);
        Case::new(1_500_000, Shape::LowEntropy, 2).pairs::<u64, u32>(&device);
        Case::new(1_300_000, Shape::Zipf, 3).indices::<i32, u32>(&device);
        Case::new(1_400_000, Shape::Zipf, 4).indices::<i64, i64>(&device);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn sorts_fit_in_the_promised_scratch() {
    const LEN: usize = 1 << 21;
    // Each check, with the bytes of its key and its value or index.
    let checks: [(Check, usize); 9] = [
        (Case::indices::<u64, u32>, 12),
        (Case::indices::<i128, u32>, 20),
        (Case::indices::<Tuple2<i32, u32>, u32>, 12),
        (Case::pairs::<u8, u8>, 2),
        (Case::pairs::<f32, u16>, 6),
        (Case::pairs::<f32, [u8; 3]>, 7),
        (Case::pairs::<i32, [u8; 5]>, 9),
        (Case::keys::<Neighbour>, 8),
        (Case::keys::<[f32; 3]>, 12),
    ];
    let device = Device::cuda(0).unwrap();
    for (seed, (check, bytes)) in (0..).zip(checks) {
        device.set_scratch_cap(Some(LEN * bytes * 5 / 4 + LEN * 4));
        check(&Case::new(LEN, Shape::Uniform, seed), &device);
    }
}

#[test]
fn keys_of_several_fields_sort_in_more_rounds_when_memory_is_short() {
    for device in devices::tuned(&[("capacity", 200), ("depth", 3)]) {
        let case = Case::new(sized(&device, 2000, 100_000), Shape::Uniform, 1);
        for check in [Case::keys::<Hit>, Case::indices::<Tuple2<u8, f64>, u32>] {
            device.set_scratch_cap(None);
            device.reset_scratch_peak();
            check(&case, &device);
            device.set_scratch_cap(Some(device.scratch_usage().peak - 1));
            check(&case, &device);
        }
    }
}
