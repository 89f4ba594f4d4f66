// The loops of conjugate gradients, over blocks of n rows whose columns are interleaved.
//
// Contract: the caller owns every array of the System, and calls one sweep at a time. Rows are split among the
// threads in a fixed way and their totals are added in a fixed order, so results do not depend on timing.
// Invariant: the loops wait on memory, so the residual r, the direction p, the workspace z and the preconditioner may
// be float32. The solution x is always float64, and so is the arithmetic that computes r afresh from it.
// Source: Hestenes and Stiefel (1952); the compensated sum is Knuth's TwoSum.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "basics.hpp"
#include "pack.hpp"
#include "team.hpp"

namespace spinelearn {

// Columns `first` to `last` of a unit lower triangular factor, negated.
struct Columns {
    int32_t first, last;
    const int32_t *length, *row;
    const void* value;
    int64_t size;
};

// Every void pointer here and in Columns is to the working precision.
struct System {
    int32_t n, width;
    Offsets indptr;  // the matrix is this graph's Laplacian plus diag(excess)
    const int32_t* indices;
    const double *weights, *excess;  // without weights, every edge weighs 1
    const void *working_weights, *working_excess;
    const void* scale;  // 1 / the pivots; or 1 / the diagonal, which is the preconditioner if there are no stages
    double coarse_scale;  // Jacobi adds this times the sum of r to every row, which corrects a constant error at once
    std::vector<Columns> stages;  // all but the last touch disjoint rows, and run side by side
    const double* b;
    double* x;
    void *r, *p, *z;
};

class Sweeps {
public:
    // What the latest sweep found for each column.
    double dot[MAX_WIDTH], rz[MAX_WIDTH], largest[MAX_WIDTH];

    virtual ~Sweeps() = default;
    // r = b - A x. dot = |diag(A) x|²
    virtual void compute_residual() = 0;
    // z = A p. dot = p . z
    virtual void multiply() = 0;
    // r -= alpha z, then z = r. dot = r . r. Jacobi is applied to z at once: rz = r . z, and largest >= max |z|
    virtual void update_residual(const double* alpha) = 0;
    // z = (L D L')^-1 z, where z holds r. rz = r . z, largest = max |z|
    virtual void apply_factor() = 0;
    // x += alpha p, then p = z + beta p if there is a beta. largest = max |x|
    virtual void update_solution(const double* alpha, const double* beta) = 0;
};

// total + the sum of term(e) from `start` to `stop`, four at a time where one would leave the processor waiting.
template <class T, int W, class Term>
Pack<T, W> add_up(Pack<T, W> total, int64_t start, int64_t stop, const Term& term) {
    if constexpr (W * sizeof(T) <= 16)
        for (; start + 4 <= stop; start += 4)
            total = total + ((term(start) + term(start + 1)) + (term(start + 2) + term(start + 3)));
    for (; start < stop; ++start) total = total + term(start);
    return total;
}

template <class Real>
class SweepsOf final : public Sweeps {
public:
    SweepsOf(const System& system, int threads) : system_(system), team_(threads), shares_(threads) {
        // Bisect for ranges of rows with equal work, where a row costs as much as eight entries.
        const auto work_before = [&](int32_t row) { return system_.indptr[row] + 8.0 * row; };
        for (int share = 0; share <= threads; ++share) {
            int32_t low = 0, high = system_.n;
            while (low < high) {
                const int32_t middle = low + (high - low) / 2;
                if (work_before(middle) * threads < work_before(system_.n) * share) low = middle + 1;
                else high = middle;
            }
            cuts_.push_back(low);
        }
    }

    // Rounding in the rows' sums would leave a r_sum current on a cluster, which a faint edge turns into a large error
    // in its potential. So in float64, what each addition loses is kept.
    void compute_residual() override {
        const Offsets indptr = system_.indptr;
        const int32_t* indices = system_.indices;
        const double *weights = system_.weights, *excess = system_.excess, *b = system_.b, *x = system_.x;
        over_rows<double>([=, r = real(system_.r)](auto width, int64_t i, auto& totals) {
            using P = Pack<double, width()>;
            const P own = P::load(x + i * width());
            P left = P::load(b + i * width()), lost{};
            const auto take = [&](const P product) {
                const P before = left;
                const P flow = product + P{};  // rounded now, and not fused into what follows
                left = left - flow;
                if constexpr (sizeof(Real) == sizeof(double)) {
                    const P taken = before - left;
                    lost = lost + ((before - (left + taken)) + (taken - flow));
                }
            };
            take(own * excess[i]);
            double diagonal = excess[i];
            for (int64_t e = indptr[i], stop = indptr[i + 1]; e < stop; ++e) {
                const double weight = weights ? weights[e] : 1;
                take((own - P::load(x + int64_t(indices[e]) * width())) * weight);
                diagonal += weight;
            }
            (left + lost).store(r + i * width());
            totals.dot = totals.dot + (own * diagonal) * (own * diagonal);
        });
    }

