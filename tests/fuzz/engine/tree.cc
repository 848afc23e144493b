#include "fuzz/engine/tree.h"

#include <flatbuffers/util.h>

#include <stdexcept>

namespace veery::fuzz {
namespace {

constexpr int kMaxDepth = 16;
constexpr int kMaxTables = 4096;

size_t width(const Field& field) { return flatbuffers::GetTypeSize(field.element()); }

flatbuffers::uoffset_t write_table(flatbuffers::FlatBufferBuilder& builder, const Table& table);

// What a field points to.
flatbuffers::uoffset_t write_target(flatbuffers::FlatBufferBuilder& builder, const Field& field) {
  if (field.holds_tables()) {
    std::vector<flatbuffers::Offset<void>> tables;
    for (const Table& each : field.tables) tables.emplace_back(write_table(builder, each));
    return field.is_list() ? builder.CreateVector(tables).o : tables[0].o;
  }
  if (field.kind->type()->base_type() == reflection::String)
    return builder.CreateString(std::string(field.bytes.begin(), field.bytes.end())).o;
  builder.StartVector(field.size(), width(field));
  builder.PushBytes(field.bytes.data(), field.bytes.size());
  return builder.EndVector(field.size());
}

flatbuffers::uoffset_t write_table(flatbuffers::FlatBufferBuilder& builder, const Table& table) {
  std::vector<flatbuffers::Offset<void>> targets;
  for (const Field& field : table.fields) {
    const bool points = !field.empty() && (field.is_list() || field.holds_tables());
    targets.emplace_back(points ? write_target(builder, field) : 0);
  }
  const flatbuffers::uoffset_t start = builder.StartTable();
  for (const Field& field : table.fields) {
    if (const auto target = targets[field.kind->id()]; !target.IsNull()) {
      builder.AddOffset(field.kind->offset(), target);
    } else if (!field.empty()) {
      builder.Align(width(field));
      builder.PushBytes(field.bytes.data(), width(field));
      builder.TrackField(field.kind->offset(), builder.GetSize());
    }
  }
  return builder.EndTable(start);
}

}  // namespace

bool Field::is_list() const {
  const reflection::BaseType type = kind->type()->base_type();
  return type == reflection::Vector || type == reflection::String;
}

reflection::BaseType Field::element() const {
  if (kind->type()->base_type() == reflection::String) return reflection::UByte;
  return is_list() ? kind->type()->element() : kind->type()->base_type();
}

bool Field::holds_tables() const { return !flatbuffers::IsScalar(element()); }
bool Field::empty() const { return bytes.empty() && tables.empty(); }
size_t Field::size() const { return holds_tables() ? tables.size() : bytes.size() / width(*this); }

int64_t Field::number(size_t at) const {
  if (at >= size()) return kind->default_integer();
  return flatbuffers::GetAnyValueI(element(), &bytes[at * width(*this)]);
}

std::vector<int64_t> Field::numbers() const {
  std::vector<int64_t> values(size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = number(i);
  return values;
}

void Field::set(int64_t value, size_t at) {
  if (at >= size()) bytes.resize((at + 1) * width(*this));
  flatbuffers::SetAnyValueI(element(), &bytes[at * width(*this)], value);
}

void Field::assign(std::span<const int64_t> values) {
  bytes.clear();
  for (const int64_t value : values) set(value, size());
}

Table::Table(const reflection::Object* object) : kind(object), fields(object->fields()->size()) {
  for (const reflection::Field* field : *object->fields()) fields[field->id()].kind = field;
}

std::string_view Table::name() const {
  const std::string_view full = kind->name()->c_str();
  return full.substr(full.rfind('.') + 1);
}

Field& Table::operator[](const char* field) {
  return fields[kind->fields()->LookupByKey(field)->id()];
}

Schema::Schema(const char* binary_schema_path) {
  if (!flatbuffers::LoadFile(binary_schema_path, true, &file_))
    throw std::runtime_error(std::string("cannot read ") + binary_schema_path);
}

const reflection::Object* Schema::kind_in(const Table& parent, const Field& field) const {
  const int index = field.kind->type()->index();
  if (field.element() != reflection::Union) return (**this).objects()->Get(index);
  const int64_t tag = parent.fields[field.kind->id() - 1].number();
  const reflection::EnumVal* member = (**this).enums()->Get(index)->values()->LookupByKey(tag);
  return tag != 0 && member ? (**this).objects()->Get(member->union_type()->index()) : nullptr;
}

Table& Schema::append(Table& parent, const char* field) const {
  return parent[field].tables.emplace_back(kind_in(parent, parent[field]));
}

std::optional<Table> Schema::read(std::span<const uint8_t> buffer) const {
  const reflection::Object* root = (**this).root_table();
  if (buffer.size() < 2 * sizeof(flatbuffers::uoffset_t) ||
      !flatbuffers::Verify(**this, *root, buffer.data(), buffer.size(), kMaxDepth, kMaxTables)) {
    return std::nullopt;
  }
  return read(root, *flatbuffers::GetAnyRoot(buffer.data()));
}

Table Schema::read(const reflection::Object* kind, const flatbuffers::Table& stored) const {
  Table table(kind);
  for (Field& field : table.fields) {
    const flatbuffers::voffset_t offset = field.kind->offset();
    if (!stored.CheckField(offset) || field.kind->deprecated()) continue;
    const auto* list =
        field.is_list() ? stored.GetPointer<const flatbuffers::VectorOfAny*>(offset) : nullptr;
    const size_t count = list ? list->size() : 1;
    if (!field.holds_tables()) {
      const uint8_t* first = list ? list->Data() : stored.GetAddressOf(offset);
      field.bytes.assign(first, first + count * width(field));
    } else if (const reflection::Object* inner = kind_in(table, field)) {
      using Stored = const flatbuffers::Table;
      for (size_t i = 0; i < count; ++i) {
        field.tables.push_back(
            read(inner, list ? *flatbuffers::GetAnyVectorElemPointer<Stored>(list, i)
                             : *stored.GetPointer<Stored*>(offset)));
      }
    }
  }
  return table;
}

Bytes Schema::write(const Table& root) const {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(flatbuffers::Offset<void>(write_table(builder, root)),
                 (**this).file_ident()->c_str());
  return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
}

}  // namespace veery::fuzz
