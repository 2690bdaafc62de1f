//! Running one sort through the public calls, and comparing all that it wrote with the reference.

use std::any::type_name;
use std::ops::Range;

use bytemuck::Pod;
use lanewise::samples::{self, Shape};
use lanewise::{Buffer, Device, DoubleBuffer, Index, Sorter, View, ViewMut};

use crate::reference::{self, Modelled};

const GUARD_BYTE: u8 = 0xa5;
const GUARD_ITEMS: usize = 40;

/// Items at any alignment in a buffer whose other bytes must stay as they are.
pub struct Guarded<T> {
    buffer: Buffer<T>,
    range: Range<usize>,
}

impl<T: Pod> Guarded<T> {
    pub fn guards(len: usize) -> Vec<T> {
        vec![bytemuck::pod_read_unaligned(&vec![GUARD_BYTE; size_of::<T>()]); len]
    }

    pub fn new(device: &Device, items: &[T], lead: usize) -> Self {
        let all = [&Self::guards(lead)[..], items, &Self::guards(GUARD_ITEMS)].concat();
        Self { buffer: device.upload(&all).unwrap(), range: lead..lead + items.len() }
    }

    /// Room for `len` items that hold the guard byte.
    pub fn room(device: &Device, len: usize, lead: usize) -> Self {
        Self::new(device, &Self::guards(len), lead)
    }

    /// Checks that it holds `expected` and then what it was made with.
    pub fn check_start(&self, expected: &[T], what: &str) {
        self.check(Some(&[expected, &Self::guards(self.range.len() - expected.len())].concat()), what);
    }

    pub fn view(&self) -> View<'_, T> {
        self.buffer.slice(self.range.clone())
    }

    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        self.buffer.slice_mut(self.range.clone())
    }

    /// With no `expected`, only the guards are checked.
    pub fn check(&self, expected: Option<&[T]>, what: &str) {
        let found = self.buffer.to_vec().unwrap_or_else(|error| panic!("{what}: {error}"));
        let expected = expected.unwrap_or(&found[self.range.clone()]);
        let expected = [&Self::guards(self.range.start)[..], expected, &Self::guards(GUARD_ITEMS)].concat();
        let differs = |at: &usize| bytemuck::bytes_of(&found[*at]) != bytemuck::bytes_of(&expected[*at]);
        if let Some(at) = (0..found.len()).find(differs) {
            let [found, expected] = [&found[at], &expected[at]].map(bytemuck::bytes_of);
            panic!("{what}: item {at} of {:?} is {found:02x?}, not {expected:02x?}", self.range);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    InPlace,
    Into,
    Double,
}

/// A column and the second buffer of its route.
struct Column<T> {
    input: Vec<T>,
    first: Guarded<T>,
    second: Guarded<T>,
}

impl<T: Pod> Column<T> {
    fn new(device: &Device, input: Vec<T>, leads: [usize; 2]) -> Self {
        let second = Guarded::new(device, &Guarded::guards(input.len()), leads[1]);
        Self { first: Guarded::new(device, &input, leads[0]), second, input }
    }

    fn double(&mut self) -> DoubleBuffer<ViewMut<'_, T>> {
        DoubleBuffer::new(self.first.view_mut(), self.second.view_mut())
    }

    fn check(&self, route: Route, order: &[usize], what: &str) {
        let sorted: Vec<_> = order.iter().map(|&index| self.input[index]).collect();
        if route == Route::Into {
            self.first.check(Some(&self.input), what);
            self.second.check(Some(&sorted), what);
        } else {
            self.first.check(Some(&sorted), what);
            self.second.check(None, what);
        }
    }
}

/// One sort. All but its length and shape follows from the seed.
#[derive(Clone, Debug)]
pub struct Case {
    pub len: usize,
    pub shape: Shape,
    pub seed: u64,
    pub descending: bool,
    pub route: Route,
    pub bits: Option<Range<u32>>,
    leads: [usize; 2],
}

