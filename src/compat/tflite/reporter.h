// Where exceptions end: a C caller gets a status, and its error reporter the message.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "tflite/c/c_api.h"
#include "veery/error.h"

namespace veery::compat {

[[noreturn]] void refuse(const std::string& message);

struct Reporter {
  TfLiteReporterFunction function = nullptr;  // Null for standard error.
  void* user_data = nullptr;

  void report(std::string_view message) const noexcept;
  void report(const char* format, va_list args) const noexcept;

  template <class Action>
  TfLiteStatus guard(const Action& action) const noexcept {
    try {
      action();
      return kTfLiteOk;
    } catch (const std::exception& error) {
      report(error.what());
      return status_of(error);
    }
  }

  // The action's pointer, or null if it throws.
  template <class Action>
  auto guard_pointer(const Action& action) const noexcept {
    decltype(action()) result = nullptr;
    guard([&] { result = action(); });
    return result;
  }

 private:
  static TfLiteStatus status_of(const std::exception& error);
};

}  // namespace veery::compat
