// Threads for the length of one call, for work in steps too short to start a thread each.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace spinelearn {

// Each step has one share for each member. A member takes its own first, which keeps its data in its cache, and then
// any that nobody has claimed, so a member that the system is not running holds nobody up.
class Team {
public:
    explicit Team(int size) : size_(size), claimed_(new std::atomic<long>[size]) {
        for (int share = 0; share < size; ++share) claimed_[share] = 0;
        helpers_.reserve(size);
        try {
            for (int member = 1; member < size; ++member) helpers_.emplace_back([this, member] { serve(member); });
        } catch (const std::system_error&) {  // the members that did start take the other shares
        }
    }

    ~Team() {
        announce(-1);
        for (auto& helper : helpers_) helper.join();
    }

    int size() const { return size_; }

    // Call task(share) for each share, and return when all are done.
    template <class Task>
    void run(const Task& task) {
        if (size_ == 1) return task(0);
        task_ = &task;
        call_ = [](const void* erased, int share) { (*static_cast<const Task*>(erased))(share); };
        left_ = size_;
        announce(step_ + 1);
        work(0, step_);
        while (left_ > 0) std::this_thread::yield();
    }

private:
    int size_;
    std::unique_ptr<std::atomic<long>[]> claimed_;  // the last step in which each share was taken
    std::vector<std::thread> helpers_;
    std::atomic<long> step_{0};  // -1 ends the team
    std::atomic<int> left_{0};
    const void* task_ = nullptr;
    void (*call_)(const void*, int) = nullptr;
    std::mutex mutex_;
    std::condition_variable wake_;

    // Publish a step, and wake the members that sleep.
    void announce(long step) {
        {
            std::lock_guard<std::mutex> guard(mutex_);
            step_ = step;
        }
        wake_.notify_all();
    }

    // Run each share of `step` that nobody has claimed, starting from the member's own.
    void work(int member, long step) {
        for (int i = 0; i < size_; ++i) {
            const int share = (member + i) % size_;
            long before = step - 1;
            if (claimed_[share].compare_exchange_strong(before, step)) {
                call_(task_, share);
                --left_;
            }
        }
    }

    // A helper's life: spin for 2 ms in wait of the next step, then sleep until it comes.
    void serve(int member) {
        for (long done = 0; done >= 0;) {
            const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
            while (step_ == done && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
            if (step_ == done) {
                std::unique_lock<std::mutex> lock(mutex_);
                wake_.wait(lock, [&] { return step_ != done; });
            }
            done = step_;
            if (done > 0) work(member, done);
        }
    }
};

}  // namespace spinelearn