    // From differences, so that nothing cancels where weights are far apart.
    void multiply() override {
        const Offsets indptr = system_.indptr;
        const int32_t* indices = system_.indices;
        const Real *excess = real(system_.working_excess), *p = real(system_.p);
        const int64_t last = indptr[system_.n] - 1;
        const auto rows = [&](auto weight) {
            over_rows<Real>([=, z = real(system_.z)](auto width, int64_t i, auto& totals) {
                using P = Pack<Real, width()>;
                const P own = P::load(p + i * width());
                const P flow = add_up(own * excess[i], indptr[i], indptr[i + 1], [&](int64_t e) {
                    if constexpr (width() * sizeof(Real) > 16) {  // narrower rows gain nothing
                        const Real* coming = p + int64_t(indices[std::min(e + AHEAD, last)]) * width();
                        prefetch(coming);
                        if constexpr (64 % (width() * sizeof(Real)) != 0) prefetch(coming + width() - 1);
                    }
                    return (own - P::load(p + int64_t(indices[e]) * width())) * weight(e);
                });
                flow.store(z + i * width());
                totals.dot = totals.dot + own * flow;
            });
        };
        const Real* weights = real(system_.working_weights);
        weights ? rows([=](int64_t e) { return weights[e]; }) : rows([](int64_t) { return Real(1); });
    }

    void update_residual(const double* alpha) override {
        const Real* scale = system_.stages.empty() ? real(system_.scale) : nullptr;
        const PerColumn step(alpha);
        over_rows<Real>([=, r = real(system_.r), z = real(system_.z)](auto width, int64_t i, auto& totals) {
            using P = Pack<Real, width()>;
            const P left = P::load(r + i * width()) - P::load(step.at) * P::load(z + i * width());
            left.store(r + i * width());
            totals.dot = totals.dot + left * left;
            if (!scale) return left.store(z + i * width());
            const P scaled = left * scale[i];
            scaled.store(z + i * width());
            totals.rz = totals.rz + left * scaled;
            totals.largest = totals.largest.max(scaled.abs());
            totals.r_sum = totals.r_sum + left;
        });
        for (int c = 0; c < system_.width; ++c) {
            shift_[c] = system_.coarse_scale * r_sum_[c];  // `update_solution` adds it to z
            rz[c] += shift_[c] * r_sum_[c];
            largest[c] += std::abs(shift_[c]);
        }
    }

    void update_solution(const double* alpha, const double* beta) override {
        const Real* z = real(system_.z);
        const PerColumn step(alpha), keep(beta ? beta : alpha), shift(shift_);
        over_rows<double>([=, x = system_.x, p = real(system_.p)](auto width, int64_t i, auto& totals) {
            using D = Pack<double, width()>;
            using P = Pack<Real, width()>;
            const D moved = D::load(x + i * width()) + D::load(step.at) * D::load(p + i * width());
            moved.store(x + i * width());
            const P kept = P::load(shift.at) + P::load(keep.at) * P::load(p + i * width());
            if (beta) (P::load(z + i * width()) + kept).store(p + i * width());
            totals.largest = totals.largest.max(moved.abs());
        });
    }

    // The independent stages run side by side; the last, which joins them, runs alone.
    void apply_factor() override {
        const auto& stages = system_.stages;
        const size_t parts = stages.size() - 1;
        const size_t stride = shares_.size();
        clear();
        if (parts) team_.run([&](int share) { for (size_t i = share; i < parts; i += stride) forward(share, stages[i]); });
        forward(0, stages[parts]);
        backward(0, stages[parts]);
        if (parts) team_.run([&](int share) { for (size_t i = share; i < parts; i += stride) backward(share, stages[i]); });
        collect();
    }

private:
    static constexpr int64_t RUN = 256;  // rows whose terms are added in the working precision
    static constexpr int64_t AHEAD = 64;  // entries between asking for a neighbour's row and using it

