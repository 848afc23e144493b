#include "ops/random.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

#include "graph/memory_budget.h"
#include "ops/checks.h"
#include "ops/elements.h"

namespace veery::ops {
namespace {

using Words = std::array<uint32_t, 4>;

uint32_t low(uint64_t value) { return static_cast<uint32_t>(value); }
uint32_t high(uint64_t value) { return static_cast<uint32_t>(value >> 32); }

// The generators of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
struct Stream {
  uint64_t key = 0;
  uint64_t counter = 0;
  uint64_t upper_counter = 0;

  // Philox4x32-10.
  Words philox() {
    Words x{low(counter), high(counter), low(upper_counter), high(upper_counter)};
    ++counter;
    for (uint32_t round = 0; round < 10; ++round) {
      const uint64_t first = uint64_t{0xD2511F53} * x[0];
      const uint64_t second = uint64_t{0xCD9E8D57} * x[2];
      x = {high(second) ^ x[1] ^ (low(key) + round * 0x9E3779B9), low(second),
           high(first) ^ x[3] ^ (high(key) + round * 0xBB67AE85), low(first)};
    }
    return x;
  }

  // Threefry2x32-20, which fills two words.
  Words threefry() {
    constexpr std::array kRotations{13, 15, 26, 6, 17, 29, 16, 24};
    const std::array keys{low(key), high(key), low(key) ^ high(key) ^ 0x1BD11BDA};
    Words x{low(counter) + keys[0], high(counter) + keys[1]};
    ++counter;
    for (uint32_t round = 1; round <= 20; ++round) {
      x[0] += x[1];
      x[1] = std::rotl(x[1], kRotations[(round - 1) % 8]) ^ x[0];
      if (round % 4 != 0) continue;
      x[0] += keys[round / 4 % 3];
      x[1] += keys[(round / 4 + 1) % 3] + round / 4;
    }
    return x;
  }
};

Stream& stream_of(const RandomSource& source, Host& host) {
  std::any& slot = host.state(source.slot);
  if (auto* running = std::any_cast<Stream>(&slot)) return *running;
  Stream& stream = slot.emplace<Stream>(Stream{source.seed, 0, source.second_seed});
  if (source.seed == 0 && source.second_seed == 0) {
    std::random_device device;
    std::uniform_int_distribution<uint64_t> any;
    stream = {any(device), 0, any(device)};
  }
  return stream;
}

// In [0, 1), from the lowest bits.
float fraction(uint32_t bits) { return static_cast<float>(bits & 0x7FFFFF) * 0x1p-23F; }
double fraction(uint32_t upper, uint32_t lower) {
  return static_cast<double>(uint64_t{upper & 0xFFFFF} << 32 | lower) * 0x1p-52;
}

// By the Box-Muller transform of a pair of words.
float normal_of(const Words& words, size_t index) {
  const float radius = std::sqrt(-2 * std::log(std::max(fraction(words[index & 2]), 1e-7F)));
  const auto angle = static_cast<float>(2 * std::numbers::pi * fraction(words[index | 1]));
  return radius * (index % 2 == 0 ? std::sin(angle) : std::cos(angle));
}

std::vector<double> running_weights(std::span<const float> logits) {
  double largest = std::numeric_limits<double>::lowest();
  for (const double logit : logits) {
    if (std::isfinite(logit)) largest = std::max(largest, logit);
  }
  MemoryBudget::require_room(logits.size() * sizeof(double));
  std::vector<double> sums;
  sums.reserve(logits.size());
  double sum = 0;
  for (const double logit : logits) {
    sums.push_back(sum += std::isfinite(logit) ? std::exp(logit - largest) : 0);
  }
  return sums;
}

}  // namespace

void RandomFloats::check(const Operands& operands) const {
  require_counts(operands, 1);
  require_indices(operands, kShapeOperands);
  require_types(operands, operands.out().dtype() == DType::float32);
}

void RandomFloats::infer(const Operands& operands) const {
  require_rank(operands.in(0), 1, "the shape");
  operands.out().shape = Shape(integers(operands.in(0)));
}

void RandomFloats::evaluate(const Operands& operands, Host& host) const {
  Stream& stream = stream_of(source, host);
  const std::span output = operands.out().as<float>();
  Words words{};
  for (size_t i = 0; i < output.size(); ++i) {
    if (i % 4 == 0) words = stream.philox();
    output[i] = normal ? normal_of(words, i % 4) : fraction(words[i % 4]);
  }
}

void Multinomial::check(const Operands& operands) const {
  require_counts(operands, 2, 1);
  require_indices(operands, 0b110);
  require_types(operands, operands.in(0).dtype() == DType::float32 && is_index(operands.out()));
}

void Multinomial::infer(const Operands& operands) const {
  require_rank(operands.in(0), 2, "the logits");
  require(operands.in(0).shape[1] > 0, "there is no class to draw");
  operands.out().shape = {operands.in(0).shape[0], integers(operands.in(1), 1, "the count")[0]};
}

void Multinomial::evaluate(const Operands& operands, Host& host) const {
  const int64_t batch = operands.out().shape[0];
  const int64_t count = operands.out().shape[1];
  const int64_t classes = operands.in(0).shape[1];
  RandomSource seeded = source;
  if (operands.has(2)) {
    const std::vector<int64_t> seeds = integers(operands.in(2), 2, "the seeds");
    seeded = {source.slot, static_cast<uint64_t>(seeds[0]), static_cast<uint64_t>(seeds[1])};
    host.state(source.slot).reset();
  }
  Stream& kept = stream_of(seeded, host);
  Stream stream = kept;
  kept.counter += batch * round_up(count, 4) * 512;  // What TensorFlow reserves for a run.
  const Elements output(operands.out());
  Words words{};
  for (int64_t row = 0; row < batch; ++row) {
    const std::vector<double> sums =
        running_weights(operands.in(0).as<const float>().subspan(row * classes, classes));
    for (int64_t i = row * count; i < (row + 1) * count; ++i) {
      if (i % 2 == 0) words = stream.philox();
      const double drawn = fraction(words[i % 2 * 2], words[i % 2 * 2 + 1]) * sums.back();
      output.set_integer(i, std::ranges::upper_bound(sums, drawn) - sums.begin());
    }
  }
}

void RandomBits::check(const Operands& operands) const {
  require_counts(operands, 1, 0, 2);
  const DType bits = operands.out(1).dtype();
  require_types(operands, operands.in(0).dtype() == DType::uint64 &&
                              operands.out().dtype() == DType::uint64 && is_integer(bits) &&
                              size_of(bits) >= 4);
}

void RandomBits::infer(const Operands& operands) const {
  const Shape& state = operands.in(0).shape;
  require(state == Shape{2} || (state == Shape{3} && !threefry), "its state cannot have shape {}",
          state);
  operands.out(0).shape = state;
  operands.out(1).shape = shape;
}

void RandomBits::evaluate(const Operands& operands) const {
  const std::span state = operands.in(0).as<const uint64_t>();
  Stream stream{state[0], state[1], state[state.size() == 3 ? 2 : 0]};
  const TensorView& bits = operands.out(1);
  const size_t block = threefry ? 8 : 16;
  for (size_t at = 0; at < bits.byte_size(); at += block) {
    const Words words = threefry ? stream.threefry() : stream.philox();
    std::memcpy(bits.bytes() + at, words.data(), std::min(block, bits.byte_size() - at));
  }
  copy_elements(operands.in(0), operands.out());
  operands.out().as<uint64_t>()[1] = stream.counter;
}

}  // namespace veery::ops
