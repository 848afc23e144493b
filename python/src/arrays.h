// Moves tensors to and from numpy. It uses numpy's own C interface, which knows strings and half
// precision, and makes an array in a fraction of the time that DLPack takes.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>
#include <vector>

#include "veery/tensor.h"

namespace veery::python {

namespace nb = nanobind;

void import_numpy();

nb::object numpy_dtype(DType dtype);
nb::object copy_to_numpy(const TensorView& tensor);
nb::tuple to_tuple(const Shape& shape);

// Any array-like as dense data for an input. It is never cast: another element type is an error.
// Make and destroy it with the GIL; view() needs none.
class InputArray {
 public:
  InputArray(nb::handle value, const TensorInfo& input, const char* role = "input");

  const TensorView& view() const { return view_; }

 private:
  void borrow_strings(const TensorInfo& input, const char* role);

  nb::object array_;
  std::vector<std::string_view> strings_;
  TensorView view_;
};

}  // namespace veery::python
