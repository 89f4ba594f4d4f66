// Resistances in series along the paths of a growing forest, in O(log n) a path, by skew-binary jump pointers.
//
// Each vertex points to its parent and to one further ancestor, whose depth depends on its own depth alone, and knows
// the resistance up to both. The scheme is that of Myers (1983), "An applicative random-access stack".
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "basics.hpp"

namespace spinelearn {

// The sum of r^power over a path is largest^power * relative, which neither overflows nor loses small terms.
struct Series {
    double largest, relative;
};

class Ancestors {
public:
    void reset(int32_t n, double power) {
        nodes_.assign(n, Node{-1, -1, -1, 0, {0, 0}});
        power_ = power;
    }

    // `parent` is in the forest already, or -1.
    void add(int32_t v, int32_t parent, double resistance) {
        const bool is_root = parent < 0;
        nodes_[v] = Node{parent, is_root ? v : parent, is_root ? 0 : depth(parent) + 1, resistance, {resistance, 1}};
        if (is_root || depth(parent) == 0) return;
        // Two jumps of equal length above the parent merge into one.
        const Node &first = nodes_[parent], &second = nodes_[first.jump];
        if (second.depth > 0 && first.depth - second.depth == second.depth - nodes_[second.jump].depth) {
            nodes_[v].jump = second.jump;
            nodes_[v].leap = join(nodes_[v].leap, join(first.leap, second.leap));
        }
    }

    void look_ahead(int32_t v) const { prefetch(&nodes_[v]); }

    int32_t depth(int32_t v) const { return nodes_[v].depth; }  // -1 if `v` is not in the forest

    // The path between two vertices of one tree.
    Series between(int32_t a, int32_t b) const {
        Series total{0, 0};
        if (depth(a) < depth(b)) std::swap(a, b);
        while (depth(a) > depth(b)) climb(a, depth(nodes_[a].jump) >= depth(b), total);
        while (a != b) {
            const bool far = nodes_[a].jump != nodes_[b].jump;
            climb(a, far, total);
            climb(b, far, total);
        }
        return total;
    }

private:
    struct Node {
        int32_t parent, jump, depth;
        double step;
        Series leap;  // up to `jump`
    };
    std::vector<Node> nodes_;
    double power_ = 1;

    Series join(Series a, Series b) const {
        if (a.largest < b.largest) std::swap(a, b);
        const double ratio = a.largest == b.largest ? 1 : b.largest / a.largest;
        return {a.largest, a.relative + b.relative * (power_ == 1 ? ratio : std::pow(ratio, power_))};
    }

    void climb(int32_t& v, bool far, Series& total) const {
        total = join(total, far ? nodes_[v].leap : Series{nodes_[v].step, 1});
        v = far ? nodes_[v].jump : nodes_[v].parent;
    }
};

}  // namespace spinelearn
