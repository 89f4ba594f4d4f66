// Points as 8-bit or 16-bit integers, and the comparison of many queries with many points.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <vector>

#include "basics.hpp"
#include "dense_rows.hpp"
#include "instructions.hpp"
#include "shortlists.hpp"

namespace spinelearn {

// Point i is about steps[i] times its codes. Those are 16-bit integers whose norm is about 2^15 at most, so that dot
// products fit 32 bits, or, if `narrow`, 8-bit integers plus 128.
struct Sketch {
    const uint8_t* codes;
    const float* steps;  // powers of two, so multiplying by them is exact, with or without fused instructions
    const float* norms;  // squared
    int64_t row_bytes;   // a multiple of 4
    bool narrow;

    const uint8_t* row(int64_t i) const { return codes + i * row_bytes; }

    void prefetch_row(int64_t i) const {
        for (int64_t offset = 0; offset < row_bytes; offset += 64) prefetch(row(i) + offset);
        prefetch(steps + i);
        prefetch(norms + i);
    }
};

// Steps stay within these powers of two, so that squared norms fit a float. A longer point is shrunk.
constexpr int LEAST_STEP = -60;
constexpr int GREATEST_STEP = 35;

// Sketch one point, with uint8_t for narrow codes and otherwise int16_t. One that is not finite becomes zero.
template <class Code>
void quantise(const double* point, int64_t dimension, Code* codes, float* step, float* norm) {
    with_instructions([=](auto) {
        constexpr bool narrow = sizeof(Code) == 1;
        double least_step;
        if constexpr (narrow) {
            int64_t largest = 0;  // the bits of magnitudes sort as those do
            for (int64_t c = 0; c < dimension; ++c) largest = std::max(largest, int64_t(bits_of(std::abs(point[c]))));
            least_step = from_bits(largest) / 127;
        } else {
            least_step = std::sqrt(sum_of(dimension, [=](int64_t c) { return point[c] * point[c]; })) / 32767;
        }
        const bool finite = std::isfinite(least_step);
        int exponent = finite ? LEAST_STEP : GREATEST_STEP;
        if (finite && least_step > std::ldexp(1.0, LEAST_STEP)) std::frexp(least_step, &exponent);

        const double scale = std::ldexp(1.0, -exponent);
        const int64_t count = finite ? dimension : 0;
        int32_t squared = 0;
        for (int64_t c = 0; c < count; ++c) {
            const double scaled = point[c] * scale;
            const int32_t code = int32_t(scaled + std::copysign(0.5, scaled));
            codes[c] = Code(code + 128 * narrow);
            squared += code * code;
        }
        *step = std::ldexp(1.0f, std::min(exponent, GREATEST_STEP));
        *norm = float(squared) * *step * *step;
    });
}

// Some points, laid out for matrix products, to be compared with any queries.
class Panels {
public:
    // The `count` points `rows`. `instructions` is the best instruction set to use.
    Panels(Sketch points, const int32_t* rows, int64_t count, int instructions)
        : count_(count),
          instructions_(instructions),
          by_bytes_(points.narrow && best_instructions(instructions) == 2),
          dimension_(points.narrow && !by_bytes_ ? points.row_bytes : points.row_bytes / 2),
          panels_((count + PANEL_POINTS - 1) / PANEL_POINTS),
          codes_(new Line[panels_.size() * dimension_]),
          widened_(points.narrow && !by_bytes_ ? PANEL_POINTS * dimension_ : 0) {
        const std::vector<uint16_t> origin(by_bytes_ ? dimension_ : 0, 0x8080);
        with_instructions([&](auto set) {
            for (size_t p = 0; p < panels_.size(); ++p) {
                const int16_t* codes[PANEL_POINTS];
                for (int j = 0; j < PANEL_POINTS; ++j) {
                    const int64_t place = p * PANEL_POINTS + j;
                    const int32_t row = rows[std::min(place, count - 1)];
                    points.prefetch_row(row);
                    codes[j] = operand(points, row, j);
                    panels_[p].rows[j] = row;
                    panels_[p].steps[j] = points.steps[row];
                    panels_[p].norms[j] = place < count ? points.norms[row] : std::numeric_limits<float>::quiet_NaN();
                }
                set.pack(codes, dimension_, codes_of(p));
                if (by_bytes_) make_signed(set, p, reinterpret_cast<const int16_t*>(origin.data()));
            }
        }, instructions);
    }

