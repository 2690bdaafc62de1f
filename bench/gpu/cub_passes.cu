// CUB's scans, reductions and selections behind a C interface. `src/passes/peer.rs` loads them.
#include <cub/device/device_partition.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "pass.cuh"

struct Below {
  uint32_t limit;
  __device__ bool operator()(uint32_t item) const { return item < limit; }
};

using u32 = uint32_t;

#define SUMS(name, T)                                                     \
  PASS(reduce_sum_##name, DeviceReduce::Sum, (T*)p->in, (T*)p->out, p->len) \
  PASS(inclusive_sum_##name, DeviceScan::InclusiveSum, (T*)p->in, (T*)p->out, p->len)

SUMS(i32, int)
SUMS(i64, long long)
SUMS(f32, float)
SUMS(f64, double)
PASS(select_if_u32, DeviceSelect::If, (u32*)p->in, (u32*)p->out, p->count, p->len, Below{p->limit})
PASS(partition_if_u32, DevicePartition::If, (u32*)p->in, (u32*)p->out, p->count, p->len, Below{p->limit})
PASS(unique_u32, DeviceSelect::Unique, (u32*)p->in, (u32*)p->out, p->count, p->len)
PASS(run_length_encode_u32, DeviceRunLengthEncode::Encode, (u32*)p->in, (u32*)p->out, (u32*)p->values_out, p->count, p->len)
PASS(reduce_by_key_u32_u32, DeviceReduce::ReduceByKey, (u32*)p->in, (u32*)p->out, (u32*)p->values, (u32*)p->values_out,
     p->count, cuda::std::plus<>{}, p->len)
