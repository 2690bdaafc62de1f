// The C interface of every pass and histogram.
#pragma once

#include <cstdint>

// Mirrored in src/passes/peer.rs.
struct Pass {
  void* in;
  void* values;
  void* out;
  void* values_out;
  int* count;
  void* scratch;
  size_t scratch_bytes;
  int len;
  uint32_t limit;
};

#define PASS(name, call, ...)                                                                        \
  extern "C" __attribute__((visibility("default"))) int peer_##name(Pass* p, cudaStream_t stream) { \
    return cub::call(p->scratch, p->scratch_bytes, __VA_ARGS__, stream);                            \
  }
