// Finds the instruction sets that both the CPU and the operating system support.
#include "kernels.h"

extern const kf_instruction_set kf_baseline;

#if defined(__x86_64__)
#include <cpuid.h>

extern const kf_instruction_set kf_avx2, kf_avx512, kf_avx512vnni;

namespace {

#if defined(KF_NO_AVX512)  // halves the time of a build
const kf_instruction_set *const sets[] = {&kf_baseline, &kf_avx2, nullptr, nullptr};
#else
const kf_instruction_set *const sets[] = {&kf_baseline, &kf_avx2, &kf_avx512, &kf_avx512vnni};
#endif

bool has_all(unsigned flags, unsigned wanted) { return (flags & wanted) == wanted; }

int count_supported() {
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) ||
        !has_all(ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_POPCNT))
        return 1;
    // XCR0 says which registers the operating system saves across a context switch.
    constexpr unsigned ymm_state = 0x06, zmm_state = 0xe6;
    unsigned saved;
    __asm__("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
    if (!has_all(saved, ymm_state) || !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) ||
        !has_all(ebx, bit_AVX2))
        return 1;
    if (!has_all(saved, zmm_state) ||
        !has_all(ebx, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL))
        return 2;
    return has_all(ecx, bit_AVX512VNNI) ? 4 : 3;
}

}  // namespace
#else
namespace {
const kf_instruction_set *const sets[] = {&kf_baseline};
int count_supported() { return 1; }
}  // namespace
#endif

const kf_instruction_set *kf_supported_set(int index) {
    static const int count = count_supported();
    return index < count ? sets[index] : nullptr;
}
