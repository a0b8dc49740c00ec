// CUB's device-wide algorithms behind one C signature, for bench/src/peer/cub.rs. `cargo xtask bench` builds it.
//
// Each is CUB's fastest form: counts and offsets have 32 bits, and a sort may end in either of two buffers.

#include <cstdint>

#include <cub/device/device_copy.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_memcpy.cuh>
#include <cub/device/device_merge.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

// An item of 16 bytes, which is added field by field.
struct alignas(16) Pair {
    u64 x, y;
    __host__ __device__ Pair operator+(Pair other) const { return {x + other.x, y + other.y}; }
};

// `Call` in bench/src/peer/cub.rs.
struct Call {
    void* scratch;  // If it is null, the call only sets `bytes`.
    std::size_t bytes;
    cudaStream_t stream;
    void* buffers[5];
    int items;
    int segments;
    int in_spare;  // Set by a sort whose result is in the spare buffers.

    template <class T>
    T* at(int index) const {
        return static_cast<T*>(buffers[index]);
    }
};

#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT extern "C" __attribute__((visibility("default")))
#endif

EXPORT int shim_cub_version() { return CUB_VERSION; }

EXPORT const char* shim_error_text(cudaError_t error) { return cudaGetErrorString(error); }

// Each algorithm's comment names its buffers.
#define ALGORITHM(name) EXPORT cudaError_t shim_##name(Call& c)

