// The thread's floating-point mode. No result may depend on the caller's, and it is left as it was.
#pragma once

#include <cstdint>

namespace veery {

// Sets a mode while it lives.
class FloatMode {
 public:
  // kStandard rounds to nearest even and traps nothing. kFlushing also treats denormals as zero, as
  // LiteRT does, since they can slow arithmetic a hundredfold.
#if defined(__x86_64__)
  static constexpr uint64_t kStandard = 0x1f80;              // MXCSR.
  static constexpr uint64_t kFlushing = kStandard | 0x8040;  // FTZ and DAZ.
  static uint64_t current() { return __builtin_ia32_stmxcsr(); }
#else
  static constexpr uint64_t kStandard = 0;  // FPCR.
  // FZ alone: half-precision denormals cost nothing.
  static constexpr uint64_t kFlushing = uint64_t{1} << 24;
  static uint64_t current() {
    uint64_t value = 0;
    asm volatile("mrs %0, fpcr" : "=r"(value));
    return value;
  }
#endif

  explicit FloatMode(uint64_t mode = kStandard) : outer_(current()) {
    set(mode | (outer_ & kFlags));
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode() { set(outer_); }

  uint64_t outer() const { return outer_; }

 private:
#if defined(__x86_64__)
  // Exceptions that have occurred. Clearing them is slow on some processors.
  static constexpr uint64_t kFlags = 0x3f;
  static void set(uint64_t value) { __builtin_ia32_ldmxcsr(static_cast<uint32_t>(value)); }
#else
  static constexpr uint64_t kFlags = 0;
  static void set(uint64_t value) { asm volatile("msr fpcr, %0" : : "r"(value)); }
#endif

  uint64_t outer_;
};

struct FlushDenormals : FloatMode {
  FlushDenormals() : FloatMode(kFlushing) {}
};

}  // namespace veery
