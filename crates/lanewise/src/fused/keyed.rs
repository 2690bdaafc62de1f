//! The parts that turn work on runs of equal keys into a plain pass.
//!
//! A scan by key carries a *tally* before each value: one if the last item ends a run, plus two if an earlier one does.

use std::marker::PhantomData;

use bytemuck::{bytes_of, bytes_of_mut, pod_read_unaligned};
use lanewise_kernels::operators::Pair;
use lanewise_kernels::operators::number::Ordered;
use lanewise_kernels::word::Word;

use super::bindings::part;
use super::function::Item;
use super::ptx::new;
use super::readers::{Reader, reader};
use super::scalar::Start;
use super::sink::{Writer, writer};
use super::{Function, Part, Ptx, Words};
use crate::Bool;

/// Whether each item begins a run or, with `AHEAD`, ends one. The function says whether neighbours are in one run.
#[derive(Clone, Copy)]
pub(crate) struct Edges<R, F, const AHEAD: bool>(pub R, pub F);

part!([R: Part, F: Part, const AHEAD: bool] Edges<R, F, AHEAD>, parts: 0 1);
reader!([T: Item, R: Reader<Row = (T,)>, F: Function<(T, T), Output = Bool>, const AHEAD: bool] Edges<R, F, AHEAD> => (Bool,),
    |this, memory, index| {
        let (is_outer, earlier) = if AHEAD { (index + 1 == memory.items(), index) } else { (index == 0, index.wrapping_sub(1)) };
        ((is_outer || !bool::from(this.1.call((this.0.get(memory, earlier).0, this.0.get(memory, earlier + 1).0)))).into(),)
    },
    |this, ptx, index| {
        let (beyond, is_inner) = ptx.neighbour(index, if AHEAD { 1 } else { -1 });
        let own = this.0.emit(ptx, index);
        let neighbour = ptx.choose(&is_inner, |ptx| this.0.emit(ptx, &beyond), own.clone());
        let same = this.1.emit(ptx, if AHEAD { [own, neighbour] } else { [neighbour, own] }.concat());
        let is_joined = new!(ptx, pred = "setp.ne.and.u32", "{}, 0, {is_inner}", same[0]);
        vec![new!(ptx, b32 = "selp.b32", "0, 1, {is_joined}")]
    }
);

fn words_of<C>() -> usize {
    size_of::<C>() / 4
}

/// Each value after its tally.
#[derive(Clone, Copy)]
pub(crate) struct Tallied<E, R>(pub E, pub R);

part!([E: Part, R: Part] Tallied<E, R>, parts: 0 1);
reader!([T: Item, E: Reader<Row = (Bool,)>, R: Reader<Row = (T,)>] Tallied<E, R> => (Pair<u32, T>,),
    |this, memory, index| { (Pair(bool::from(this.0.get(memory, index).0).into(), this.1.get(memory, index).0),) },
    |this, ptx, index| { [this.0.emit(ptx, index), this.1.emit(ptx, index)].concat() }
);

/// Joins tallies, and combines the values of the last run.
#[derive(Clone, Copy)]
pub(crate) struct WithinRuns<F>(pub F);

part!([F: Part] WithinRuns<F>, parts: 0);

// SAFETY: the two bodies take the same steps.
unsafe impl<T: Item, F: Function<(T, T), Output = T>> Function<(Pair<u32, T>, Pair<u32, T>)> for WithinRuns<F> {
    type Output = Pair<u32, T>;

    #[inline(always)]
    unsafe fn call(&self, (Pair(earlier, a), Pair(later, b)): (Pair<u32, T>, Pair<u32, T>)) -> Pair<u32, T> {
        let is_one_run = (earlier & 1 == 0) & (later < 2);
        // SAFETY: the caller's promise.
        Pair(if earlier == 0 { later } else { later | 2 }, if is_one_run { unsafe { self.0.call((a, b)) } } else { b })
    }

    fn emit(&self, ptx: &mut Ptx, inputs: Words) -> Words {
        let (a, b) = inputs.split_at(inputs.len() / 2);
        let (earlier, later, has_ended) = (&a[0], &b[0], ends_run(ptx, a));
        let is_one_run = new!(ptx, pred = "setp.lt.and.u32", "{later}, 2, !{has_ended}");
        let (is_whole, cut) =
            (new!(ptx, pred = "setp.eq.u32", "{earlier}, 0"), new!(ptx, b32 = "or.b32", "{later}, 2"));
        let tally = new!(ptx, b32 = "selp.b32", "{later}, {cut}, {is_whole}");
        let value = ptx.choose(&is_one_run, |ptx| self.0.emit(ptx, [&a[1..], &b[1..]].concat()), b[1..].to_vec());
        [vec![tally], value].concat()
    }
}

/// The PTX that tells whether a tally's last item ends a run.
fn ends_run(ptx: &mut Ptx, tallied: &[String]) -> String {
    let ended = new!(ptx, b32 = "and.b32", "{}, 1", tallied[0]);
    new!(ptx, pred = "setp.ne.u32", "{ended}, 0")
}

