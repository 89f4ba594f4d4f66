// A growing set of spine positions that finds a position's neighbours in O(log n) at worst.
//
// Each node of a red-black tree stands for a block of 64 positions, holds its members as a bit mask and knows the
// nearest members outside the block. A query in an occupied block is two bit scans. An empty block asks an occupied
// one among the 64 around it, and searches the tree only if there is none.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "basics.hpp"

namespace spinelearn {

struct Neighbours {
    int32_t left, right;  // the nearest member at or below, and at or above; -1 for none
};

class PositionSet {
public:
    void reset(int32_t n) {
        blocks_.assign(size_t(n) / 64 + 1, Block{0, -1, -1});
        nodes_.assign(blocks_.size(), Node{{-1, -1}, -1, false});
        occupied_.assign(blocks_.size() / 64 + 1, 0);
        root_ = -1;
    }

    // GCC drops calls to a function that only prefetches. The fence costs no instruction, and keeps all callers.
    void look_ahead(int32_t position) const {
        prefetch(&blocks_[position >> 6]);
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }

    Neighbours around(int32_t position) const {
        const Block& block = blocks_[position >> 6];
        if (!block.mask) return search(position >> 6);
        const uint64_t below = block.mask << (63 - (position & 63));  // `position` is the top bit
        const uint64_t above = block.mask >> (position & 63);         // and here the lowest
        return {choose(below != 0, position - 63 + highest_bit(below | 1), block.before),
                choose(above != 0, position + lowest_bit(above | 1ULL << 63), block.after)};
    }

    // `near` is what around(position) returns.
    void insert(int32_t position, Neighbours near) {
        const int32_t id = position >> 6;
        Block& block = blocks_[id];
        if (!block.mask) {
            block.before = near.left;
            block.after = near.right;
            occupied_[id >> 6] |= 1ULL << (id & 63);
            attach(id, near);
        }
        block.mask |= 1ULL << (position & 63);
        // Tell the neighbours that lie in other blocks. Writing to `unused` otherwise spares two branches.
        int32_t unused;
        *(near.left >= 0 && near.left >> 6 != id ? &blocks_[near.left >> 6].after : &unused) = position;
        *(near.right >= 0 && near.right >> 6 != id ? &blocks_[near.right >> 6].before : &unused) = position;
    }

    // The tree's black height, or -1 if it breaks the order, a parent link or a red-black rule.
    int black_height() const { return is_red(root_) ? -1 : audit(root_, -1, -1, int32_t(blocks_.size())); }

private:
    struct Block { uint64_t mask; int32_t before, after; };
    struct Node { int32_t child[2], parent; bool red; };
    std::vector<Block> blocks_;
    std::vector<Node> nodes_;
    std::vector<uint64_t> occupied_;  // a bit for each block
    int32_t root_ = -1;

    bool is_red(int32_t id) const { return id >= 0 && nodes_[id].red; }
    int side_of(int32_t id) const { return nodes_[nodes_[id].parent].child[1] == id; }

    // An occupied block with no other between it and the empty block `id`, or -1.
    int32_t next_to(int32_t id) const {
        if (const uint64_t group = occupied_[id >> 6]) {
            const uint64_t below = group & ((1ULL << (id & 63)) - 1);
            return (id & ~63) + choose(below != 0, highest_bit(below | 1), lowest_bit(group));
        }
        int32_t last = -1;
        for (int32_t at = root_; at >= 0; at = nodes_[at].child[id > at]) last = at;
        return last;
    }

    Neighbours search(int32_t id) const {
        const int32_t last = next_to(id);
        if (last < 0) return {-1, -1};
        const Block& block = blocks_[last];
        if (last < id) return {last * 64 + highest_bit(block.mask), block.after};
        return {block.before, last * 64 + lowest_bit(block.mask)};
    }

    // Lift `id` above its parent.
    void rotate_up(int32_t id) {
        const int32_t parent = nodes_[id].parent;
        const int32_t above = nodes_[parent].parent;
        const int side = side_of(id);
        const int32_t inner = nodes_[id].child[!side];
        (above < 0 ? root_ : nodes_[above].child[side_of(parent)]) = id;
        nodes_[id].parent = above;
        nodes_[id].child[!side] = parent;
        nodes_[parent].parent = id;
        nodes_[parent].child[side] = inner;
        if (inner >= 0) nodes_[inner].parent = parent;
    }

    // Of two nodes that are adjacent in order, one has a free link towards the other: the new node hangs there.
    void attach(int32_t id, Neighbours near) {
        const bool after_left = near.left >= 0 && nodes_[near.left >> 6].child[1] < 0;
        const int32_t host = after_left ? near.left >> 6 : near.right < 0 ? -1 : near.right >> 6;
        (host < 0 ? root_ : nodes_[host].child[after_left]) = id;
        nodes_[id] = Node{{-1, -1}, host, true};
        while (is_red(nodes_[id].parent)) {  // the usual repair after an insertion
            int32_t parent = nodes_[id].parent;
            const int32_t grand = nodes_[parent].parent;
            const int32_t uncle = nodes_[grand].child[!side_of(parent)];
            nodes_[grand].red = true;
            if (is_red(uncle)) {
                nodes_[parent].red = nodes_[uncle].red = false;
                id = grand;
                continue;
            }
            if (side_of(id) != side_of(parent)) {
                rotate_up(id);
                parent = id;
            }
            rotate_up(parent);
            nodes_[parent].red = false;
            break;
        }
        nodes_[root_].red = false;
    }

    int audit(int32_t id, int32_t parent, int32_t low, int32_t high) const {
        if (id < 0) return 0;
        const Node& node = nodes_[id];
        if (id <= low || id >= high || node.parent != parent || (node.red && is_red(parent))) return -1;
        const int left = audit(node.child[0], id, low, id), right = audit(node.child[1], id, id, high);
        return left < 0 || left != right ? -1 : left + !node.red;
    }
};

}  // namespace spinelearn
