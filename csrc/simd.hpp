// The vector type and its operations: the only file with intrinsics.
//
// Everything in the per-set headers has internal linkage. Were it shared, the linker could keep
// the AVX copy of a function and hand it to the baseline.
#pragma once

#include <stdint.h>

#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define KF_INLINE inline __attribute__((always_inline))
#define KF_INLINE_LAMBDA __attribute__((always_inline))
#define KF_KEEP_LOOP _Pragma("GCC unroll 1")
#define KF_UNROLL _Pragma("GCC unroll 16")

namespace {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

template <class T, int N>
struct VectorOf {
    typedef T type __attribute__((vector_size(sizeof(T) * N)));
};
template <class T>
constexpr int lanes_of = vector_bytes / sizeof(T);
template <class T, int N = lanes_of<T>>
using Vec = typename VectorOf<T, N>::type;
template <class T>
using Quad = Vec<T, 4>;
using Floats = Vec<float>;
using Ints = Vec<int32_t>;
using Words = Vec<uint32_t>;

constexpr int lanes = lanes_of<float>;
constexpr float infinity = __builtin_inff();

// A NaN in `a` gives `b`, which the screens rely on.
template <class V>
KF_INLINE V min(V a, V b) {
    return a < b ? a : b;
}
template <class V>
KF_INLINE V max(V a, V b) {
    return a > b ? a : b;
}

template <class V, class T>
KF_INLINE V splat(T value) {
    return value - V{};
}

template <class V>
KF_INLINE V load(const void *from) {
    V value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
}
template <class V>
KF_INLINE void store(void *to, V value) {
    __builtin_memcpy(to, &value, sizeof value);
}

KF_INLINE void prefetch(const void *from, int64_t n_bytes) {
    auto bytes = static_cast<const char *>(from);
    KF_KEEP_LOOP for (int64_t at = 0; at < n_bytes; at += 64)
        __builtin_prefetch(bytes + at);
    __builtin_prefetch(bytes + n_bytes - 1);
}

// Stops the compiler from spending registers on values that a hot loop does not touch.
template <class T>
KF_INLINE void keep_in_memory(T &value) {
    __asm__("" : "+m"(value));
}

// Stops it from reordering a chain of minima into a tree that needs more registers than exist.
KF_INLINE void keep_in_order([[maybe_unused]] Ints &value) {
#if defined(__x86_64__)
    __asm__("" : "+v"(value));
#endif
}

// Stops it from fusing a product into a later sum, which would skip the product's rounding.
template <class V>
KF_INLINE V rounded(V value) {
#if defined(__FMA__)
    __asm__("" : "+v"(value));
#elif defined(__aarch64__)
    if constexpr (sizeof(V) <= vector_bytes)
        __asm__("" : "+w"(value));
    else
        keep_in_memory(value);
#elif !defined(__x86_64__)
    keep_in_memory(value);
#endif
    return value;
}

// Calls `action(i, v)` for each of a block of vectors held in registers.
template <int Count, int Vectors, class Action>
KF_INLINE void for_each(Action action) {
    KF_UNROLL for (int i = 0; i < Count; ++i) {
        KF_UNROLL for (int v = 0; v < Vectors; ++v)
            action(i, v);
    }
}

template <int N>
using Constant = std::integral_constant<int, N>;
template <int... I>
using Indices = std::integer_sequence<int, I...>;
template <int N>
using UpTo = std::make_integer_sequence<int, N>;

template <int... I>
KF_INLINE Ints ints_of(Indices<I...>) {
    return Ints{I...};
}
KF_INLINE Ints lane_numbers() { return ints_of(UpTo<lanes>{}); }

// Lanes of `a` and then `b`, by index.
template <int... I, class V>
KF_INLINE V shuffle(V a, V b) {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, I...);
#else
    return __builtin_shuffle(a, b, decltype(a < b){I...});
#endif
}

