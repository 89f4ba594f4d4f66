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

// The arrays of a `Factor`, which preconditioners.py describes.
struct Factor {
    int shares, rounds;
    const int32_t *length, *row, *ghost_of;
    const void* value;
    const int64_t *first_column, *first_entry, *first_ghost;
};

// Every void pointer here and in Factor is to the working precision.
struct System {
    int32_t n, width;
    Offsets indptr;  // the matrix is this graph's Laplacian plus diag(excess)
    const int32_t* indices;
    const double *weights, *excess;  // without weights, every edge weighs 1
    const void *working_weights, *working_excess;
    const void* scale;  // 1 / the pivots; or 1 / the diagonal, which is the preconditioner if there is no factor
    double coarse_scale;  // Jacobi adds this times the sum of r to every row, which corrects a constant error at once
    Factor factor;  // of no shares for Jacobi
    const int32_t* order;  // the caller's row for each of these, or null if they are the same
    double *b, *x;
    void *r, *p, *z;
};

// The caller's block of columns, in the caller's order of rows. Strides count numbers.
struct Strided {
    double* data;
    int64_t row_stride, column_stride;
    int columns;
};

class Sweeps {
public:
    // What the latest sweep found for each column.
    double dot[MAX_WIDTH], rz[MAX_WIDTH], largest[MAX_WIDTH];

    virtual ~Sweeps() = default;
    // largest = max |source|
    virtual void measure(const Strided& source) = 0;
    // b = source / unit, and x = guess / unit or 0. r = b, and p = z = 0. dot = b . b
    virtual void load(const Strided& source, const Strided* guess, const double* unit) = 0;
    // target = x unit, with 0 for anything that a breakdown has left not finite.
    virtual void store(const Strided& target, const double* unit) = 0;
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

// total + the sum of `length` terms from `start` on, four at a time where one would leave the processor waiting.
template <class T, int W, class Length, class Term>
Pack<T, W> add_up(Pack<T, W> total, int64_t start, Length length, const Term& term) {
    int64_t k = 0;
    if constexpr (W * sizeof(T) <= 16)
        for (; k + 4 <= length; k += 4)
            total = total + ((term(start + k) + term(start + k + 1)) + (term(start + k + 2) + term(start + k + 3)));
    for (; k < length; ++k) total = total + term(start + k);
    return total;
}

// Call body(i, length_of(i)) for some rows from `i` on, and return the next. Short rows mostly come in runs of one
// length, and that is passed as a constant, because a loop would cost more than their entries.
template <int L = 1, class LengthOf, class Body>
int64_t on_equal_rows(int64_t i, int64_t stop, const LengthOf& length_of, const Body& body) {
    constexpr int LONGEST = 8;
    if constexpr (L == 1)
        for (int64_t length; length = length_of(i), length < 1 || length > LONGEST;) {
            body(i, length);
            if (++i == stop) return i;
        }
    if constexpr (L < LONGEST)
        if (length_of(i) != L) return on_equal_rows<L + 1>(i, stop, length_of, body);
    do body(i, std::integral_constant<int, L>{});
    while (++i < stop && length_of(i) == L);
    return i;
}

// A body for sparse rows, which also takes each row's length.
template <class LengthOf, class Body>
struct Sparse {
    LengthOf length_of;
    Body body;
};
template <class LengthOf, class Body>
Sparse(LengthOf, Body) -> Sparse<LengthOf, Body>;

template <class Body, class Width, class Totals>
void visit(Body& body, Width width, int64_t i, int64_t stop, Totals& totals) {
    for (; i < stop; ++i) body(width, i, totals);
}

template <class LengthOf, class Body, class Width, class Totals>
void visit(Sparse<LengthOf, Body>& rows, Width width, int64_t i, int64_t stop, Totals& totals) {
    const auto body = [&](int64_t row, auto length) { rows.body(width, row, length, totals); };
    if constexpr (Width::value == 1)
        while (i < stop) i = on_equal_rows(i, stop, rows.length_of, body);
    for (; i < stop; ++i) body(i, rows.length_of(i));
}

template <class Real>
class SweepsOf final : public Sweeps {
public:
    SweepsOf(const System& system, Team& team) : system_(system), team_(team), shares_(team.size()) {
        const int parts = team.size() * stripes_;
        // Bisect for ranges of rows with equal work, where a row costs as much as eight entries.
        const auto work_before = [&](int32_t row) { return system_.indptr[row] + 8.0 * row; };
        for (int part = 0; part <= parts; ++part) {
            int32_t low = 0, high = system_.n;
            while (low < high) {
                const int32_t middle = low + (high - low) / 2;
                if (work_before(middle) * parts < work_before(system_.n) * part) low = middle + 1;
                else high = middle;
            }
            cuts_.push_back(int32_t(aligned(low)));
        }
    }

