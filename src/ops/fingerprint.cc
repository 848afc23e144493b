#include "ops/fingerprint.h"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace veery::ops {
namespace {

using std::rotr;
using Pair = std::array<uint64_t, 2>;

constexpr std::array<uint64_t, 3> kPrimes{0xC3A5C85C97CB3127, 0xB492B66FBE98F273,
                                          0x9AE16A3B2F90404F};

// A negative offset counts from the end.
template <class Word = uint64_t>
uint64_t word_at(std::string_view bytes, int offset) {
  Word word = 0;
  std::memcpy(&word, &bytes[offset < 0 ? bytes.size() + offset : offset], sizeof word);
  return word;
}

uint64_t spread(uint64_t value) { return value ^ (value >> 47); }

uint64_t combine(uint64_t a, uint64_t b, uint64_t factor) {
  return spread((b ^ spread((a ^ b) * factor)) * factor) * factor;
}

uint64_t of_up_to_16(std::string_view bytes, uint64_t factor) {
  const uint64_t size = bytes.size();
  if (size >= 8) {
    const uint64_t first = word_at(bytes, 0) + kPrimes[2];
    const uint64_t last = word_at(bytes, -8);
    return combine(rotr(last, 37) * factor + first, (rotr(first, 25) + last) * factor, factor);
  }
  if (size >= 4) {
    return combine(size + (word_at<uint32_t>(bytes, 0) << 3), word_at<uint32_t>(bytes, -4), factor);
  }
  if (size == 0) return kPrimes[2];
  const auto byte = [&](uint64_t index) { return uint64_t{static_cast<uint8_t>(bytes[index])}; };
  return spread((byte(0) + (byte(size / 2) << 8)) * kPrimes[2] ^
                (size + (byte(size - 1) << 2)) * kPrimes[0]) *
         kPrimes[2];
}

uint64_t of_up_to_64(std::string_view bytes, uint64_t factor) {
  const bool is_short = bytes.size() <= 32;
  const auto stir = [](uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t extra) {
    return Pair{rotr(a + b, 43) + rotr(c, 30) + d, a + rotr(b + extra, 18) + c};
  };
  const uint64_t first = word_at(bytes, 0) * kPrimes[is_short ? 1 : 2];
  const Pair outer = stir(first, word_at(bytes, 8), word_at(bytes, -8) * factor,
                          word_at(bytes, -16) * kPrimes[2], kPrimes[2]);
  const uint64_t hash = combine(outer[0], outer[1], factor);
  if (is_short) return hash;
  const Pair inner =
      stir(word_at(bytes, 16) * factor, word_at(bytes, 24),
           (outer[0] + word_at(bytes, -32)) * factor, (hash + word_at(bytes, -24)) * factor, first);
  return combine(inner[0], inner[1], factor);
}

// Of 32 bytes and two seeds.
Pair weak_hash(std::string_view bytes, uint64_t a, uint64_t b) {
  const uint64_t start = a + word_at(bytes, 0);
  const uint64_t sum = start + word_at(bytes, 8) + word_at(bytes, 16);
  const uint64_t last = word_at(bytes, 24);
  return {sum + last, rotr(b + start + last, 21) + rotr(sum, 44) + start};
}

uint64_t of_blocks(std::string_view bytes) {
  constexpr uint64_t kSeed = 81;
  uint64_t x = kSeed * kPrimes[2] + word_at(bytes, 0);
  uint64_t y = kSeed * kPrimes[1] + 113;
  uint64_t z = spread(y * kPrimes[2] + 113) * kPrimes[2];
  Pair v{};
  Pair w{};
  const auto absorb = [&](std::string_view block, uint64_t factor, uint64_t weight) {
    x = (rotr(x + y + v[0] + word_at(block, 8), 37) * factor) ^ (w[1] * weight);
    y = rotr(y + v[1] + word_at(block, 48), 42) * factor + v[0] * weight + word_at(block, 40);
    z = rotr(z + w[0], 33) * factor;
    v = weak_hash(block, v[1] * factor, x + w[0]);
    w = weak_hash(block.substr(32), z + w[1], y + word_at(block, 16));
    std::swap(z, x);
  };
  for (size_t at = 0; at + 64 < bytes.size(); at += 64) absorb(bytes.substr(at), kPrimes[1], 1);
  const uint64_t factor = kPrimes[1] + ((z & 0xFF) << 1);
  w[0] += (bytes.size() - 1) % 64;
  v[0] += w[0];
  w[0] += v[0];
  absorb(bytes.substr(bytes.size() - 64), factor, 9);
  return combine(combine(v[0], w[0], factor) + spread(y) * kPrimes[0] + z,
                 combine(v[1], w[1], factor) + x, factor);
}

}  // namespace

uint64_t fingerprint(std::string_view bytes) {
  if (bytes.size() > 64) return of_blocks(bytes);
  return (bytes.size() > 16 ? of_up_to_64 : of_up_to_16)(bytes, kPrimes[2] + 2 * bytes.size());
}

}  // namespace veery::ops
