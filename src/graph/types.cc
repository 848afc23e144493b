#include "graph/types.h"

#include <array>
#include <limits>

#include "graph/fail.h"

namespace veery {
namespace {

enum class Kind { floating, integer, complex, other };

struct DTypeFacts {
  std::string_view name;
  size_t size;
  Kind kind;
  IntegerRange range{};
};

template <class T>
constexpr DTypeFacts integer(std::string_view name) {
  using Limits = std::numeric_limits<T>;
  return {name, sizeof(T), Kind::integer, {Limits::lowest(), Limits::max()}};
}

// In the order of DType.
constexpr std::array kFacts{
    DTypeFacts{"float32", 4, Kind::floating},
    DTypeFacts{"float16", 2, Kind::floating},
    DTypeFacts{"bfloat16", 2, Kind::floating},
    DTypeFacts{"float64", 8, Kind::floating},
    integer<int8_t>("int8"),
    integer<int16_t>("int16"),
    integer<int32_t>("int32"),
    integer<int64_t>("int64"),
    integer<uint8_t>("uint8"),
    integer<uint16_t>("uint16"),
    integer<uint32_t>("uint32"),
    DTypeFacts{"uint64", 8, Kind::integer, {0, INT64_MAX}},
    DTypeFacts{"int4", 1, Kind::integer, {-8, 7}},
    DTypeFacts{"uint4", 1, Kind::integer, {0, 15}},
    DTypeFacts{"int2", 1, Kind::integer, {-2, 1}},
    DTypeFacts{"bool", 1, Kind::other, {0, 1}},
    DTypeFacts{"complex64", 8, Kind::complex},
    DTypeFacts{"complex128", 16, Kind::complex},
    DTypeFacts{"string", sizeof(std::string_view), Kind::other},
    DTypeFacts{"resource", 4, Kind::other},
};
static_assert(kFacts.size() == static_cast<size_t>(DType::resource) + 1);

const DTypeFacts& facts(DType dtype) { return kFacts[static_cast<size_t>(dtype)]; }

}  // namespace

size_t size_of(DType dtype) { return facts(dtype).size; }
std::string_view name_of(DType dtype) { return facts(dtype).name; }
bool is_float(DType dtype) { return facts(dtype).kind == Kind::floating; }
bool is_integer(DType dtype) { return facts(dtype).kind == Kind::integer; }
bool is_complex(DType dtype) { return facts(dtype).kind == Kind::complex; }
IntegerRange range_of(DType dtype) { return facts(dtype).range; }

Shape::Shape(std::span<const int64_t> dims) {
  for (const int64_t dim : dims) push_back(dim);
}

void Shape::push_back(int64_t dim) {
  if (rank_ == kMaxRank) fail(ErrorKind::limit, "a shape has more than {} dimensions", kMaxRank);
  dims_[rank_++] = dim;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int64_t dim : shape) text += fmt::format("{}{}", text.empty() ? "" : ", ", dim);
  return "[" + text + "]";
}

void check_shape(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t dim : shape) {
    require(dim >= 0, "shape {} has a negative dimension", shape);
    if (dim > kMaxDimension || (count *= std::max<int64_t>(dim, 1)) > kMaxElements) {
      fail(ErrorKind::limit, "shape {} is past the limit of {} elements, {} along one axis", shape,
           kMaxElements, kMaxDimension);
    }
  }
}

}  // namespace veery
