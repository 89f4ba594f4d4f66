// For each query, the nearest points that have been offered so far. Any thread may offer to any list.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <thread>

#include "basics.hpp"

namespace spinelearn {

// A key holds the bits of a squared distance above an index, so keys sort by distance and then by index. A list holds
// the least distinct keys that it was offered, which do not depend on the order of the offers.
class Shortlists {
public:
    static constexpr uint64_t EMPTY = 0x7f800000ffffffff;  // infinity, -1

    // `keys` has `count` lists of `length` keys, all EMPTY, and outlives this object.
    Shortlists(uint64_t* keys, int64_t count, int64_t length)
        : keys_(keys), length_(length), lasts_(new std::atomic<uint64_t>[count]) {
        for (int64_t list = 0; list < count; ++list) lasts_[list].store(EMPTY, std::memory_order_relaxed);
    }

    int64_t length() const { return length_; }

    // No point that is farther than this can enter the list. It only ever falls.
    float limit(int64_t list) const { return distance_of(last_key(list)); }

    void prefetch_list(int64_t list) const {
        prefetch(&lasts_[list]);
        for (int64_t i = 0; i < length_ && i < 24; i += 8) prefetch(keys_ + list * length_ + i);
    }

    // `distance` is not NaN.
    void offer(int64_t list, float distance, int32_t point) {
        const uint64_t key = key_of(distance > 0 ? distance : 0.0f, point);
        if (key >= last_key(list)) return;
        uint64_t* keys = keys_ + list * length_;
        while (lasts_[list].fetch_or(LOCKED, std::memory_order_acquire) & LOCKED) std::this_thread::yield();
        length_ <= 32 ? insert_in_short(keys, key) : insert_in_long(keys, key);
        lasts_[list].store(keys[length_ - 1], std::memory_order_release);
    }

private:
    static constexpr uint64_t LOCKED = uint64_t(1) << 63;  // the sign, which no distance uses

    uint64_t* keys_;
    int64_t length_;
    std::unique_ptr<std::atomic<uint64_t>[]> lasts_;  // each list's last key, which is read without its lock

    uint64_t last_key(int64_t list) const { return lasts_[list].load(std::memory_order_relaxed) & ~LOCKED; }

    static uint64_t key_of(float distance, int32_t point) {
        uint32_t bits;
        std::memcpy(&bits, &distance, sizeof bits);
        return uint64_t(bits) << 32 | uint32_t(point);
    }

    static float distance_of(uint64_t key) {
        const uint32_t bits = uint32_t(key >> 32);
        float distance;
        std::memcpy(&distance, &bits, sizeof bits);
        return distance;
    }

    // Every place is rewritten, which leaves no branch to mispredict.
    void insert_in_short(uint64_t* keys, uint64_t key) const {
        const int64_t length = length_;
        for (int64_t i = 0; i < length; ++i)
            if (keys[i] == key) return;
        uint64_t previous = 0;
        for (int64_t i = 0; i < length; ++i) {
            const uint64_t current = keys[i];
            keys[i] = std::min(current, std::max(previous, key));
            previous = current;
        }
    }

    void insert_in_long(uint64_t* keys, uint64_t key) const {
        uint64_t* last = keys + length_ - 1;
        uint64_t* place = std::lower_bound(keys, last, key);
        if (*place <= key) return;
        std::copy_backward(place, last, last + 1);
        *place = key;
    }
};

}  // namespace spinelearn