/// Writes one half of each pair: the second, or with `FIRST` the first.
#[derive(Clone, Copy)]
pub(crate) struct Half<W, const FIRST: bool>(pub W);

part!([W: Part, const FIRST: bool] Half<W, FIRST>, parts: 0);
writer!([C: Word, T: Item, W: Writer<T>] Half<W, false> => Pair<C, T>,
    |this, memory, index, Pair(_, value)| { this.0.put(memory, index, value) },
    |this, ptx, index, pair| { this.0.emit(ptx, index, pair[words_of::<C>()..].to_vec()) }
);
writer!([C: Word, T: Item, W: Writer<C>] Half<W, true> => Pair<C, T>,
    |this, memory, index, Pair(first, _)| { this.0.put(memory, index, first) },
    |this, ptx, index, pair| { this.0.emit(ptx, index, pair[..words_of::<C>()].to_vec()) }
);

/// Takes the total before each item, and puts an initial value in front of each run's.
#[derive(Clone, Copy)]
pub(crate) struct Restarting<F, T, W>(pub F, pub Start<T>, pub W);

impl<T: Item> Start<Pair<u32, T>> {
    /// What an exclusive scan by key starts from: a run that has ended.
    pub(crate) fn ended() -> Self {
        Self::value(Pair(1, T::zeroed()))
    }
}

part!([F: Part, T: Item, W: Part] Restarting<F, T, W>, parts: 0 1 2);
writer!([T: Item, F: Function<(T, T), Output = T>, W: Writer<T>] Restarting<F, T, W> => Pair<u32, T>,
    |this, memory, index, Pair(tally, value)| {
        let (initial,) = this.1.get(memory, 0);
        this.2.put(memory, index, if tally & 1 == 1 { initial } else { this.0.call((initial, value)) })
    },
    |this, ptx, index, tallied| {
        let (is_first, initial) = (ends_run(ptx, &tallied), this.1.emit(ptx, index));
        let inputs = [&initial, &tallied[1..]].concat();
        let result = ptx.choose(&format!("!{is_first}"), |ptx| this.0.emit(ptx, inputs), initial);
        this.2.emit(ptx, index, result)
    }
);

/// Each value after its key, padded to whole words.
#[derive(Clone, Copy)]
pub(crate) struct Keyed<K, R>(pub K, pub R);

part!([K: Part, R: Part] Keyed<K, R>, parts: 0 1);
reader!([Key: Ordered, T: Item, K: Reader<Row = (Key,)>, R: Reader<Row = (T,)>] Keyed<K, R> => (Pair<Key::Words, T>,),
    |this, memory, index| {
        let mut words = Key::Words::ZERO;
        bytes_of_mut(&mut words)[..size_of::<Key>()].copy_from_slice(bytes_of(&this.0.get(memory, index).0));
        (Pair(words, this.1.get(memory, index).0),)
    },
    |this, ptx, index| { [this.0.emit(ptx, index), this.1.emit(ptx, index)].concat() }
);

/// Combines keyed values, and keeps the earlier key, since keys that tie may differ in their bits.
#[derive(Clone, Copy)]
pub(crate) struct KeepingFirst<F>(pub F);

part!([F: Part] KeepingFirst<F>, parts: 0);

// SAFETY: the two bodies take the same steps.
unsafe impl<K: Word, T: Item, F: Function<(T, T), Output = T>> Function<(Pair<K, T>, Pair<K, T>)> for KeepingFirst<F> {
    type Output = Pair<K, T>;

    #[inline(always)]
    unsafe fn call(&self, (Pair(key, a), Pair(_, b)): (Pair<K, T>, Pair<K, T>)) -> Pair<K, T> {
        // SAFETY: the caller's promise.
        Pair(key, unsafe { self.0.call((a, b)) })
    }

    fn emit(&self, ptx: &mut Ptx, inputs: Words) -> Words {
        let (a, b) = inputs.split_at(inputs.len() / 2);
        let (key, a) = a.split_at(words_of::<K>());
        [key, &self.0.emit(ptx, [a, &b[words_of::<K>()..]].concat())].concat()
    }
}

/// Writes the key and the value of a keyed value apart.
#[derive(Clone, Copy)]
pub(crate) struct Unkeyed<Key, K, W>(pub K, pub W, pub PhantomData<Key>);

part!([Key: Ordered, K: Part, W: Part] Unkeyed<Key, K, W>, parts: 0 1);
writer!([Key: Ordered, Words: Word, T: Item, K: Writer<Key>, W: Writer<T>] Unkeyed<Key, K, W> => Pair<Words, T>,
    |this, memory, index, Pair(words, value)| {
        this.0.put(memory, index, pod_read_unaligned(&bytes_of(&words)[..size_of::<Key>()]));
        this.1.put(memory, index, value)
    },
    |this, ptx, index, keyed| {
        let (key, value) = keyed.split_at(words_of::<Words>());
        this.0.emit(ptx, index, key.to_vec());
        this.1.emit(ptx, index, value.to_vec())
    }
);
