// Changes what a .tflite file means, mostly in ways that keep it valid. An input's values are the
// bytes of its name (model.cc).
#include <flatbuffers/flexbuffers.h>

#include <algorithm>

#include "frontends/tflite/schema_generated.h"
#include "fuzz/engine/mutation.h"

namespace veery::fuzz {
namespace {

using Type = tflite::schema::TensorType;

constexpr int64_t kMaxConstantBytes = 16 << 10;

const Schema& schema() {
  static const Schema loaded(BINARY_SCHEMA);
  return loaded;
}

Type type_of(Table& tensor) { return static_cast<Type>(tensor["type"].number()); }

// The number that ends the type's name.
int bits_of(Type type) {
  const std::string_view name = EnumNameTensorType(type);
  const size_t digit = name.find_first_of("0123456789");
  return digit == std::string_view::npos ? 8 : std::stoi(std::string(name.substr(digit)));
}

Table* at(Field& list, int64_t index) {
  return index >= 0 && index < std::ssize(list.tables) ? &list.tables[index] : nullptr;
}

// The data of a constant; null for any other tensor.
Bytes* data_of(Table& model, Table& tensor) {
  Table* buffer = at(model["buffers"], tensor["buffer"].number());
  return buffer && !(*buffer)["data"].empty() ? &(*buffer)["data"].bytes : nullptr;
}

// Gives a tensor as much data and as many scales as its shape needs.
void refit(Table& model, Table& tensor) {
  double count = 1;
  for (const int64_t dim : tensor["shape"].numbers()) count *= static_cast<double>(dim);
  const double size = std::ceil(count * bits_of(type_of(tensor)) / 8);
  if (!(size >= 0 && size <= kMaxConstantBytes)) return;
  Bytes* data = data_of(model, tensor);
  if (data && type_of(tensor) != Type::STRING && tensor["sparsity"].empty())
    tile(*data, static_cast<size_t>(size));
  for (Table& quantization : tensor["quantization"].tables) {
    const int64_t channels = tensor["shape"].number(quantization["quantized_dimension"].number());
    if (quantization["scale"].size() < 2 || channels < 1 || channels > kMaxConstantBytes) continue;
    tile(quantization["scale"].bytes, channels * sizeof(float));
    tile(quantization["zero_point"].bytes, channels * sizeof(int64_t));
  }
}

std::vector<Table*> named(Table& root, std::string_view ending) {
  std::vector<Table*> tables = all_tables(root);
  std::erase_if(tables, [&](const Table* table) { return !table->name().ends_with(ending); });
  return tables;
}

void change_one(std::vector<Table*> tables, Dice& dice) {
  std::erase_if(tables, [](const Table* table) { return table->fields.empty(); });
  if (tables.empty()) return;
  Table& table = *dice.among(tables);
  change_field(schema(), table, dice.among(table.fields), dice);
}

void change_values(Table& model, Table& tensor, Dice& dice) {
  const std::string_view name = EnumNameTensorType(type_of(tensor));
  const bool complex = name.starts_with("COMPLEX");
  const size_t width = std::max(bits_of(type_of(tensor)) / (complex ? 16 : 8), 1);
  Bytes* constant = data_of(model, tensor);
  Bytes& data = constant ? *constant : tensor["name"].bytes;
  if (data.size() < width) data.resize(8 * width);
  change_elements(data, width, complex || name.find("FLOAT") != std::string_view::npos, dice);
}

// Of one tensor, or of all that have its type.
void change_type(Table& model, Table& example, Dice& dice) {
  const Type from = type_of(example);
  const Type to = dice.one_in(2) ? static_cast<Type>(dice.below(static_cast<int>(Type::MAX) + 1))
                                 : dice.pick({Type::FLOAT32, Type::INT8, Type::UINT8, Type::INT16,
                                              Type::INT32, Type::INT64});
  const bool quantized = dice.one_in(2);
  for (Table* tensor : dice.one_in(3) ? std::vector{&example} : named(model, "Tensor")) {
    if (type_of(*tensor) != from) continue;
    (*tensor)["type"].set(static_cast<int>(to));
    (*tensor)["quantization"].tables.clear();
    if (quantized) schema().append(*tensor, "quantization")["scale"].set(1);
  }
}

void swap_constant_and_input(Table& model, Table& graph, int64_t index) {
  Table& tensor = graph["tensors"].tables[index];
  std::vector<int64_t> inputs = graph["inputs"].numbers();
  if (const Bytes* data = data_of(model, tensor)) {
    tensor["name"].bytes = *data;
    tensor["buffer"].set(0);
    inputs.push_back(index);
  } else if (std::erase(inputs, index) > 0) {
    tensor["buffer"].set(static_cast<int64_t>(model["buffers"].size()));
    schema().append(model, "buffers")["data"].bytes = tensor["name"].bytes;
  }
  graph["inputs"].assign(inputs);
}

void change_custom_option(Bytes& options, Dice& dice) {
  Bytes visited;
  if (options.empty() || !flexbuffers::VerifyBuffer(options.data(), options.size(), &visited))
    return;
  Bytes ended = options;
  ended.push_back(0);  // The verifier lets a key run to the end.
  const flexbuffers::Map map = flexbuffers::GetRoot(ended.data(), options.size()).AsMap();
  const int64_t chosen = dice.below(map.size() + 1);
  flexbuffers::Builder builder;
  builder.Map([&] {
    for (int64_t i = 0; i < std::ssize(map); ++i) {
      const flexbuffers::Reference value = map.Values()[i];
      const std::string key = std::to_string(i);
      builder.Key(map.Keys()[i].IsKey() ? map.Keys()[i].AsKey() : key.c_str());
      if (value.IsFloat()) {
        builder.Double(i == chosen ? dice.real() : value.AsDouble());
      } else {
        builder.Int(i == chosen ? dice.integer(value.AsInt64()) : value.AsInt64());
      }
    }
  });
  builder.Finish();
  if (!builder.HasDuplicateKeys()) options = builder.GetBuffer();
}

void change_operator(Table& model, Table& graph, Table& op, Dice& dice) {
  Table* code = at(model["operator_codes"], op["opcode_index"].number());
  Field& operands = op[dice.one_in(5) ? "outputs" : "inputs"];
  if (!op["custom_options"].empty() && !dice.one_in(3)) {
    change_custom_option(op["custom_options"].bytes, dice);
  } else if (code && dice.one_in(3)) {
    (*code)["deprecated_builtin_code"].set(0);
    change_field(schema(), *code, (*code)["builtin_code"], dice);
  } else if (dice.one_in(4)) {
    change_field(schema(), op, operands, dice);
  } else {
    const int64_t tensor = dice.one_in(4) ? -1 : dice.below(graph["tensors"].size());
    operands.set(tensor, dice.below(operands.size() + 1));
  }
}

void change(Table& model, Dice& dice) {
  if (model["subgraphs"].empty() || dice.one_in(12)) return change_one(all_tables(model), dice);
  Table& graph = dice.among(model["subgraphs"].tables);
  if (graph["tensors"].empty() || graph["operators"].empty()) return change_one({&graph}, dice);
  const int64_t index = dice.below(graph["tensors"].size());
  Table& tensor = graph["tensors"].tables[index];
  const int64_t kind = dice.below(100);
  if (kind < 18) {
    change_one(named(graph, "Options"), dice);
  } else if (kind < 26) {
    change_one(all_tables(tensor), dice);
  } else if (kind < 32) {
    for (Table& quantization : tensor["quantization"].tables)
      change_field(schema(), quantization, quantization[dice.pick({"scale", "zero_point"})], dice);
  } else if (kind < 50) {
    change_values(model, tensor, dice);
  } else if (kind < 66) {
    std::vector<Field*> shapes;
    for (Table* each : named(model, "Tensor")) shapes.push_back(&(*each)["shape"]);
    change_shapes(shapes, dice);
  } else if (kind < 77) {
    change_shape(tensor["shape"], dice);
  } else if (kind < 84) {
    change_type(model, tensor, dice);
  } else if (kind < 89) {
    swap_constant_and_input(model, graph, index);
  } else if (kind < 91) {
    graph["outputs"].set(index, dice.below(graph["outputs"].size() + 1));
  } else {
    change_operator(model, graph, dice.among(graph["operators"].tables), dice);
  }
}

void shift(Field& indices, size_t by) {
  for (size_t i = 0; i < std::max<size_t>(indices.size(), indices.is_list() ? 0 : 1); ++i) {
    if (indices.number(i) >= 0) indices.set(indices.number(i) + static_cast<int64_t>(by), i);
  }
}

void extend(Field& list, const Field& more) {
  std::ranges::copy(more.tables, std::back_inserter(list.tables));
  std::ranges::copy(more.bytes, std::back_inserter(list.bytes));
}

// Feeds an output of the model's main graph into the first input of the other's.
void graft(Table& model, Table& other, Dice& dice) {
  Table* graph = at(model["subgraphs"], 0);
  Table* branch = at(other["subgraphs"], 0);
  if (!graph || !branch || (*graph)["outputs"].empty() || (*branch)["inputs"].empty()) return;
  const size_t tensors = (*graph)["tensors"].size();
  std::vector<int64_t> outputs = (*graph)["outputs"].numbers();
  const int64_t joint = dice.among(outputs);
  for (Table& tensor : (*branch)["tensors"].tables) {
    if (tensor["buffer"].number() != 0) shift(tensor["buffer"], model["buffers"].size());
  }
  for (const char* list : {"inputs", "outputs"}) shift((*branch)[list], tensors);
  const int64_t replaced = (*branch)["inputs"].number();
  for (Table& op : (*branch)["operators"].tables) {
    shift(op["opcode_index"], model["operator_codes"].size());
    for (const char* list : {"inputs", "outputs", "intermediates"}) shift(op[list], tensors);
    std::vector<int64_t> inputs = op["inputs"].numbers();
    std::ranges::replace(inputs, replaced, joint);
    op["inputs"].assign(inputs);
  }
  if (!dice.one_in(4)) std::erase(outputs, joint);
  (*graph)["outputs"].assign(outputs);
  for (const char* list : {"tensors", "inputs", "outputs", "operators"})
    extend((*graph)[list], (*branch)[list]);
  for (const char* list : {"buffers", "operator_codes"}) extend(model[list], other[list]);
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  Dice dice(seed);
  if (dice.one_in(12)) return LLVMFuzzerMutate(data, size, max_size);
  return edit(schema(), data, size, max_size, [&](Table& model) {
    for (int changes = dice.pick({1, 1, 1, 2, 2, 3}); changes > 0; --changes) change(model, dice);
    if (dice.one_in(20)) return;
    for (Table* tensor : named(model, "Tensor")) refit(model, *tensor);
  });
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size, uint8_t* out,
                                            size_t max_size, unsigned seed) {
  Dice dice(seed);
  std::optional<Table> other = schema().read({second, second_size});
  // Most pairs do not fit, so most tries go to the mutator.
  if (!other || first_size > max_size || !dice.one_in(6)) return 0;
  std::copy_n(first, first_size, out);
  return edit(schema(), out, first_size, max_size,
              [&](Table& model) { graft(model, *other, dice); });
}

}  // namespace veery::fuzz
