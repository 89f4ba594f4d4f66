// Threads for the length of one call, for work in steps too short to start a thread each.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>
#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#endif

namespace spinelearn {

// Linux starts a thread beside its maker if the other cores look busy, as BLAS's idle threads make them look for a
// while after each call. It may then take longer than a whole job to move it. This moves `thread`, or else the caller.
#ifdef __linux__
inline int core_now() { return sched_getcpu(); }

inline void move_off(int core, std::thread* thread = nullptr) {
    cpu_set_t allowed;
    if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed)) return;
    cpu_set_t others = allowed;
    CPU_CLR(core, &others);
    const pthread_t handle = thread ? thread->native_handle() : pthread_self();
    pthread_setaffinity_np(handle, sizeof others, &others);
    pthread_setaffinity_np(handle, sizeof allowed, &allowed);
}
#else
inline int core_now() { return -1; }
inline void move_off(int, std::thread* = nullptr) {}
#endif

// Each step has one share for each member. A member takes its own first, which keeps its data in its cache, and then
// any that nobody has claimed, so a member that the system is not running holds nobody up.
class Team {
public:
    // With `spared`, the shares run in turn, and the seconds that a core for each would save are added to it.
    explicit Team(int size, double* spared = nullptr) : size_(size), spared_(spared), claimed_(new Claim[size]) {
        if (spared) return;
        helpers_.reserve(size);
        try {
            for (int member = 1; member < size; ++member) {
                helpers_.emplace_back([this, member] { serve(member); });
                move_off(core_now(), &helpers_.back());
            }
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
        run([](void* erased, int share) { (*static_cast<const Task*>(erased))(share); }, const_cast<Task*>(&task));
    }

    // The same for call(task, share).
    void run(void (*call)(void*, int), void* task) {
        task_ = task;
        call_ = call;
        if (spared_) return run_in_turn();
        const int64_t step = step_ + 1;
        announce(step);
        work(0, step);
        while (!spin([&] { return finished_ == step * size_; })) std::this_thread::yield();
    }

private:
    using Clock = std::chrono::steady_clock;
    struct alignas(64) Claim { std::atomic<int64_t> step{0}; };  // the last in which a share was taken

    int size_;
    double* spared_;
    std::unique_ptr<Claim[]> claimed_;
    std::vector<std::thread> helpers_;
    std::mutex mutex_;
    std::condition_variable wake_;
    std::atomic<int> sleepers_{0};
    alignas(64) std::atomic<int64_t> step_{0};  // -1 ends the team
    void* task_ = nullptr;
    void (*call_)(void*, int) = nullptr;
    alignas(64) std::atomic<int64_t> finished_{0};  // shares, in all steps

    // Whether `is_ready` holds within a microsecond or two, which is less than it may take to yield.
    template <class Test>
    static bool spin(const Test& is_ready) {
        for (int attempt = 0; attempt < 4000; ++attempt)
            if (is_ready()) return true;
        return false;
    }

    // Publish a step, and wake the members that sleep.
    void announce(int64_t step) {
        step_ = step;
        if (!sleepers_) return;
        const std::lock_guard<std::mutex> guard(mutex_);
        wake_.notify_all();
    }

    void run_in_turn() {
        double longest = 0;
        for (int share = 0; share < size_; ++share) {
            const auto start = Clock::now();
            call_(task_, share);
            const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
            *spared_ += std::min(seconds, longest);
            longest = std::max(seconds, longest);
        }
    }

    // Run each share of `step` that nobody has claimed, starting from the member's own.
    void work(int member, int64_t step) {
        for (int i = 0; i < size_; ++i) {
            const int share = (member + i) % size_;
            int64_t before = step - 1;
            if (claimed_[share].step == before && claimed_[share].step.compare_exchange_strong(before, step)) {
                call_(task_, share);
                ++finished_;
            }
        }
    }

    // A helper's life: spin for 2 ms in wait of the next step, then sleep until it comes.
    void serve(int member) {
        for (int64_t done = 0; done >= 0;) {
            const auto has_come = [&] { return step_ != done; };
            const auto deadline = Clock::now() + std::chrono::milliseconds(2);
            while (!spin(has_come) && Clock::now() < deadline) std::this_thread::yield();
            if (!has_come()) {
                std::unique_lock<std::mutex> lock(mutex_);
                ++sleepers_;
                wake_.wait(lock, has_come);
                --sleepers_;
            }
            done = step_;
            if (done > 0) work(member, done);
        }
    }
};

}  // namespace spinelearn
