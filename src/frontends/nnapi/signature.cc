#include "frontends/nnapi/signature.h"

#include <charconv>
#include <string>

#include "graph/fail.h"

namespace veery::nnapi {
namespace {

constexpr std::string_view kLetters = "fiuFIQbWHBhCAYSm";  // In the order of Type.

class Matcher {
 public:
  Matcher(const Network& network, std::string_view choices)
      : network_(network), choices_(choices) {}

  bool takes(std::string_view list, std::span<const uint32_t> operands) {
    size_t taken = 0;
    const auto take = [&](char letter) {
      const bool fitting =
          taken < operands.size() && fits(letter, network_.operands[operands[taken]]);
      taken += fitting ? 1 : 0;
      return fitting;
    };
    for (const char* at = list.begin(); at != list.end();) {
      const char letter = *at++;
      if (letter == '|') {
        if (taken == operands.size()) return true;
        continue;
      }
      int count = 1;
      at = std::from_chars(at, list.end(), count).ptr;
      for (; count > 0; --count) {
        if (!take(letter)) return false;
      }
      if (at == list.end() || *at != '+') continue;
      ++at;
      while (take(letter)) continue;
    }
    return taken == operands.size();
  }

 private:
  bool fits(char letter, const Operand& operand) {
    const char given = kLetters[static_cast<size_t>(operand.type)];
    const bool real = chosen_ == 'F' || chosen_ == 'H';
    const char real_scalar = chosen_ == 'H' ? 'h' : 'f';
    switch (letter) {
      case 'T':
        if (chosen_ == 0 && choices_.find(given) != std::string_view::npos) chosen_ = given;
        return given == chosen_ && (!choices_.ends_with('4') || operand.dimensions.size() <= 4);
      case 's':
        return given == real_scalar;
      case 'v':
        return given == (real ? real_scalar : 'i');
      case 'K':
        return given == chosen_ || (!real && given == 'C');
      case 'D':
        return given == (real ? chosen_ : 'I');
      case 'R':
        return given == (real ? chosen_ : 'A');
      case 'N':
        return given == (real ? chosen_ : 'W');
      default:
        return letter == '?' || given == letter;
    }
  }

  const Network& network_;
  std::string_view choices_;
  char chosen_ = 0;
};

std::string describe(const Network& network, std::span<const uint32_t> operands) {
  std::string text;
  for (const uint32_t index : operands) {
    const Operand& operand = network.operands[index];
    text += fmt::format("{}{}", text.empty() ? "" : ", ", tensor_type(operand).dtype);
    if (is_tensor(operand.type)) text += " " + to_string(shape_of(operand.dimensions));
  }
  return text;
}

}  // namespace

void check_signature(std::string_view signature, const Network& network,
                     const Operation& operation) {
  std::string_view choices;
  while (!signature.empty()) {
    const std::string_view word = signature.substr(0, signature.find(' '));
    signature.remove_prefix(std::min(word.size() + 1, signature.size()));
    if (word.ends_with(':')) {
      choices = word.substr(0, word.size() - 1);
      continue;
    }
    Matcher matcher(network, choices);
    const size_t arrow = word.find('>');
    if (matcher.takes(word.substr(0, arrow), operation.inputs) &&
        matcher.takes(word.substr(arrow + 1), operation.outputs)) {
      return;
    }
  }
  fail(ErrorKind::invalid_model, "it does not take ({}) -> ({})",
       describe(network, operation.inputs), describe(network, operation.outputs));
}

}  // namespace veery::nnapi
