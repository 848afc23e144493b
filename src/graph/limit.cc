#include "graph/limit.h"

#include "graph/fail.h"

namespace veery {

std::string Limit::variable() const {
  std::string text = fmt::format("VEERY_{}", name);
  for (char& letter : text) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return text;
}

void Limit::refuse(std::string_view problem) const {
  fail(ErrorKind::limit, "{}, past the limit {} = {}; raise that option, or set {}", problem, name,
       value, variable());
}

}  // namespace veery