// The first `count` values, then zeros. Reads nothing past them.
template <class T, int N>
KF_INLINE Vec<T, N> load_first(const T *from, int count) {
    using V = Vec<T, N>;
#if defined(__AVX512F__)
    unsigned words = (1u << count * (sizeof(T) / 4)) - 1;
    if constexpr (sizeof(V) == 64) return V(_mm512_maskz_loadu_ps(words, from));
    if constexpr (sizeof(V) == 32) return V(_mm256_maskz_loadu_ps(words, from));
    if constexpr (sizeof(V) == 16) return V(_mm_maskz_loadu_ps(words, from));
#elif defined(__AVX2__)
    auto words = __m256i(lane_numbers() < count * int(sizeof(T) / 4));
    auto source = reinterpret_cast<const float *>(from);
    if constexpr (sizeof(V) == 32) return V(_mm256_maskload_ps(source, words));
    if constexpr (sizeof(V) == 16) return V(_mm_maskload_ps(source, _mm256_castsi256_si128(words)));
#else
    auto at = [&](int i) { return i < count ? from[i] : T(0); };
    if constexpr (N == 2) return V{at(0), at(1)};
    if constexpr (N == 4) return V{at(0), at(1), at(2), at(3)};
#endif
}

template <class T>
KF_INLINE void store_first(T *to, Vec<T> value, int count) {
    if (count == lanes_of<T>) return store(to, value);
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(to, (1u << count * (sizeof(T) / 4)) - 1, __m512(value));
#else  // AVX2's masked store is slower than this on AMD
    KF_UNROLL for (int i = 0; i < lanes_of<T> - 1; ++i)
        if (i < count) to[i] = value[i];
#endif
}

template <class To, int N, class V>
KF_INLINE Vec<To, N> convert(V value) {
#if defined(__AVX2__)  // GCC would widen in two halves
    if constexpr (sizeof(To) == 8 && N == 4 && sizeof(V) == 16) return _mm256_cvtps_pd(value);
#endif
#if defined(__AVX512F__)
    if constexpr (sizeof(To) == 8 && N == 8 && sizeof(V) == 32) return _mm512_cvtps_pd(value);
#endif
    return __builtin_convertvector(value, Vec<To, N>);
}

struct Half {
    uint16_t bits;

    // Without a multiplication of subnormal floats, which some processors take long over.
    KF_INLINE operator float() const {
        constexpr uint32_t rebias = (127 - 15) << 23;
        const uint32_t exponent = bits & 0x7c00, is_small = -uint32_t(exponent == 0);
        const uint32_t wide = ((bits & 0x7fffu) << 13) + rebias + (is_small & 1 << 23) +
                              (-uint32_t(exponent == 0x7c00) & rebias);
        const uint32_t excess = is_small & (rebias + (1 << 23));
        const float size = load<float>(&wide) - load<float>(&excess);
        const uint32_t with_sign = load<uint32_t>(&size) | (bits & 0x8000u) << 16;
        return load<float>(&with_sign);
    }
};

#if defined(__AVX2__)
// Eight narrow values as float32. Compilers would widen them in several steps.
KF_INLINE Vec<float, 8> load_eight(const uint8_t *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<int64_t>(from))));
}
KF_INLINE Vec<float, 8> load_eight(const int8_t *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(load<int64_t>(from))));
}
KF_INLINE Vec<float, 8> load_eight(const Half *from) {
    return _mm256_cvtph_ps(load<__m128i>(from));
}
#endif

template <class T, int N>
KF_INLINE void store_as_doubles(double *to, Vec<T, N> values) {
    constexpr int step = N < lanes_of<double> ? N : lanes_of<double>;
    KF_UNROLL for (int i = 0; i < N; i += step)
        store(to + i, convert<double, step>(
                          load<Vec<T, step>>(reinterpret_cast<char *>(&values) + i * sizeof(T))));
}

// N values of type From as type To, or only the first `count` of them.
template <class To, int N, class From>
KF_INLINE Vec<To, N> load_as(const From *from) {
    return convert<To, N>(load<Vec<From, N>>(from));
}
template <class To, int N, class From>
KF_INLINE Vec<To, N> load_as(const From *from, int count) {
    return convert<To, N>(load_first<From, N>(from, count));
}

