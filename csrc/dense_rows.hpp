// The rows of a matrix of any stored precision, widened to double one at a time.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "basics.hpp"
#include "instructions.hpp"

namespace spinelearn {

// IEEE binary16. Its bits, moved to their places in a float, give the value over 2^112.
struct Half {
    uint16_t bits;

    operator double() const {
        const uint32_t infinite = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
        const uint32_t moved = uint32_t(bits & 0x8000) << 16 | uint32_t(bits & 0x7fff) << 13 | infinite;
        float value;
        std::memcpy(&value, &moved, sizeof value);
        return value * 0x1p112f;
    }
};

// The sum of term(c) for c below `count`, in an order that SIMD registers can follow.
template <class Term>
double sum_of(int64_t count, const Term& term) {
    constexpr int LANES = 16;
    double lanes[LANES] = {};
    int64_t c = 0;
    for (; c + LANES <= count; c += LANES) {
        SPINELEARN_VECTORISE
        for (int lane = 0; lane < LANES; ++lane) lanes[lane] += term(c + lane);
    }
    double sum = 0;
    if (c > 0) {
        for (int width = LANES / 2; width > 0; width /= 2)
            for (int lane = 0; lane < width; ++lane) lanes[lane] += lanes[lane + width];
        sum = lanes[0];
    }
    for (; c < count; ++c) sum += term(c);
    return sum;
}

// Row i stands for its stored numbers times factors[i].
struct DenseRows {
    const uint8_t* bytes;
    int64_t item_size;  // 1 is uint8, 2 is float16, 4 is float32 and 8 is float64
    int64_t dimension;
    const double* factors;

    // Call body(the stored numbers of a row).
    template <class Body>
    void with_row(int64_t row, const Body& body) const {
        const uint8_t* start = bytes + row * dimension * item_size;
        with_instructions([&](auto) {
            if (item_size == 1) body(start);
            else if (item_size == 2) body(reinterpret_cast<const Half*>(start));
            else if (item_size == 4) body(reinterpret_cast<const float*>(start));
            else body(reinterpret_cast<const double*>(start));
        });
    }

    void prefetch_row(int64_t row) const {
        const int64_t size = dimension * item_size;
        for (int64_t offset = 0; offset < std::min<int64_t>(size, 512); offset += 64)
            prefetch(bytes + row * size + offset);
    }

    void read(int64_t row, double* buffer) const {
        with_row(row, [=, factor = factors[row], count = dimension](auto stored) {
            for (int64_t c = 0; c < count; ++c) buffer[c] = double(stored[c]) * factor;
        });
    }

    // (row - origin) * scale
    template <class Real>
    void read_moved(int64_t row, const double* origin, double scale, Real* moved) const {
        with_row(row, [=, factor = factors[row], count = dimension](auto stored) {
            for (int64_t c = 0; c < count; ++c) moved[c] = Real((double(stored[c]) * factor - origin[c]) * scale);
        });
    }

    double squared_distance(int64_t row, const double* point) const {
        double sum;
        with_row(row, [&, factor = factors[row]](auto stored) {
            sum = sum_of(dimension, [=](int64_t c) {
                const double difference = double(stored[c]) * factor - point[c];
                return difference * difference;
            });
        });
        return sum;
    }

    // The stored row's squared norm, its dot product with `direction`, and how many of its numbers are not zero.
    void summarise(int64_t row, const double* direction, double* summary) const {
        with_row(row, [=, count = dimension](auto stored) {
            summary[0] = sum_of(count, [=](int64_t c) { return double(stored[c]) * double(stored[c]); });
            summary[1] = sum_of(count, [=](int64_t c) { return double(stored[c]) * direction[c]; });
            int64_t nonzero = 0;
            for (int64_t c = 0; c < count; ++c) nonzero += double(stored[c]) != 0;
            summary[2] = double(nonzero);
        });
    }
};

}  // namespace spinelearn
