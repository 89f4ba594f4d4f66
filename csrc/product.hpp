// A sparse matrix times a dense one with any number of columns. Each row's sums stay in registers.
#pragma once

#include <cstdint>

#include "basics.hpp"
#include "pack.hpp"

namespace spinelearn {

template <class T>
struct SparseProduct {
    Offsets indptr;
    const int32_t* indices;
    const T* entries;
    const T* in;
    T* out;
    int64_t width;

    // Rows `first` to `last` of `out`, in as few stripes of columns as possible.
    void rows(int32_t first, int32_t last) const {
        [[maybe_unused]] FlushToZero flush;
        constexpr int LANES = 32 / sizeof(T);
        for (int64_t start = 0; start < width; start += 8 * LANES) {
            const int columns = int(width - start < 8 * LANES ? width - start : 8 * LANES);
            if (columns >= LANES) with_packs<LANES, 8>(first, last, start, columns);
            else if (columns >= 4) with_packs<4, 2>(first, last, start, columns);
            else if (columns >= 2) with_packs<2, 2>(first, last, start, columns);
            else with_packs<1, 1>(first, last, start, columns);
        }
    }

    // Cover the stripe by the fewest packs of W columns. The last may overlap the one before it.
    template <int W, int PACKS>
    void with_packs(int32_t first, int32_t last, int64_t start, int columns) const {
        if constexpr (PACKS > 1) {
            if (columns <= W * (PACKS - 1)) return with_packs<W, PACKS - 1>(first, last, start, columns);
        }
        const SparseProduct self = *this;  // a copy, which stores to `out` cannot change
        vectorised([=](int) {
            for (int32_t row = first; row < last; ++row) {
                Pack<T, W * (PACKS - 1)> body{};
                Pack<T, W> end{};
                for (int64_t e = self.indptr[row], stop = self.indptr[row + 1]; e < stop; ++e) {
                    const T* other = self.in + self.indices[e] * self.width + start;
                    body = body + decltype(body)::load(other) * self.entries[e];
                    end = end + decltype(end)::load(other + columns - W) * self.entries[e];
                }
                T* own = self.out + row * self.width + start;
                body.store(own);
                end.store(own + columns - W);
            }
        }, 0);
    }
};

}  // namespace spinelearn
