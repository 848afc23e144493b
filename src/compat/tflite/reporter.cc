#include "reporter.h"

#include <cstdio>

namespace veery::compat {
namespace {

void report_formatted(const Reporter& reporter, const char* format, ...) {
  va_list args;
  va_start(args, format);
  reporter.report(format, args);
  va_end(args);
}

}  // namespace

void refuse(const std::string& message) { throw Error(ErrorKind::invalid_argument, message); }

// The message goes as the format, since bindings that cannot read a va_list show only that.
void Reporter::report(std::string_view message) const noexcept {
  std::string format;
  for (const char character : message) format.append(character == '%' ? 2 : 1, character);
  report_formatted(*this, format.c_str());
}

void Reporter::report(const char* format, va_list args) const noexcept {
  if (function != nullptr) return function(user_data, format, args);
  std::fputs("veery: ", stderr);
  std::vfprintf(stderr, format, args);
  std::fputc('\n', stderr);
}

TfLiteStatus Reporter::status_of(const std::exception& error) {
  const auto* own = dynamic_cast<const Error*>(&error);
  if (own != nullptr && own->kind() == ErrorKind::unsupported) return kTfLiteUnresolvedOps;
  if (own != nullptr && own->kind() == ErrorKind::cancelled) return kTfLiteCancelled;
  return kTfLiteError;
}

}  // namespace veery::compat
