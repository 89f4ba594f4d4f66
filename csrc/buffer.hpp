// A growable array that, unlike std::vector, never touches memory that its user does not.
#pragma once

#include <cstdlib>
#include <new>
#include <utility>

#include "basics.hpp"

namespace spinelearn {

template <class T>
class Buffer {
public:
    T* data = nullptr;

    Buffer() = default;
    Buffer(Buffer&& other) noexcept { swap(other); }
    ~Buffer() { std::free(data); }

    void swap(Buffer& other) {
        std::swap(data, other.data);
        std::swap(room_, other.room_);
    }

    void release() { Buffer().swap(*this); }

    // Make room for `count` items, and keep those that are there.
    void extend(size_t count) {
        if (data && count <= room_) return;
        const size_t room = count + count / 2 + 1;
        void* moved = std::realloc(data, room * sizeof(T));
        if (!moved) throw std::bad_alloc();
        prefer_huge_pages(moved, room * sizeof(T));
        data = static_cast<T*>(moved);
        room_ = room;
    }

    // Make room for `count` items, whose values are left open.
    void fit(size_t count) {
        if (count > room_) release();
        extend(count);
    }

    // Only the first `count` items matter. Where the system allows, it gets back the pages that earlier uses touched.
    void trim([[maybe_unused]] size_t count) {
#ifdef MADV_DONTNEED
        constexpr uintptr_t HUGE_PAGE = 1 << 21;
        const uintptr_t start = (reinterpret_cast<uintptr_t>(data + count) + HUGE_PAGE - 1) & -HUGE_PAGE;
        const uintptr_t stop = reinterpret_cast<uintptr_t>(data + room_) & -HUGE_PAGE;
        if (start + HUGE_PAGE < stop) madvise(reinterpret_cast<void*>(start), stop - start, MADV_DONTNEED);
#endif
    }

private:
    size_t room_ = 0;
};

}  // namespace spinelearn