#if defined(__AVX512F__)
KF_INLINE Floats sqrt(Floats value) { return _mm512_sqrt_ps(value); }
KF_INLINE Vec<double> sqrt(Vec<double> value) { return _mm512_sqrt_pd(value); }
#elif defined(__AVX2__)
KF_INLINE Floats sqrt(Floats value) { return _mm256_sqrt_ps(value); }
KF_INLINE Vec<double> sqrt(Vec<double> value) { return _mm256_sqrt_pd(value); }
#elif defined(__x86_64__)
KF_INLINE Floats sqrt(Floats value) { return _mm_sqrt_ps(value); }
KF_INLINE Vec<double> sqrt(Vec<double> value) { return _mm_sqrt_pd(value); }
#else
template <class V>
KF_INLINE V sqrt(V value) {
    for (unsigned i = 0; i < sizeof(V) / sizeof(value[0]); ++i) value[i] = __builtin_sqrt(value[i]);
    return value;
}
#endif

KF_INLINE double sqrt(double value) { return __builtin_sqrt(value); }

KF_INLINE float abs(float value) { return __builtin_fabsf(value); }
KF_INLINE double abs(double value) { return __builtin_fabs(value); }
template <class V>
KF_INLINE V abs(V value) {
    using Bits = decltype(value < value);
    return V(Bits(value) & ~Bits(-V{}));
}

// sum + value * value, rounded alike wherever it is inlined. Left to itself, a compiler may fuse
// the two in one place and not in another.
template <class V>
KF_INLINE V add_square(V sum, V value) {
    [[maybe_unused]] constexpr bool is_single = sizeof(sum[0]) == 4;
#if defined(__FMA__)
    if constexpr (sizeof(V) == 16) return _mm_fmadd_ps(value, value, sum);
    if constexpr (sizeof(V) == 32 && is_single) return _mm256_fmadd_ps(value, value, sum);
    if constexpr (sizeof(V) == 32 && !is_single) return _mm256_fmadd_pd(value, value, sum);
#if defined(__AVX512F__)
    if constexpr (sizeof(V) == 64 && is_single) return _mm512_fmadd_ps(value, value, sum);
    if constexpr (sizeof(V) == 64 && !is_single) return _mm512_fmadd_pd(value, value, sum);
#endif
#elif defined(__aarch64__)
    if constexpr (is_single) {
        return vfmaq_f32(sum, value, value);
    } else if constexpr (sizeof(V) == 16) {
        return vfmaq_f64(sum, value, value);
    } else {
        const float64x2_t low = {value[0], value[1]}, high = {value[2], value[3]};
        const float64x2_t first = vfmaq_f64(float64x2_t{sum[0], sum[1]}, low, low),
                          second = vfmaq_f64(float64x2_t{sum[2], sum[3]}, high, high);
        return V{first[0], first[1], second[0], second[1]};
    }
#else
    return sum + rounded(value * value);
#endif
}

// One bit for each lane of a comparison.
KF_INLINE unsigned bits(Ints mask) {
#if defined(__AVX512F__)
    return _mm512_movepi32_mask(__m512i(mask));
#elif defined(__AVX2__)
    return _mm256_movemask_ps(__m256(mask));
#elif defined(__x86_64__)
    return _mm_movemask_ps(__m128(mask));
#else
    mask &= Ints{1, 2, 4, 8};
    return mask[0] | mask[1] | mask[2] | mask[3];
#endif
}
template <class Mask>
KF_INLINE bool all(Mask mask) {
    if constexpr (sizeof(Mask) == sizeof(Ints)) return bits(Ints(mask)) == (1u << lanes) - 1;
    auto words = Vec<int64_t, sizeof(Mask) / 8>(mask);
    int64_t every = -1;
    KF_UNROLL for (unsigned i = 0; i < sizeof(Mask) / 8; ++i)
        every &= words[i];
    return every == -1;
}
KF_INLINE unsigned first_bits(int64_t count) { return (1u << min<int64_t>(count, lanes)) - 1; }

#if defined(__AVX2__) && !defined(__AVX512F__)
struct SetBitPlaces {
    uint8_t of[256][8] = {};
    constexpr SetBitPlaces() {
        for (int mask = 0; mask < 256; ++mask)
            for (int bit = 0, count = 0; bit < 8; ++bit)
                if (mask >> bit & 1) of[mask][count++] = bit;
    }
};
constexpr SetBitPlaces set_bit_places;

