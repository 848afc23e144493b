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
// A writable array over the tensor's own memory, which `owner` keeps alive. Not for strings.
nb::object view_as_numpy(const TensorView& tensor, nb::object owner);
nb::tuple to_tuple(const Shape& shape);
const TensorType& real_type();  // float32

enum class Access { read, write };
// The memory of the caller's own array, to use in place. Refuses whatever would need a copy.
TensorView memory_of(nb::handle array, const TensorInfo& tensor, Access access);

// Bytes to and from the start of a C-contiguous array, whatever the element types.
void write_bytes(nb::handle target, nb::handle source);
nb::object read_bytes(nb::handle source, int64_t count, nb::handle dtype);

// Any array-like or DLPack tensor as dense data for an input. It is never cast: another element
// type is an error, except that with `or_real` float32 stays as it is.
// Make and destroy it with the GIL; view() needs none.
class InputArray {
 public:
  InputArray(nb::handle value, const TensorInfo& input, const char* role = "input",
             bool or_real = false);

  const TensorView& view() const { return view_; }

 private:
  void borrow_strings(const TensorInfo& input, const char* role);

  nb::object array_;
  std::vector<std::string_view> strings_;
  TensorView view_;
};

}  // namespace veery::python
