// The loops of conjugate gradients, over blocks of n rows whose columns are interleaved.
//
// They wait on memory, so the residual r, the direction p, the workspace z and the preconditioner may be float32.
// The solution x is always float64, and so is the arithmetic that computes r afresh from it.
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
    const int32_t *indptr, *indices;  // the matrix is this graph's Laplacian plus diag(excess)
    const double *weights, *excess;   // without weights, every edge weighs 1
    const void *working_weights, *working_excess;
    const void* scale;  // 1 / the pivots; or 1 / the diagonal, which is the preconditioner if there are no stages
    double lift;        // Jacobi adds this times the sum of r to every row, which corrects a constant error at once
    std::vector<Columns> stages;  // all but the last touch disjoint rows, and run side by side
    const double* b;
    double* x;
    void *r, *p, *z;
};

class Sweeps {
public:
    double sum[MAX_WIDTH], other[MAX_WIDTH], top[MAX_WIDTH];  // what the latest sweep found for each column

    virtual ~Sweeps() = default;
    // r = b - A x. other = |diag(A) x|²
    virtual void refresh() = 0;
    // z = A p. sum = p . z
    virtual void multiply() = 0;
    // r -= alpha z, then z = r, which Jacobi scales and lifts. sum = r . r; for Jacobi, other = r . z and top >= max |z|
    virtual void descend(const double* alpha) = 0;
    // z = (L D L')^-1 z. other = (z before) . (z after), top = max |z|
    virtual void precondition() = 0;
    // x += alpha p, then p = z + beta p if there is a beta. top = max |x|
    virtual void turn(const double* alpha, const double* beta) = 0;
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
class SweepsIn final : public Sweeps {
public:
    SweepsIn(const System& system, int threads) : s_(system), team_(threads), shares_(threads) {
        const auto work_before = [&](int32_t row) { return s_.indptr[row] + 8.0 * row; };
        for (int share = 0; share <= threads; ++share) {
            int32_t low = 0, high = s_.n;
            while (low < high) {
                const int32_t middle = low + (high - low) / 2;
                work_before(middle) * threads < work_before(s_.n) * share ? low = middle + 1 : high = middle;
            }
            cuts_.push_back(low);
        }
    }

    // Rounding in the rows' sums would leave a net current on a cluster, which a faint edge turns into a large error
    // in its potential. So where weights may be far apart, what each addition loses is kept.
    void refresh() override {
        const auto *indptr = s_.indptr, *indices = s_.indices;
        const double *weights = s_.weights, *excess = s_.excess, *b = s_.b, *x = s_.x;
        over_rows<double>([=, r = real(s_.r)](auto width, int64_t i, auto& totals) {
            using P = Pack<double, width()>;
            const P own = P::load(x + i * width());
            P left = P::load(b + i * width()), lost{};
            const auto take = [&](const P product) {
                const P before = left, flow = product + P{};  // rounded now, and not fused into what follows
                left = left - flow;
                if constexpr (sizeof(Real) == sizeof(double)) {
                    const P taken = before - left;
                    lost = lost + ((before - (left + taken)) + (taken - flow));
                }
            };
            take(own * excess[i]);
            double diagonal = excess[i];
            for (int64_t e = indptr[i]; e < indptr[i + 1]; ++e) {
                const double weight = weights ? weights[e] : 1;
                take((own - P::load(x + int64_t(indices[e]) * width())) * weight);
                diagonal += weight;
            }
            (left + lost).store(r + i * width());
            totals.other = totals.other + (own * diagonal) * (own * diagonal);
        });
    }

    // From differences, so that nothing cancels where weights are far apart.
    void multiply() override {
        const auto *indptr = s_.indptr, *indices = s_.indices;
        const Real *excess = real(s_.working_excess), *p = real(s_.p);
        const int64_t last = indptr[s_.n] - 1;
        const auto rows = [&](auto weight) {
            over_rows<Real>([=, z = real(s_.z)](auto width, int64_t i, auto& totals) {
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
                totals.sum = totals.sum + own * flow;
            });
        };
        const Real* weights = real(s_.working_weights);
        weights ? rows([=](int64_t e) { return weights[e]; }) : rows([](int64_t) { return Real(1); });
    }

    void descend(const double* alpha) override {
        const Real* scale = s_.stages.empty() ? real(s_.scale) : nullptr;
        over_rows<Real>([=, r = real(s_.r), z = real(s_.z), step = Row(alpha)](auto width, int64_t i, auto& totals) {
            using P = Pack<Real, width()>;
            const P left = P::load(r + i * width()) - P::load(step.at) * P::load(z + i * width());
            left.store(r + i * width());
            totals.sum = totals.sum + left * left;
            if (!scale) return left.store(z + i * width());
            const P scaled = left * scale[i];
            scaled.store(z + i * width());
            totals.other = totals.other + left * scaled;
            totals.top = totals.top.max(scaled.abs());
            totals.net = totals.net + left;
        });
        for (int c = 0; c < s_.width; ++c) {
            shift_[c] = s_.lift * net_[c];  // `turn` adds it to z
            other[c] += shift_[c] * net_[c];
            top[c] += std::abs(shift_[c]);
        }
    }

