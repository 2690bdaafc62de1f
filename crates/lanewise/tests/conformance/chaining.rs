//! Counts that feed the next call without the host seeing them.

use lanewise::samples::Shape;
use lanewise::{Device, SMALL_THRESHOLDS, Source, Tuple2, ops};

use crate::devices::{self, sized};
use crate::reducing::random;
use crate::reference::{self, Modelled};
use crate::sort_check::Guarded;

#[test]
fn select_sort_and_scan_replay_on_other_lengths() {
    for device in devices::plain() {
        let len = sized(&device, 12_000, 2_000_000);
        let (mut input, mut kept) = (device.zeroed::<u32>(len).unwrap(), device.zeroed::<u32>(len).unwrap());
        let (mut sums, mut results) = (device.zeroed::<u64>(len).unwrap(), None);
        let graph = device.capture(|device| {
            let count = device.select_if(&input, ops::Above(1 << 31), &mut kept)?;
            device.sorter().take(&count).sort(&mut kept)?;
            device.inclusive_sum(kept.take(&count), &mut sums)?;
            results = Some((device.max(kept.take(&count))?, count));
            Ok(())
        });
        let (graph, (greatest, count)) = (graph.unwrap(), results.unwrap());
        for (seed, mask, set) in [(1, u32::MAX, 0), (2, u32::MAX >> 1, 0), (3, u32::MAX, 3 << 30), (4, 1 << 31 | 3, 0)]
        {
            let items: Vec<u32> = random::<u32>(len, seed).iter().map(|x| x & mask | set).collect();
            device.copy(&items, &mut input).unwrap();
            graph.replay().unwrap();
            let mut expected: Vec<u64> = items.iter().filter(|&&x| x > 1 << 31).map(|&x| x.into()).collect();
            expected.sort_unstable();
            assert_eq!(
                (count.get(), greatest.get_option()),
                (Ok(expected.len() as u64), Ok(expected.last().map(|&x| x as u32)))
            );
            let running = expected.iter().scan(0, |sum, x| Some(std::mem::replace(sum, *sum + x) + x));
            assert!(
                device.download(&sums.slice(..expected.len())).unwrap().into_iter().eq(running),
                "{device}, {seed}"
            );
        }
    }
}

fn check_first<K: Modelled, V: bytemuck::Pod>(device: &Device, len: usize, count: usize) {
    let what = format!("{device}, {count} of {len} {}", std::any::type_name::<(K, V)>());
    let (keys, values) = (K::sample(len, Shape::Zipf, 1), random::<V>(len, 2));
    let order = reference::order(&keys[..count], false, None, false);
    let whole_order = || order.iter().copied().chain(count..len);
    let on_device = device.sum(&[count as u64]).unwrap();
    let sorter = device.sorter().take(&on_device);

    let (mut in_place, mut moved) = (Guarded::new(device, &keys, 4), Guarded::new(device, &values, 4));
    let (mut out, mut indices) = (Guarded::room(device, len, 4), Guarded::<u32>::room(device, len, 4));
    sorter.sort_into(&in_place.view(), &mut out.view_mut()).unwrap();
    sorter.argsort_into(&in_place.view(), &mut indices.view_mut()).unwrap();
    sorter.sort_pairs(&mut in_place.view_mut(), &mut moved.view_mut()).unwrap();
    out.check_start(&order.iter().map(|&i| keys[i]).collect::<Vec<_>>(), &what);
    indices.check_start(&order.iter().map(|&i| i as u32).collect::<Vec<_>>(), &what);
    in_place.check(Some(&whole_order().map(|i| keys[i]).collect::<Vec<_>>()), &what);
    moved.check(Some(&whole_order().map(|i| values[i]).collect::<Vec<_>>()), &what);
}

#[test]
fn a_sort_of_the_first_items_leaves_the_rest() {
    for device in devices::plain().into_iter().chain(devices::tuned(SMALL_THRESHOLDS[0])) {
        let len = sized(&device, 2500, 40_000);
        for count in [0, 1, len / 3, len] {
            check_first::<u64, u32>(&device, len, count);
            check_first::<u16, u8>(&device, len, count);
            check_first::<Tuple2<u8, i32>, [u32; 3]>(&device, len, count);
        }
    }
}