KF_INLINE Ints places_of(unsigned chosen) {
    return Ints(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<int64_t>(set_bit_places.of[chosen]))));
}
#endif

// Stores the chosen lanes side by side and returns how many. May write a whole vector.
KF_INLINE int compress(void *to, Ints value, unsigned chosen) {
#if defined(__AVX512F__)
    store(to, _mm512_maskz_compress_epi32(chosen, __m512i(value)));
    return __builtin_popcount(chosen);
#elif defined(__AVX2__)
    store(to, _mm256_permutevar8x32_epi32(__m256i(value), __m256i(places_of(chosen))));
    return __builtin_popcount(chosen);
#else
    int count = 0;
    KF_UNROLL for (int i = 0; i < lanes; ++i) {
        store(static_cast<int32_t *>(to) + count, int32_t(value[i]));
        count += chosen >> i & 1;
    }
    return count;
#endif
}

// The same for lanes numbered from `first`.
KF_INLINE int list_lanes(int32_t *to, int32_t first, unsigned chosen) {
#if defined(__AVX2__) && !defined(__AVX512F__)
    store(to, places_of(chosen) + first);
    return __builtin_popcount(chosen);
#else
    return compress(to, lane_numbers() + first, chosen);
#endif
}

// Scalar loads beat the gather instructions on most processors.
template <int... I>
KF_INLINE Ints gather(const void *table, const int32_t *at, Indices<I...>) {
    return Ints{load<int32_t>(static_cast<const int32_t *>(table) + at[I])...};
}
KF_INLINE Ints gather(const void *table, const int32_t *at) {
    return gather(table, at, UpTo<lanes>{});
}

// A vector from its groups of four lanes.
KF_INLINE Floats join(const Quad<float> *parts) {
#if defined(__AVX512F__)
    auto low = _mm512_castps256_ps512(_mm256_set_m128(parts[1], parts[0]));
    return _mm512_insertf32x8(low, _mm256_set_m128(parts[3], parts[2]), 1);
#elif defined(__AVX2__)
    return _mm256_set_m128(parts[1], parts[0]);
#else
    return parts[0];
#endif
}

// Built from its four elements, GCC would move them one at a time.
template <class V>
KF_INLINE Quad<float> quad_of(V value, int part) {
    return load<Quad<float>>(reinterpret_cast<const char *>(&value) + 16 * part);
}

// Transposes each group of four lanes across four vectors.
template <class V, int... I>
KF_INLINE void transpose_quads(V (&v)[4], Indices<I...>) {
    constexpr int n = sizeof...(I);
    V low01 = shuffle<((I & ~3) + (I >> 1 & 1) + (I & 1) * n)...>(v[0], v[1]);
    V low23 = shuffle<((I & ~3) + (I >> 1 & 1) + (I & 1) * n)...>(v[2], v[3]);
    V high01 = shuffle<((I & ~3) + 2 + (I >> 1 & 1) + (I & 1) * n)...>(v[0], v[1]);
    V high23 = shuffle<((I & ~3) + 2 + (I >> 1 & 1) + (I & 1) * n)...>(v[2], v[3]);
    v[0] = shuffle<((I & ~3) + (I & 1) + (I >> 1 & 1) * n)...>(low01, low23);
    v[1] = shuffle<((I & ~3) + 2 + (I & 1) + (I >> 1 & 1) * n)...>(low01, low23);
    v[2] = shuffle<((I & ~3) + (I & 1) + (I >> 1 & 1) * n)...>(high01, high23);
    v[3] = shuffle<((I & ~3) + 2 + (I & 1) + (I >> 1 & 1) * n)...>(high01, high23);
}
template <class V>
KF_INLINE void transpose_quads(V (&v)[4]) {
    transpose_quads(v, UpTo<sizeof(V) / sizeof(v[0][0])>{});
}

// The same for each pair of lanes across two vectors.
template <class V, int... I>
KF_INLINE void transpose_pairs(V &a, V &b, Indices<I...>) {
    constexpr int n = sizeof...(I);
    const V low = shuffle<((I & ~1) + (I & 1) * n)...>(a, b);
    b = shuffle<((I | 1) + (I & 1) * n)...>(a, b);
    a = low;
}