    void measure(const Strided& source) override {
        over_rows<double>([=](auto width, int64_t i, auto& totals) {
            totals.largest = totals.largest.max(row_of<width()>(source, i).abs());
        }, true);
    }

    void load(const Strided& source, const Strided* guess, const double* unit) override {
        double inverse[MAX_WIDTH] = {};
        for (int c = 0; c < source.columns; ++c) inverse[c] = 1 / unit[c];
        Real *r = real(system_.r), *p = real(system_.p), *z = real(system_.z);
        over_rows<double>([=, b = system_.b, x = system_.x](auto width, int64_t i, auto& totals) {
            using D = Pack<double, width()>;
            const int64_t row = callers_row(source, i);
            const D side = row_of<width()>(source, row) * D::load(inverse);
            side.store(b + i * width());
            side.store(r + i * width());
            (guess ? row_of<width()>(*guess, row) * D::load(inverse) : D{}).store(x + i * width());
            D{}.store(p + i * width());
            D{}.store(z + i * width());
            totals.dot = totals.dot + side * side;
        }, true);
    }

    void store(const Strided& target, const double* unit) override {
        team_.run([&](int share) {
            for (int64_t i = even_cut(share), last = even_cut(share + 1); i < last; ++i) {
                double* row = target.data + callers_row(target, i) * target.row_stride;
                const double* x = system_.x + i * system_.width;
                for (int c = 0; c < target.columns; ++c)
                    row[c * target.column_stride] = std::isfinite(x[c]) ? x[c] * unit[c] : 0;
            }
        });
    }

