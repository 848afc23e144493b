// A model's metadata table, its appended zip, and label files.
// The first two bytes give the table's length, and what follows it is the model's file.
#include <cstdlib>

#include "frontends/tflite/stored_model.h"
#include "veery/error.h"

namespace veery {
namespace {

// Other line endings and a byte-order mark must give the same labels.
void check_labels(std::string_view text) {
  const std::vector<std::string> labels = parse_labels(text);
  if (text.find('\r') != std::string_view::npos || text.starts_with('\xEF')) return;
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : text) windows += c == '\n' ? std::string("\r\n") : std::string(1, c);
  if (parse_labels(windows + "\r\n\r\n") != labels) std::abort();
}

}  // namespace
}  // namespace veery

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 2) return 0;
  const auto bytes = std::as_bytes(std::span(data, size)).subspan(2);
  const size_t table = std::min<size_t>(data[0] + 256 * data[1], bytes.size());
  try {
    if (table == 0) {
      veery::check_labels({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    } else {
      veery::tflite::read_metadata({.file = veery::Constant::copy_of(bytes.subspan(table)),
                                    .metadata = veery::Constant::copy_of(bytes.first(table))});
    }
  } catch (const veery::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}
