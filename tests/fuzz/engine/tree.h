// Any FlatBuffer without structs, as a tree that can be edited and written back.
#pragma once

#include <flatbuffers/reflection.h>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace veery::fuzz {

using Bytes = std::vector<uint8_t>;
struct Table;

// Holds numbers or tables. A single one is a list of one, and an absent one an empty list.
struct Field {
  const reflection::Field* kind = nullptr;
  Bytes bytes{};
  std::vector<Table> tables;

  bool is_list() const;
  bool holds_tables() const;
  bool empty() const;
  reflection::BaseType element() const;
  size_t size() const;

  int64_t number(size_t at = 0) const;  // The default, past the end.
  std::vector<int64_t> numbers() const;
  void set(int64_t value, size_t at = 0);  // Grows the list if it must.
  void assign(std::span<const int64_t> values);
};

struct Table {
  explicit Table(const reflection::Object* object);

  std::string_view name() const;  // Without the namespace.
  Field& operator[](const char* field);

  const reflection::Object* kind;
  std::vector<Field> fields;  // By their ids.
};

class Schema {
 public:
  explicit Schema(const char* binary_schema_path);

  const reflection::Schema& operator*() const { return *reflection::GetSchema(file_.data()); }
  std::optional<Table> read(std::span<const uint8_t> buffer) const;  // Nothing if it is damaged.
  Bytes write(const Table& root) const;
  // What `field` of `parent` holds. Null for a union whose tag names nothing.
  const reflection::Object* kind_in(const Table& parent, const Field& field) const;
  Table& append(Table& parent, const char* field) const;

 private:
  Table read(const reflection::Object* kind, const flatbuffers::Table& stored) const;

  std::string file_;
};

}  // namespace veery::fuzz