    // Offer the points to the queries `rows`. If `mutual`, both are of one sketch, and each is offered to the other.
    void offer(Sketch queries, const int32_t* rows, int64_t count, Shortlists* lists, bool mutual) {
        for (Panel& panel : panels_)
            for (int j = 0; j < PANEL_POINTS; ++j) panel.limits[j] = mutual ? lists->limit(panel.rows[j]) : 0;
        const size_t width = panels_.size() * PANEL_POINTS;
        std::vector<float> tile(TILE_QUERIES * width);
        for_each_distance(queries, rows, count, [&](auto set, int64_t i, size_t p, const float* distances) {
            float* row = &tile[i % TILE_QUERIES * width];
            std::memcpy(row + p * PANEL_POINTS, distances, PANEL_POINTS * sizeof(float));
            if (p == 0) lists->prefetch_list(rows[i]);
            if (p + 1 == panels_.size()) offer_row(set, rows[i], row, *lists, mutual);
        });
    }

    // Write the squared distances from query rows[i] to the points at `table + i * stride`.
    void tabulate(Sketch queries, const int32_t* rows, int64_t count, float* table, int64_t stride) {
        for_each_distance(queries, rows, count, [=](auto, int64_t i, size_t p, const float* distances) {
            const int64_t first = p * PANEL_POINTS;
            float* target = table + i * stride + first;
            if (first + PANEL_POINTS <= count_) std::memcpy(target, distances, PANEL_POINTS * sizeof(float));
            else std::copy_n(distances, count_ - first, target);
        });
    }

private:
    struct alignas(64) Line { int16_t codes[PANEL_POINTS]; };
    struct alignas(64) Panel {
        int32_t rows[PANEL_POINTS];
        float steps[PANEL_POINTS];
        float norms[PANEL_POINTS];      // NaN where there is no point, so that no distance passes a limit
        float limits[PANEL_POINTS];     // at least those of the points' own lists
        int32_t offsets[PANEL_POINTS];  // what the 128 in each byte of a query adds to a dot product
    };

    int64_t count_;
    int instructions_;
    bool by_bytes_;      // otherwise narrow codes are widened, which gives the same products
    int64_t dimension_;  // of an operand, in 16 bits
    std::vector<Panel> panels_;
    std::unique_ptr<Line[]> codes_;
    std::vector<int16_t> widened_;

    int16_t* codes_of(size_t panel) const { return reinterpret_cast<int16_t*>(&codes_[panel * dimension_]); }

    // A row as the instruction set multiplies it. One that must be widened goes to its `slot`.
    const int16_t* operand(const Sketch& sketch, int64_t row, int slot) {
        const uint8_t* codes = sketch.row(row);
        if (widened_.empty()) return reinterpret_cast<const int16_t*>(codes);
        int16_t* wide = &widened_[slot * dimension_];
        for (int64_t c = 0, count = dimension_; c < count; ++c) wide[c] = int16_t(codes[c] - 128);
        return wide;
    }

    template <class Set>
    void multiply(Set, const int16_t* const* queries, size_t panel, Tile& dots) const {
        if constexpr (Set::MULTIPLIES_BYTES) {
            if (by_bytes_) return Set::template multiply<true>(queries, codes_of(panel), dimension_, dots);
        }
        Set::multiply(queries, codes_of(panel), dimension_, dots);
    }

    // Take the 128 off each byte of a panel. Its offsets are then its products with the codes of the origin.
    template <class Set>
    void make_signed(Set set, size_t panel, const int16_t* origin) {
        uint8_t* bytes = reinterpret_cast<uint8_t*>(codes_of(panel));
        for (int64_t c = 0, count = dimension_ * sizeof(Line); c < count; ++c) bytes[c] ^= 128;
        const int16_t* queries[TILE_QUERIES];
        std::fill_n(queries, TILE_QUERIES, origin);
        alignas(64) Tile dots;
        multiply(set, queries, panel, dots);
        std::copy_n(dots[0], PANEL_POINTS, panels_[panel].offsets);
    }

