// Every failure in Veery is one exception type, whose message names the cause.
#pragma once

#include <stdexcept>
#include <string>

#pragma GCC visibility push(default)
namespace veery {

enum class ErrorKind {
  invalid_model,     // The file or graph breaks the format's rules.
  unsupported,       // It is valid, but Veery cannot run it.
  invalid_argument,  // The caller's path, option, shape or data is wrong.
  limit,             // A size is past what Veery or the machine allows.
  backend,           // A backend failed.
  cancelled,         // Session::cancel ended the run.
  timed_out,         // A WHILE loop outlasted Session::set_loop_timeout.
  output_too_small,  // The run finished, but an output does not fit the memory bound to it.
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace veery
#pragma GCC visibility pop
