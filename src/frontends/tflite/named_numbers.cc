#include "frontends/tflite/named_numbers.h"

#include <flatbuffers/flexbuffers.h>

#include "graph/constant.h"
#include "graph/fail.h"

namespace veery::tflite {
namespace {

constexpr size_t kMaxBytes = 1 << 16;

flexbuffers::Reference root_of(const Buffer& bytes) {
  return flexbuffers::GetRoot(bytes.as<uint8_t>(), bytes.size());
}

}  // namespace

NamedNumbers::NamedNumbers(std::span<const std::byte> options)
    : bytes_(Constant::copy_of(options)->load()) {
  std::vector<uint8_t> visited;  // Keeps the time linear where entries share their values.
  require(bytes_->size() <= kMaxBytes &&
              flexbuffers::VerifyBuffer(bytes_->as<uint8_t>(), bytes_->size(), &visited) &&
              root_of(*bytes_).IsMap(),
          "its options are damaged");
}

float NamedNumbers::real(const char* name, std::optional<double> otherwise) const {
  return static_cast<float>(number(name, otherwise));
}

int NamedNumbers::integer(const char* name, std::optional<double> otherwise) const {
  const double value = number(name, otherwise);
  require(value >= 0 && value <= INT32_MAX, "option {} cannot be {}", name, value);
  return static_cast<int>(value);
}

double NamedNumbers::number(const char* name, std::optional<double> otherwise) const {
  const flexbuffers::Reference value = root_of(*bytes_).AsMap()[name];
  if (value.IsNull() && otherwise) return *otherwise;
  require(value.IsNumeric() || value.IsBool(), "option {} must be a number", name);
  return value.AsDouble();
}

}  // namespace veery::tflite