    // A distance within which `length` points lie, or infinity: that many of a panel's places hold one in some panel.
    // An empty list that starts from this limit takes in less than half as many points that it later drops.
    float first_limit(const float* distances, int64_t length) const {
        constexpr float infinity = std::numeric_limits<float>::infinity();
        float least[PANEL_POINTS];
        std::fill_n(least, PANEL_POINTS, infinity);
        for (size_t p = 0; p < panels_.size(); ++p, distances += PANEL_POINTS) {
            SPINELEARN_VECTORISE
            for (int j = 0; j < PANEL_POINTS; ++j) least[j] = distances[j] < least[j] ? distances[j] : least[j];
        }
        int32_t within[PANEL_POINTS] = {};
        for (int other = 0; other < PANEL_POINTS; ++other) {
            SPINELEARN_VECTORISE
            for (int j = 0; j < PANEL_POINTS; ++j) within[j] += least[other] <= least[j];
        }
        float limit = infinity;
        for (int j = 0; j < PANEL_POINTS; ++j) least[j] = within[j] >= length ? least[j] : infinity;
        for (int j = 0; j < PANEL_POINTS; ++j) limit = std::min(limit, least[j]);
        return std::max(limit, 0.0f);  // lists take negative distances for zero
    }

    template <class Set>
    void offer_row(Set set, int32_t query, const float* distances, Shortlists& lists, bool mutual) {
        float limit = lists.limit(query);
        if (std::isinf(limit)) limit = first_limit(distances, lists.length());
        for (Panel& panel : panels_) {
            for (uint32_t near = set.within(distances, panel.limits, limit); near; near &= near - 1) {
                const int j = lowest_bit(near);
                if (distances[j] <= limit) {
                    lists.offer(query, distances[j], panel.rows[j]);
                    limit = std::min(limit, lists.limit(query));
                }
                if (mutual && distances[j] <= panel.limits[j]) {
                    lists.offer(panel.rows[j], distances[j], query);
                    panel.limits[j] = lists.limit(panel.rows[j]);
                }
            }
            distances += PANEL_POINTS;
        }
    }

    // Call body(instruction set, i, p, the squared distances from query rows[i] to panel p). A distance is the same to
    // the last bit with its two points exchanged.
    template <class Body>
    void for_each_distance(Sketch queries, const int32_t* rows, int64_t count, const Body& body) {
        with_instructions([&](auto set) {
            for (int64_t first = 0; first < count; first += TILE_QUERIES) {
                const int16_t* codes[TILE_QUERIES];
                for (int i = 0; i < TILE_QUERIES; ++i)
                    codes[i] = operand(queries, rows[std::min(first + i, count - 1)], i);
                size_t coming = 0;  // of the next queries, which are fetched while these are multiplied
                for (size_t p = 0; p < panels_.size(); ++p) {
                    for (; coming * panels_.size() < (p + 1) * TILE_QUERIES; ++coming)
                        queries.prefetch_row(rows[std::min<int64_t>(first + TILE_QUERIES + coming, count - 1)]);
                    alignas(64) Tile dots;
                    multiply(set, codes, p, dots);
                    const Panel& panel = panels_[p];
                    for (int i = 0; i < std::min<int64_t>(TILE_QUERIES, count - first); ++i) {
                        const float norm = queries.norms[rows[first + i]];
                        const float step = queries.steps[rows[first + i]];
                        alignas(64) float distances[PANEL_POINTS];
                        for (int j = 0; j < PANEL_POINTS; ++j) {
                            const float dot = step * panel.steps[j] * float(dots[i][j] - panel.offsets[j]);
                            distances[j] = (norm + panel.norms[j]) - 2 * dot;
                        }
                        body(set, first + i, p, distances);
                    }
                }
            }
        }, instructions_);
    }
};

}  // namespace spinelearn