// The sum of each quad, as (q0 + q1) + (q2 + q3).
template <class V>
KF_INLINE V sum_each(V (&quads)[4]) {
    if constexpr (sizeof(quads[0][0]) == 4) {
        transpose_quads(quads);
        return (quads[0] + quads[1]) + (quads[2] + quads[3]);
    } else {  // with a single shuffle across the halves of a vector, as those are slow
        auto pairs = [](V a, V b) { return shuffle<0, 4, 2, 6>(a, b) + shuffle<1, 5, 3, 7>(a, b); };
        const V low = pairs(quads[0], quads[1]), high = pairs(quads[2], quads[3]);
        return shuffle<0, 1, 6, 7>(low, high) + shuffle<2, 3, 4, 5>(low, high);
    }
}

template <class T, int First, class V, int... I>
KF_INLINE Vec<T, sizeof...(I)> part_of(V value, Indices<I...>) {
    return Vec<T, sizeof...(I)>{value[First + I]...};
}

// Adds the upper half to the lower until four lanes are left.
template <class T, int N>
KF_INLINE Quad<T> fold(Vec<T, N> value) {
    if constexpr (N == 4)
        return value;
    else
        return fold<T, N / 2>(part_of<T, 0>(value, UpTo<N / 2>{}) +
                              part_of<T, N / 2>(value, UpTo<N / 2>{}));
}

// Short products: each lane multiplies two signed shorts by two others and adds them up.
// The sum wraps for a row outside the lattice's ball, whose scores are not used.
#if defined(__x86_64__)
#define KF_SHORT_PRODUCTS
KF_INLINE Ints add_short_products(Ints sum, Ints a, Ints b) {
#if defined(__AVX512VNNI__)
    return Ints(_mm512_dpwssd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
#elif defined(__AVX512F__)
    return Ints(Words(sum) + Words(_mm512_madd_epi16(__m512i(a), __m512i(b))));
#elif defined(__AVX2__)
    return Ints(Words(sum) + Words(_mm256_madd_epi16(__m256i(a), __m256i(b))));
#else
    return Ints(Words(sum) + Words(_mm_madd_epi16(__m128i(a), __m128i(b))));
#endif
}
#endif

#if defined(__AVX2__)
// Eight values rounded to shorts. Those out of range, and NaN, become the greatest or the least.
KF_INLINE Quad<float> round_to_shorts(Vec<float, 8> values) {
    const __m256i whole = _mm256_cvtps_epi32(values);
    return Quad<float>(
        _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1)));
}
KF_INLINE Quad<float> round_to_shorts(Quad<double> low, Quad<double> high) {
    return Quad<float>(_mm_packs_epi32(_mm256_cvtpd_epi32(low), _mm256_cvtpd_epi32(high)));
}
#endif

// Byte products: each lane multiplies four unsigned bytes by four signed ones and adds them up.
#if defined(__AVX512VNNI__)
#define KF_BYTE_PRODUCTS
constexpr bool products_wrap = false;
using Products = Ints;
KF_INLINE Products add_products(Products sum, Ints unsigned_bytes, Ints signed_bytes) {
    return Ints(_mm512_dpbusd_epi32(__m512i(sum), __m512i(unsigned_bytes), __m512i(signed_bytes)));
}
KF_INLINE Ints widen(Products sum) { return sum; }
#elif defined(__AVX2__)
#define KF_BYTE_PRODUCTS
// Without VNNI a lane keeps two 16-bit sums, which wrap: twice as fast as widening every step.
constexpr bool products_wrap = true;
using Products = Vec<uint16_t>;
#if defined(__AVX512F__)
KF_INLINE Products add_products(Products sum, Ints unsigned_bytes, Ints signed_bytes) {
    return sum + Products(_mm512_maddubs_epi16(__m512i(unsigned_bytes), __m512i(signed_bytes)));
}
#else
KF_INLINE Products add_products(Products sum, Ints unsigned_bytes, Ints signed_bytes) {
    return sum + Products(_mm256_maddubs_epi16(__m256i(unsigned_bytes), __m256i(signed_bytes)));
}
#endif
KF_INLINE Ints widen(Products sum) {
    return add_short_products(Ints{}, Ints(sum), splat<Ints>(0x00010001));
}
#endif

}  // namespace
