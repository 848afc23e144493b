#include "ops/product.h"

#include "graph/checkpoint.h"
#include "ops/broadcast.h"
#include "ops/checks.h"
#include "ops/product_arithmetic.h"

namespace veery::ops {
namespace {

void check_convolution(const Operands& operands, const Window& window, Clamp clamp) {
  for (const WindowAxis& axis : window) axis.check();
  check_clamp(clamp);
  check_product_types(operands);
}

void check_convolution_shapes(const Operands& operands, int groups) {
  const Shape& input = operands.in(0).shape;
  const Shape& weights = operands.in(1).shape;
  require_rank(operands.in(0), 4, "the input");
  require_rank(operands.in(1), 4, "the weights");
  require(input[3] == weights[3] * groups, "the input {} must have {} channels", input,
          weights[3] * groups);
  require(weights[0] % groups == 0, "{} output channels do not divide into {} groups", weights[0],
          groups);
  check_product_shapes(operands, 0, weights.product(1, 4));
}

// The indices whose windows, which are not dilated, cover a position.
struct Readers {
  int64_t first;
  int64_t last;
};

Readers readers_of(const Sweep& sweep, int64_t position) {
  const int64_t offset = position + sweep.before;
  return {divide_up(std::max<int64_t>(offset - sweep.taps + 1, 0), sweep.stride),
          std::min(offset / sweep.stride, sweep.output - 1)};
}

struct MatMulSizes {
  Shape a_batch{};
  Shape b_batch{};
  int64_t m = 0;
  int64_t k = 0;
  int64_t n = 0;
  int channel_axis = 0;
};

MatMulSizes sizes_of(const MatMul& op, const Shape& a, const Shape& b) {
  const bool batched = op.rows == MatMul::Rows::batched;
  require(batched ? a.rank() >= 2 && b.rank() >= 2 : b.rank() == 2,
          "shapes {} and {} are not those of matrices", a, b);
  MatMulSizes sizes{.b_batch = dimensions(b, 0, b.rank() - 2)};
  sizes.channel_axis = b.rank() - (op.transpose_b ? 2 : 1);
  sizes.n = b[sizes.channel_axis];
  sizes.k = b[b.rank() - (op.transpose_b ? 1 : 2)];
  bool fits = false;
  if (batched) {
    sizes.a_batch = dimensions(a, 0, a.rank() - 2);
    sizes.m = a[a.rank() - (op.transpose_a ? 1 : 2)];
    fits = a[a.rank() - (op.transpose_a ? 2 : 1)] == sizes.k;
  } else if (op.rows == MatMul::Rows::keep_dims) {
    sizes.m = a.product(0, a.rank() - 1);
    fits = a.rank() > 0 && a[a.rank() - 1] == sizes.k;
  } else if (sizes.k > 0) {
    sizes.m = a.element_count() / sizes.k;
    fits = a.element_count() % sizes.k == 0;
  }
  require(fits, "shape {} does not have the rows of {} elements that {} takes", a, sizes.k, b);
  return sizes;
}

// Of each `rows` by `columns` matrix in a batch.
std::vector<double> transposed(const std::vector<double>& values, int64_t rows, int64_t columns) {
  std::vector<double> result(values.size());
  for (int64_t first = 0; first < std::ssize(values); first += rows * columns) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        result[first + column * rows + row] = values[first + row * columns + column];
      }
    }
  }
  return result;
}

}  // namespace

void Conv::check(const Operands& operands) const {
  require_counts(operands, 2, 1);
  require(groups > 0, "the number of groups, {}, is not positive", groups);
  check_convolution(operands, window, clamp);
}

void Conv::infer(const Operands& operands) const {
  check_convolution_shapes(operands, groups);
  const Shape& input = operands.in(0).shape;
  const Shape& weights = operands.in(1).shape;
  operands.out().shape = {input[0], window[0].sweep(input[1], weights[1]).output,
                          window[1].sweep(input[2], weights[2]).output, weights[0]};
}

void Conv::evaluate(const Operands& operands) const {
  const Shape& shape = operands.in(0).shape;
  const Shape& kernel = operands.in(1).shape;
  const Sweep rows = window[0].sweep(shape[1], kernel[1]);
  const Sweep columns = window[1].sweep(shape[2], kernel[2]);
  ProductArithmetic arithmetic(operands, clamp, groups == 1);
  std::vector<double> input = arithmetic.input_factors();
  arithmetic.quantize_rows(input, shape.product(1, 4));
  const std::vector<double> weights = arithmetic.weight_factors();
  const int64_t depth = kernel.product(1, 4);
  const int64_t outputs_per_group = kernel[0] / groups;

  std::vector<double> patch(weights.empty() ? 0 : depth);  // What one group's window covers.
  const auto gather_patch = [&](int64_t image, int64_t y, int64_t x, int64_t group) {
    double* to = patch.data();
    for (int64_t row_tap = 0; row_tap < rows.taps && depth > 0; ++row_tap) {
      for (int64_t column_tap = 0; column_tap < columns.taps; ++column_tap) {
        const int64_t row = rows.position(y, row_tap);
        const int64_t column = columns.position(x, column_tap);
        if (rows.inside(row) && columns.inside(column)) {
          const int64_t pixel = (image * shape[1] + row) * shape[2] + column;
          to = std::copy_n(input.data() + pixel * shape[3] + group * kernel[3], kernel[3], to);
        } else {
          to = std::fill_n(to, kernel[3], 0.0);
        }
      }
    }
  };
  for_each_pixel(operands.out().shape, [&](int64_t pixel, int64_t image, int64_t y, int64_t x) {
    checkpoint();
    for (int64_t group = 0; group < groups; ++group) {
      gather_patch(image, y, x, group);
      for (int64_t i = 0; i < outputs_per_group; ++i) {
        const int64_t channel = group * outputs_per_group + i;
        arithmetic.write(pixel * kernel[0] + channel, image, channel,
                         dot(patch.data(), weights.data() + channel * depth, depth));
      }
    }
  });
}

