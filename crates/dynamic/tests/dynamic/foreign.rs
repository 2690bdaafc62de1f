//! Operators given as PTX and a host function. Only a GPU runs the PTX; `cargo xtask linked` assembles it.

use std::ffi::c_void;

use bytemuck::{Pod, cast_slice};
use lanewise::{Device, DeviceKind};
use lanewise_dynamic::DType::{self, *};
use lanewise_dynamic::{self as dynamic, Combiner, Definition, Error, HostFunction, Operator, Scan, Test};

use crate::items::*;

const NVCC: &str = include_str!("operators.ptx");

/// As Numba passes a complex number, in the spelling of newer compilers, with what a debugger would read.
const FIELD_BY_FIELD: &str = r#"
.version 8.0
.target sm_52, debug
.address_size 64
.file 1 "some//where.py"
.common .global .align 8 .u64 environment;
.visible .entry unused() { ret; }
.visible .func (.param .align 4 .b8 result[8]) first_and_last(
    .param .b32 a_re, .param .b32 a_im, /* the later */ .param .b32 b_re, .param .b32 b_im)
{
    .reg .b32 %r<3>, %ret;
    .loc 1 2 3
    ld.param.b32 %ret, [a_re];
    ld.param.b32 %r1, [b_im];
    mov.b32 %r2, %ret;
    st.param.v2.b32 [result], {%r2, %r1};
    ret.uni;
}
.section .debug_str { $L__info: .b8 0 }
"#;

macro_rules! host {
    (|$a:ident: $A:ty, $b:ident: $B:ty| $body:expr) => { host!(|$a: $A, _context, b| { let $b: $B = read(b); $body }) };
    (|$a:ident: $A:ty, $context:ident $(, $b:ident)?| $body:expr) => {{
        unsafe extern "C" fn host(out: *mut c_void, a: *const c_void, _b: *const c_void, $context: *mut c_void) {
            // SAFETY: each test gives the operator these types.
            unsafe {
                let $a: $A = read(a);
                $(let $b = _b;)?
                write(out, $body);
            }
        }
        host
    }};
}

unsafe fn read<T>(item: *const c_void) -> T {
    // SAFETY: the caller's promise.
    unsafe { item.cast::<T>().read_unaligned() }
}

unsafe fn write<T>(out: *mut c_void, item: T) {
    // SAFETY: the caller's promise.
    unsafe { out.cast::<T>().write_unaligned(item) }
}

fn definition<'a>(name: &'a str, inputs: &'a [DType], output: DType, host: HostFunction) -> Definition<'a> {
    Definition { inputs, output, ptx: Some(NVCC), name: Some(name), host: Some(host), context: 0, commutes: false }
}

fn make(definition: Definition<'_>) -> dynamic::Result<Operator> {
    // SAFETY: the functions touch only their arguments, and those that do not fit the types are never run.
    unsafe { Operator::new(definition) }
}

/// Checks each call that takes a combiner against its host function, applied in order.
fn check_combiner<T: Pod>(definition: Definition<'_>, items: impl Fn(usize) -> Vec<T>) {
    let (operator, dtype, what) = (make(definition).unwrap(), definition.output, definition.name);
    let combine = |mut a: T, b: T| {
        let (earlier, host) = (a, definition.host.unwrap());
        // SAFETY: it takes two `T`s.
        unsafe { host((&raw mut a).cast(), (&raw const earlier).cast(), (&raw const b).cast(), std::ptr::null_mut()) };
        a
    };
    for device in &devices_and_piped() {
        let values = items(long(device) / 5 * 5);
        let held = Held::placed(device, dtype, cast_slice(&values), size_of::<T>() != 3);
        for row_len in [values.len(), 5] {
            let mut totals = values.clone();
            (0..totals.len()).filter(|i| i % row_len != 0).for_each(|i| totals[i] = combine(totals[i - 1], totals[i]));
            let (out, options) =
                (Held::room(device, dtype, values.len()), Scan { row_len: Some(row_len), ..Scan::default() });
            dynamic::scan(device, held.array, Combiner::Foreign(&operator), options, out.array).unwrap();
            out.check_bytes(cast_slice(&totals), what);

            let out = Held::room(device, dtype, values.len() / row_len);
            dynamic::reduce(device, held.array, Combiner::Foreign(&operator), None, Some(row_len), out.array).unwrap();
            out.check_bytes(cast_slice(&totals.chunks(row_len).map(|row| row[row_len - 1]).collect::<Vec<_>>()), what);
        }
        let out = Held::room(device, dtype, values.len());
        dynamic::adjacent_difference(device, held.array, Some(&operator), out.array).unwrap();
        let expected: Vec<_> =
            [values[0]].into_iter().chain(values.windows(2).map(|pair| combine(pair[1], pair[0]))).collect();
        out.check_bytes(cast_slice(&expected), what);
    }
}