    void turn(const double* alpha, const double* beta) override {
        const Real* z = real(s_.z);
        const Row step(alpha), keep(beta ? beta : alpha), shift(shift_);
        over_rows<double>([=, x = s_.x, p = real(s_.p)](auto width, int64_t i, auto& totals) {
            using D = Pack<double, width()>;
            using P = Pack<Real, width()>;
            const D moved = D::load(x + i * width()) + D::load(step.at) * D::load(p + i * width());
            moved.store(x + i * width());
            const P kept = P::load(shift.at) + P::load(keep.at) * P::load(p + i * width());
            if (beta) (P::load(z + i * width()) + kept).store(p + i * width());
            totals.top = totals.top.max(moved.abs());
        });
    }

    void precondition() override {
        const size_t parts = s_.stages.size() - 1, size = shares_.size();
        clear();
        if (parts) team_.run([&](int share) { for (size_t i = share; i < parts; i += size) forward(share, s_.stages[i]); });
        forward(0, s_.stages[parts]);
        backward(0, s_.stages[parts]);
        if (parts) team_.run([&](int share) { for (size_t i = share; i < parts; i += size) backward(share, s_.stages[i]); });
        collect();
    }

private:
    static constexpr int64_t RUN = 256;  // rows whose terms are added in the working precision
    static constexpr int64_t AHEAD = 64;  // entries between asking for a neighbour's row and using it

    struct Row {  // a number for each column
        Real at[MAX_WIDTH];
        explicit Row(const double* from) { std::copy(from, from + MAX_WIDTH, at); }
    };
    struct alignas(64) Share { double sum[MAX_WIDTH], other[MAX_WIDTH], top[MAX_WIDTH], net[MAX_WIDTH]; };
    template <class P> struct Totals { P sum, other, top, net; };

    System s_;
    Team team_;
    std::vector<Share> shares_;
    std::vector<int32_t> cuts_;
    double net_[MAX_WIDTH] = {}, shift_[MAX_WIDTH] = {};

    static Real* real(const void* pointer) { return static_cast<Real*>(const_cast<void*>(pointer)); }

    void forward(int share, const Columns& c) {
        const int32_t *row = c.row, *length = c.length, first = c.first;
        const Real* value = real(c.value);
        on_rows<Real>(share, c.first, c.last, [=, z = real(s_.z), e = int64_t(0)](auto width, int64_t i, auto&) mutable {
            using P = Pack<Real, width()>;
            const P own = P::load(z + i * width());
            for (const int64_t stop = e + length[i - first]; e < stop; ++e) {
                Real* target = z + int64_t(row[e]) * width();
                (P::load(target) + own * value[e]).store(target);
            }
        });
    }

    void backward(int share, const Columns& c) {
        const int32_t *row = c.row, *length = c.length, first = c.first, last = c.last;
        const Real *value = real(c.value), *scale = real(s_.scale);
        Real* z = real(s_.z);
        on_rows<Real>(share, 1, last - first + 1, [=, stop = c.size](auto width, int64_t back, auto& totals) mutable {
            using P = Pack<Real, width()>;
            const int64_t i = last - back, start = stop - length[i - first];
            const P own = P::load(z + i * width()), scaled = own * scale[i];
            const P total = add_up(scaled, start, stop, [&](int64_t e) {
                return P::load(z + int64_t(row[e]) * width()) * value[e];
            });
            total.store(z + i * width());
            totals.other = totals.other + own * scaled;
            totals.top = totals.top.max(total.abs());
            stop = start;
        });
    }

    void clear() { std::fill(shares_.begin(), shares_.end(), Share{}); }

    void collect() {
        for (int c = 0; c < s_.width; ++c) {
            sum[c] = other[c] = top[c] = net_[c] = 0;
            for (const Share& share : shares_) {
                sum[c] += share.sum[c];
                other[c] += share.other[c];
                net_[c] += share.net[c];
                top[c] = std::max(top[c], share.top[c]);
            }
        }
    }

    // Call body(width, i, totals) for each i from `first` to `last`, and add its totals, of type T, to a share's.
    template <class T, class Body>
    void on_rows(int index, int64_t first, int64_t last, const Body& body) {
        [[maybe_unused]] const FlushToZero quick;
        Share& share = shares_[index];
        at_width(s_.width, [&](auto width) {
            Body local = body;  // its captures can then stay in registers
            for (int64_t start = first; start < last; start += RUN) {
                Totals<Pack<T, width()>> totals{};
                for (int64_t i = start, stop = std::min(start + RUN, last); i < stop; ++i) local(width, i, totals);
                Share run;
                totals.sum.store(run.sum), totals.other.store(run.other), totals.top.store(run.top), totals.net.store(run.net);
                for (int c = 0; c < width(); ++c) {
                    share.sum[c] += run.sum[c];
                    share.other[c] += run.other[c];
                    share.net[c] += run.net[c];
                    share.top[c] = std::max(share.top[c], run.top[c]);
                }
            }
        });
    }

    template <class T, class Body>
    void over_rows(const Body& body) {
        clear();
        team_.run([&](int share) { on_rows<T>(share, cuts_[share], cuts_[share + 1], body); });
        collect();
    }
};

inline Sweeps* new_sweeps(const System& system, bool wide, int threads) {
    if (wide) return new SweepsIn<double>(system, threads);
    return new SweepsIn<float>(system, threads);
}

}  // namespace spinelearn
