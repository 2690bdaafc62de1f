// CUB's histograms behind a C interface. `src/passes/peer.rs` loads them. `limit` is the number of bins.
#include <cub/device/device_histogram.cuh>

#include "pass.cuh"

#define EVEN(name, T, low, high) \
  PASS(histogram_even_##name, DeviceHistogram::HistogramEven, (T*)p->in, (int*)p->out, p->limit + 1, low, high, p->len)

EVEN(u32, uint32_t, 0u, UINT32_MAX)
EVEN(f32, float, 0.f, 1.f)
EVEN(u8, uint8_t, 0, 256)
PASS(histogram_edges_f32, DeviceHistogram::HistogramRange, (float*)p->in, (int*)p->out, p->limit + 1, (float*)p->values, p->len)
