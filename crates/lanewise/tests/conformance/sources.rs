//! Lazy sources, mapped outputs, tables, and what happens when the data is at fault.

use std::panic::{AssertUnwindSafe, catch_unwind};

use lanewise::{Bool, DeviceKind, Error, Result, Source, constant, counting, discard, mapped, ops};

use crate::devices;
use crate::operators::{blend, curve, look_up, max_of_digits, negate, prime, square, tally};
use crate::reducing::random;
use crate::sort_check::Guarded;

#[test]
fn one_result_is_written_for_each_item() {
    for (device, len) in devices::with_lengths() {
        let (what, items) = (format!("{device}, {len}"), random::<i32>(len, 1));
        let mut out = Guarded::new(&device, &items, 1);
        device.transform_in_place(&mut out.view_mut(), negate).unwrap();
        out.check(Some(&items.iter().map(|&x| negate::apply(x)).collect::<Vec<_>>()), &what);
        device.adjacent_difference(&items, ops::Subtract, &mut out.view_mut()).unwrap();
        out.check(
            Some(
                &items
                    .iter()
                    .zip([0].iter().chain(&items))
                    .map(|(x, &before)| x.wrapping_sub(before))
                    .collect::<Vec<_>>(),
            ),
            &what,
        );
        device.fill(&mut out.view_mut(), -7).unwrap();
        out.check(Some(&vec![-7; len]), &what);
        device.sequence(&mut out.view_mut(), 5, -3).unwrap();
        out.check(Some(&(0..len as i32).map(|i| 5 - 3 * i).collect::<Vec<_>>()), &what);

        let mut primes = Guarded::room(&device, len, 1);
        device.tabulate(&mut primes.view_mut(), prime).unwrap();
        primes.check(Some(&(0..len as u64).map(prime::apply).collect::<Vec<_>>()), &what);

        let (bytes, shorts, mut blended) =
            (random::<u8>(len, 2), random::<i16>(len, 3), Guarded::room(&device, len, 1));
        device
            .transform(
                bytes.zip(&shorts).zip(constant(0.5f32, len)).zip(counting(len)),
                blend(0.25),
                &mut blended.view_mut(),
            )
            .unwrap();
        blended.check(
            Some(&(0..len).map(|i| blend::apply(bytes[i], shorts[i], 0.25, 0.5, i as u64)).collect::<Vec<_>>()),
            &what,
        );
    }
}

#[test]
fn sources_and_outputs_compose() {
    for device in devices::plain() {
        let items = device.upload(&[1i32, 2, 3, 4, 5, 6, 7]).unwrap();
        let mut out = [0i64; 3];
        device.scan(items.reversed().strided(1, 2), ops::Add, mapped(square, &mut out)).unwrap();
        assert_eq!(out, [36, 100, 144]);
        device.write(items.map(square).gather(&[6u32, 0, 6]), &mut out).unwrap();
        assert_eq!(out, [49, 1, 49]);
        let total = device.sum(&items).unwrap();
        device.transform(total.repeat(3).zip(items.strided(4, 1).map(square)), ops::Subtract, &mut out).unwrap();
        assert_eq!(out, [3, -8, -21]);
    }
}

#[test]
fn float_functions_have_the_same_bits_everywhere() {
    for device in devices::plain() {
        let (items, mut out) =
            (lanewise::samples::vector(3000, lanewise::samples::Shape::Normal, 1), vec![[0.0; 4]; 3000]);
        device.transform(&items, curve, &mut out).unwrap();
        assert!(out.into_iter().eq(items.into_iter().map(curve::apply)), "{device}");
    }
}

#[test]
fn operators_take_tables() {
    for device in devices::plain() {
        let (table, indices) = (device.upload(&[10u16, 20, 30]).unwrap(), random::<u32>(5000, 1));
        assert_eq!(device.sum([2u32, 2, 0].lazy().map(look_up(&table))).unwrap().get(), Ok(70));
        let mut bins = [100u32; 7];
        device.for_each(&indices, tally(&mut bins)).unwrap();
        assert_eq!(
            bins,
            std::array::from_fn(|bin| 100 + indices.iter().filter(|&&x| x as usize % 7 == bin).count() as u32)
        );
    }
}