void TransposedConv::check(const Operands& operands) const {
  require_counts(operands, 2, 2);
  require_indices(operands, kShapeOperands);
  require_supported(window[0].dilation == 1 && window[1].dilation == 1,
                    "a transposed convolution cannot be dilated");
  check_convolution(operands, window, clamp);
}

void TransposedConv::infer(const Operands& operands) const {
  check_convolution_shapes(operands, 1);
  const Shape& input = operands.in(0).shape;
  const Shape& weights = operands.in(1).shape;
  Shape output{input[0], 0, 0, weights[0]};
  if (operands.has(3)) {
    output = Shape(integers(operands.in(3), 4, "the output shape"));
  } else {
    for (const int axis : {1, 2}) {
      const WindowAxis& along = window[axis - 1];
      const int64_t reach = (input[axis] - 1) * along.stride + weights[axis];
      output[axis] = along.padding == Padding::same ? input[axis] * along.stride
                                                    : reach - along.before - along.after;
    }
  }
  check_shape(output);
  const Shape source{output[0], window[0].sweep(output[1], weights[1]).output,
                     window[1].sweep(output[2], weights[2]).output, input[3]};
  require(source == input && output[3] == weights[0],
          "the output shape {} does not fit the input {} and the weights {}", output, input,
          weights);
  operands.out().shape = output;
}

void TransposedConv::evaluate(const Operands& operands) const {
  const Shape& shape = operands.out().shape;
  const Shape& kernel = operands.in(1).shape;
  const Sweep rows = window[0].sweep(shape[1], kernel[1]);
  const Sweep columns = window[1].sweep(shape[2], kernel[2]);
  const ProductArithmetic arithmetic(operands, clamp, false);
  const std::vector<double> input = arithmetic.input_factors();
  const std::vector<double> weights = arithmetic.weight_factors();
  const int64_t depth = kernel[3];
  const int64_t taps = rows.taps * columns.taps;

  std::vector<double> sums;
  for_each_pixel(shape, [&](int64_t pixel, int64_t image, int64_t y, int64_t x) {
    checkpoint();
    sums.assign(kernel[0], 0.0);
    const Readers down = readers_of(rows, y);
    const Readers across = readers_of(columns, x);
    for (int64_t row = down.last; row >= down.first && !input.empty(); --row) {
      for (int64_t column = across.last; column >= across.first; --column) {
        const int64_t tap =
            (y - rows.position(row, 0)) * columns.taps + x - columns.position(column, 0);
        const double* from =
            &input[((image * rows.output + row) * columns.output + column) * depth];
        for (int64_t channel = 0; channel < kernel[0]; ++channel) {
          sums[channel] += dot(from, &weights[(channel * taps + tap) * depth], depth);
        }
      }
    }
    for (int64_t channel = 0; channel < kernel[0]; ++channel) {
      arithmetic.write(pixel * kernel[0] + channel, image, channel, sums[channel]);
    }
  });
}

void MatMul::check(const Operands& operands) const {
  require_counts(operands, 2, 1);
  require(!transpose_a || rows == Rows::batched, "only a batch of matrices can be transposed");
  check_clamp(clamp);
  check_product_types(operands);
}

void MatMul::infer(const Operands& operands) const {
  const Shape& a = operands.in(0).shape;
  const MatMulSizes sizes = sizes_of(*this, a, operands.in(1).shape);
  check_product_shapes(operands, sizes.channel_axis, sizes.k);
  Shape output = broadcast(sizes.a_batch, sizes.b_batch);
  if (rows == Rows::keep_dims) {
    output = dimensions(a, 0, a.rank() - 1);
  } else {
    output.push_back(sizes.m);
  }
  output.push_back(sizes.n);
  operands.out().shape = output;
}

void MatMul::evaluate(const Operands& operands) const {
  const auto [a_batch, b_batch, m, k, n, channel_axis] =
      sizes_of(*this, operands.in(0).shape, operands.in(1).shape);
  ProductArithmetic arithmetic(operands, clamp, true);
  std::vector<double> a = arithmetic.input_factors();
  if (transpose_a) a = transposed(a, k, m);
  arithmetic.quantize_rows(a, k);
  std::vector<double> b = arithmetic.weight_factors();
  if (!transpose_b) b = transposed(b, k, n);

  const Shape batch = broadcast(a_batch, b_batch);
  BroadcastCursor at_a(a_batch, batch);
  BroadcastCursor at_b(b_batch, batch);
  for (int64_t index = 0, count = operands.out().element_count(); index < count;) {
    const int64_t first_row = at_a.next() * m;
    const double* columns = b.data() + at_b.next() * n * k;
    for (int64_t row = first_row; row < first_row + m; ++row) {
      checkpoint();
      for (int64_t column = 0; column < n; ++column) {
        arithmetic.write(index++, row, column, dot(a.data() + row * k, columns + column * k, k));
      }
    }
  }
}

}  // namespace veery::ops