impl Case {
    pub fn new(len: usize, shape: Shape, seed: u64) -> Self {
        let [direction, route, aligned, first, second] = draws(seed);
        let route = [Route::InPlace, Route::Into, Route::Double][route % 3];
        let leads = if aligned % 3 == 0 { [first % 37, second % 37] } else { [32; 2] };
        Self { len, shape, seed, descending: direction % 2 == 1, route, bits: None, leads }
    }

    pub fn with_bits(self, bits: Range<u32>) -> Self {
        Self { bits: Some(bits), ..self }
    }

    fn sorter<'a>(&self, device: &'a Device) -> Sorter<'a> {
        let sorter = device.sorter().descending(self.descending);
        self.bits.clone().into_iter().fold(sorter, Sorter::bits)
    }

    fn keys_column<K: Modelled>(&self, device: &Device, is_bare: bool) -> (Column<K>, Vec<usize>) {
        let keys = K::sample(self.len, self.shape, self.seed);
        let order = reference::order(&keys, self.descending, self.bits.clone(), is_bare);
        (Column::new(device, keys, self.leads), order)
    }

    fn describe<K, V>(&self, call: &str, device: &Device) -> String {
        format!("{call} of {} and {} on {device}, {self:?}", type_name::<K>(), type_name::<V>())
    }

    pub fn keys<K: Modelled>(&self, device: &Device) {
        let (what, sorter) = (self.describe::<K, ()>("sort", device), self.sorter(device));
        let (mut keys, order) = self.keys_column::<K>(device, self.bits.is_none());
        match self.route {
            Route::InPlace => sorter.sort(&mut keys.first.view_mut()),
            Route::Into => sorter.sort_into(&keys.first.view(), &mut keys.second.view_mut()),
            Route::Double => sorter.sort_double(&mut keys.double()),
        }
        .expect(&what);
        keys.check(self.route, &order, &what);
    }

    pub fn pairs<K: Modelled, V: Pod>(&self, device: &Device) {
        let (what, sorter) = (self.describe::<K, V>("sort_pairs", device), self.sorter(device));
        let (mut keys, order) = self.keys_column::<K>(device, false);
        let bytes: Vec<u8> = samples::vector(self.len * size_of::<V>(), Shape::Uniform, self.seed ^ 0xffff);
        let mut values = Column::<V>::new(device, bytemuck::pod_collect_to_vec(&bytes), [self.leads[1], self.leads[0]]);
        match self.route {
            Route::InPlace => sorter.sort_pairs(&mut keys.first.view_mut(), &mut values.first.view_mut()),
            Route::Into => {
                let (keys_out, values_out) = (&mut keys.second.view_mut(), &mut values.second.view_mut());
                sorter.sort_pairs_into(&keys.first.view(), &values.first.view(), keys_out, values_out)
            }
            Route::Double => sorter.sort_pairs_double(&mut keys.double(), &mut values.double()),
        }
        .expect(&what);
        keys.check(self.route, &order, &what);
        values.check(self.route, &order, &what);
    }

    pub fn indices<K: Modelled, I: Index + TryFrom<usize>>(&self, device: &Device) {
        let what = self.describe::<K, I>("argsort", device);
        let (keys, order) = self.keys_column::<K>(device, false);
        let mut indices = Guarded::<I>::new(device, &Guarded::guards(self.len), self.leads[1]);
        self.sorter(device).argsort_into(&keys.first.view(), &mut indices.view_mut()).expect(&what);
        let order: Vec<I> = order.into_iter().flat_map(I::try_from).collect();
        indices.check(Some(&order), &what);
        keys.first.check(Some(&keys.input), &what);
    }
}

/// Random numbers that follow from `seed`.
pub fn draws<const N: usize>(seed: u64) -> [usize; N] {
    let numbers: Vec<u32> = samples::vector(N, Shape::Uniform, seed);
    std::array::from_fn(|index| numbers[index] as usize)
}
