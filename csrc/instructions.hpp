// Dot products of integer vectors in each instruction set, and the choice among those at run time.
// The products are exact, so every instruction set gives the same result.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#if defined(__GNUC__) && defined(__x86_64__)
#include <immintrin.h>
#define SPINELEARN_X86_DISPATCH
#endif

// Before a short inner loop, which GCC would otherwise unroll into scalar code.
#ifdef __GNUC__
#define SPINELEARN_VECTORISE _Pragma("GCC unroll 1")
#else
#define SPINELEARN_VECTORISE
#endif

namespace spinelearn {

constexpr int TILE_QUERIES = 8;
constexpr int PANEL_POINTS = 32;
using Tile = int32_t[TILE_QUERIES][PANEL_POINTS];

// A panel holds its points one after the other.
struct Portable {
    static constexpr bool MULTIPLIES_BYTES = false;

    static void pack(const int16_t* const* points, int64_t dimension, int16_t* panel) {
        for (int j = 0; j < PANEL_POINTS; ++j) std::copy_n(points[j], dimension, panel + j * dimension);
    }

    static void multiply(const int16_t* const* queries, const int16_t* panel, int64_t dimension, Tile& dots) {
        for (int j = 0; j < PANEL_POINTS; ++j) {
            const int16_t* point = panel + j * dimension;
            int32_t sums[TILE_QUERIES] = {};
            for (int64_t c = 0; c < dimension; ++c)
                for (int i = 0; i < TILE_QUERIES; ++i) sums[i] += queries[i][c] * point[c];
            for (int i = 0; i < TILE_QUERIES; ++i) dots[i][j] = sums[i];
        }
    }

    // Bit j says whether distances[j] is at most limits[j] or `limit`.
    static uint32_t within(const float* distances, const float* limits, float limit) {
        int any = 0;
        for (int j = 0; j < PANEL_POINTS; ++j) any |= (distances[j] <= limits[j]) | (distances[j] <= limit);
        uint32_t mask = 0;
        for (int j = 0; any && j < PANEL_POINTS; ++j) mask |= uint32_t(distances[j] <= std::max(limits[j], limit)) << j;
        return mask;
    }
};

#ifdef SPINELEARN_X86_DISPATCH
#define SPINELEARN_FOR_AVX2 __attribute__((target("avx2,fma")))
#define SPINELEARN_FOR_AVX512 __attribute__((target("avx2,fma,avx512f,avx512bw,avx512vl,avx512dq,avx512vnni")))
#define SPINELEARN_UNROLL _Pragma("GCC unroll 16")  // so that an array of sums stays in registers

// A panel holds the first two coordinates of all its points, then the next two, and so on.
struct Interleaved {
    static void pack(const int16_t* const* points, int64_t dimension, int16_t* panel) {
        for (int64_t c = 0; c < dimension; c += 2)
            for (int j = 0; j < PANEL_POINTS; ++j) std::memcpy(panel + c * PANEL_POINTS + 2 * j, points[j] + c, 4);
    }

    static int32_t pair_at(const int16_t* coordinates) {
        int32_t pair;
        std::memcpy(&pair, coordinates, sizeof pair);
        return pair;
    }
};

struct Avx2 : Interleaved {
    static constexpr bool MULTIPLIES_BYTES = false;

    SPINELEARN_FOR_AVX2 __attribute__((noinline))
    static void multiply(const int16_t* const* queries, const int16_t* panel, int64_t dimension, Tile& dots) {
        for (int first = 0; first < TILE_QUERIES; first += 2) {
            __m256i sums[8];  // of two queries
            SPINELEARN_UNROLL
            for (int s = 0; s < 8; ++s) sums[s] = _mm256_setzero_si256();
            for (int64_t c = 0; c < dimension; c += 2) {
                const __m256i* points = reinterpret_cast<const __m256i*>(panel + c * PANEL_POINTS);
                SPINELEARN_UNROLL
                for (int s = 0; s < 8; ++s) {
                    const __m256i query = _mm256_set1_epi32(pair_at(queries[first + s / 4] + c));
                    sums[s] = _mm256_add_epi32(sums[s], _mm256_madd_epi16(points[s % 4], query));
                }
            }
            SPINELEARN_UNROLL
            for (int s = 0; s < 8; ++s) _mm256_storeu_si256((__m256i*)&dots[first + s / 4][s % 4 * 8], sums[s]);
        }
    }

