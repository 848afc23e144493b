// Between Veery's tensors and TfLiteTensor. A client may free or replace anything that such a
// struct owns, so nothing here keeps a pointer into one.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "tflite/c/common.h"
#include "veery/tensor.h"

namespace veery::compat {

// Frees what it owns, and adds no field, so that an array of them is one of TfLiteTensor.
struct CTensor : TfLiteTensor {
  CTensor();
  // It has no data yet, and points to the name in `info`.
  explicit CTensor(const TensorInfo& info);
  CTensor(CTensor&& other) noexcept;
  ~CTensor() { TfLiteTensorFree(this); }
};
static_assert(sizeof(CTensor) == sizeof(TfLiteTensor));

std::string describe(const TfLiteTensor& tensor);  // "tensor 'name'"
DType dtype_of(const TfLiteTensor& tensor);
// Throws for a negative dimension, or more elements than memory could hold.
Shape to_shape(const int* dims, int rank);
Shape shape_of(const TfLiteTensor& tensor);
TfLiteIntArray* create_int_array(int size);

// Sets the dimensions and the byte size, and leaves the data alone.
void set_shape(TfLiteTensor& tensor, const Shape& shape);
// From now on the tensor owns its data. It has none, unless it owned it before.
void make_dynamic(TfLiteTensor& tensor);

// Points the tensor at the view's data, or gives it a packed copy.
void show(TfLiteTensor& tensor, const TensorView& view);
// Checks what a client left in the tensor, and calls `use` with a view of it.
void read(const TfLiteTensor& tensor, const TensorType& type,
          const std::function<void(const TensorView&)>& use);

}  // namespace veery::compat
