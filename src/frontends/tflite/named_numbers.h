// Custom options: a FlexBuffer that maps names to numbers.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "graph/buffer.h"

namespace veery::tflite {

class NamedNumbers {
 public:
  explicit NamedNumbers(std::span<const std::byte> options);

  // Each throws if the option is absent and has no `otherwise`.
  float real(const char* name, std::optional<double> otherwise = {}) const;
  int integer(const char* name, std::optional<double> otherwise = {}) const;  // Not negative.

 private:
  double number(const char* name, std::optional<double> otherwise) const;

  std::shared_ptr<const Buffer> bytes_;
};

}  // namespace veery::tflite