fn plain<T: Pod>(len: usize) -> Vec<T> {
    random_bytes(len * size_of::<T>(), 1).chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
}

const LESSER: HostFunction = host!(|a: i16, b: i16| a.min(b));
const MIX: HostFunction = host!(|a: [u8; 3], b: [u8; 3]| [a[0].wrapping_add(b[0]), a[1], b[2]]);
const ADD: HostFunction = host!(|a: f32, b: f32| a + b);

fn digit(x: i32) -> i32 {
    [3, 1, 4, 1][x as usize & 3]
}

#[test]
fn pasted_combiners_keep_their_order() {
    let floats = |len| small(F32, len, 1).into_iter().map(|value| value as f32).collect();
    check_combiner::<f32>(Definition { commutes: true, ..definition("add", &[F32; 2], F32, ADD) }, floats);
    let compose =
        host!(|f: [u32; 2], g: [u32; 2]| [f[0].wrapping_mul(g[0]), f[1].wrapping_mul(g[0]).wrapping_add(g[1])]);
    let odd_scales = |len| plain(len).into_iter().map(|[scale, shift]: [u32; 2]| [scale | 1, shift]).collect();
    check_combiner::<[u32; 2]>(definition("compose", &[Opaque(8); 2], Opaque(8), compose), odd_scales);
    check_combiner::<i16>(definition("lesser", &[I16; 2], I16, LESSER), |len| {
        plain(len).into_iter().map(|x: i16| x & !1).collect()
    });
    check_combiner::<[u8; 3]>(definition("mix", &[Opaque(3); 2], Opaque(3), MIX), plain);
    check_combiner::<i128>(
        definition("add_long", &[I128; 2], I128, host!(|a: i128, b: i128| a.wrapping_add(b))),
        plain,
    );
    let ends = definition("", &[ComplexF32; 2], ComplexF32, host!(|a: [u32; 2], b: [u32; 2]| [a[0], b[1]]));
    check_combiner::<[u32; 2]>(Definition { ptx: Some(FIELD_BY_FIELD), name: None, ..ends }, plain);
}

#[test]
fn called_combiners_keep_their_order() {
    check_combiner::<[u8; 3]>(definition("mix_apart", &[Opaque(3); 2], Opaque(3), MIX), plain);
    let add = host!(|a: [u64; 8], b: [u64; 8]| std::array::from_fn::<_, 8, _>(|i| a[i].wrapping_add(b[i])));
    check_combiner::<[u64; 8]>(definition("add_wide", &[Opaque(64); 2], Opaque(64), add), plain);
}

#[test]
fn a_predicate_gets_its_context() {
    for device in &devices() {
        let values = small(I8, long(device), 2);
        let (items, count) = (Held::of(device, I8, &values), Held::room(device, U64, 1));
        for (name, limit) in [("above", -2i64), ("above", 1), ("above_apart", -1)] {
            let above = definition(name, &[I8], Bool, host!(|x: i8, limit| i64::from(x) > limit as i64));
            let above = make(Definition { context: limit as u64, ..above }).unwrap();
            let (kept, others): (Vec<_>, Vec<_>) = values.iter().partition(|&&value| value > limit as f64);
            let out = Held::room(device, I8, values.len());
            dynamic::select(device, items.array, Test::Predicate(&above), out.array, count.array).unwrap();
            out.check(&kept, name);
            dynamic::partition(device, items.array, Test::Predicate(&above), out.array, count.array).unwrap();
            count.check(&[kept.len() as f64], name);
            out.check(&[kept, others].concat(), name);
        }
    }
}