// A template's entry points end in the size of an item.
#define NUMBERS(name)                            \
    ALGORITHM(name##_1) { return name<u8>(c); }  \
    ALGORITHM(name##_2) { return name<u16>(c); } \
    ALGORITHM(name##_4) { return name<u32>(c); } \
    ALGORITHM(name##_8) { return name<u64>(c); }
#define NUMBERS_AND_PAIRS(name) NUMBERS(name) ALGORITHM(name##_16) { return name<Pair>(c); }

// Items, sum.
template <class T>
static cudaError_t sum(Call& c) {
    return cub::DeviceReduce::Sum(c.scratch, c.bytes, c.at<T>(0), c.at<T>(1), c.items, c.stream);
}
NUMBERS_AND_PAIRS(sum)
ALGORITHM(sum_floats) { return sum<float>(c); }

// Items, greatest item, its index.
ALGORITHM(argmax) {
    return cub::DeviceReduce::ArgMax(
        c.scratch, c.bytes, c.at<float>(0), c.at<float>(1), c.at<std::int64_t>(2), c.items, c.stream);
}

// Items, sums.
template <class T>
static cudaError_t exclusive_sum(Call& c) {
    return cub::DeviceScan::ExclusiveSum(c.scratch, c.bytes, c.at<T>(0), c.at<T>(1), c.items, c.stream);
}
NUMBERS_AND_PAIRS(exclusive_sum)

struct IsOdd {
    template <class T>
    __device__ bool operator()(T item) const { return item & 1; }
    __device__ bool operator()(Pair item) const { return item.x & 1; }
};

// Items, those kept, their count.
template <class T>
static cudaError_t select_odd(Call& c) {
    return cub::DeviceSelect::If(c.scratch, c.bytes, c.at<T>(0), c.at<T>(1), c.at<int>(2), c.items, IsOdd{}, c.stream);
}
NUMBERS_AND_PAIRS(select_odd)

// Keys, values, each run's key, its sum, the count of runs.
ALGORITHM(sum_by_key) {
    return cub::DeviceReduce::ReduceByKey(
        c.scratch, c.bytes, c.at<u32>(0), c.at<u32>(2), c.at<float>(1), c.at<float>(3), c.at<int>(4),
        cuda::std::plus<>{}, c.items, c.stream);
}

// Items, each run's item, its length, the count of runs.
ALGORITHM(run_length_encode) {
    return cub::DeviceRunLengthEncode::Encode(
        c.scratch, c.bytes, c.at<u32>(0), c.at<u32>(1), c.at<int>(2), c.at<int>(3), c.items, c.stream);
}

// Bytes, 256 counts.
ALGORITHM(histogram) {
    return cub::DeviceHistogram::HistogramEven(
        c.scratch, c.bytes, c.at<u8>(0), c.at<u32>(1), 257, 0, 256, c.items, c.stream);
}

// Keys, spare keys.
template <class Key>
static cudaError_t sort(Call& c) {
    cub::DoubleBuffer<Key> keys(c.at<Key>(0), c.at<Key>(1));
    auto error = cub::DeviceRadixSort::SortKeys(c.scratch, c.bytes, keys, c.items, 0, 8 * sizeof(Key), c.stream);
    c.in_spare = keys.selector;
    return error;
}
NUMBERS(sort)

// Keys, spare keys, values, spare values.
template <class T>
static cudaError_t sort_pairs(Call& c) {
    cub::DoubleBuffer<T> keys(c.at<T>(0), c.at<T>(1)), values(c.at<T>(2), c.at<T>(3));
    auto error = cub::DeviceRadixSort::SortPairs(c.scratch, c.bytes, keys, values, c.items, 0, 8 * sizeof(T), c.stream);
    c.in_spare = keys.selector;
    return error;
}
ALGORITHM(sort_pairs_4) { return sort_pairs<u32>(c); }
ALGORITHM(sort_pairs_8) { return sort_pairs<u64>(c); }

// Keys.
ALGORITHM(merge_sort) {
    return cub::DeviceMergeSort::SortKeys(c.scratch, c.bytes, c.at<u32>(0), c.items, cuda::std::less<u32>{}, c.stream);
}

// Keys, as many other keys, all of them.
ALGORITHM(merge) {
    return cub::DeviceMerge::MergeKeys(
        c.scratch, c.bytes, c.at<u32>(0), c.items, c.at<u32>(1), c.items, c.at<u32>(2), cuda::std::less<u32>{}, c.stream);
}

// Items, offsets, sums.
ALGORITHM(sum_segments) {
    return cub::DeviceSegmentedReduce::Sum(
        c.scratch, c.bytes, c.at<float>(0), c.at<float>(2), c.segments, c.at<int>(1), c.at<int>(1) + 1, c.stream);
}

// Keys, spare keys, offsets.
ALGORITHM(sort_segments) {
    cub::DoubleBuffer<u32> keys(c.at<u32>(0), c.at<u32>(1));
    auto error = cub::DeviceSegmentedSort::SortKeys(
        c.scratch, c.bytes, keys, c.items, c.segments, c.at<int>(2), c.at<int>(2) + 1, c.stream);
    c.in_spare = keys.selector;
    return error;
}

struct Start {
    u32* items;
    const u32* offsets;
    __host__ __device__ u32* operator()(int range) const { return items + offsets[range]; }
};

template <u32 UNITS_IN_ITEM>
struct Length {
    const u32* offsets;
    __host__ __device__ u32 operator()(int range) const { return UNITS_IN_ITEM * (offsets[range + 1] - offsets[range]); }
};

template <class Function>
static auto of_each_range(Function function) {
    return thrust::make_transform_iterator(thrust::make_counting_iterator(0), function);
}

// Items, offsets, each range's place in the output, output. CUB has two calls for this: by items, and by bytes.
ALGORITHM(copy_ranges) {
    auto from = of_each_range(Start{c.at<u32>(0), c.at<u32>(1)}), to = of_each_range(Start{c.at<u32>(3), c.at<u32>(2)});
    return cub::DeviceCopy::Batched(
        c.scratch, c.bytes, from, to, of_each_range(Length<1>{c.at<u32>(1)}), c.segments, c.stream);
}

ALGORITHM(memcpy_ranges) {
    auto from = of_each_range(Start{c.at<u32>(0), c.at<u32>(1)}), to = of_each_range(Start{c.at<u32>(3), c.at<u32>(2)});
    return cub::DeviceMemcpy::Batched(
        c.scratch, c.bytes, from, to, of_each_range(Length<sizeof(u32)>{c.at<u32>(1)}), c.segments, c.stream);
}
