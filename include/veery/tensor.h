// Element types, shapes and tensors. All data is dense and row-major.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace veery {

enum class DType : uint8_t {
  float32,
  float16,
  bfloat16,
  float64,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  int4,  // Types under 8 bits take one byte per element in memory.
  uint4,
  int2,
  boolean,
  complex64,
  complex128,
  string,    // An element is a std::string_view.
  resource,  // An element is an int32 that names a piece of the session's state.
};

size_t size_of(DType dtype);
std::string_view name_of(DType dtype);

class Shape {
 public:
  static constexpr int kMaxRank = 8;

  Shape() = default;  // A scalar.
  Shape(std::initializer_list<int64_t> dims) : Shape(std::span(dims.begin(), dims.size())) {}
  explicit Shape(std::span<const int64_t> dims);

  int rank() const { return rank_; }
  int64_t operator[](int axis) const { return dims_[axis]; }
  int64_t& operator[](int axis) { return dims_[axis]; }
  const int64_t* begin() const { return dims_.data(); }
  const int64_t* end() const { return dims_.data() + rank_; }
  void push_back(int64_t dim);

  // The product of the dimensions in [first, last).
  int64_t product(int first, int last) const {
    int64_t count = 1;
    for (int axis = first; axis < last; ++axis) count *= dims_[axis];
    return count;
  }
  int64_t element_count() const { return product(0, rank_); }

  bool operator==(const Shape& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  std::array<int64_t, kMaxRank> dims_{};
  int rank_ = 0;
};

std::string to_string(const Shape& shape);  // "[1, 224, 224, 3]"

// real = scale * (stored - zero_point). There are as many zero points as scales: none, one for the
// tensor, one per index along `axis`, or one per `block_size` consecutive elements.
struct Quantization {
  std::vector<float> scales{};
  std::vector<int32_t> zero_points{};
  int axis = 0;
  int block_size = 0;

  bool operator==(const Quantization&) const = default;
};

struct TensorType {
  DType dtype = DType::float32;
  Quantization quantization{};

  bool quantized() const { return !quantization.scales.empty(); }
  bool per_tensor() const { return quantization.scales.size() == 1; }
  // Of a type with one scale; 1 and 0 where it has none.
  float scale() const { return quantized() ? quantization.scales[0] : 1.0F; }
  int32_t zero_point() const { return quantized() ? quantization.zero_points[0] : 0; }

  bool operator==(const TensorType&) const = default;
};

// A tensor as the model declares it.
struct TensorInfo {
  std::string name{};
  int index = 0;  // Among its subgraph's tensors.
  TensorType type{};
  Shape shape{};
  std::vector<int64_t> shape_signature{};  // The shape, with -1 for each free dimension.
};

// A tensor that something else owns.
struct TensorView {
  const TensorType* type = nullptr;
  Shape shape{};
  void* data = nullptr;

  DType dtype() const { return type->dtype; }
  int64_t element_count() const { return shape.element_count(); }
  size_t byte_size() const { return static_cast<size_t>(element_count()) * size_of(dtype()); }
  std::byte* bytes() const { return static_cast<std::byte*>(data); }

  // T must be the C++ type of dtype().
  template <class T>
  std::span<T> as() const {
    return {static_cast<T*>(data), static_cast<size_t>(element_count())};
  }
};

// A tensor that owns its memory. Copies share it.
class Tensor {
 public:
  Tensor(TensorType type, const Shape& shape);  // Filled with zero bytes.
  explicit Tensor(const TensorView& source);    // A deep copy, strings included.

  const TensorView& view() const { return view_; }

 private:
  struct Storage;
  std::shared_ptr<Storage> storage_;
  TensorView view_;
};

// The elements of a numeric tensor as real values, dequantized.
std::vector<float> real_values(const TensorView& tensor);
// The reverse: rounds to nearest and saturates.
void assign_real_values(const TensorView& tensor, std::span<const float> values);

}  // namespace veery
#pragma GCC visibility pop
