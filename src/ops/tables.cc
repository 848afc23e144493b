#include "ops/tables.h"

#include <cstring>
#include <unordered_map>

#include "graph/checkpoint.h"
#include "ops/checks.h"
#include "ops/elements.h"

namespace veery::ops {
namespace {

struct Table {
  Tensor keys;
  Tensor values;
  std::unordered_map<std::string_view, int64_t> places{};  // By the bytes of an entry of `keys`.
};

bool is_entry(const TensorView& tensor) {
  return tensor.dtype() == DType::int64 || tensor.dtype() == DType::string;
}

std::string_view key_at(const TensorView& keys, int64_t index) {
  if (keys.dtype() == DType::string) return keys.as<const std::string_view>()[index];
  return {static_cast<const char*>(keys.data) + index * sizeof(int64_t), sizeof(int64_t)};
}

void check_table_operands(const Operands& operands, size_t inputs, size_t outputs) {
  require_counts(operands, inputs, 0, outputs);
  require_types(operands, operands.in(0).dtype() == DType::resource &&
                              std::ranges::all_of(operands.inputs.subspan(1), is_entry) &&
                              std::ranges::all_of(operands.outputs, is_entry));
}

std::any& slot_of(const Operands& operands, Host& host) {
  const TensorView& handle = operands.in(0);
  require(handle.element_count() == 1, "a table's handle has shape {}", handle.shape);
  return host.state(handle.as<const int32_t>()[0]);
}

}  // namespace

void TableImport::check(const Operands& operands) const { check_table_operands(operands, 3, 0); }

void TableImport::infer(const Operands& operands) const {
  require(operands.in(1).shape == operands.in(2).shape, "keys of shape {} have values of shape {}",
          operands.in(1).shape, operands.in(2).shape);
}

void TableImport::evaluate(const Operands& operands, Host& host) const {
  std::any& slot = slot_of(operands, host);
  if (slot.has_value()) return;
  checkpoint(static_cast<double>(text_size(operands.in(1))));
  Table table{Tensor(operands.in(1)), Tensor(operands.in(2))};
  for (int64_t i = 0; i < operands.in(1).element_count(); ++i) {
    table.places.emplace(key_at(table.keys.view(), i), i);
  }
  slot = std::move(table);
}

void TableFind::check(const Operands& operands) const {
  check_table_operands(operands, 3, 1);
  require_types(operands, operands.in(2).dtype() == operands.out().dtype());
}

void TableFind::infer(const Operands& operands) const {
  require(operands.in(2).element_count() > 0, "it has no value for a missing key");
  operands.out().shape = operands.in(1).shape;
}

void TableFind::evaluate(const Operands& operands, Host& host) const {
  const auto* table = std::any_cast<Table>(&slot_of(operands, host));
  if (table == nullptr) fail(ErrorKind::invalid_model, "a table is read before it is filled");
  const TensorView& values = table->values.view();
  const TensorView& output = operands.out();
  require(table->keys.view().dtype() == operands.in(1).dtype() && values.dtype() == output.dtype(),
          "the table maps {} to {}", table->keys.view().dtype(), values.dtype());
  checkpoint(static_cast<double>(text_size(operands.in(1))));
  const size_t size = size_of(output.dtype());
  for (int64_t i = 0; i < output.element_count(); ++i) {
    const auto found = table->places.find(key_at(operands.in(1), i));
    std::memcpy(output.bytes() + i * size,
                found == table->places.end() ? operands.in(2).bytes()
                                             : values.bytes() + found->second * size,
                size);
  }
  if (output.dtype() != DType::string) return;
  // A reset frees the table's own text.
  for (std::string_view& text : output.as<std::string_view>()) text = host.keep(text);
}

void TableSize::check(const Operands& operands) const {
  check_table_operands(operands, 1, 1);
  require_types(operands, operands.out().dtype() == DType::int64);
}

void TableSize::infer(const Operands& operands) const { operands.out().shape = {1}; }

void TableSize::evaluate(const Operands& operands, Host& host) const {
  const auto* table = std::any_cast<Table>(&slot_of(operands, host));
  operands.out().as<int64_t>()[0] = table == nullptr ? 0 : std::ssize(table->places);
}

void SortedLookup::check(const Operands& operands) const {
  require_counts(operands, 3, 0, 2);
  require_types(operands, operands.in(0).dtype() == DType::int32 &&
                              operands.in(1).dtype() == DType::int32 &&
                              operands.in(2).dtype() == operands.out().dtype() &&
                              operands.out(1).dtype() == DType::uint8);
}

void SortedLookup::infer(const Operands& operands) const {
  require_rank(operands.in(0), 1, "the wanted keys");
  require_rank(operands.in(1), 1, "the keys");
  Shape shape = operands.in(2).shape;
  require(shape.rank() > 0 && shape[0] == operands.in(1).shape[0],
          "{} keys cannot have rows of shape {}", operands.in(1).shape[0], shape);
  shape[0] = operands.in(0).shape[0];
  operands.out(0).shape = shape;
  operands.out(1).shape = {shape[0]};
}

void SortedLookup::evaluate(const Operands& operands) const {
  const std::span wanted = operands.in(0).as<const int32_t>();
  const std::span keys = operands.in(1).as<const int32_t>();
  const TensorView& rows = operands.in(2);
  const size_t row_bytes = rows.shape.product(1, rows.shape.rank()) * size_of(rows.dtype());
  for (size_t i = 0; i < wanted.size(); ++i) {
    const auto place = std::ranges::lower_bound(keys, wanted[i]);
    const bool found = place != keys.end() && *place == wanted[i];
    std::byte* row = operands.out().bytes() + i * row_bytes;
    if (found) {
      std::memcpy(row, rows.bytes() + (place - keys.begin()) * row_bytes, row_bytes);
    } else {
      std::memset(row, 0, row_bytes);
    }
    operands.out(1).as<uint8_t>()[i] = found ? 1 : 0;
  }
}

}  // namespace veery::ops
