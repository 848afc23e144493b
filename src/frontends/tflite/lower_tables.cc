// Rules for look-ups by key, and for text features.
#include "frontends/tflite/lowering.h"
#include "ops/tables.h"
#include "ops/text_features.h"

namespace veery::tflite {
namespace {

void table_handle(Lowering& op) {
  op.define_handle(fmt::format("table {}", op.options<schema::HashtableOptions>().table_id()), {1});
}

void skip_gram(Lowering& op) {
  const auto& options = op.options<schema::SkipGramOptions>();
  op.emit(
      ops::SkipGram{options.ngram_size(), options.max_skip_size(), options.include_all_ngrams()});
}

void lsh_projection(Lowering& op) {
  using Type = schema::LSHProjectionType;
  const Type type = op.options<schema::LSHProjectionOptions>().type();
  require(type == Type::SPARSE || type == Type::DENSE, "projection type {} does not exist",
          static_cast<int>(type));
  op.emit(ops::LshProjection{type == Type::SPARSE});
}

}  // namespace

std::vector<Rule> table_rules() {
  using enum schema::BuiltinOperator;
  return {
      {HASHTABLE, table_handle},
      {HASHTABLE_FIND, [](Lowering& op) { op.emit(ops::TableFind{}); }},
      {HASHTABLE_IMPORT, [](Lowering& op) { op.emit(ops::TableImport{}); }},
      {HASHTABLE_LOOKUP, [](Lowering& op) { op.emit(ops::SortedLookup{}); }},
      {HASHTABLE_SIZE, [](Lowering& op) { op.emit(ops::TableSize{}); }},
      {LSH_PROJECTION, lsh_projection},
      {SKIP_GRAM, skip_gram},
  };
}

}  // namespace veery::tflite
