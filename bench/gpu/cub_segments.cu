// CUB's segmented calls behind a C interface. `src/passes/peer.rs` loads them.
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "pass.cuh"

using u32 = uint32_t;

// The offsets come as the values, and the number of segments as the limit.
#define SEGMENTS (int)p->limit, (int*)p->values, (int*)p->values + 1

PASS(segmented_sort_keys_u32, DeviceSegmentedSort::SortKeys, (u32*)p->in, (u32*)p->out, p->len, SEGMENTS)
PASS(segmented_reduce_sum_u32, DeviceSegmentedReduce::Sum, (u32*)p->in, (u32*)p->out, SEGMENTS)
