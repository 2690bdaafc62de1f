//! The parts that turn work on runs of equal keys into a plain scan or selection.
//!
//! A scan by key carries a *tally* before each value: twice the runs that have ended, plus one if the last item ends one.

use std::marker::PhantomData;

use bytemuck::{bytes_of, bytes_of_mut, pod_read_unaligned};
use lanewise_kernels::operators::Pair;
use lanewise_kernels::operators::number::Ordered;
use lanewise_kernels::word::Word;

use super::bindings::part;
use super::function::Item;
use super::ptx::new;
use super::readers::{Reader, reader};
use super::scalar::{Cell, Start};
use super::sink::{Room, Writer, writer};
use super::{Function, Part, Ptx, Words};
use crate::Bool;

/// The tally of one item that ends a run.
const END: u32 = 3;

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

/// Each value after its tally, of type `C`.
#[derive(Clone, Copy)]
pub(crate) struct Tallied<E, R, C>(pub E, pub R, pub PhantomData<C>);

part!([E: Part, R: Part, C: Word] Tallied<E, R, C>, parts: 0 1);
reader!([T: Item, E: Reader<Row = (Bool,)>, R: Reader<Row = (T,)>, C: Word] Tallied<E, R, C> => (Pair<C, T>,),
    |this, memory, index| {
        let tally = END * u32::from(bool::from(this.0.get(memory, index).0));
        (Pair(C::from_word(tally), this.1.get(memory, index).0),)
    },
    |this, ptx, index| {
        let ends = this.0.emit(ptx, index);
        let tally = new!(ptx, b32 = "mul.lo.u32", "{}, {END}", ends[0]);
        [ptx.copy([tally, "0".to_owned()].into_iter().take(words_of::<C>())), this.1.emit(ptx, index)].concat()
    }
);

/// Adds tallies, and combines the values of the last run.
#[derive(Clone, Copy)]
pub(crate) struct WithinRuns<F>(pub F);

part!([F: Part] WithinRuns<F>, parts: 0);

// SAFETY: the two bodies take the same steps.
unsafe impl<C: Word, T: Item, F: Function<(T, T), Output = T>> Function<(Pair<C, T>, Pair<C, T>)> for WithinRuns<F> {
    type Output = Pair<C, T>;

    #[inline(always)]
    unsafe fn call(&self, (Pair(earlier, a), Pair(later, b)): (Pair<C, T>, Pair<C, T>)) -> Pair<C, T> {
        let is_one_run = (earlier & C::ONE == C::ZERO) & ((later == C::ZERO) | (later == C::from_word(END)));
        // SAFETY: the caller's promise.
        Pair((earlier & !C::ONE).wrapping_add(later), if is_one_run { unsafe { self.0.call((a, b)) } } else { b })
    }

    fn emit(&self, ptx: &mut Ptx, inputs: Words) -> Words {
        let (a, b) = inputs.split_at(inputs.len() / 2);
        let ((earlier, a), (later, b)) = (a.split_at(words_of::<C>()), b.split_at(words_of::<C>()));
        let ended = new!(ptx, b32 = "and.b32", "{}, 1", earlier[0]);
        let high = later.get(1).map_or("0", String::as_str);
        let blocked = new!(ptx, b32 = "or.b32", "{ended}, {high}");
        let is_whole = new!(ptx, pred = "setp.eq.u32", "{}, 0", later[0]);
        let is_whole = new!(ptx, pred = "setp.eq.or.u32", "{}, {END}, {is_whole}", later[0]);
        let is_one_run = new!(ptx, pred = "setp.eq.and.u32", "{blocked}, 0, {is_whole}");
        let (earlier, later) = (ptx.wide(earlier), ptx.wide(later));
        let even = new!(ptx, b64 = "and.b64", "{earlier}, -2");
        let tally = new!(ptx, b64 = "add.u64", "{even}, {later}");
        let tally = ptx.words(&tally);
        [&tally[..words_of::<C>()], &ptx.choose(&is_one_run, |ptx| self.0.emit(ptx, [a, b].concat()), b.to_vec())]
            .concat()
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

impl<C: Word, T: Item> Start<Pair<C, T>> {
    /// What an exclusive scan by key starts from: a run that has ended.
    pub(crate) fn ended() -> Self {
        Self::value(Pair(C::ONE, T::zeroed()))
    }
}

part!([F: Part, T: Item, W: Part] Restarting<F, T, W>, parts: 0 1 2);
writer!([C: Word, T: Item, F: Function<(T, T), Output = T>, W: Writer<T>] Restarting<F, T, W> => Pair<C, T>,
    |this, memory, index, Pair(tally, value)| {
        let (initial,) = this.1.get(memory, 0);
        this.2.put(memory, index, if tally & C::ONE == C::ONE { initial } else { this.0.call((initial, value)) })
    },
    |this, ptx, index, tallied| {
        let (is_first, initial) = (ends_run(ptx, &tallied), this.1.emit(ptx, index));
        let inputs = [&initial, &tallied[words_of::<C>()..]].concat();
        let result = ptx.choose(&format!("!{is_first}"), |ptx| this.0.emit(ptx, inputs), initial);
        this.2.emit(ptx, index, result)
    }
);

/// Takes the total through each item. Writes the total of each run that ends, and at last how many there are.
#[derive(Clone, Copy)]
pub(crate) struct Totals<W>(pub Room<W>, pub Cell<u64>);

part!([W: Part] Totals<W>, parts: 0 1);
writer!([C: Word, T: Item, W: Writer<T>] Totals<W> => Pair<C, T>,
    |this, memory, index, Pair(tally, total)| {
        let runs = u64::from_word(tally >> 1);
        if tally & C::ONE == C::ONE {
            this.0.put(memory, runs - 1, total);
        }
        if index + 1 == memory.items() {
            this.1.put(memory, 0, runs);
        }
    },
    |this, ptx, index, tallied| {
        let (tally, total) = tallied.split_at(words_of::<C>());
        let (is_end, tally) = (ends_run(ptx, tally), ptx.wide(tally));
        let runs = new!(ptx, b64 = "shr.u64", "{tally}, 1");
        let run = new!(ptx, b64 = "sub.u64", "{runs}, 1");
        ptx.when(&is_end, |ptx| {
            this.0.emit(ptx, &run, total.to_vec());
            let next = new!(ptx, b64 = "add.u64", "{index}, 1");
            let (is_last, runs) = (new!(ptx, pred = "setp.eq.u64", "{next}, %len"), ptx.words(&runs));
            ptx.when(&is_last, |ptx| Writer::emit(&this.1, ptx, "0", runs))
        })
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
