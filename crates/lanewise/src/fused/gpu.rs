//! Launching a pass on a GPU, with its parts in the holes of a kernel.

use std::any::TypeId;
use std::mem::offset_of;

use bytemuck::Pod;
use lanewise_kernels::fused::instances::{Shaped, WIDTHS};
use lanewise_kernels::fused::{
    Args, CELL_WORDS, COMBINE, Chain, INITIAL, LOAD, Length, NEIGHBOURS, PREFETCH, PREFETCHED, STORE, THREADS,
};
use lanewise_simt::Global;
use lanewise_simt::holes::{MOST_WORDS, Program};

use super::bindings::part;
use super::function::Item;
use super::memory::Emulated;
use super::ptx::put;
use super::readers::{Reader, reader};
use super::scalar::Start;
use super::sink::Writer;
use super::source::Extent;
use super::{Function, Places, Ptx, Words};
use crate::device::Gpu;
use crate::{Bool, Error, Result};

/// More blocks than fit at once even out the multiprocessors that get less of the memory's bandwidth.
const REDUCE_WAVES: u64 = 24;
/// Of the blocks that fit at once. Further ahead, a tile leaves the cache before it is read.
const LOOKAHEAD_PERCENT: u64 = 38;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Each,
    Reduce,
    ReduceLoosely,
    Scan { is_exclusive: bool },
    Select,
    Partition,
    ReduceRuns,
}

/// Stands in for the flags or the operator of a pass that has none.
#[derive(Clone, Copy)]
pub(super) struct Unused;

part!([] Unused);
reader!([] Unused => (Bool,), |_, _, _| { (false.into(),) }, |_, _, _| { vec!["0".to_owned()] });

// SAFETY: both bodies return the first input.
unsafe impl<T: Item> Function<(T, T)> for Unused {
    type Output = T;

    unsafe fn call(&self, inputs: (T, T)) -> T {
        inputs.0
    }

    fn emit(&self, _: &mut Ptx, inputs: Words) -> Words {
        inputs[..inputs.len() / 2].to_vec()
    }
}

/// What fills the holes.
#[derive(Clone, Copy)]
pub(super) struct Pass<R, K, F, I, W> {
    fault: u64,
    len: Length,
    reader: R,
    keep: K,
    function: F,
    initial: Start<I>,
    writer: W,
}