    // Rounding in the rows' sums would leave a net current on a cluster, which a faint edge turns into a large error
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
            const auto row = [=, z = real(system_.z)](auto width, int64_t i, auto length, auto& totals) {
                using P = Pack<Real, width()>;
                const P own = P::load(p + i * width());
                const P flow = add_up(own * excess[i], indptr[i], length, [&](int64_t e) {
                    if constexpr (width() * sizeof(Real) > 16) {  // narrower rows gain nothing
                        const Real* coming = p + int64_t(indices[std::min(e + AHEAD, last)]) * width();
                        prefetch(coming);
                        if constexpr (64 % (width() * sizeof(Real)) != 0) prefetch(coming + width() - 1);
                    }
                    return (own - P::load(p + int64_t(indices[e]) * width())) * weight(e);
                });
                flow.store(z + i * width());
                totals.dot = totals.dot + own * flow;
            };
            const auto length_of = [=](int64_t i) { return indptr[i + 1] - indptr[i]; };
            over_rows<Real>(Sparse{length_of, row});
        };
        const Real* weights = real(system_.working_weights);
        weights ? rows([=](int64_t e) { return weights[e]; }) : rows([](int64_t) { return Real(1); });
    }

    void update_residual(const double* alpha) override {
        const Real* scale = system_.factor.shares ? nullptr : real(system_.scale);
        const PerColumn step(alpha, system_.width);
        Real *r = real(system_.r), *z = real(system_.z);
        over_numbers<Real>([=](auto count, int64_t i, int64_t at, auto of_row, auto& totals) {
            using P = Pack<Real, count()>;
            const P left = P::load(r + at) - P::load(step.at) * P::load(z + at);
            left.store(r + at);
            totals.dot = totals.dot + left * left;
            if (!scale) return left.store(z + at);
            const P scaled = left * of_row(scale + i);
            scaled.store(z + at);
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
        const int width = system_.width;
        const PerColumn step(alpha, width), keep(beta ? beta : alpha, width), shift(shift_, width);
        Real* p = real(system_.p);
        over_numbers<double>([=, x = system_.x](auto count, int64_t, int64_t at, auto, auto& totals) {
            using D = Pack<double, count()>;
            using P = Pack<Real, count()>;
            const D moved = D::load(x + at) + D::load(step.at) * D::load(p + at);
            moved.store(x + at);
            const P kept = P::load(shift.at) + P::load(keep.at) * P::load(p + at);
            if (beta) (P::load(z + at) + kept).store(p + at);
            totals.largest = totals.largest.max(moved.abs());
        });
    }

    void apply_factor() override {
        const Factor& factor = system_.factor;
        const int last_block = factor.shares * factor.rounds;
        const auto for_each_share = [&](const auto& body) {
            team_.run([&](int member) {
                for (int share = member; share < factor.shares; share += team_.size()) body(member, share);
            });
        };
        clear();
        for (int round = 0; round < factor.rounds; ++round)
            for_each_share([&](int member, int share) {
                if (round == 0) clear_ghosts(share);
                forward(member, share * factor.rounds + round);
            });
        forward(0, last_block);
        backward(0, last_block);
        for (int round = factor.rounds - 1; round >= 0; --round)
            for_each_share([&](int member, int share) { backward(member, share * factor.rounds + round); });
        collect();
    }

private:
    static constexpr int64_t RUN = 256;  // rows whose terms are added in the working precision
    static constexpr int64_t AHEAD = 64;  // entries between asking for a neighbour's row and using it
    static constexpr int LANES = 8;  // rows of a single column that are worked on together

    struct PerColumn {  // a number for each column; that of a single column fills all the lanes
        Real at[MAX_WIDTH];
        PerColumn(const double* from, int width) {
            for (int c = 0; c < MAX_WIDTH; ++c) at[c] = Real(from[width == 1 ? 0 : c]);
        }
    };
    struct alignas(64) Share { double dot[MAX_WIDTH], rz[MAX_WIDTH], largest[MAX_WIDTH], r_sum[MAX_WIDTH]; };
    template <class P> struct Totals { P dot, rz, largest, r_sum; };

    System system_;
    Team& team_;
    std::vector<Share> shares_;
    // Entries differ in cost, so in a matrix that no core's cache holds anyway, each share takes stripes from all over.
    int stripes_ = system_.n > 100000 ? 16 : 1;
    std::vector<int32_t> cuts_;
    double r_sum_[MAX_WIDTH] = {}, shift_[MAX_WIDTH] = {};

    static Real* real(const void* pointer) { return static_cast<Real*>(const_cast<void*>(pointer)); }

    // The first row of a share, in a sweep whose rows all cost the same.
    int64_t even_cut(int share) const { return aligned(int64_t(system_.n) * share / team_.size()); }

    // Shares begin where runs do, so their sums are rounded alike for any number of threads.
    int64_t aligned(int64_t row) const { return row == system_.n ? row : row - row % RUN; }

    // The caller's row for row i. Asks for one that is soon to come.
    int64_t callers_row(const Strided& block, int64_t i) const {
        if (!system_.order) return i;
        prefetch(block.data + system_.order[std::min<int64_t>(i + 16, system_.n - 1)] * block.row_stride);
        return system_.order[i];
    }

    // A row of the caller's block. Only the last of W columns can be padding.
    template <int W>
    static Pack<double, W> row_of(const Strided& block, int64_t row) {
        double values[W];
        const double* first = block.data + row * block.row_stride;
        for (int c = 0; c < W; ++c) values[c] = c < W - 1 || c < block.columns ? first[c * block.column_stride] : 0;
        return Pack<double, W>::load(values);
    }

    void clear_ghosts(int share) {
        const int64_t* first = system_.factor.first_ghost + share;
        Real* ghosts = real(system_.z) + int64_t(system_.n) * system_.width;
        std::fill(ghosts + first[0] * system_.width, ghosts + first[1] * system_.width, Real(0));
    }

    // Call body(width, row, ghost), with pointers into z, for each ghost of the rows from `first` to `last`.
    template <class Body>
    void on_ghosts(int64_t first, int64_t last, const Body& body) {
        const Factor& factor = system_.factor;
        const int32_t* ghost_of = factor.ghost_of;
        Real* z = real(system_.z);
        const int64_t n = system_.n;
        at_width(system_.width, [&](auto width) {
            for (int share = 0; share < factor.shares; ++share) {
                const int32_t* end = ghost_of + factor.first_ghost[share + 1];
                const int32_t* row = std::lower_bound(ghost_of + factor.first_ghost[share], end, first);
                for (; row < end && *row < last; ++row)
                    body(width, z + int64_t(*row) * width(), z + (n + (row - ghost_of)) * width());
            }
        });
    }

    // z = L^-1 z, for one block of columns.
    void forward(int member, int block) {
        const Factor& factor = system_.factor;
        const int64_t first = factor.first_column[block], last = factor.first_column[block + 1];
        const int32_t *row = factor.row, *length = factor.length;
        const Real* value = real(factor.value);
        Real* z = real(system_.z);
        on_ghosts(first, last, [](auto width, Real* own, const Real* ghost) {
            using P = Pack<Real, width()>;
            (P::load(own) + P::load(ghost)).store(own);
        });
        auto column = [=, e = factor.first_entry[block]](auto width, int64_t i, auto count, auto&) mutable {
            using P = Pack<Real, width()>;
            const P own = P::load(z + i * width());
            for (int64_t k = 0; k < count; ++k) {
                Real* target = z + int64_t(row[e + k]) * width();
                (P::load(target) + own * value[e + k]).store(target);
            }
            e += count;
        };
        on_rows<Real>(member, first, last, Sparse{[=](int64_t i) { return length[i]; }, column});
    }

    // z = L'^-1 D^-1 z, for one block of columns.
    void backward(int member, int block) {
        const Factor& factor = system_.factor;
        const int64_t first = factor.first_column[block], last = factor.first_column[block + 1];
        const int32_t *row = factor.row, *length = factor.length;
        const Real *value = real(factor.value), *scale = real(system_.scale);
        Real* z = real(system_.z);
        auto column = [=, start = factor.first_entry[block + 1]](auto width, int64_t back, auto count, auto& totals) mutable {
            using P = Pack<Real, width()>;
            const int64_t i = last - back;
            start -= count;
            const P own = P::load(z + i * width());
            const P scaled = own * scale[i];
            const P total = add_up(scaled, start, count, [&](int64_t e) {
                return P::load(z + int64_t(row[e]) * width()) * value[e];
            });
            total.store(z + i * width());
            totals.rz = totals.rz + own * scaled;
            totals.largest = totals.largest.max(total.abs());
        };
        on_rows<Real>(member, 1, last - first + 1, Sparse{[=](int64_t back) { return length[last - back]; }, column});
        on_ghosts(first, last, [](auto width, const Real* own, Real* ghost) {
            Pack<Real, width()>::load(own).store(ghost);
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

    // Call body(width, i, totals) for each i from `first` to `last`, and add its totals, of type T, to a member's.
    template <class T, class Body>
    void on_rows(int member, int64_t first, int64_t last, const Body& body) {
        at_width(system_.width, [&](auto width) { in_runs<T>(shares_[member], first, last, body, width, width); });
    }

    // The same with packs of `count` numbers, which go to `width` columns in turn.
    template <class T, class Body, class Count>
    static void in_runs(Share& share, int64_t first, int64_t last, Body body, Count count, int width) {
        [[maybe_unused]] const FlushToZero flush_to_zero;
        for (int64_t start = first; start < last; start += RUN) {
            Totals<Pack<T, Count::value>> totals{};
            visit(body, count, start, std::min(start + RUN, last), totals);
            Share run;
            totals.dot.store(run.dot);
            totals.rz.store(run.rz);
            totals.largest.store(run.largest);
            totals.r_sum.store(run.r_sum);
            for (int c = 0; c < Count::value; ++c) {
                share.dot[c % width] += run.dot[c];
                share.rz[c % width] += run.rz[c];
                share.r_sum[c % width] += run.r_sum[c];
                share.largest[c % width] = std::max(share.largest[c % width], run.largest[c]);
            }
        }
    }

    // `on_rows` for all rows, shared among the team by their entries, or else `evenly`.
    template <class T, class Body>
    void over_rows(const Body& body, bool evenly = false) {
        clear();
        team_.run([&](int share) {
            for (int stripe = 0; stripe < (evenly ? 1 : stripes_); ++stripe) {
                const int part = stripe * team_.size() + share;
                const int64_t first = evenly ? even_cut(part) : cuts_[part];
                on_rows<T>(share, first, evenly ? even_cut(part + 1) : cuts_[part + 1], body);
            }
        });
        collect();
    }

    // For sweeps in which rows do not meet: call body(count, i, at, of_row, totals) on `count` numbers from place `at`
    // of a block. They are row i or, in a single column, several rows from i on. of_row loads one factor for each row.
    template <class T, class Body>
    void over_numbers(const Body& body) {
        clear();
        team_.run([&](int share) {
            const int64_t first = even_cut(share), last = even_cut(share + 1);
            const int64_t packs = system_.width == 1 ? (last - first) / LANES : 0;
            const auto on_pack = [=](auto count, int64_t pack, auto& totals) {
                const int64_t i = first + pack * LANES;
                body(count, i, i, [](const Real* factors) { return Pack<Real, LANES>::load(factors); }, totals);
            };
            const auto on_row = [=](auto width, int64_t i, auto& totals) {
                body(width, i, i * width(), [](const Real* factor) { return *factor; }, totals);
            };
            const std::integral_constant<int, LANES> lanes;
            vectorised([&](auto count) { in_runs<T>(shares_[share], 0, packs, on_pack, count, 1); }, lanes);
            on_rows<T>(share, first + packs * LANES, last, on_row);
        });
        collect();
    }
};

inline Sweeps* new_sweeps(const System& system, bool float64, Team& team) {
    if (float64) return new SweepsOf<double>(system, team);
    return new SweepsOf<float>(system, team);
}

}  // namespace spinelearn
