// The system under qemu-hexagon: Linux's calls, with the host on standard input and output.
#include "backends/hexagon/dsp/system.h"

namespace veery::hexagon::dsp {
namespace {

enum Number : uint32_t { kRead = 63, kWrite = 64, kExit = 94, kUnmap = 215, kMap = 222 };
constexpr uint32_t kInterrupted = -4U;

bool is_error(uint32_t result) { return result > -4096U; }

uint32_t call(Number number, uint32_t a, uint32_t b = 0, uint32_t c = 0, uint32_t d = 0) {
  register uint32_t r0 asm("r0") = a;
  register uint32_t r1 asm("r1") = b;
  register uint32_t r2 asm("r2") = c;
  register uint32_t r3 asm("r3") = d;
  register uint32_t r4 asm("r4") = -1U;  // A mapping has no file.
  register uint32_t r5 asm("r5") = 0;
  register uint32_t r6 asm("r6") = number;
  asm volatile("trap0(#1)"
               : "+r"(r0)
               : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), "r"(r6)
               : "memory");
  return r0;
}

void transfer(Number number, uint32_t descriptor, const void* data, uint32_t bytes) {
  for (uint32_t done = 0; done < bytes;) {
    const uint32_t result =
        call(number, descriptor, reinterpret_cast<uintptr_t>(data) + done, bytes - done);
    if (result == kInterrupted) continue;
    if (result == 0 || is_error(result)) call(kExit, 0);
    done += result;
  }
}

}  // namespace

void receive(void* data, uint32_t bytes) { transfer(kRead, 0, data, bytes); }

void send(const void* data, uint32_t bytes) { transfer(kWrite, 1, data, bytes); }

Address allocate(uint32_t bytes) {
  constexpr uint32_t kReadAndWrite = 0x3;
  constexpr uint32_t kPrivateAndAnonymous = 0x22;
  const uint32_t result = call(kMap, 0, bytes, kReadAndWrite, kPrivateAndAnonymous);
  return is_error(result) ? 0 : result;
}

void release(Address address, uint32_t bytes) { call(kUnmap, address, bytes); }

extern "C" [[noreturn]] void _start() { serve(); }

}  // namespace veery::hexagon::dsp
