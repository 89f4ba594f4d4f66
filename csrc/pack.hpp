// W numbers that are worked on together, and the choice of W and of the instruction set at run time.
#pragma once

#include <cstring>
#include <type_traits>
#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace spinelearn {

constexpr int MAX_WIDTH = 12;

template <class T, int N> struct Lanes;
template <class T> struct Lanes<T, 1> {
    using type = T;
    template <class From> static type convert(From from) { return T(from); }
};
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wpsabi"
template <class T, int N> struct Lanes {
    typedef T type __attribute__((vector_size(sizeof(T) * N)));
    template <class From> static type convert(const From& from) { return __builtin_convertvector(from, type); }
};
constexpr int lanes_for(int width, int most) { return width >= most ? most : lanes_for(width, most / 2); }
#else
constexpr int lanes_for(int, int) { return 1; }
#endif

template <class T, int W>
struct Pack {
    static constexpr int N = lanes_for(W, 32 / sizeof(T));
    using Head = typename Lanes<T, N>::type;
    using Tail = Pack<T, W - N>;
    Head head;
    Tail tail;

    template <class Stored>
    static Pack load(const Stored* from) {
        typename Lanes<Stored, N>::type stored;
        std::memcpy(&stored, from, sizeof stored);
        return {Lanes<T, N>::convert(stored), Tail::load(from + N)};
    }
    template <class Stored>
    void store(Stored* to) const {
        const auto stored = Lanes<Stored, N>::convert(head);
        std::memcpy(to, &stored, sizeof stored);
        tail.store(to + N);
    }
    Pack operator+(const Pack& other) const { return {head + other.head, tail + other.tail}; }
    Pack operator-(const Pack& other) const { return {head - other.head, tail - other.tail}; }
    Pack operator*(const Pack& other) const { return {head * other.head, tail * other.tail}; }
    Pack operator*(T factor) const { return {head * factor, tail * factor}; }
    Pack max(const Pack& other) const { return {head > other.head ? head : other.head, tail.max(other.tail)}; }
    Pack abs() const { return max(Pack{} - *this); }
};

template <class T>
struct Pack<T, 0> {
    static Pack load(const void*) { return {}; }
    void store(void*) const {}
    Pack operator+(const Pack&) const { return {}; }
    Pack operator-(const Pack&) const { return {}; }
    Pack operator*(const Pack&) const { return {}; }
    Pack operator*(T) const { return {}; }
    Pack max(const Pack&) const { return {}; }
};

// While it lives, this thread rounds subnormal results to zero: some processors take a hundred cycles for each.
struct FlushToZero {
#if defined(__x86_64__) || defined(_M_X64)
    unsigned saved = _mm_getcsr();
    FlushToZero() { _mm_setcsr(saved | _MM_FLUSH_ZERO_ON); }
    ~FlushToZero() { _mm_setcsr(saved); }
#endif
};

#if defined(__GNUC__) && defined(__x86_64__)
#ifdef __clang__
#define SPINELEARN_AVX2 __attribute__((target("avx2,fma"), flatten))
#else  // GCC would also vectorise along a sparse row, which is slower
#define SPINELEARN_AVX2 __attribute__((target("avx2,fma"), flatten, optimize("no-tree-vectorize")))
#endif

template <class Body, class Width>
SPINELEARN_AVX2 void with_avx2(const Body& body, Width width) { body(width); }

template <class Body, class Width>
void vectorised(const Body& body, Width width) {
    static const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    avx2 ? with_avx2(body, width) : body(width);
}
#else
template <class Body, class Width>
void vectorised(const Body& body, Width width) { body(width); }
#endif

// The least width, from `columns` up, that has code of its own.
constexpr int padded_width(int columns) { return columns == 1 ? 1 : columns + columns % 2; }

// Call body(std::integral_constant<int, width>).
template <int W = 1, class Body>
void at_width(int width, const Body& body) {
    if (width == W) return vectorised(body, std::integral_constant<int, W>{});
    if constexpr (W < MAX_WIDTH) at_width<padded_width(W + 1)>(width, body);
}

}  // namespace spinelearn
