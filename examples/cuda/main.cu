// Swaps CUB's calls for lanewise's on the program's own stream, and checks that they agree.

#include <cuda_runtime.h>
#include <lanewise.h>

#include <cstdio>
#include <cstdlib>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <fstream>
#include <random>
#include <sstream>
#include <vector>

#include "operators.cu"

constexpr size_t COUNT = 1 << 24;

static void require(bool holds, const char *message) {
    if (!holds) {
        std::fprintf(stderr, "failed: %s\n", message);
        std::exit(EXIT_FAILURE);
    }
}

static void check(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorString(error)); }
static void check(lanewise_status status) { require(status == LANEWISE_OK, lanewise_last_error()); }

// COUNT items in the GPU's memory.
template <class T> struct Items {
    T *data;

    Items() { check(cudaMalloc(&data, COUNT * sizeof(T))); }
    Items(const Items &) = delete;
    ~Items() { cudaFree(data); }

    lanewise_array as(lanewise_dtype dtype) const { return lanewise_on_device(data, COUNT, dtype); }

    void randomise(unsigned seed, cudaStream_t stream) {
        std::mt19937 random(seed);
        std::vector<unsigned> words(COUNT * sizeof(T) / sizeof(unsigned));
        // Odd, so that products never reach zero.
        for (unsigned &word : words) word = random() | 1;
        check(cudaMemcpyAsync(data, words.data(), COUNT * sizeof(T), cudaMemcpyHostToDevice, stream));
        check(cudaStreamSynchronize(stream));
    }

    std::vector<char> bytes(cudaStream_t stream) const {
        std::vector<char> bytes(COUNT * sizeof(T));
        check(cudaMemcpyAsync(bytes.data(), data, bytes.size(), cudaMemcpyDeviceToHost, stream));
        check(cudaStreamSynchronize(stream));
        return bytes;
    }
};

// CUB is called twice: to ask how much scratch it needs, and with that scratch.
template <class Call> static void with_scratch(cudaStream_t stream, Call call) {
    void *scratch = nullptr;
    size_t bytes = 0;
    check(call(scratch, bytes));
    check(cudaMallocAsync(&scratch, bytes, stream));
    check(call(scratch, bytes));
    check(cudaFreeAsync(scratch, stream));
}

static void sort_pairs(const lanewise_device *device, cudaStream_t stream) {
    Items<int> keys, cub_keys, our_keys;
    Items<unsigned> values, cub_values, our_values;
    values.randomise(0, stream);
    auto ours = [&] {
        check(lanewise_sort_pairs(device, keys.as(LANEWISE_I32), values.as(LANEWISE_U32), our_keys.as(LANEWISE_I32),
                                  our_values.as(LANEWISE_U32), nullptr));
    };
    auto agrees = [&] {
        with_scratch(stream, [&](void *scratch, size_t &bytes) {
            return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys.data, cub_keys.data, values.data,
                                                   cub_values.data, COUNT, 0, 32, stream);
        });
        return our_keys.bytes(stream) == cub_keys.bytes(stream) && our_values.bytes(stream) == cub_values.bytes(stream);
    };

    // Even a device's first call can be captured.
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    ours();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&replay, graph));
    for (unsigned seed : {1, 2}) {
        keys.randomise(seed, stream);
        check(cudaGraphLaunch(replay, stream));
        require(agrees(), "the captured sort differs from CUB's");
    }
    check(cudaGraphExecDestroy(replay));
    check(cudaGraphDestroy(graph));

    keys.randomise(3, stream);
    ours();
    require(agrees(), "the sort differs from CUB's");
    std::puts("sort_pairs agrees with CUB, called and captured");
}

struct Compose {
    __device__ Affine operator()(Affine f, Affine g) const { return compose(f, g); }
};

static void scan(const lanewise_device *device, cudaStream_t stream, const std::string &ptx) {
    const lanewise_dtype affine = LANEWISE_STRUCT(sizeof(Affine));
    lanewise_operator_definition definition = {};
    definition.inputs[0] = definition.inputs[1] = definition.output = affine;
    definition.ptx = ptx.c_str();
    definition.name = "compose";
    lanewise_operator *op;
    check(lanewise_operator_create(&definition, &op));

    Items<Affine> maps, cub_totals, our_totals;
    maps.randomise(4, stream);
    check(lanewise_scan(device, maps.as(affine), op, our_totals.as(affine), nullptr));
    lanewise_operator_destroy(op);
    with_scratch(stream, [&](void *scratch, size_t &bytes) {
        return cub::DeviceScan::InclusiveScan(scratch, bytes, maps.data, cub_totals.data, Compose{}, COUNT, stream);
    });
    require(our_totals.bytes(stream) == cub_totals.bytes(stream), "the scan differs from CUB's");
    std::puts("a scan with a PTX operator agrees with CUB");
}

int main(int count, char **arguments) {
    std::stringstream ptx;
    require(count == 2 && ptx << std::ifstream(arguments[1]).rdbuf(), "give the path of operators.ptx");

    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    // Optional: scratch from the runtime's pool, which the program already uses.
    lanewise_allocator allocator = {
        [](void *, size_t bytes, void *stream) {
            void *data;
            return cudaMallocAsync(&data, bytes, cudaStream_t(stream)) == cudaSuccess ? data : nullptr;
        },
        [](void *, void *data, size_t, void *stream) { cudaFreeAsync(data, cudaStream_t(stream)); },
        nullptr,
    };
    lanewise_device *device;
    check(lanewise_device_on_stream(0, stream, &allocator, &device));

    sort_pairs(device, stream);
    scan(device, stream, ptx.str());

    check(lanewise_synchronize(device));
    lanewise_device_destroy(device);
    check(cudaStreamDestroy(stream));
}
