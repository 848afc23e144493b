// Reads and writes the elements of any numeric or boolean tensor, so that each primitive has one
// reference for all types.
#pragma once

#include <cstdint>
#include <span>

#include "veery/tensor.h"

namespace veery::ops {

class Elements {
 public:
  // Throws if the tensor holds no real numbers, or if its scales do not fit its shape.
  explicit Elements(const TensorView& tensor);

  // The stored value of an integer or boolean. Writing wraps.
  int64_t integer(int64_t index) const { return codec_->load_integer(data_, index); }
  void set_integer(int64_t index, int64_t value) const {
    codec_->store_integer(data_, index, value);
  }

  // The stored value of any type. Writing an integer rounds to nearest even and saturates.
  double stored(int64_t index) const { return codec_->load(data_, index); }
  void set_stored(int64_t index, double value) const { codec_->store(data_, index, value); }

  // What the element stands for, by numerics.h where it is quantized.
  double real(int64_t index) const { return quantized_ ? dequantized(index) : stored(index); }
  void set_real(int64_t index, double value) const;

  // The stored value less its zero point.
  int64_t steps(int64_t index) const;

  struct Codec {
    double (*load)(const void* data, int64_t index);
    void (*store)(void* data, int64_t index, double value);
    int64_t (*load_integer)(const void* data, int64_t index);
    void (*store_integer)(void* data, int64_t index, int64_t value);
  };

 private:
  size_t scale_index(int64_t index) const;
  double dequantized(int64_t index) const;

  const TensorType* type_;
  void* data_;
  const Codec* codec_;
  bool quantized_;
  int64_t run_ = 1;  // Consecutive elements that share a scale.
};

// All real values at once; quick for float16 weights.
void read_real_values(const TensorView& tensor, std::span<float> values);

// The characters of all strings, which may be the same ones many times over. 0 for other types.
size_t text_size(const TensorView& tensor);

// Copies the elements of a tensor into one of the same type and size.
void copy_elements(const TensorView& from, const TensorView& to);

}  // namespace veery::ops
