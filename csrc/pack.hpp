// W numbers that are worked on together, and the choice of W and of the instruction set at run time.
#pragma once

#include <cstring>
#include <type_traits>
#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace spinelearn {

constexpr int MAX_WIDTH = 12;

// N numbers in one SIMD register. Without the vector extensions of GCC and Clang, N is always 1.
template <class T, int N> struct Vector;
template <class T> struct Vector<T, 1> {
    using type = T;
    template <class From> static type convert(From from) { return T(from); }
};
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wpsabi"
template <class T, int N> struct Vector {
    typedef T type __attribute__((vector_size(sizeof(T) * N)));
    template <class From> static type convert(const From& from) { return __builtin_convertvector(from, type); }
};
// The largest of most, most / 2, most / 4, ... that does not exceed `width`.
constexpr int vector_length(int width, int most) { return width >= most ? most : vector_length(width, most / 2); }
#else
constexpr int vector_length(int, int) { return 1; }
#endif

// W numbers: the longest vector that fits, then a Pack of the rest. Loads and stores convert the precision.
template <class T, int W>
struct Pack {
    static constexpr int N = vector_length(W, 32 / sizeof(T));
    using Head = typename Vector<T, N>::type;
    using Tail = Pack<T, W - N>;
    Head head;
    Tail tail;

    template <class Stored>
    static Pack load(const Stored* from) {
        typename Vector<Stored, N>::type stored;
        std::memcpy(&stored, from, sizeof stored);
        return {Vector<T, N>::convert(stored), Tail::load(from + N)};
    }
    template <class Stored>
    void store(Stored* to) const {
        const auto stored = Vector<Stored, N>::convert(head);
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

// Call body(width), compiled for AVX2 if this processor has it.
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
