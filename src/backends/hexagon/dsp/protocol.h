// The messages between the host and the DSP. The host asks, and the DSP answers each request before
// it reads the next. Both are little-endian.
#pragma once

#include <stdint.h>

namespace veery::hexagon {

constexpr int32_t kVectorBytes = 128;
constexpr int32_t kWordLanes = kVectorBytes / 4;
// An unaligned load reads the two aligned vectors that it touches.
constexpr int32_t kSlackBytes = 2 * kVectorBytes;

using Address = uint32_t;  // In the DSP's memory.

enum class Action : uint32_t {
  allocate,  // `bytes`, at a multiple of kVectorBytes, with kSlackBytes after them.
  release,   // The `bytes` at `address`.
  write,     // The `bytes` that follow, at `address`.
  run,       // The partition at `address`. Its inputs follow, and its outputs precede the reply.
};

struct Request {
  Action action;
  uint32_t serial;
  Address address;
  uint32_t bytes;
  Address arena;  // For a run.
};

struct Reply {
  static constexpr uint32_t kMagic = 0x31585648;  // "HVX1"
  uint32_t magic;
  uint32_t serial;  // The request's.
  Address address;  // Of an allocation; zero if there is no room.
};

}  // namespace veery::hexagon