    struct PerColumn {  // a number for each column
        Real at[MAX_WIDTH];
        explicit PerColumn(const double* from) { std::copy(from, from + MAX_WIDTH, at); }
    };
    struct alignas(64) Share { double dot[MAX_WIDTH], rz[MAX_WIDTH], largest[MAX_WIDTH], r_sum[MAX_WIDTH]; };
    template <class P> struct Totals { P dot, rz, largest, r_sum; };

    System system_;
    Team team_;
    std::vector<Share> shares_;
    std::vector<int32_t> cuts_;
    double r_sum_[MAX_WIDTH] = {}, shift_[MAX_WIDTH] = {};

    static Real* real(const void* pointer) { return static_cast<Real*>(const_cast<void*>(pointer)); }

    // z = L^-1 z, for the columns of one stage.
    void forward(int share, const Columns& c) {
        const int32_t *row = c.row, *length = c.length, first = c.first;
        const Real* value = real(c.value);
        Real* z = real(system_.z);
        on_rows<Real>(share, c.first, c.last, [=, e = int64_t(0)](auto width, int64_t i, auto&) mutable {
            using P = Pack<Real, width()>;
            const P own = P::load(z + i * width());
            for (const int64_t stop = e + length[i - first]; e < stop; ++e) {
                Real* target = z + int64_t(row[e]) * width();
                (P::load(target) + own * value[e]).store(target);
            }
        });
    }

    // z = L'^-1 D^-1 z, for the columns of one stage.
    void backward(int share, const Columns& c) {
        const int32_t *row = c.row, *length = c.length, first = c.first, last = c.last;
        const Real *value = real(c.value), *scale = real(system_.scale);
        Real* z = real(system_.z);
        on_rows<Real>(share, 1, last - first + 1, [=, stop = c.size](auto width, int64_t back, auto& totals) mutable {
            using P = Pack<Real, width()>;
            const int64_t i = last - back;
            const int64_t start = stop - length[i - first];
            const P own = P::load(z + i * width());
            const P scaled = own * scale[i];
            const P total = add_up(scaled, start, stop, [&](int64_t e) {
                return P::load(z + int64_t(row[e]) * width()) * value[e];
            });
            total.store(z + i * width());
            totals.rz = totals.rz + own * scaled;
            totals.largest = totals.largest.max(total.abs());
            stop = start;
        });
    }

    void clear() { std::fill(shares_.begin(), shares_.end(), Share{}); }

    // Add up the shares' totals.
    void collect() {
        for (int c = 0; c < system_.width; ++c) {
            dot[c] = rz[c] = largest[c] = r_sum_[c] = 0;
            for (const Share& share : shares_) {
                dot[c] += share.dot[c];
                rz[c] += share.rz[c];
                r_sum_[c] += share.r_sum[c];
                largest[c] = std::max(largest[c], share.largest[c]);
            }
        }
    }

    // Call body(width, i, totals) for each i from `first` to `last`, and add its totals, of type T, to a share's.
    template <class T, class Body>
    void on_rows(int index, int64_t first, int64_t last, const Body& body) {
        [[maybe_unused]] const FlushToZero flush_to_zero;
        Share& share = shares_[index];
        at_width(system_.width, [&](auto width) {
            Body local = body;  // its captures can then stay in registers
            for (int64_t start = first; start < last; start += RUN) {
                Totals<Pack<T, width()>> totals{};
                for (int64_t i = start, stop = std::min(start + RUN, last); i < stop; ++i) local(width, i, totals);
                Share run;
                totals.dot.store(run.dot);
                totals.rz.store(run.rz);
                totals.largest.store(run.largest);
                totals.r_sum.store(run.r_sum);
                for (int c = 0; c < width(); ++c) {
                    share.dot[c] += run.dot[c];
                    share.rz[c] += run.rz[c];
                    share.r_sum[c] += run.r_sum[c];
                    share.largest[c] = std::max(share.largest[c], run.largest[c]);
                }
            }
        });
    }

    // `on_rows` for all rows, shared among the team.
    template <class T, class Body>
    void over_rows(const Body& body) {
        clear();
        team_.run([&](int share) { on_rows<T>(share, cuts_[share], cuts_[share + 1], body); });
        collect();
    }
};

inline Sweeps* new_sweeps(const System& system, bool float64, int threads) {
    if (float64) return new SweepsOf<double>(system, threads);
    return new SweepsOf<float>(system, threads);
}

}  // namespace spinelearn