impl<T: Item, R, K, F, I: Item, W> Pass<R, K, F, I, W>
where
    R: Reader<Row = (T,)>,
    K: Reader<Row = (Bool,)>,
    F: Function<(T, T), Output = T>,
    W: Writer<T>,
{
    const WORDS: usize = size_of::<T>().div_ceil(4);

    /// The parts have been placed, and the writer takes every index that this kind of pass can give it.
    #[allow(clippy::too_many_arguments, reason = "they are the parts of the pass")]
    pub fn launch(
        gpu: &Gpu,
        kind: Kind,
        items: Extent<R>,
        keep: K,
        function: F,
        initial: Option<Start<I>>,
        writer: W,
        cell: Option<(u64, u64)>,
    ) -> Result<()> {
        const { assert!(Self::WORDS <= WIDTHS[WIDTHS.len() - 1].words, "an item may have at most 64 bytes") };
        let width = WIDTHS.iter().find(|width| width.words >= Self::WORDS).expect("the widest holds any item");
        let (first, kernel) = match kind {
            Kind::Each => (None, width.each),
            Kind::Reduce => (None, width.reduce),
            Kind::ReduceLoosely => (None, width.reduce_loosely),
            Kind::Scan { .. } => (None, width.scan),
            Kind::Select => (None, width.select),
            Kind::Partition => (Some(width.count), width.partition),
            Kind::ReduceRuns => (None, width.reduce_runs),
        };
        let own_items = match kind {
            Kind::Each | Kind::ReduceLoosely => kernel.items,
            // A short input is spread over a whole team of blocks, which then finish sooner.
            _ => {
                let spread = items.len.div_ceil((Chain::TEAM * THREADS).into());
                (spread.max(gpu.tuning("least_items").unwrap_or(1)) | 1).min(kernel.items.into()) as u32
            }
        };
        let tile = u64::from(THREADS * own_items);
        let tiles = items.len.div_ceil(tile);
        let resident = u64::from(kernel.resident * gpu.limits().multiprocessors);
        let blocks = match kind {
            // Even with no items, a count must be checked.
            Kind::Each | Kind::Scan { .. } => tiles.max(items.count.is_some().into()),
            Kind::Select | Kind::Partition | Kind::ReduceRuns => tiles.max(1),
            Kind::Reduce | Kind::ReduceLoosely => {
                tiles.clamp(1, gpu.tuning("waves").unwrap_or(REDUCE_WAVES) * resident)
            }
        };
        // The kernels number their warps in 32 bits.
        if blocks >= 1 << 28 {
            return Err(Error::Argument { argument: "items", reason: "they are too many for one launch" });
        }

        let fault = gpu.fault_word()?;
        let (chain, _words) = gpu.chain(Chain::words(blocks, kernel.chained_words))?;
        // SAFETY: the cells are arguments of the call and the fault word is the device's, so all outlive the launch. The
        // holes get the indices and values that the parts require, and the PTX depends on nothing but their
        // types and their variant.
        unsafe {
            let count = items.count.map_or(Global::EMPTY, |count| Global::new(count.address, CELL_WORDS));
            let len = Length { most: items.len, count, fault: Global::new(fault, 1) };
            let start = initial.unwrap_or(Start::value(I::zeroed()));
            let pass = Self { fault, len, reader: items.reader, keep, function, initial: start, writer };
            let args = Args {
                program: Program::new(pass, Self::run_hole),
                len,
                chain,
                cell: cell.map_or(Global::EMPTY, |(address, words)| Global::new(address, words)),
                lookahead: resident * gpu.tuning("lookahead").unwrap_or(LOOKAHEAD_PERCENT) / 100 * tile,
                items: own_items,
                has_initial: initial.is_some().into(),
                is_exclusive: matches!(kind, Kind::Scan { is_exclusive: true }).into(),
            };
            let id = (TypeId::of::<Self>(), Places::variant_of((items.reader, keep, function, writer)));
            first.into_iter().chain([kernel]).try_for_each(|Shaped { entry, shared_bytes, .. }| {
                let link = |skeleton: &str| pass.link(entry.name, width.words, skeleton);
                gpu.launch_linked(entry, (id, &link), blocks as u32, shared_bytes, args)
            })
        }
    }

    /// # Safety
    /// `state` is a copy of a pass, and a kernel of this module is calling.
    unsafe fn run_hole(state: *const u8, hole: u32, index: u64, [a, b]: [&[u32]; 2], out: &mut [u32; MOST_WORDS + 1]) {
        fn give<T: Pod>(value: T, out: &mut [u32]) {
            bytemuck::cast_slice_mut(out)[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        }
        let item = |words: &[u32]| bytemuck::pod_read_unaligned(&bytemuck::cast_slice(words)[..size_of::<T>()]);
        // SAFETY: the caller's promise.
        unsafe {
            let pass = &*state.cast::<Self>();
            let memory = Emulated(pass.len);
            match hole {
                LOAD => {
                    give(pass.reader.get(memory, index).0, out);
                    out[MOST_WORDS] = bool::from(pass.keep.get(memory, index).0).into();
                }
                COMBINE => give(pass.function.call((item(a), item(b))), out),
                // On the host, a load always tests for the ends.
                PREFETCH | NEIGHBOURS => {}
                INITIAL => give(pass.initial.get(memory, 0).0, out),
                _ => pass.writer.put(memory, index, item(a)),
            }
        }
    }

    fn link(&self, kernel: &'static str, width: usize, skeleton: &str) -> Result<String> {
        let mut ptx = Ptx::new(kernel, self, offset_of!(Self, fault));
        // Loading comes first, since the last two follow from it.
        let holes = [LOAD, COMBINE, STORE, INITIAL, PREFETCH, NEIGHBOURS]
            .map(|hole| (hole.to_string(), self.emit_hole(&mut ptx, hole, width)));
        let filling = |line: &str| {
            let number = line.strip_prefix("mov.b32 %hole, ")?.strip_suffix(";\n")?;
            holes.iter().find(|hole| hole.0 == number).map(|hole| hole.1.as_str())
        };
        let linked: String = skeleton.split_inclusive('\n').map(|line| filling(line).unwrap_or(line)).collect();
        ptx.finish(&linked)
    }

    fn emit_hole(&self, ptx: &mut Ptx, hole: u32, width: usize) -> String {
        let inputs =
            |ptx: &mut Ptx, first: usize| ptx.copy((first..first + Self::WORDS).map(|word| format!("%in{word}")));
        let index = &ptx.index();
        let mut flag = "0".to_owned();
        let value = match hole {
            LOAD => {
                put!(ptx, ".reg .pred %inside;\nsetp.ne.u32 %inside, %in0, 0;");
                let value = self.reader.emit(ptx, index);
                flag = self.keep.emit(ptx, index).remove(0);
                value
            }
            COMBINE => {
                let both = [inputs(ptx, 0), inputs(ptx, MOST_WORDS)].concat();
                self.function.emit(ptx, both)
            }
            PREFETCH => {
                ptx.prefetch(PREFETCHED as usize);
                return ptx.take();
            }
            NEIGHBOURS => {
                flag = u32::from(ptx.reads_neighbours).to_string();
                Words::new()
            }
            INITIAL => self.initial.emit(ptx, index),
            _ => {
                let item = inputs(ptx, 0);
                self.writer.emit(ptx, index, item);
                return ptx.take();
            }
        };
        for word in 0..width.max(value.len()) {
            put!(ptx, "mov.b32 %out{word}, {};", value.get(word).map_or("0", String::as_str));
        }
        put!(ptx, "mov.b32 %out{MOST_WORDS}, {flag};");
        ptx.take()
    }
}
