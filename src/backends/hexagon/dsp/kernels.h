// The DSP's kernels. None writes outside its output and its scratch.
#pragma once

#include "backends/hexagon/dsp/partition.h"

namespace veery::hexagon::dsp {

template <class T>
struct Span {
  const T* first;
  int32_t count;

  const T* begin() const { return first; }
  const T* end() const { return first + count; }
};

struct Memory {
  const Place* places;
  Address arena;

  template <class T = uint8_t>
  T* at(Ref ref) const {
    const Place& place = places[ref.place];
    return reinterpret_cast<T*>((place.in_arena != 0 ? arena : 0) + place.address + ref.offset);
  }
  template <class T>
  Span<T> all(List<T> list) const {
    return {at<T>(list.first), list.count};
  }
};

// A command's operands.
struct Call {
  Memory memory;
  const uint8_t* input;
  const uint8_t* second;
  const uint8_t* table;
  uint8_t* scratch;
  uint8_t* output;
};

void run(const Call& call, const Product& product);
void run(const Call& call, const Depthwise& depthwise);
void run(const Call& call, const AddBias& bias);
void run(const Call& call, const Pool& pool);
void run(const Call& call, const Binary& binary);
void run(const Call& call, const LookUp& look_up);
void run(const Call& call, const Dequantize& dequantize);
void run(const Call& call, const Softmax& softmax);
void run(const Call& call, const Copy& copy);

}  // namespace veery::hexagon::dsp
