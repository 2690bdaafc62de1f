// CUB's radix sort behind a C interface, and a comparison of outputs on the device. `src/peer.rs` loads it.
// Every function that queues work takes the stream last and returns a cudaError_t.
#include <cub/device/device_radix_sort.cuh>
#include <cub/version.cuh>

#include <cstdint>

// Mirrored in src/peer.rs.
struct Sort {
  const void* keys;
  void* sorted_keys;
  const void* values;
  void* sorted_values;
  void* scratch;
  size_t scratch_bytes;  // Written, and nothing sorted, when `scratch` is null.
  uint32_t len;          // CUB is fastest with 32-bit counts.
  int32_t begin_bit;
  int32_t end_bit;
};

// Mirrored in src/peer.rs.
struct Difference {
  unsigned long long first;
  unsigned long long count;
};

namespace {

constexpr int BLOCKS = 2048, THREADS = 256;

struct Tally {
  Difference difference;
  unsigned long long negative_nans;
  unsigned long long negative_numbers;
};

__device__ Tally tally;

template <class Visit>
__device__ void for_each_index(uint64_t len, Visit visit) {
  for (uint64_t i = blockIdx.x * THREADS + threadIdx.x; i < len; i += BLOCKS * THREADS) visit(i);
}

__global__ void count_up(uint32_t* indices, uint64_t len) {
  for_each_index(len, [&](uint64_t i) { indices[i] = i; });
}

template <class Word>
constexpr Word SIGN = Word(1) << (8 * sizeof(Word) - 1);

template <class Word>
__global__ void count_negatives(const Word* floats, uint64_t len, Word infinity) {
  unsigned long long nans = 0, numbers = 0;
  for_each_index(len, [&](uint64_t i) {
    if (floats[i] & SIGN<Word>) ++((floats[i] ^ SIGN<Word>) > infinity ? nans : numbers);
  });
  if (nans) atomicAdd(&tally.negative_nans, nans);
  if (numbers) atomicAdd(&tally.negative_numbers, numbers);
}

// CUB puts NaNs with a set sign bit first and leaves zeros in input order; lanewise puts those NaNs last and -0.0
// before +0.0. For floats, CUB's output is read in lanewise's order, so that every bit is still compared.
template <class Word>
__global__ void find_differences(const Word* ours, const Word* cubs, uint64_t len, bool floats) {
  const uint64_t nans = tally.negative_nans, numbers = tally.negative_numbers;
  unsigned long long first = ~0ull, count = 0;
  for_each_index(len, [&](uint64_t i) {
    Word expected = cubs[i + nans < len ? i + nans : i + nans - len];
    if (floats && Word(expected << 1) == 0) expected = i < numbers ? SIGN<Word> : Word(0);
    if (ours[i] != expected && count++ == 0) first = i;
  });
  if (count) {
    atomicMin(&tally.difference.first, first);
    atomicAdd(&tally.difference.count, count);
  }
}

// `infinity` is its bits for floats, else zero.
template <class Word>
cudaError_t compare(const void* ours, const void* cubs, uint64_t len, Word infinity, Difference* out, cudaStream_t stream) {
  const Tally start{{~0ull, 0}, 0, 0};
  if (auto error = cudaMemcpyToSymbolAsync(tally, &start, sizeof start, 0, cudaMemcpyHostToDevice, stream)) return error;
  if (infinity) count_negatives<<<BLOCKS, THREADS, 0, stream>>>((const Word*)cubs, len, infinity);
  find_differences<<<BLOCKS, THREADS, 0, stream>>>((const Word*)ours, (const Word*)cubs, len, infinity != 0);
  if (auto error = cudaGetLastError()) return error;
  if (auto error = cudaMemcpyFromSymbolAsync(out, tally, sizeof *out, 0, cudaMemcpyDeviceToHost, stream)) return error;
  return cudaStreamSynchronize(stream);
}

template <class Key>
cudaError_t sort_keys(Sort& sort, cudaStream_t stream) {
  return cub::DeviceRadixSort::SortKeys(sort.scratch, sort.scratch_bytes, (const Key*)sort.keys, (Key*)sort.sorted_keys,
                                        sort.len, sort.begin_bit, sort.end_bit, stream);
}

template <class Key, class Value>
cudaError_t sort_pairs(Sort& sort, cudaStream_t stream) {
  return cub::DeviceRadixSort::SortPairs(sort.scratch, sort.scratch_bytes, (const Key*)sort.keys, (Key*)sort.sorted_keys,
                                         (const Value*)sort.values, (Value*)sort.sorted_values, sort.len,
                                         sort.begin_bit, sort.end_bit, stream);
}

}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))
#define SORT(types, ...) \
  EXPORT int peer_sort_##types(Sort* sort, cudaStream_t stream) { return __VA_ARGS__(*sort, stream); }

SORT(i8, sort_keys<int8_t>)
SORT(i16, sort_keys<int16_t>)
SORT(i32, sort_keys<int32_t>)
SORT(i64, sort_keys<long long>)
SORT(i128, sort_keys<__int128>)
SORT(f32, sort_keys<float>)
SORT(f64, sort_keys<double>)
SORT(u8_u32, sort_pairs<uint8_t, uint32_t>)
SORT(u16_u32, sort_pairs<uint16_t, uint32_t>)
SORT(u32_u32, sort_pairs<uint32_t, uint32_t>)
SORT(f32_u32, sort_pairs<float, uint32_t>)
SORT(u64_u32, sort_pairs<unsigned long long, uint32_t>)
SORT(u64_u64, sort_pairs<unsigned long long, unsigned long long>)

EXPORT int peer_version() { return CUB_VERSION; }

EXPORT const char* peer_error_text(int error) { return cudaGetErrorString(cudaError_t(error)); }

EXPORT int peer_count_up(uint32_t* indices, uint64_t len, cudaStream_t stream) {
  count_up<<<BLOCKS, THREADS, 0, stream>>>(indices, len);
  return cudaGetLastError();
}

// Waits for the stream.
EXPORT int peer_compare(const void* ours, const void* cubs, uint64_t len, uint32_t item_bytes, bool floats,
                        Difference* out, cudaStream_t stream) {
  switch (item_bytes) {
    case 1: return compare<uint8_t>(ours, cubs, len, 0, out, stream);
    case 2: return compare<uint16_t>(ours, cubs, len, 0, out, stream);
    case 4: return compare<uint32_t>(ours, cubs, len, floats ? 0xffu << 23 : 0, out, stream);
    case 8: return compare<uint64_t>(ours, cubs, len, floats ? 0x7ffull << 52 : 0, out, stream);
    case 16: return compare<unsigned __int128>(ours, cubs, len, 0, out, stream);
    default: return cudaErrorInvalidValue;
  }
}
