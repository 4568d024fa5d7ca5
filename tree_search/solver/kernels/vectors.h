/* One register of 32-bit numbers, for the loops that must keep many values in registers. */

#if VECTOR_BYTES == 64
#define X86(name) _mm512_##name
#define X86_BITS(name) _mm512_##name##_si512
#define AS_FLOATS _mm512_castsi512_ps
#define RECIPROCAL _mm512_rcp14_ps
#define RECIPROCAL_ERROR 6.2e-5
typedef __m512i Ints;
typedef __m512 Floats;
#elif VECTOR_BYTES == 32
#define X86(name) _mm256_##name
#define X86_BITS(name) _mm256_##name##_si256
#define AS_FLOATS _mm256_castsi256_ps
#define RECIPROCAL _mm256_rcp_ps
#define RECIPROCAL_ERROR 3.7e-4
typedef __m256i Ints;
typedef __m256 Floats;
#else
#define RECIPROCAL_ERROR 0
typedef struct { uint32_t at[4]; } Ints;
typedef struct { float at[4]; } Floats;
#endif

enum { WIDTH = VECTOR_BYTES / 4 };

/* Integers wrap around. `larger` returns b if a is NaN. `blank` sets every bit, which makes a
 * NaN, where `test` is negative. `roughly_over` is off by a share RECIPROCAL_ERROR at most. */
#ifdef X86
INLINE Ints load_ints(const int32_t *from) { return X86_BITS(loadu)((const Ints *)from); }
INLINE void store_ints(int32_t *to, Ints a) { X86_BITS(storeu)((Ints *)to, a); }
INLINE Ints same_ints(int32_t a) { return X86(set1_epi32)(a); }
INLINE Ints add_ints(Ints a, Ints b) { return X86(add_epi32)(a, b); }
INLINE Ints subtract_ints(Ints a, Ints b) { return X86(sub_epi32)(a, b); }
INLINE Ints zero_ints(Ints a, Ints test) { return X86_BITS(andnot)(X86(srai_epi32)(test, 31), a); }
INLINE Floats to_floats(Ints a) { return X86(cvtepi32_ps)(a); }
INLINE Floats load_floats(const float *from) { return X86(loadu_ps)(from); }
INLINE void store_floats(float *to, Floats a) { X86(storeu_ps)(to, a); }
INLINE Floats same_floats(float a) { return X86(set1_ps)(a); }
INLINE Floats plus(Floats a, Floats b) { return X86(add_ps)(a, b); }
INLINE Floats times(Floats a, Floats b) { return X86(mul_ps)(a, b); }
INLINE Floats over(Floats a, Floats b) { return X86(div_ps)(a, b); }
INLINE Floats roughly_over(Floats a, Floats b) { return times(a, RECIPROCAL(b)); }
INLINE Floats larger(Floats a, Floats b) { return X86(max_ps)(a, b); }
INLINE Floats magnitude(Floats a) { return X86(andnot_ps)(same_floats(-0.0f), a); }
INLINE Floats blank(Floats a, Ints test) {
    return X86(or_ps)(a, AS_FLOATS(X86(srai_epi32)(test, 31)));
}
#else
#define LANEWISE(Type, value) { Type out; SIMD for (int i = 0; i < WIDTH; i++) out.at[i] = value; return out; }
INLINE Ints load_ints(const int32_t *from) { Ints a; memcpy(&a, from, sizeof a); return a; }
INLINE void store_ints(int32_t *to, Ints a) { memcpy(to, &a, sizeof a); }
INLINE Ints same_ints(int32_t a) LANEWISE(Ints, (uint32_t)a)
INLINE Ints add_ints(Ints a, Ints b) LANEWISE(Ints, a.at[i] + b.at[i])
INLINE Ints subtract_ints(Ints a, Ints b) LANEWISE(Ints, a.at[i] - b.at[i])
INLINE Ints zero_ints(Ints a, Ints test) LANEWISE(Ints, (int32_t)test.at[i] < 0 ? 0 : a.at[i])
INLINE Floats to_floats(Ints a) LANEWISE(Floats, (float)(int32_t)a.at[i])
INLINE Floats load_floats(const float *from) { Floats a; memcpy(&a, from, sizeof a); return a; }
INLINE void store_floats(float *to, Floats a) { memcpy(to, &a, sizeof a); }
INLINE Floats same_floats(float a) LANEWISE(Floats, a)
INLINE Floats plus(Floats a, Floats b) LANEWISE(Floats, a.at[i] + b.at[i])
INLINE Floats times(Floats a, Floats b) LANEWISE(Floats, a.at[i] * b.at[i])
INLINE Floats over(Floats a, Floats b) LANEWISE(Floats, a.at[i] / b.at[i])
INLINE Floats roughly_over(Floats a, Floats b) { return over(a, b); }
INLINE Floats larger(Floats a, Floats b) LANEWISE(Floats, MAX(a.at[i], b.at[i]))
INLINE Floats magnitude(Floats a) LANEWISE(Floats, fabsf(a.at[i]))
INLINE Floats blank(Floats a, Ints test) LANEWISE(Floats, (int32_t)test.at[i] < 0 ? NAN : a.at[i])
#endif

INLINE Floats rough_logs(Floats a) {
    ALIGNED float each[WIDTH];
    store_floats(each, a);
    SIMD for (int i = 0; i < WIDTH; i++) each[i] = rough_log(each[i]);
    return load_floats(each);
}

INLINE void raise_to(float *best, Floats a) { store_floats(best, larger(a, load_floats(best))); }

/* Negative from lane n on. */
INLINE Ints first_lanes(ptrdiff_t n) {
    static const int32_t LANE[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return subtract_ints(same_ints((int32_t)n - 1), load_ints(LANE));
}

/* to[j][i] = from[i][j] for i, j < WIDTH. The rows of `from` are `stride` numbers apart. */
INLINE void transpose(const void *from, ptrdiff_t stride, void *to) {
#ifdef X86
    UNROLL for (int top = 0; top < WIDTH; top += 8) UNROLL for (int left = 0; left < WIDTH; left += 4) {
        const float *in = (const float *)from + top * stride + left;
        float *out = (float *)to + left * WIDTH + top;
        __m256 rows[4];
        UNROLL for (int i = 0; i < 4; i++)
            rows[i] = _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(in + i * stride)),
                                           _mm_loadu_ps(in + (i + 4) * stride), 1);
        const __m256 a = _mm256_unpacklo_ps(rows[0], rows[1]), b = _mm256_unpacklo_ps(rows[2], rows[3]);
        const __m256 c = _mm256_unpackhi_ps(rows[0], rows[1]), d = _mm256_unpackhi_ps(rows[2], rows[3]);
        _mm256_storeu_ps(out, _mm256_shuffle_ps(a, b, 0x44));
        _mm256_storeu_ps(out + WIDTH, _mm256_shuffle_ps(a, b, 0xee));
        _mm256_storeu_ps(out + 2 * WIDTH, _mm256_shuffle_ps(c, d, 0x44));
        _mm256_storeu_ps(out + 3 * WIDTH, _mm256_shuffle_ps(c, d, 0xee));
    }
#else
    uint32_t in[WIDTH][WIDTH], out[WIDTH][WIDTH];
    UNROLL for (int i = 0; i < WIDTH; i++) memcpy(in[i], (const uint32_t *)from + i * stride, sizeof in[i]);
    UNROLL for (int i = 0; i < WIDTH; i++) UNROLL for (int j = 0; j < WIDTH; j++) out[j][i] = in[i][j];
    memcpy(to, out, sizeof out);
#endif
}
