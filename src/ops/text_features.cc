#include "ops/text_features.h"

#include <string>

#include "graph/checkpoint.h"
#include "graph/memory_budget.h"
#include "ops/checks.h"
#include "ops/elements.h"
#include "ops/fingerprint.h"

namespace veery::ops {
namespace {

// The number of n-grams can grow exponentially.
constexpr size_t kMostGramBytes = size_t{1} << 26;

std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  std::vector<std::string_view> words;
  for (size_t at = text.find_first_not_of(kSpace); at != std::string_view::npos;) {
    const size_t end = text.find_first_of(kSpace, at);
    words.push_back(text.substr(at, end - at));
    at = text.find_first_not_of(kSpace, end);
  }
  return words;
}

// The bytes that LiteRT hashes: for strings, those of their form in a file.
std::string bytes_of(const TensorView& tensor) {
  if (tensor.dtype() != DType::string) {
    return {static_cast<const char*>(tensor.data), tensor.byte_size()};
  }
  const std::span texts = tensor.as<const std::string_view>();
  MemoryBudget::require_room(text_size(tensor));
  std::string bytes;
  const auto append = [&](size_t number) {
    for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(number >> shift);
  };
  size_t end = 4 * (texts.size() + 2);
  append(texts.size());
  append(end);
  for (const std::string_view text : texts) append(end += text.size());
  for (const std::string_view text : texts) bytes += text;
  return bytes;
}

}  // namespace

void SkipGram::check(const Operands& operands) const {
  require_counts(operands, 1);
  require_types(operands,
                operands.in(0).dtype() == DType::string && operands.out().dtype() == DType::string);
  require(words > 0 && most_skipped >= 0, "n-grams cannot have {} words and skip {}", words,
          most_skipped);
}

void SkipGram::evaluate(const Operands& operands, Host& host) const {
  require(operands.in(0).element_count() > 0, "its input has no text");
  const std::vector all = words_of(operands.in(0).as<const std::string_view>()[0]);
  const int64_t count = std::ssize(all) < words ? 0 : std::ssize(all);
  std::vector<std::string_view> grams;
  std::vector<int64_t> path;
  size_t bytes = 0;
  for (int64_t next = 0; next < count || !path.empty();) {
    if (next < count && std::ssize(path) < words &&
        (path.empty() || next - path.back() - 1 <= most_skipped)) {
      path.push_back(next++);
      continue;
    }
    std::string gram;
    for (const int64_t word : path) gram.append(gram.empty() ? "" : " ").append(all[word]);
    bytes += gram.size() + 2 * sizeof(std::string_view);
    checkpoint(static_cast<double>(gram.size()));
    if (bytes > kMostGramBytes) {
      fail(ErrorKind::limit, "its n-grams are past the limit of {} bytes", kMostGramBytes);
    }
    if (shorter_too || std::ssize(path) == words) grams.push_back(host.keep(gram));
    next = path.back() + 1;
    path.pop_back();
  }
  const TensorView& output = host.allocate_output(0, {std::ssize(grams)});
  std::ranges::copy(grams, output.as<std::string_view>().begin());
}

void LshProjection::check(const Operands& operands) const {
  require_counts(operands, 2, 1);
  require_types(operands, operands.in(0).dtype() == DType::float32 &&
                              (!operands.has(2) || operands.in(2).dtype() == DType::float32) &&
                              operands.out().dtype() == DType::int32);
}

void LshProjection::infer(const Operands& operands) const {
  require_rank(operands.in(0), 2, "the seeds");
  const Shape& seeds = operands.in(0).shape;
  const Shape& items = operands.in(1).shape;
  require(seeds[1] <= 32, "a hash cannot have {} bits", seeds[1]);
  require(items.rank() > 0 && items[0] > 0, "an input of shape {} has no item", items);
  require(!operands.has(2) || operands.in(2).shape == Shape{items[0]},
          "it must have {} weights, one per item", items[0]);
  operands.out().shape = {sparse ? seeds[0] : seeds.element_count()};
}

void LshProjection::evaluate(const Operands& operands) const {
  const std::string bytes = bytes_of(operands.in(1));
  const int64_t items = operands.in(1).shape[0];
  const size_t item_bytes = bytes.size() / items;
  const auto bit = [&](int64_t seed) {
    std::string key(static_cast<const char*>(operands.in(0).data) + 4 * seed, 4);
    checkpoint(static_cast<double>(bytes.size() + 16 * items));
    double score = 0;
    for (int64_t item = 0; item < items; ++item) {
      key.replace(4, item_bytes, bytes, item * item_bytes, item_bytes);
      const auto hash = static_cast<double>(static_cast<int64_t>(fingerprint(key)));
      score += operands.has(2) ? operands.in(2).as<const float>()[item] * hash : hash;
    }
    return score > 0 ? 1U : 0U;
  };
  const std::span output = operands.out().as<uint32_t>();
  const int64_t bits = sparse ? operands.in(0).shape[1] : 1;
  for (int64_t i = 0; i < std::ssize(output); ++i) {
    output[i] = sparse ? static_cast<uint32_t>(i) : 0;
    for (int64_t j = 0; j < bits; ++j) output[i] = output[i] << 1 | bit(i * bits + j);
  }
}

}  // namespace veery::ops
