// Raising errors with formatted messages.
#pragma once

#include <fmt/core.h>

#include <utility>

#include "veery/error.h"
#include "veery/tensor.h"

// These need only fmt's small header, which keeps every file quick to compile.
template <>
struct fmt::formatter<veery::Shape> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const veery::Shape& shape, format_context& context) {
    return fmt::format_to(context.out(), "{}", veery::to_string(shape));
  }
};

template <>
struct fmt::formatter<veery::DType> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(veery::DType dtype, format_context& context) {
    return fmt::format_to(context.out(), "{}", veery::name_of(dtype));
  }
};

namespace veery {

// Control characters in the message are escaped: names come from files, and it must stay one line.
[[noreturn]] void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args arguments);

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw_error(kind, format, fmt::make_format_args(args...));
}

// For a rule of the format.
template <class... Args>
void require(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) fail(ErrorKind::invalid_model, format, std::forward<Args>(args)...);
}

// For what a valid model may hold but Veery does not compute.
template <class... Args>
void require_supported(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) fail(ErrorKind::unsupported, format, std::forward<Args>(args)...);
}

// Calls `action`, and puts `describe()` in front of the message of any error from it.
template <class Describe, class Action>
decltype(auto) in_context(const Describe& describe, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", describe(), error.what());
  }
}

}  // namespace veery
