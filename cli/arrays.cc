#include "arrays.h"

#include <cmath>
#include <utility>

#include "npy.h"
#include "terminal.h"
#include "values.h"

namespace veery::cli {
namespace {

// The array's own shape, or a batch of one of it, if the model allows that.
Shape fit_shape(const Shape& given, const TensorInfo& input) {
  Shape shape = given.rank() + 1 == input.shape.rank() ? Shape{1} : Shape{};
  for (const int64_t dim : given) shape.push_back(dim);
  const auto allows = [](int64_t declared, int64_t dim) { return declared < 0 || declared == dim; };
  if (!std::ranges::equal(input.shape_signature, shape, allows)) {
    refuse("input '{}' takes the shape {}, not {}", input.name,
           to_string(Shape(input.shape_signature)), to_string(given));
  }
  return shape;
}

void narrow_integers(std::span<const int64_t> values, const TensorView& result,
                     const TensorInfo& input) {
  std::ranges::transform(values, result.as<int32_t>().begin(), [&](int64_t value) {
    if (!std::in_range<int32_t>(value))
      refuse("input '{}' is int32, too small for {}", input.name, value);
    return static_cast<int32_t>(value);
  });
}

}  // namespace

Tensor fit_array(const Tensor& array, const TensorInfo& input) {
  const TensorView& given = array.view();
  const DType wanted = npy_dtype(input.type.dtype);
  const bool floats = wanted == DType::float32 && given.dtype() == DType::float64;
  const bool integers = input.type.dtype == DType::int32 && given.dtype() == DType::int64;
  if (given.dtype() != wanted && !floats && !integers) {
    refuse("input '{}' takes {}, not {}", input.name, name_of(wanted), name_of(given.dtype()));
  }
  const Shape shape = fit_shape(given.shape, input);
  if (!floats && !integers && input.type.dtype != DType::bfloat16) {
    return Tensor(TensorView{&input.type, shape, given.data});
  }
  Tensor result(input.type, shape);
  if (integers) {
    narrow_integers(given.as<int64_t>(), result.view(), input);
  } else {
    assign_real_values(result.view(), real_values(given));
  }
  return result;
}

Tensor filled_with(double number, const TensorInfo& input) {
  const DType dtype = input.type.dtype;
  const auto refuse_number = [&] {
    refuse("input '{}' is {}, and cannot be set to {}; give it a .npy file", input.name,
           name_of(dtype), number);
  };
  if (!holds_numbers(dtype) && dtype != DType::boolean) refuse_number();
  Tensor result(input.type, input.shape);
  const TensorView& view = result.view();
  if (dtype == DType::float64) {
    std::ranges::fill(view.as<double>(), number);
    return result;
  }
  assign_real_values(view, std::vector(view.element_count(), static_cast<float>(number)));
  const bool exact = !holds_floats(dtype) && !input.type.quantized();
  if (exact && view.element_count() > 0 && real_values(view)[0] != number) refuse_number();
  return result;
}

}  // namespace veery::cli
