// A score for each class, of which few are positive: every operation costs only as much as those few.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace spinelearn {

// A list with fixed room, to which a code can be added or not without a branch.
struct Codes {
    std::vector<int32_t> room;
    size_t count = 0;

    int32_t* begin() { return room.data(); }
    int32_t* end() { return room.data() + count; }
    const int32_t* begin() const { return room.data(); }
    const int32_t* end() const { return room.data() + count; }
    size_t size() const { return count; }
    bool empty() const { return count == 0; }

    void add_if(bool condition, int32_t code) {
        room[count] = code;
        count += condition;
    }
};

struct ClassScores {
    std::vector<double> of;  // by class; zero outside `positive`
    Codes positive;          // in the order first added

    // After this, no other method allocates.
    void make_room(size_t n_classes) {
        if (n_classes <= of.size()) return;
        positive.room.resize(2 * n_classes + 1);
        of.resize(2 * n_classes);
    }

    void clear() {
        for (int32_t code : positive) of[code] = 0;
        positive.count = 0;
    }

    // Amounts that are not positive are ignored.
    void add(int32_t code, double amount) {
        if (!(amount > 0)) return;
        positive.add_if(of[code] == 0, code);
        of[code] += amount;
    }

    // Share out `amount` in the proportions of `other`.
    void add_share(const ClassScores& other, double amount) {
        double total = 0;
        for (int32_t code : other.positive) total += other.of[code];
        for (int32_t code : other.positive) add(code, amount * (other.of[code] / total));
    }

    double top() const {
        double top = 0;
        for (int32_t code : positive) top = std::max(top, of[code]);
        return top;
    }

    // Lower all scores by one amount, so that none exceeds `limit`, and drop those that reach zero.
    void lower_to(double limit) {
        const double highest = top();
        if (highest <= limit) return;
        for (int32_t code : positive) of[code] = std::max(0.0, limit - (highest - of[code]));
        const auto is_zero = [this](int32_t code) { return of[code] == 0; };
        positive.count = std::remove_if(positive.begin(), positive.end(), is_zero) - positive.begin();
    }
};

}  // namespace spinelearn
