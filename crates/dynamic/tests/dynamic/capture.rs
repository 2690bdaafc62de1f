//! Calls inside a graph: one that a device records, and one that a caller captures on its own stream.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use lanewise::cudarc::driver::CudaContext;
use lanewise::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstream, CUstreamCaptureMode};
use lanewise::{Allocator, Buffer, Device};
use lanewise_dynamic::DType::*;
use lanewise_dynamic::{self as dynamic, Combiner, Order, Scan};

use crate::items::*;

const ROWS: usize = 40;

/// A chain of calls that take scratch, a chain and the fault word.
struct Pipeline([Held; 8]);

impl Pipeline {
    fn new(device: &Device) -> Self {
        let [items, sums, values, decoded] = [(); 4].map(|()| Held::room(device, F32, 3 * ROWS));
        let (lengths, greatest) = (Held::of(device, I32, &[0.0; 3 * ROWS]), Held::room(device, I64, ROWS));
        Self([items, sums, values, decoded, lengths, greatest, Held::room(device, U64, 1), Held::room(device, F64, 1)])
    }

    fn queue(&self, device: &Device) -> dynamic::Result {
        let [items, sums, values, decoded, lengths, greatest, count, total] = self.0.each_ref().map(|held| held.array);
        dynamic::sort(device, items, items, &Order { descending: true, bits: None, row_len: Some(3), segments: None })?;
        dynamic::scan(device, items, Combiner::Sum, Scan { row_len: Some(3), ..Scan::default() }, sums)?;
        dynamic::argmax(device, sums, Some(3), greatest)?;
        dynamic::fill(device, &[0; 4], lengths)?;
        dynamic::run_length_encode(device, sums, values, lengths, count)?;
        dynamic::run_length_decode(device, values, lengths, decoded, count)?;
        dynamic::reproducible_sum(device, decoded, total)
    }

    fn check_replays(&self, device: &Device, replay: impl Fn()) {
        let [items, .., greatest, _, total] = &self.0;
        for (row, index, sum) in [([1.0, 3.0, 2.0], 2.0, 14.0), ([0.0, 0.0, 5.0], 0.0, 15.0)] {
            dynamic::cast(device, Held::of(device, F64, &row.repeat(ROWS)).array, items.array).unwrap();
            device.synchronize().unwrap();
            replay();
            greatest.check(&[index; ROWS], row);
            total.check(&[sum * ROWS as f64], row);
        }
    }
}

#[test]
fn a_recorded_graph_keeps_its_scratch() {
    for device in &devices() {
        let pipeline = Pipeline::new(device);
        let queue = |device: &Device| {
            pipeline.queue(device).unwrap();
            Ok(())
        };
        let graph = device.capture(queue).unwrap();
        device.trim().unwrap();
        pipeline.check_replays(device, || graph.replay().unwrap());
    }
}

/// Hands out each byte of a buffer once, as a framework's pool for a graph may.
struct Arena(Buffer<u8>, AtomicU64);

// SAFETY: the blocks are aligned, and apart.
unsafe impl Allocator for Arena {
    fn allocate(&self, bytes: usize, _: CUstream) -> Option<u64> {
        let start = self.1.fetch_add(bytes.next_multiple_of(256) as u64, Ordering::Relaxed);
        (start as usize + bytes <= self.0.len()).then_some(self.0.address() + start)
    }

    unsafe fn free(&self, _: u64, _: usize, _: CUstream) {}
}

#[test]
#[ignore = "needs a GPU"]
fn a_devices_first_calls_can_be_in_a_callers_capture() {
    let (context, owner) = (CudaContext::new(0).unwrap(), Device::cuda(0).unwrap());
    let arena = Arc::new(Arena(owner.zeroed(8 << 20).unwrap(), AtomicU64::new(0)));
    for builder in [Device::builder().allocator(arena.clone()), Device::builder()] {
        let (stream, pipeline) = (context.new_stream().unwrap(), Pipeline::new(&owner));
        let device = builder.on_cudarc_stream(&stream).unwrap();
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        pipeline.queue(&device).unwrap();
        let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        let graph = stream.end_capture(flags).unwrap().unwrap();
        pipeline.check_replays(&owner, || graph.launch().map(|()| device.synchronize().unwrap()).unwrap());
    }
    assert!(arena.1.load(Ordering::Relaxed) > 0);
}