    SPINELEARN_FOR_AVX2
    static uint32_t within(const float* distances, const float* limits, float limit) {
        uint32_t mask = 0;
        for (int j = 0; j < PANEL_POINTS; j += 8) {
            const __m256 larger = _mm256_max_ps(_mm256_loadu_ps(limits + j), _mm256_set1_ps(limit));
            const __m256 near = _mm256_cmp_ps(_mm256_loadu_ps(distances + j), larger, _CMP_LE_OQ);
            mask |= uint32_t(_mm256_movemask_ps(near)) << j;
        }
        return mask;
    }
};

struct Avx512 : Interleaved {
    static constexpr bool MULTIPLIES_BYTES = true;

    // Add the products within each 32 bits to `sum`. Given the intrinsics, GCC 12 copies every sum in every step.
    template <bool BYTES>
    SPINELEARN_FOR_AVX512 static __m512i accumulate(__m512i sum, __m512i points, __m512i query) {
        if constexpr (BYTES) __asm__("vpdpbusd %1, %2, %0" : "+v"(sum) : "v"(points), "v"(query));
        else __asm__("vpdpwssd %1, %2, %0" : "+v"(sum) : "v"(points), "v"(query));
        return sum;
    }

    // With BYTES, each 16 bits hold two coordinates, unsigned in the queries and signed in the panel.
    template <bool BYTES = false>
    SPINELEARN_FOR_AVX512 __attribute__((noinline))
    static void multiply(const int16_t* const* queries, const int16_t* panel, int64_t dimension, Tile& dots) {
        __m512i sums[16];  // two for each query
        SPINELEARN_UNROLL
        for (int s = 0; s < 16; ++s) sums[s] = _mm512_setzero_si512();
        int64_t c = 0;
        do {
            SPINELEARN_UNROLL
            for (int s = 0; s < 16; ++s) {
                const __m512i points = _mm512_load_si512(panel + (c + s % 2) * PANEL_POINTS);
                sums[s] = accumulate<BYTES>(sums[s], points, _mm512_set1_epi32(pair_at(queries[s / 2] + c)));
            }
        } while ((c += 2) < dimension);
        SPINELEARN_UNROLL
        for (int s = 0; s < 16; ++s) _mm512_storeu_si512(&dots[s / 2][s % 2 * 16], sums[s]);
    }

    SPINELEARN_FOR_AVX512
    static uint32_t within(const float* distances, const float* limits, float limit) {
        uint32_t mask = 0;
        for (int j = 0; j < PANEL_POINTS; j += 16) {
            const __m512 larger = _mm512_max_ps(_mm512_loadu_ps(limits + j), _mm512_set1_ps(limit));
            mask |= uint32_t(_mm512_cmp_ps_mask(_mm512_loadu_ps(distances + j), larger, _CMP_LE_OQ)) << j;
        }
        return mask;
    }
};

template <class Body>
SPINELEARN_FOR_AVX2 __attribute__((flatten)) void compiled_for_avx2(const Body& body) { body(Avx2{}); }

template <class Body>
SPINELEARN_FOR_AVX512 __attribute__((flatten)) void compiled_for_avx512(const Body& body) { body(Avx512{}); }

// 0 is portable code, 1 is AVX2 and 2 is AVX-512 with VNNI.
inline int supported_instructions() {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
    const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vnni");
    return avx512 ? 2 : 1;
}

inline int best_instructions(int most) {
    static const int supported = supported_instructions();
    return std::min(supported, most);
}

// Call body(instruction set), compiled for the best set up to `most` that this processor has.
template <class Body>
void with_instructions(const Body& body, int most = 2) {
    const int best = best_instructions(most);
    best == 2 ? compiled_for_avx512(body) : best == 1 ? compiled_for_avx2(body) : body(Portable{});
}
#else
inline int best_instructions(int) { return 0; }

template <class Body>
void with_instructions(const Body& body, int = 0) { body(Portable{}); }
#endif

}  // namespace spinelearn
