// Changes that suit any tree, and the values that are likely to find a fault.
#pragma once

#include <functional>
#include <random>

#include "fuzz/engine/tree.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace veery::fuzz {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed % UINT32_MAX) { engine_.discard(2); }
  // The same rolls for the same input.
  explicit Dice(std::span<const uint8_t> input);

  int64_t below(size_t count) { return static_cast<int64_t>(engine_() / 8 % count); }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class T>
  T pick(std::initializer_list<T> list) {
    return list.begin()[below(list.size())];
  }
  template <class T>
  T& among(std::vector<T>& list) {
    return list[below(list.size())];
  }

  int64_t integer(int64_t near);
  int64_t dimension(int64_t near);
  double real();

 private:
  std::minstd_rand engine_;
};

// Repeats or cuts the bytes to a size.
void tile(Bytes& bytes, size_t size);
// Changes one or all elements, which have `width` bytes each.
void change_elements(std::span<uint8_t> elements, size_t width, bool real, Dice& dice);
void change_shape(Field& shape, Dice& dice);
void change_field(const Schema& schema, Table& table, Field& field, Dice& dice);
// The same change to each shape, so that they may still fit each other.
void change_shapes(const std::vector<Field*>& shapes, Dice& dice);

std::vector<Table*> all_tables(Table& root);
// Sets small limits and picks a CPU tier, for what is compiled next.
void set_environment(Dice& dice);

// The body of LLVMFuzzerCustomMutator. It changes plain bytes if they hold no tree.
size_t edit(const Schema& schema, uint8_t* data, size_t size, size_t max_size,
            const std::function<void(Table&)>& change);

}  // namespace veery::fuzz
