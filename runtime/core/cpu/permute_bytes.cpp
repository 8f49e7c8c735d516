// output[i] = table[input[i]] by byte permutes, which Halide cannot emit. A schedule asks for these
// with use_byte_permutes(). The table has 256 entries, and `output` may be `input`.
#include <cstdint>

#ifdef __x86_64__
#include <immintrin.h>

extern "C" {

__attribute__((target("avx2"))) int ak1_permute_bytes_avx2(uint8_t* output, const uint8_t* input,
                                                           const uint8_t* table, int count) {
  // A shuffle serves 16 entries, and gives 0 where the index's top bit is set. Stepping the index
  // down by 16 switches rows off one by one, so rows are stored as differences that cancel.
  __m256i rows[16];
  for (int64_t row = 0; row < 16; ++row) {
    const auto* entries = reinterpret_cast<const __m128i*>(table) + row;
    __m128i difference = _mm_loadu_si128(entries);
    if (row % 8 != 0) difference = _mm_xor_si128(difference, _mm_loadu_si128(entries - 1));
    rows[row] = _mm256_broadcastsi128_si256(difference);
  }
  int done = 0;
  for (; done + 32 <= count; done += 32) {
    const __m256i index = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(input + done));
    __m256i step = _mm256_and_si256(index, _mm256_set1_epi8(0x7f));
    __m256i low = _mm256_setzero_si256();
    __m256i high = _mm256_setzero_si256();
#pragma GCC unroll 8
    for (int row = 0; row < 8; ++row) {
      low = _mm256_xor_si256(low, _mm256_shuffle_epi8(rows[row], step));
      high = _mm256_xor_si256(high, _mm256_shuffle_epi8(rows[row + 8], step));
      step = _mm256_subs_epi8(step, _mm256_set1_epi8(16));
    }
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(output + done),
                        _mm256_blendv_epi8(low, high, index));
  }
  for (; done < count; ++done) output[done] = table[input[done]];
  return 0;
}

__attribute__((target("avx512f,avx512bw,avx512vbmi"))) int ak1_permute_bytes_vbmi(
    uint8_t* output, const uint8_t* input, const uint8_t* table, int count) {
  const __m512i quarters[4] = {_mm512_loadu_si512(table), _mm512_loadu_si512(table + 64),
                               _mm512_loadu_si512(table + 128), _mm512_loadu_si512(table + 192)};
  for (int done = 0; done < count; done += 64) {
    const __mmask64 present = count - done >= 64 ? ~0ULL : (1ULL << (count - done)) - 1;
    const __m512i index = _mm512_maskz_loadu_epi8(present, input + done);
    const __m512i low = _mm512_permutex2var_epi8(quarters[0], index, quarters[1]);
    const __m512i high = _mm512_permutex2var_epi8(quarters[2], index, quarters[3]);
    _mm512_mask_storeu_epi8(output + done, present,
                            _mm512_mask_blend_epi8(_mm512_movepi8_mask(index), low, high));
  }
  return 0;
}
}

#endif