#[test]
fn maps_use_tables_helpers_and_two_inputs() {
    for device in &devices() {
        let values = small(U8, 300, 3).into_iter().zip(small(U8, 300, 4)).map(|(a, b)| 4.0 * a + b).collect::<Vec<_>>();
        let look_up = definition("look_up", &[I32], I32, host!(|x: i32, _context| digit(x)));
        let spell = definition("spell", &[I32], I32, host!(|x: i32, _context| 10 * digit(x >> 2) + digit(x)));
        for (map, tens) in [(look_up, 0), (spell, 10)] {
            let items = Held::of(device, I32, &values);
            dynamic::transform(device, &[items.array], &make(map).unwrap(), items.array).unwrap();
            let expected = values.iter().map(|&x| f64::from(tens * digit(x as i32 >> 2) + digit(x as i32)));
            items.check(&expected.collect::<Vec<_>>(), map.name);
        }
        let scaled =
            make(definition("scaled", &[I16, F64], F64, host!(|x: i16, factor: f64| f64::from(x) * factor))).unwrap();
        let (a, b, out) =
            (Held::of(device, I16, &[-3.0, 9.0]), Held::of(device, F64, &[0.5, 2.0]), Held::room(device, F64, 2));
        dynamic::transform(device, &[a.array, b.array], &scaled, out.array).unwrap();
        out.check(&[-1.5, 18.0], "scaled");
    }
}

#[test]
fn a_trap_is_a_fault_that_leaves_the_gpu_usable() {
    let is_fault = |device: &Device| matches!(device.synchronize(), Err(lanewise::Error::Fault { .. }));
    for device in devices().iter().filter(|device| matches!(device.kind(), DeviceKind::Cuda(_))) {
        let lesser = make(definition("lesser", &[I16; 2], I16, LESSER)).unwrap();
        let spell = make(Definition { host: None, ..definition("spell", &[I32], I32, LESSER) }).unwrap();
        for (bad, traps) in [(77.0, true), (8.0, false)] {
            let (items, out) = (Held::of(device, I16, &[5.0, bad, 9.0]), Held::room(device, I16, 1));
            dynamic::reduce(device, items.array, Combiner::Foreign(&lesser), None, None, out.array).unwrap();
            assert_eq!(is_fault(device), traps);
            let items = Held::of(device, I32, &[5.0, 10.0 - bad, 9.0]);
            dynamic::transform(device, &[items.array], &spell, items.array).unwrap();
            assert_eq!(is_fault(device), traps);
        }
    }
}

#[test]
fn what_is_wrong_with_an_operator_is_said() {
    let add = definition("add", &[F32; 2], F32, ADD);
    let cases = [
        (Definition { name: Some("sub"), ..add }, "no `.func` called `sub`; it has"),
        (Definition { name: None, ..add }, "name the `.func` to use"),
        (Definition { ptx: Some(".version 8.0"), ..add }, "-rdc=true"),
        (Definition { ptx: Some("not PTX"), ..add }, "ends in the middle of `not PTX`"),
        (Definition { ptx: Some(".func add(.param .b32 a) { ret; }"), ..add }, "must return its result by value"),
        (Definition { ptx: Some(".func (.reg .b32 r) add() { ret; }"), ..add }, "is not a `.param`"),
        (Definition { ptx: None, host: None, ..add }, "neither"),
        (Definition { output: F64, ..add }, "returns 4 bytes, but the result has 8"),
        (Definition { inputs: &[F64, F32], ..add }, "input 0 has 8 bytes"),
        (Definition { inputs: &[F32], ..add }, "only a 64-bit context"),
        (Definition { inputs: &[F32; 3], ..add }, "one or two inputs"),
        (Definition { inputs: &[Opaque(65)], ..add }, "1 to 64 bytes"),
    ];
    for (definition, expected) in cases {
        let message = make(definition).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    // No cut of a module may panic.
    assert!(
        (0..FIELD_BY_FIELD.len()).all(|end| make(Definition { ptx: Some(&FIELD_BY_FIELD[..end]), ..add }).is_err())
    );

    for device in &devices() {
        let is_gpu = matches!(device.kind(), DeviceKind::Cuda(_));
        let half =
            make(if is_gpu { Definition { ptx: None, ..add } } else { Definition { host: None, ..add } }).unwrap();
        let (items, out, count) = (Held::room(device, F32, 2), Held::room(device, F32, 1), Held::room(device, U64, 1));
        let outcome = dynamic::reduce(device, items.array, Combiner::Foreign(&half), None, None, out.array);
        assert!(matches!(outcome, Err(Error::Operator { .. })), "{outcome:?}");
        let outcome =
            dynamic::select(device, items.array, Test::Predicate(&make(add).unwrap()), out.array, count.array);
        assert!(outcome.unwrap_err().to_string().contains("a predicate returns bool, not f32"));
    }
}
