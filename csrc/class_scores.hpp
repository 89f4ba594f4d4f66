// A score for each class, of which few are positive: every operation costs only as much as those few.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace spinelearn {

struct ClassScores {
    std::vector<double> of;         // by class; zero outside `positive`
    std::vector<int32_t> positive;  // in the order first added

    // After this, no other method allocates.
    void make_room(size_t n_classes) {
        if (n_classes <= of.size()) return;
        positive.reserve(2 * n_classes);
        of.resize(2 * n_classes);
    }

    void clear() {
        for (int32_t code : positive) of[code] = 0;
        positive.clear();
    }

    // Amounts that are not positive are ignored.
    void add(int32_t code, double amount) {
        if (!(amount > 0)) return;
        if (of[code] == 0) positive.push_back(code);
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
        positive.erase(std::remove_if(positive.begin(), positive.end(), is_zero), positive.end());
    }
};

}  // namespace spinelearn
