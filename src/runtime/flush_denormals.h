// Denormal floats can slow arithmetic a hundredfold. While this object lives the thread treats them
// as zero, as LiteRT does, and rounds to nearest even; then its own mode returns.
#pragma once

#include <cstdint>

namespace veery {

class FlushDenormals {
 public:
  FlushDenormals() : saved_(mode()) { set_mode((saved_ & ~kCleared) | kFlush); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { set_mode(saved_); }

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kFlush = 0x8040;    // MXCSR: FTZ and DAZ.
  static constexpr uint64_t kCleared = 0x6000;  // Rounding.
  static uint64_t mode() { return __builtin_ia32_stmxcsr(); }
  static void set_mode(uint64_t value) { __builtin_ia32_ldmxcsr(static_cast<uint32_t>(value)); }
#else
  static constexpr uint64_t kFlush = uint64_t{1} << 24;  // FPCR: FZ.
  // FZ16 (half-precision denormals cost nothing), rounding, default NaN, and the other half format.
  static constexpr uint64_t kCleared = (1U << 19) | (3U << 22) | (1U << 25) | (1U << 26);
  static uint64_t mode() {
    uint64_t value = 0;
    asm volatile("mrs %0, fpcr" : "=r"(value));
    return value;
  }
  static void set_mode(uint64_t value) { asm volatile("msr fpcr, %0" : : "r"(value)); }
#endif

  uint64_t saved_;
};

}  // namespace veery
