#include "fuzz/engine/mutation.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>

namespace veery::fuzz {
namespace {

template <class T>
void change_list(std::vector<T>& list, Dice& dice) {
  const int64_t at = dice.below(list.size());
  const int64_t other = dice.below(list.size());
  switch (dice.below(7)) {
    case 0:
    case 1:
      list.erase(list.begin() + at);
      break;
    case 2:
    case 3:
      list.insert(list.begin() + other, T(list[at]));
      break;
    case 4:
    case 5:
      if (at != other) std::swap(list[at], list[other]);
      break;
    default:
      list.erase(list.begin() + at, list.end());
  }
}

void change_tables(const Schema& schema, Table& table, Field& field, Dice& dice) {
  if (!field.empty()) {
    if (field.is_list()) return change_list(field.tables, dice);
    field.tables.clear();
  } else if (const reflection::Object* kind = schema.kind_in(table, field)) {
    field.tables.emplace_back(kind);
  }
}

void collect(Table& table, std::vector<Table*>& found) {
  found.push_back(&table);
  for (Field& field : table.fields) {
    for (Table& inner : field.tables) collect(inner, found);
  }
}

uint64_t real_bits(size_t width, Dice& dice) {
  if (width == 8) return std::bit_cast<uint64_t>(dice.real());
  if (width == 4) return std::bit_cast<uint32_t>(static_cast<float>(dice.real()));
  // Zeros, ones, the largest numbers, infinities and NaN, in float16 and bfloat16.
  return dice.pick({0, 1, 0x3c00, 0x3f80, 0x7bff, 0x7f7f, 0x7c00, 0x7f80, 0x7fff}) |
         dice.pick({0, 0x8000});
}

}  // namespace

Dice::Dice(std::span<const uint8_t> input)
    : Dice(std::hash<std::string_view>()(
          {reinterpret_cast<const char*>(input.data()), input.size()})) {}

int64_t Dice::integer(int64_t near) {
  const auto plus = [&](uint64_t value) { return static_cast<int64_t>(value + below(3) - 1); };
  switch (below(8)) {
    case 0:
    case 1:
      return plus(near);
    case 2:
    case 3:
      return below(12) - 3;
    case 4:
      return below(300) - 20;
    case 5:
      return plus((uint64_t{1} << below(64)) * pick({1, 1, -1}));
    default:
      return pick<int64_t>({0, -1, 46341, 65536, INT32_MAX, INT32_MAX, INT32_MAX - 1, INT32_MIN,
                            INT32_MIN + 1, INT64_MAX, INT64_MIN});
  }
}

int64_t Dice::dimension(int64_t near) {
  switch (below(8)) {
    case 0:
      return 0;
    case 1:
      return integer(near);
    case 2:
      return (8 << below(6)) + below(3) - 1;
    case 3:
      return near % 4096 * (2 + below(3));
    default:
      return 1 + below(pick({2, 4, 12, 40}));
  }
}

double Dice::real() {
  const double size = one_in(3) ? std::ldexp(1 + below(8) / 8.0, static_cast<int>(below(80) - 40))
                                : pick<double>({0, 0.5, 1, 2, 1e-45, FLT_MIN, 1e-30, 0x1p31, 0x1p32,
                                                0x1p63, 1e30, FLT_MAX, INFINITY, NAN});
  return one_in(4) ? -size : size;
}

void tile(Bytes& bytes, size_t size) {
  const size_t period = bytes.size();
  bytes.resize(size);
  for (size_t done = period; done > 0 && done < size; done *= 2)
    std::memcpy(&bytes[done], bytes.data(), std::min(done, size - done));
}

void change_elements(std::span<uint8_t> elements, size_t width, bool real, Dice& dice) {
  const size_t count = elements.size() / width;
  if (count == 0) return;
  const size_t chosen = dice.below(count);
  int64_t old = 0;
  std::memcpy(&old, &elements[chosen * width], width);
  const uint64_t bits = real ? real_bits(width, dice) : dice.integer(old);
  const bool all = dice.one_in(5);
  for (size_t i = all ? 0 : chosen; i < (all ? count : chosen + 1); ++i)
    std::memcpy(&elements[i * width], &bits, width);
}

void change_shape(Field& shape, Dice& dice) {
  std::vector<int64_t> dims = shape.numbers();
  if (dims.empty() || dice.one_in(8)) {
    dims.insert(dims.begin() + dice.below(dims.size() + 1), dice.pick({1, 1, 4}), dice.below(3));
  } else if (dice.one_in(4)) {
    change_list(dims, dice);
  } else {
    int64_t& dim = dice.among(dims);
    dim = dice.dimension(dim);
  }
  shape.assign(dims);
}

void change_shapes(const std::vector<Field*>& shapes, Dice& dice) {
  if (shapes.empty()) return;
  const Field& example = *shapes[dice.below(shapes.size())];
  if (example.empty()) return;
  const size_t axis = dice.below(example.size());
  const int64_t from = example.number(axis);
  const int64_t to = dice.dimension(from);
  const bool any_axis = from != 1 && !dice.one_in(4);
  for (Field* shape : shapes) {
    for (size_t i = 0; i < shape->size(); ++i) {
      if (shape->number(i) == from && (any_axis || i == axis)) shape->set(to, i);
    }
  }
}

void change_field(const Schema& schema, Table& table, Field& field, Dice& dice) {
  if (field.kind->deprecated()) return;
  if (field.holds_tables()) return change_tables(schema, table, field, dice);
  const size_t width = flatbuffers::GetTypeSize(field.element());
  const bool real = flatbuffers::IsFloat(field.element());
  const int enumeration = field.kind->type()->index();
  if (field.empty()) field.set(field.number());
  if (field.is_list() && width == 1) {
    const size_t size = field.bytes.size();
    field.bytes.resize(size + 16);
    field.bytes.resize(LLVMFuzzerMutate(field.bytes.data(), size, size + 16));
  } else if (field.is_list() && dice.one_in(3)) {
    // Whole elements move, so floats keep their bits.
    std::vector<Bytes> elements;
    for (auto at = field.bytes.begin(); at != field.bytes.end(); at += std::ssize(elements.back()))
      elements.emplace_back(at, at + static_cast<int>(width));
    change_list(elements, dice);
    field.bytes.clear();
    for (const Bytes& each : elements) std::ranges::copy(each, std::back_inserter(field.bytes));
  } else if (field.element() == reflection::Bool) {
    field.set(field.number() == 0 ? 1 : 0);
  } else if (enumeration >= 0 && !dice.one_in(10)) {
    field.set(dice.below((*schema).enums()->Get(enumeration)->values()->size()));
  } else {
    change_elements(field.bytes, width, real, dice);
  }
  if (field.element() == reflection::UType) {
    Field& member = table.fields[field.kind->id() + 1];
    member.tables.clear();
    if (!dice.one_in(8)) change_tables(schema, table, member, dice);
  }
}

std::vector<Table*> all_tables(Table& root) {
  std::vector<Table*> found;
  collect(root, found);
  return found;
}

void set_environment(Dice& dice) {
#if defined(__x86_64__)
  const char* tier = dice.pick({"ssse3", "avx2", "avx_vnni", "avx512", "avx512_vnni", ""});
#else
  const char* tier = dice.pick({"neon", "neon_dot", "neon_i8mm"});
#endif
  const bool roomy = dice.one_in(6);  // Enough for chains and Winograd's method, but slower.
  for (const auto& [name, value] : {std::pair("VEERY_CPU_TIER", tier),
                                    {"VEERY_MAX_MEMORY", roomy ? "8e6" : "2e6"},
                                    {"VEERY_MAX_OPERATIONS", roomy ? "6e7" : "3e6"},
                                    {"VEERY_NNAPI_THREADS", dice.one_in(4) ? "2" : "1"},
                                    {"VEERY_MAX_LOOP_ROUNDS", "20"}}) {
    setenv(name, value, 1);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet.
  }
}

size_t edit(const Schema& schema, uint8_t* data, size_t size, size_t max_size,
            const std::function<void(Table&)>& change) {
  std::optional<Table> root = schema.read({data, size});
  if (!root) return LLVMFuzzerMutate(data, size, max_size);
  change(*root);
  const Bytes changed = schema.write(*root);
  if (changed.size() > max_size) return size;
  std::ranges::copy(changed, data);
  return changed.size();
}

}  // namespace veery::fuzz
