// Operators as a C++ caller would write them. To make operators.ptx:
//     nvcc -ptx -rdc=true -arch=sm_75 operators.cu

#include <cassert>

struct Affine { unsigned scale, shift; };
struct Colour { unsigned char red, green, blue; };
struct Wide { unsigned long long words[8]; };

__constant__ int digits[4] = {3, 1, 4, 1};

static __device__ __noinline__ int digit(int x) {
    assert(x >= 0);
    return digits[x & 3];
}

static __device__ __noinline__ int two_digits(int x) { return 10 * digit(x >> 2) + digit(x); }

extern "C" {
// These are pasted.
__device__ float add(float a, float b) { return a + b; }
__device__ Affine compose(Affine f, Affine g) { return {f.scale * g.scale, f.shift * g.scale + g.shift}; }
__device__ bool above(signed char x, long long limit) { return x > limit; }
__device__ double scaled(short x, double factor) { return x * factor; }
__device__ __int128 add_long(__int128 a, __int128 b) { return a + b; }
__device__ int look_up(int x) { return digits[x & 3]; }

__device__ short lesser(short a, short b) {
    if (a == 77 || b == 77) __trap();
    return a < b ? a : b;
}

__device__ Colour mix(Colour a, Colour b) {
    return {(unsigned char)(a.red + b.red), a.green, b.blue};
}

// These stay calls.
__device__ int spell(int x) { return two_digits(x); }
__device__ Colour mix_apart(Colour a, Colour b) { return digit(a.red) ? mix(a, b) : a; }
__device__ bool above_apart(signed char x, long long limit) { return digit(0) * x > 3 * limit; }

__device__ Wide add_wide(Wide a, Wide b) {
    for (int i = 0; i < 8; i++) a.words[i] += b.words[i] * digit(1);
    return a;
}
}
