// Turns exceptions into result codes. A code says little, so the cause goes to standard error, as
// on Android it goes to the log.
#pragma once

#include <android/NeuralNetworks.h>
#include <fmt/core.h>

#include <span>
#include <stdexcept>

#include "api/nnapi.h"

namespace veery::nnapi {

struct Failure : std::runtime_error {
  Failure(ResultCode result, const std::string& message) : runtime_error(message), code(result) {}
  ResultCode code;
};

template <class... Args>
void expect_data(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (condition) return;
  throw Failure(ANEURALNETWORKS_BAD_DATA, fmt::format(format, std::forward<Args>(args)...));
}

inline void expect_state(bool condition, const char* message) {
  if (!condition) throw Failure(ANEURALNETWORKS_BAD_STATE, message);
}

template <class... Pointers>
void expect_given(Pointers... pointers) {
  if ((!pointers || ...)) throw Failure(ANEURALNETWORKS_UNEXPECTED_NULL, "an argument is null");
}

// Clears where a result goes, so that it is null after any failure.
template <class T>
void clear(T** result) {
  expect_given(result);
  *result = nullptr;
}

template <class List>
auto& entry(List& list, int64_t index, const char* what) {
  expect_data(index >= 0 && index < std::ssize(list), "there is no {} {}", what, index);
  return list[index];
}

// Reports the exception being handled. An engine's error has the code `otherwise`, unless it is a
// timeout.
int report_exception(const char* function, ResultCode otherwise) noexcept;

template <class Action>
int guarded(const char* function, const Action& action,
            ResultCode otherwise = ANEURALNETWORKS_BAD_DATA) noexcept {
  try {
    action();
    return ANEURALNETWORKS_NO_ERROR;
  } catch (...) {
    return report_exception(function, otherwise);
  }
}

// Checked, and without a role.
Operand operand_of(const ANeuralNetworksOperandType& type);

}  // namespace veery::nnapi
