// Changes a sequence of NNAPI calls, mostly in ways that still lead to an execution.
#include <algorithm>

#include "calls_generated.h"
#include "fuzz/engine/mutation.h"
#include "fuzz/engine/operand_types.h"

namespace veery::fuzz {
namespace {

using calls::Function;

const Schema& schema() {
  static const Schema loaded(BINARY_SCHEMA);
  return loaded;
}

Function function_of(Table& call) { return static_cast<Function>(call["function"].number()); }

std::vector<Table*> having(Field& calls, const char* field) {
  std::vector<Table*> found;
  for (Table& call : calls.tables) {
    if (!call[field].empty()) found.push_back(&call);
  }
  return found;
}

// Changes a field in one call, and likewise in most that agree with it, such as those that declare
// and set one operand.
template <class Change>
void change_alike(Field& calls, const char* field, Dice& dice, const Change& change) {
  std::vector<Table*> candidates = having(calls, field);
  if (candidates.empty()) return;
  Table& example = *dice.among(candidates);
  const Bytes old = example[field].bytes;
  change(example);
  const bool all = dice.one_in(2);
  for (Table* call : candidates) {
    const bool same_operand = (*call)["operand"].bytes == example["operand"].bytes;
    if ((*call)[field].bytes == old && (all || same_operand))
      (*call)[field].bytes = example[field].bytes;
  }
}

void change_call(Table& call, Dice& dice) {
  std::vector<Field*> fields;
  for (Field& field : call.fields) {
    if (!field.empty() || dice.one_in(6)) fields.push_back(&field);
  }
  if (!fields.empty()) change_field(schema(), call, *dice.among(fields), dice);
}

void change_operation(Field& calls, Dice& dice) {
  std::vector<Table*> operations = having(calls, "inputs");
  if (operations.empty()) return;
  Table& call = *dice.among(operations);
  Field& operands = call[dice.one_in(5) ? "outputs" : "inputs"];
  if (dice.one_in(3)) return call["index"].set(dice.below(ANEURALNETWORKS_REVERSE + 1));
  if (dice.one_in(3)) return change_field(schema(), call, operands, dice);
  operands.set(dice.below(call["inputs"].size() + 2), dice.below(operands.size() + 1));
}

// Puts in a call of any function, after the point from which it might succeed.
void insert_call(Field& calls, Dice& dice) {
  const auto late = [&] { return std::max(dice.below(calls.size()), dice.below(calls.size())); };
  Table call = calls.tables[late()];
  call["function"].set(dice.below(static_cast<int>(Function::MAX) + 1));
  calls.tables.insert(calls.tables.begin() + late(), call);
}

void change(Table& script, Dice& dice) {
  Field& calls = script["calls"];
  const int64_t kind = dice.below(100);
  if (calls.empty() || kind < 4) {
    change_field(schema(), script, calls, dice);
  } else if (kind < 8) {
    insert_call(calls, dice);
  } else if (kind < 16) {
    change_call(dice.among(calls.tables), dice);
  } else if (kind < 22) {
    change_operation(calls, dice);
  } else if (kind < 38) {
    std::vector<Field*> shapes;
    for (Table* call : having(calls, "dimensions")) shapes.push_back(&(*call)["dimensions"]);
    change_shapes(shapes, dice);
  } else if (kind < 52) {
    change_alike(calls, "dimensions", dice,
                 [&](Table& call) { change_shape(call["dimensions"], dice); });
  } else if (kind < 56) {
    change_alike(calls, "type", dice,
                 [&](Table& call) { call["type"].set(dice.below(ANEURALNETWORKS_MODEL + 1)); });
  } else if (kind < 64) {
    const char* field = dice.pick({"scale", "scale", "zero_point", "scales"});
    change_alike(calls, field, dice,
                 [&](Table& call) { change_field(schema(), call, call[field], dice); });
  } else if (std::vector<Table*> filled = having(calls, "data"); !filled.empty()) {
    Table& call = *dice.among(filled);
    const int64_t type = call["type"].number();
    // An operand that is omitted has no data.
    if (dice.one_in(12) && function_of(call) != Function::Memory_createFromFd)
      return call["data"].bytes.clear();
    change_elements(call["data"].bytes, width_of(type), is_real(type), dice);
  }
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  Dice dice(seed);
  return edit(schema(), data, size, max_size, [&](Table& script) {
    for (int changes = dice.pick({1, 1, 1, 2, 2, 3}); changes > 0; --changes) change(script, dice);
  });
}

}  // namespace veery::fuzz