#[test]
fn bad_data_is_a_fault_that_leaves_the_device_usable() {
    for device in devices::plain() {
        let check = |call: Result<()>, cause: &str| {
            let outcome = call.and_then(|()| device.synchronize());
            assert!(matches!(&outcome, Err(Error::Fault { what }) if what.contains(cause)), "{device}: {outcome:?}");
            assert_eq!(device.synchronize(), Ok(()));
        };
        let (items, mut short) = (device.upload(&[1i32, 2, 3]).unwrap(), Guarded::room(&device, 2, 1));
        check(device.write(items.gather(&[0i32, -1]), discard()), "index");
        check(device.select(&items, constant(Bool::from(true), 3), &mut short.view_mut()).map(drop), "too short");
        check(device.reduce_by_key(&items, &items, ops::Add, discard(), &mut short.view_mut()).map(drop), "too short");
        check(device.run_length_decode(&items, &[1, u64::MAX, 1], &mut short.view_mut()).map(drop), "count");
        short.check(None, "a short output");
        let (four, nothing) = (device.sum(&[4u8]).unwrap(), device.min(&items.slice(..0)).unwrap());
        check(device.write(items.take(&four), discard()), "count");
        check(device.sorter().take(&four).sort(&mut device.zeroed::<u8>(3).unwrap()), "count");
        check(device.write(items.slice(..0).take(&four), discard()), "count");
        check(device.sum(items.take(&device.argmin(&items.slice(..0)).unwrap())).map(drop), "no value");
        check(device.reduce_from(&items, ops::Add, &nothing).map(drop), "no value");
    }
}

#[test]
fn an_operator_that_panics_leaves_the_device_usable() {
    for device in devices::plain() {
        let mut items = vec![1u32; devices::sized(&device, 100, 300_000)];
        items[50] = 0;
        let outcome = catch_unwind(AssertUnwindSafe(|| device.scan_in_place(&mut items, max_of_digits)));
        match device.kind() {
            DeviceKind::Cpu => assert!(outcome.is_err()),
            DeviceKind::Emulator => assert!(matches!(outcome, Ok(Err(Error::Kernel { .. })))),
            _ => assert_eq!(outcome.unwrap(), Err(Error::Fault { what: "an operator panicked" })),
        }
        assert_eq!(device.sum(&[1u8, 2]).unwrap().get(), Ok(3));
    }
}

#[test]
fn a_scan_is_whole_while_another_panic_unwinds() {
    struct ScanOnDrop<'a>(&'a mut [u32]);
    impl Drop for ScanOnDrop<'_> {
        fn drop(&mut self) {
            lanewise::Device::cpu().scan_in_place(self.0, ops::Add).unwrap();
        }
    }
    let mut items = vec![1; 40_000];
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let _scan = ScanOnDrop(&mut items);
        panic!("unrelated");
    }));
    assert!(outcome.is_err() && items.into_iter().eq(1..=40_000));
}

#[test]
fn bad_sources_are_refused() {
    for device in devices::plain() {
        let (items, count) = (device.upload(&[1u32, 2, 3]).unwrap(), device.sum(&[1u8]).unwrap());
        assert_eq!(device.write(&items, &mut [0; 2]), Err(Error::Length { argument: "out", expected: 3, found: 2 }));
        assert!(matches!(device.select(&items, &[true], discard()), Err(Error::Length { argument: "mask", .. })));
        assert!(matches!(device.dot(&items, &[1u32]), Err(Error::Length { .. })));
        assert!(matches!(device.sum(items.strided(0, 0)), Err(Error::Argument { argument: "step", .. })));
        assert!(matches!(device.sum(items.take(&count).reversed()), Err(Error::Argument { argument: "reversed", .. })));
        assert!(matches!(
            device.sum(items.slice(..0).gather(&items)),
            Err(Error::Argument { argument: "indices", .. })
        ));
        let long = constant(Bool::from(false), (1 << 31) + 1);
        assert!(matches!(device.nonzero(long, discard::<i32>()), Err(Error::IndexOverflow { argument: "out", .. })));
    }
}
