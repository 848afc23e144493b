// Reads a verified FlatBuffer, in which any vector or string may be absent and 8-byte elements may
// be unaligned.
#pragma once

#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "frontends/tflite/schema_generated.h"
#include "graph/fail.h"

namespace veery::tflite {

template <class T>
int count(const flatbuffers::Vector<T>* vector) {
  return vector == nullptr ? 0 : static_cast<int>(vector->size());
}

template <class T>
std::vector<T> numbers(const flatbuffers::Vector<T>* vector) {
  std::vector<T> result(count(vector));
  if (!result.empty()) std::memcpy(result.data(), vector->Data(), result.size() * sizeof(T));
  return result;
}

inline std::span<const std::byte> bytes_of(const flatbuffers::Vector<uint8_t>* vector) {
  if (vector == nullptr) return {};
  return std::as_bytes(std::span(vector->data(), vector->size()));
}

inline std::string_view text(const flatbuffers::String* string) {
  return string == nullptr ? std::string_view() : std::string_view(string->c_str(), string->size());
}

template <class T>
const T& entry(const flatbuffers::Vector<flatbuffers::Offset<T>>* tables, int64_t index,
               std::string_view what) {
  require(index >= 0 && index < count(tables), "{} {} does not exist", what, index);
  return *tables->Get(static_cast<flatbuffers::uoffset_t>(index));
}

// The table, or where it is absent one whose fields all have their defaults.
template <class T>
const T& or_defaults(const T* table) {
  // A vtable without fields, and a table that points back to it.
  alignas(4) static constexpr std::array<uint8_t, 8> kEmpty{4, 0, 4, 0, 4, 0, 0, 0};
  return table != nullptr ? *table : *reinterpret_cast<const T*>(kEmpty.data() + 4);
}

}  // namespace veery::tflite
