/* Lets the AVX-512 loops run on a CPU with AVX2 alone; emulate.sh puts it before every source file.
 * The compiler splits the 64-byte vectors, and SIMDe stands in for the intrinsics. */
#pragma once

#define __builtin_cpu_supports(feature) (!__builtin_strncmp(feature, "avx512", 6) || __builtin_cpu_supports(feature))

#if defined(EMULATE_bw)
#include <immintrin.h>
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

/* SIMDe 0.7 lacks these. Clang names any other that the loops come to need. */
typedef int16_t Emulated16 __attribute__((vector_size(64)));
#undef _mm512_cmpgt_epi16_mask
#undef _mm512_extractf32x8_ps
#undef _mm512_maskz_cvtps_pd
#define _mm512_cmpgt_epi16_mask(a, b) simde_mm512_movepi16_mask((__m512i)((Emulated16)(a) > (Emulated16)(b)))
#define _mm512_extractf32x8_ps(a, half) ((__m256)simde_mm512_extracti64x4_epi64((__m512i)(a), half))
#define _mm512_maskz_cvtps_pd(mask, a) simde_mm512_maskz_mov_pd(mask, __builtin_convertvector(a, __m512d))

/* Its alias for this one takes the wrong arguments. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

/* Only now, or SIMDe would call the real instructions.
 * __AVX512F__ stays undefined, which tells the loops that there are no 64-byte registers. */
#define __AVX512BW__ 1
#endif

#if defined(EMULATE_vnni)
#define __AVX512VNNI__ 1
#endif
