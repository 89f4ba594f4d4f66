// Points as 16-bit integers, and the comparison of many queries with many points.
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

// Point i is about steps[i] times row i of `codes`. A row's norm is about 2^15 at most, so dot products fit 32 bits.
struct Sketch {
    const int16_t* codes;
    const float* steps;  // powers of two, so multiplying by them is exact, with or without fused instructions
    const float* norms;  // squared
    int64_t dimension;   // even

    const int16_t* row(int64_t i) const { return codes + i * dimension; }

    void prefetch_row(int64_t i) const {
        for (int64_t c = 0; c < dimension; c += 32) prefetch(row(i) + c);
        prefetch(steps + i);
        prefetch(norms + i);
    }
};

// Steps stay within these powers of two, so that squared norms fit a float. A longer point is shrunk.
constexpr int LEAST_STEP = -60;
constexpr int GREATEST_STEP = 35;

inline void quantise(const double* point, int64_t dimension, int16_t* codes, float* step, float* norm) {
    with_instructions([=](auto) {
        const double length = std::sqrt(sum_of(dimension, [=](int64_t c) { return point[c] * point[c]; }));
        int exponent = 1024;
        if (std::isfinite(length)) std::frexp(length * (32768.0 / 32767), &exponent);
        exponent = length > 0 ? std::max(exponent - 15, LEAST_STEP) : LEAST_STEP;
        const double scale = std::ldexp(1.0, -exponent);
        const int64_t count = std::isfinite(length) ? dimension : 0;
        for (int64_t c = 0; c < count; ++c) {
            const double scaled = point[c] * scale;
            codes[c] = int16_t(int32_t(scaled + std::copysign(0.5, scaled)));
        }
        *step = std::ldexp(1.0f, std::min(exponent, GREATEST_STEP));
        int32_t squared = 0;
        for (int64_t c = 0; c < count; ++c) squared += codes[c] * codes[c];
        *norm = float(squared) * *step * *step;
    });
}

// Some points, laid out for matrix products, to be compared with any queries.
class Panels {
public:
    // The `count` points `rows`. `instructions` is the best instruction set to use.
    Panels(Sketch points, const int32_t* rows, int64_t count, int instructions)
        : panels_((count + PANEL_POINTS - 1) / PANEL_POINTS),
          codes_(new Line[panels_.size() * points.dimension]),
          count_(count),
          dimension_(points.dimension),
          instructions_(instructions) {
        for (size_t p = 0; p < panels_.size(); ++p) {
            const int16_t* codes[PANEL_POINTS];
            for (int j = 0; j < PANEL_POINTS; ++j) {
                const int64_t place = p * PANEL_POINTS + j;
                const int32_t row = rows[std::min(place, count - 1)];
                points.prefetch_row(row);
                codes[j] = points.row(row);
                panels_[p].rows[j] = row;
                panels_[p].steps[j] = points.steps[row];
                panels_[p].norms[j] = place < count ? points.norms[row] : std::numeric_limits<float>::quiet_NaN();
            }
            with_instructions([&](auto set) { set.pack(codes, dimension_, codes_of(p)); }, instructions);
        }
    }

    // Offer the points to the queries `rows`. If `mutual`, both are of one sketch, and each is offered to the other.
    void offer(Sketch queries, const int32_t* rows, int64_t count, Shortlists* lists, bool mutual) {
        for (Panel& panel : panels_)
            for (int j = 0; j < PANEL_POINTS; ++j) panel.limits[j] = mutual ? lists->limit(panel.rows[j]) : 0;
        for_each_distance(queries, rows, count, [=](auto set, int64_t i, size_t p, const float* distances) {
            Panel& panel = panels_[p];
            const int32_t query = rows[i];
            if (p == 0) lists->prefetch_list(rows[std::min(i + TILE_QUERIES, count - 1)]);
            for (uint32_t near = set.within(distances, panel.limits, lists->limit(query)); near; near &= near - 1) {
                const int j = lowest_bit(near);
                lists->offer(query, distances[j], panel.rows[j]);
                if (mutual && distances[j] <= panel.limits[j]) {
                    lists->offer(panel.rows[j], distances[j], query);
                    panel.limits[j] = lists->limit(panel.rows[j]);
                }
            }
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
        float norms[PANEL_POINTS];   // NaN where there is no point, so that no distance passes a limit
        float limits[PANEL_POINTS];  // at least those of the points' own lists
    };

    std::vector<Panel> panels_;
    std::unique_ptr<Line[]> codes_;
    int64_t count_;
    int64_t dimension_;
    int instructions_;

    int16_t* codes_of(size_t panel) const { return reinterpret_cast<int16_t*>(&codes_[panel * dimension_]); }

    // Call body(instruction set, i, p, the squared distances from query rows[i] to panel p). A distance is the same to
    // the last bit with its two points exchanged.
    template <class Body>
    void for_each_distance(Sketch queries, const int32_t* rows, int64_t count, const Body& body) {
        with_instructions([&](auto set) {
            for (int64_t first = 0; first < count; first += TILE_QUERIES) {
                const int16_t* codes[TILE_QUERIES];
                for (int i = 0; i < TILE_QUERIES; ++i) codes[i] = queries.row(rows[std::min(first + i, count - 1)]);
                size_t coming = 0;  // of the next queries, which are fetched while these are multiplied
                for (size_t p = 0; p < panels_.size(); ++p) {
                    for (; coming * panels_.size() < (p + 1) * TILE_QUERIES; ++coming)
                        queries.prefetch_row(rows[std::min<int64_t>(first + TILE_QUERIES + coming, count - 1)]);
                    alignas(64) Tile dots;
                    set.multiply(codes, codes_of(p), dimension_, dots);
                    const Panel& panel = panels_[p];
                    for (int i = 0; i < std::min<int64_t>(TILE_QUERIES, count - first); ++i) {
                        const float norm = queries.norms[rows[first + i]];
                        const float step = queries.steps[rows[first + i]];
                        alignas(64) float distances[PANEL_POINTS];
                        for (int j = 0; j < PANEL_POINTS; ++j)
                            distances[j] = (norm + panel.norms[j]) - 2 * step * panel.steps[j] * float(dots[i][j]);
                        body(set, first + i, p, distances);
                    }
                }
            }
        }, instructions_);
    }
};

}  // namespace spinelearn
