//! Work in flight: streams, threads, graphs, and a caller's own CUDA objects.

use lanewise::Device;
use lanewise::cudarc::driver::CudaContext;
use lanewise::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use lanewise::samples::{self, Shape};

use crate::devices::{self, sized};
use crate::memory::input_and_sorted;

#[test]
fn a_buffer_moves_between_streams_in_order() {
    for device in devices::plain() {
        let (input, sorted) = input_and_sorted(sized(&device, 500, 2_000_000));
        let other = device.new_stream().unwrap();
        let (mut keys, mut out) = (device.upload(&input).unwrap(), other.zeroed::<i64>(input.len()).unwrap());
        device.sort(&mut keys).unwrap();
        other.copy(&keys, &mut out).unwrap();
        drop(keys);
        // It would reuse the dropped buffer, were that freed too early.
        let _zeros = device.zeroed::<i64>(input.len()).unwrap();
        device.wait_for(&other.record_event().unwrap()).unwrap();
        assert!(out.to_vec().unwrap() == sorted, "{device}");
    }
}

#[test]
fn threads_share_a_device() {
    for device in &devices::plain() {
        std::thread::scope(|scope| {
            for thread in 0..4 {
                scope.spawn(move || {
                    let (input, sorted) = input_and_sorted(sized(device, 500, 200_000) + thread);
                    for _ in 0..3 {
                        let mut keys = device.upload(&input).unwrap();
                        device.sort(&mut keys).unwrap();
                        assert!(keys.to_vec().unwrap() == sorted, "{device}");
                    }
                });
            }
        });
    }
}

#[test]
fn a_graph_sorts_new_keys_on_every_path() {
    let tuned = lanewise::SMALL_THRESHOLDS.iter().flat_map(|tuning| devices::tuned(tuning));
    for device in devices::plain().into_iter().chain(tuned) {
        let len = sized(&device, 700, 50_000);
        let mut keys = device.zeroed::<u32>(len).unwrap();
        let graph = device.capture(|device| device.sort(&mut keys)).unwrap();
        for shape in [Shape::Uniform, Shape::Zipf] {
            let mut input: Vec<u32> = samples::vector(len, shape, 1);
            device.copy(&input, &mut keys).unwrap();
            graph.replay().unwrap();
            input.sort_unstable();
            assert!(keys.to_vec().unwrap() == input, "{device}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_callers_stream_slices_and_capture_work() {
    let context = CudaContext::new(0).unwrap();
    // SAFETY: everything here happens on one stream.
    unsafe { context.disable_event_tracking() };
    let stream = context.new_stream().unwrap();
    let device = Device::builder().on_cudarc_stream(&stream).unwrap();
    let (input, sorted) = input_and_sorted(300_000);
    let mut keys = stream.clone_htod(&input).unwrap();
    device.sort(&mut keys).unwrap();
    assert!(stream.clone_dtoh(&keys).unwrap() == sorted);

    device.trim().unwrap();
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
    device.sort(&mut keys).unwrap();
    let graph =
        stream.end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH).unwrap().unwrap();
    for _ in 0..2 {
        stream.memcpy_htod(&input, &mut keys).unwrap();
        graph.launch().unwrap();
        assert!(stream.clone_dtoh(&keys).unwrap() == sorted);
    }
}
