#include "backends/opencl/panels.h"

#include "backends/opencl/api.h"
#include "ops/elements.h"

// It needs the version that api.h sets.
#include <CL/cl_half.h>

namespace veery::opencl {
namespace {

using Form = Packing::Form;

Tensor converted(const TensorView& source, Form form) {
  const Tensor result({form == Form::halves ? DType::float16 : DType::float32}, source.shape);
  const ops::Elements elements(source);
  for (int64_t i = 0, count = source.element_count(); i < count; ++i) {
    const auto value = form == Form::steps ? static_cast<float>(elements.steps(i))
                                           : static_cast<float>(elements.real(i));
    if (form == Form::halves) {
      static_cast<cl_half*>(result.view().data)[i] = cl_half_from_float(value, CL_HALF_RTE);
    } else {
      static_cast<float*>(result.view().data)[i] = value;
    }
  }
  return result;
}

Tensor in_panels(const TensorView& source, const Panels& panels) {
  const Tensor result({source.dtype()}, {panels.elements()});
  apply_moves(panels.moves(), {&source, 1}, {&result.view(), 1});
  return result;
}

}  // namespace

std::vector<Move> Panels::moves() const {
  const int64_t column_stride = from_columns ? depth : 1;
  const auto move_of = [&](int64_t first_column, int64_t panels, int64_t panel_columns) {
    return Move{.from_offset = first_column * column_stride,
                .to_offset = first_column * depth,
                .axes = {{matrices, columns * depth, matrix_elements()},
                         {panels, width * column_stride, width * depth},
                         {depth, from_columns ? 1 : columns, width},
                         {panel_columns, column_stride, 1}}};
  };
  return {move_of(0, columns / width, width), move_of(columns / width * width, 1, columns % width)};
}

Tensor pack(const Value& constant, const Packing& packing) {
  const std::shared_ptr<const Buffer> data = constant.constant->load();
  const TensorView source{&constant.type, constant.shape, data->data()};
  if (packing.form == Form::stored) return in_panels(source, packing.panels);
  return in_panels(converted(source, packing.form).view(), packing.panels);
}

}  // namespace veery::opencl
