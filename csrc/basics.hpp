// Offsets of either width, portable bit scans, memory hints, seeded random numbers and the clock that paces Ctrl-C checks.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#ifdef __linux__
#include <sys/mman.h>
#endif
#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace spinelearn {

#ifdef _MSC_VER
inline int lowest_bit(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return int(i); }
inline int highest_bit(uint64_t x) { unsigned long i; _BitScanReverse64(&i, x); return int(i); }
inline void prefetch(const void*) {}
#else
inline int lowest_bit(uint64_t x) { return __builtin_ctzll(x); }
inline int highest_bit(uint64_t x) { return 63 - __builtin_clzll(x); }
inline void prefetch(const void* address) { __builtin_prefetch(address); }
#endif

// A view of positions among a matrix's entries, such as `indptr`. They are stored in 32 bits where those suffice, as in
// SciPy, and are always read as 64. The test for the width is made once for a row, and always goes the same way.
struct Offsets {
    int32_t* int32 = nullptr;  // one of the two is set
    int64_t* int64 = nullptr;
    int64_t size = 0;

    int64_t operator[](int64_t i) const { return int32 ? int32[i] : int64[i]; }  // compilers favour the first branch
    const void* address(int64_t i) const { return int32 ? static_cast<void*>(int32 + i) : int64 + i; }
    void set(int64_t i, int64_t value) const {
        if (int32) int32[i] = int32_t(value);
        else int64[i] = value;
    }
};

// `yes` if `condition` else `no`, without a branch to mispredict.
inline int32_t choose(bool condition, int32_t yes, int32_t no) { return no ^ ((yes ^ no) & -int32_t(condition)); }

inline uint64_t bits_of(double x) { uint64_t bits; std::memcpy(&bits, &x, 8); return bits; }
inline double from_bits(uint64_t bits) { double x; std::memcpy(&x, &bits, 8); return x; }

// The SplitMix64 finaliser: a bijection whose outputs look independent.
inline uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

struct Random {
    uint64_t state;
    explicit Random(uint64_t seed = 0) : state(mix(seed)) {}
    uint64_t next() { return mix(state += 0x9e3779b97f4a7c15ULL); }
    double uniform() { return double(int64_t(next() >> 11)) * 0x1p-53; }                // in [0, 1)
    int32_t below(int32_t n) { return int32_t(((next() >> 32) * uint64_t(n)) >> 32); }  // in [0, n)
};

// Ask for huge pages under a large allocation, as NumPy does: faulting in small ones takes longer than filling them.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
    const size_t offset = reinterpret_cast<uintptr_t>(memory) % 4096;
    if (size >= size_t(1) << 21) madvise(static_cast<char*>(memory) - offset, size + offset, MADV_HUGEPAGE);
#endif
}

// True at most once every 50 ms in each thread.
inline bool signal_check_due() {
    static thread_local std::chrono::steady_clock::time_point last;
    const auto now = std::chrono::steady_clock::now();
    if (now - last < std::chrono::milliseconds(50)) return false;
    last = now;
    return true;
}

}  // namespace spinelearn
