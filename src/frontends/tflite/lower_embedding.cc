// The rule for EMBEDDING_LOOKUP, which dequantizes only the rows that it picks.
#include "frontends/tflite/lowering.h"
#include "graph/types.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace veery::tflite {
namespace {

using ops::Binary;

ValueId picked_rows(Lowering& op, ValueId table) {
  return op.compute(ops::Gather{}, {table, op.input(0)}, op.type(table));
}

// For a constant table with a scale for each row or block: seen as [rows, blocks, block size], its
// stored values and its scales are gathered apart.
ValueId scaled_rows(Lowering& op, const Value& table) {
  const Quantization& quantization = table.type.quantization;
  const int64_t rows = table.shape[0];
  const int64_t blocks = std::ssize(quantization.scales) / rows;
  const auto apply = [&](Binary::Kind kind, ValueId values, const std::vector<float>& per_block) {
    const ValueId all =
        op.graph().add_value({DType::float32}, {rows, blocks, 1},
                             Constant::copy_of(std::as_bytes(std::span(per_block))));
    return op.compute(Binary{kind}, {values, picked_rows(op, all)}, {DType::float32});
  };
  const ValueId stored = op.graph().add_value(
      {DType::int8}, {rows, blocks, table.shape.element_count() / rows / blocks}, table.constant);
  ValueId values = op.compute(ops::Cast{}, {picked_rows(op, stored)}, {DType::float32});
  const std::vector<int32_t>& zero_points = quantization.zero_points;
  if (std::ranges::any_of(zero_points, [](int32_t zero_point) { return zero_point != 0; })) {
    values = apply(Binary::Kind::sub, values, {zero_points.begin(), zero_points.end()});
  }
  values = apply(Binary::Kind::mul, values, quantization.scales);
  std::vector<int32_t> shape(table.shape.begin(), table.shape.end());
  shape[0] = -1;
  return op.compute(ops::Reshape{}, {values, op.integers(shape)}, {DType::float32});
}

bool has_scales_by_rows(const Value& table) {
  const Quantization& quantization = table.type.quantization;
  return table.constant && size_of(table.type.dtype) == 1 && table.shape.rank() >= 2 &&
         table.shape.element_count() > 0 && (quantization.block_size > 0 || quantization.axis == 0);
}

void embedding_lookup(Lowering& op) {
  ValueId table = op.input(1);
  const DType stored = op.type(table).dtype;
  const DType result = op.type(op.output()).dtype;
  if (stored == result) return op.emit_moved(ops::Gather{}, {table, op.input(0)});
  require_supported(is_float(result) && (is_float(stored) || op.type(table).quantized()),
                    "a table of {} cannot give {}", stored, result);
  // Early dynamic-range models hold signed values in a table that says uint8.
  if (stored == DType::uint8) {
    Value same_bytes = op.value(table);
    require_supported(same_bytes.type.zero_point() == 0, "a uint8 table must be symmetric");
    same_bytes.type.dtype = DType::int8;
    table = same_bytes.constant
                ? op.graph().add_value(same_bytes.type, same_bytes.shape, same_bytes.constant)
                : op.compute(ops::Cast{}, {table}, same_bytes.type);
  }
  ValueId rows = kNoValue;
  if (op.type(table).quantization.scales.size() <= 1) {
    rows = picked_rows(op, table);
  } else if (has_scales_by_rows(op.value(table))) {
    rows = scaled_rows(op, Value(op.value(table)));
  } else {
    rows = picked_rows(op, op.compute(ops::Unary{}, {table}, {DType::float32}));
  }
  op.emit(ops::Unary{}, {rows});
}

}  // namespace

std::vector<Rule> embedding_rules() { return {{Code::EMBEDDING_LOOKUP, embedding_lookup}}; }

}  // namespace veery::tflite
