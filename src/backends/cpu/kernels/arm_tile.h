// The inner loop of a product on Arm. A broadcast costs a vector instruction there, so each row
// loads four words at once, and the multiplies pick their lane. The panel has a line of all its
// columns for each unit of depth that one multiply takes.
//
// The multiplies are lines of assembly, which keep their order. Given intrinsics, GCC 12 loads each
// lane on its own and spills the sums.
#pragma once

#include "backends/cpu/kernels/dot.h"

// Clang captures nothing that a generic lambda names only in assembly, hence the copies.
#define VEERY_INSTRUCTION(text, access, result, first, limit, second, lane) \
  do {                                                                      \
    auto& to = result;                                                      \
    const auto a = first;                                                   \
    const auto b = second;                                                  \
    asm volatile(text : access(to) : "w"(a), limit(b), "i"(lane));          \
  } while (false)
#define VEERY_PLAIN(text, access, result, first, second) \
  VEERY_INSTRUCTION(text, access, result, first, "w", second, 0)
// For a lane of 16 bits, `limit` must be "x": the first 16 registers.
#define VEERY_BY_LANE(text, sums, weights, limit, inputs, lane) \
  VEERY_INSTRUCTION(text "[%3]", "+w", sums, weights, limit, inputs, lane)

namespace veery::cpu::VEERY_TIER {

// Makes the compiler have the whole vector in a register at this point.
template <class V>
VEERY_INLINE V pinned(V vector) {
  asm volatile("" : "+w"(vector));
  return vector;
}

// Like `repeat`, for a body that needs its index as a constant.
template <int kCount, class Body>
VEERY_INLINE void repeat_constant(const Body& body) {
  if constexpr (kCount > 0) {
    repeat_constant<kCount - 1>(body);
    body.template operator()<kCount - 1>();
  }
}

// Calls body<line, part>(weights) for each load of kPartBytes. One load runs ahead, for the cores
// that execute in order; there are no registers for more.
template <int kLines, int kLineBytes, int kPartBytes = kVectorBytes, class Body>
VEERY_INLINE void for_each_load(const std::byte* panel, const Body& body) {
  constexpr int kParts = (kLineBytes + kPartBytes - 1) / kPartBytes;
  const auto load = [&](int i) VEERY_LAMBDA {
    const std::byte* from = panel + i / kParts * kLineBytes + i % kParts * kPartBytes;
    if constexpr (kPartBytes == kVectorBytes) {
      return pinned(vld1q_s8(as<int8_t>(from)));
    } else {
      return pinned(vmovl_s8(vld1_s8(as<int8_t>(from))));
    }
  };
  auto next = load(0);
  repeat_constant<kLines * kParts>([&]<int kIndex>() VEERY_LAMBDA {
    const auto weights = next;
    if constexpr (kIndex + 1 < kLines * kParts) next = load(kIndex + 1);
    body.template operator()<kIndex / kParts, kIndex % kParts>(weights);
  });
}

// For each dot: add<kWords, kVectors>(sums, inputs, panel), from the first words of each input.
// One whose registers hold something other than the tile's sums has its own `accumulate` too.
template <class D>
struct ByLane;

// A tile's place in its rows and its panel.
template <class D, int kRows, int kVectors>
class Walk {
 public:
  // Rows from `real_rows` on repeat the last.
  VEERY_METHOD Walk(const GemmArgs& args, int64_t first, int real_rows, const std::byte*& prefetch)
      : panel_(args.weights), prefetch_(prefetch), prefetch_step_(4 * args.prefetch_step) {
    repeat<kRows>([&](int r)
                      VEERY_LAMBDA { rows_[r] = args.rows[first + smaller(r, real_rows - 1)]; });
  }

  // Adds the words between two offsets of the rows.
  template <class Sums>
  VEERY_METHOD void add(Sums& sums, ptrdiff_t offset, ptrdiff_t end) {
    for (const ptrdiff_t whole = offset + ((end - offset) & -kVectorBytes); offset != whole;) {
      if constexpr (kVectors > 1) {
        __builtin_prefetch(prefetch_, 0, 2);
        prefetch_ += prefetch_step_;
      }
      step<4>(sums, offset);
    }
    while (offset != end) step<ByLane<D>::kLeastWords>(sums, offset);
  }

  template <class Sums>
  VEERY_METHOD void add_segments(Sums& sums, const GemmArgs& args) {
    int64_t segment = 0;
    do {
      add(sums, args.segments[segment], args.segments[segment] + 4 * args.segment_words);
    } while (++segment != args.segment_count);
  }

 private:
  template <int kWords, class Sums>
  VEERY_METHOD void step(Sums& sums, ptrdiff_t& offset) {
    I32 inputs[kRows];
    repeat<kRows>([&](int r)
                      VEERY_LAMBDA { inputs[r].raw = pinned(load_words(rows_[r] + offset).raw); });
    ByLane<D>::template add<kWords, kVectors>(sums, inputs, panel_);
    panel_ += kWords * kVectors * D::kWeightBytes;
    offset += 4 * kWords;
  }

  const std::byte* rows_[kRows];
  const std::byte* panel_;
  const std::byte*& prefetch_;
  ptrdiff_t prefetch_step_;
};

// 24 sums, 6 inputs and 2 vectors of weights are all 32 registers.
struct LaneDefaults {
  static constexpr int kUnitBytes = 4;
  static constexpr int kLeastWords = 1;
  static constexpr int kWideRows = 6;  // Of a tile of three or four vectors.
  static constexpr int kNarrowRows = 8;
};

template <>
struct ByLane<FloatDot> : LaneDefaults {
  template <int kWords, int kVectors, int kRows>
  VEERY_INLINE void add(F32 (&sums)[kRows][kVectors], I32 (&inputs)[kRows],
                        const std::byte* panel) {
    for_each_load<kWords, kVectors * kVectorBytes>(
        panel, [&]<int kLane, int kVector>(int8x16_t weights) VEERY_LAMBDA {
          repeat<kRows>([&](int r) VEERY_LAMBDA {
            VEERY_BY_LANE("fmla %0.4s, %1.4s, %2.s", sums[r][kVector].raw, weights, "w",
                          inputs[r].raw, kLane);
          });
        });
  }
};

template <>
struct ByLane<PairDot> : LaneDefaults {
  static constexpr int kUnitBytes = 1;

  template <int kWords, int kVectors, int kRows>
  VEERY_INLINE void add(PairDot::Sums (&sums)[kRows][kVectors], I32 (&inputs)[kRows],
                        const std::byte* panel) {
    for_each_load<2 * kWords, kVectors * kLanes, 2 * kLanes>(
        panel, [&]<int kLane, int kPart>(int16x8_t weights) VEERY_LAMBDA {
          repeat<kRows>([&](int r) VEERY_LAMBDA {
            PairDot::Sums* two = &sums[r][2 * kPart];
            VEERY_BY_LANE("smlal %0.4s, %1.4h, %2.h", two[0], weights, "x", inputs[r].raw, kLane);
            if constexpr (2 * kPart + 1 < kVectors) {
              VEERY_BY_LANE("smlal2 %0.4s, %1.8h, %2.h", two[1], weights, "x", inputs[r].raw,
                            kLane);
            }
          });
        });
  }
};

#if defined(__ARM_FEATURE_MATMUL_INT8)
// Transposes two rows of two 64-bit halves.
template <class V>
VEERY_INLINE void exchange_halves(V& a, V& b) {
  const auto first = reinterpret_cast<int64x2_t>(a);
  const auto second = reinterpret_cast<int64x2_t>(b);
  a = pinned(reinterpret_cast<V>(vzip1q_s64(first, second)));
  b = pinned(reinterpret_cast<V>(vzip2q_s64(first, second)));
}

// One instruction multiplies two rows by two columns over eight bytes. So while a tile is summed,
// each pair of its rows has its halves exchanged.
template <>
struct ByLane<ByteDot> : LaneDefaults {
  static constexpr int kUnitBytes = 8;
  static constexpr int kLeastWords = 2;
  static constexpr bool kOwnSums = true;

  template <int kRows, int kVectors>
  VEERY_INLINE void accumulate(const GemmArgs& args, int64_t first, const std::byte*& prefetch,
                               ByteDot::Sums (&sums)[kRows][kVectors]) {
    constexpr int kEvenRows = kRows + kRows % 2;
    ByteDot::Sums squares[kEvenRows][kVectors];
    const auto exchange = [&]() VEERY_LAMBDA {
      repeat<kEvenRows / 2 * kVectors>([&](int i) VEERY_LAMBDA {
        exchange_halves(squares[i / kVectors * 2][i % kVectors],
                        squares[i / kVectors * 2 + 1][i % kVectors]);
      });
    };
    // All rows start with the same sums.
    repeat<kEvenRows * kVectors>(
        [&](int i) VEERY_LAMBDA { squares[i / kVectors][i % kVectors] = sums[0][i % kVectors]; });
    exchange();
    Walk<ByteDot, kEvenRows, kVectors>(args, first, kRows, prefetch).add_segments(squares, args);
    exchange();
    repeat<kRows * kVectors>([&](int i) VEERY_LAMBDA {
      sums[i / kVectors][i % kVectors] = squares[i / kVectors][i % kVectors];
    });
  }

  template <int kWords, int kVectors, int kRows>
  VEERY_INLINE void add(ByteDot::Sums (&sums)[kRows][kVectors], I32 (&inputs)[kRows],
                        const std::byte* panel) {
    repeat<kRows / 2>(
        [&](int p) VEERY_LAMBDA { exchange_halves(inputs[2 * p].raw, inputs[2 * p + 1].raw); });
    for_each_load<kWords / 2, 2 * kVectors * kVectorBytes>(
        panel, [&]<int kHalf, int kPart>(int8x16_t weights) VEERY_LAMBDA {
          repeat<kRows / 2>([&](int p) VEERY_LAMBDA {
            VEERY_PLAIN("usmmla %0.4s, %1.16b, %2.16b", "+w", sums[2 * p + kPart % 2][kPart / 2],
                        inputs[2 * p + kHalf].raw, weights);
          });
        });
  }
};
#elif defined(__ARM_FEATURE_DOTPROD)
template <>
struct ByLane<ByteDot> : LaneDefaults {
  static constexpr int16_t kOffsets[] = {128};  // Taken off the activations of each line in turn.

  template <int kWords, int kVectors, int kRows>
  VEERY_INLINE void add(ByteDot::Sums (&sums)[kRows][kVectors], I32 (&inputs)[kRows],
                        const std::byte* panel) {
    I32 signs;
    asm volatile("movi %0.16b, 0x80" : "=w"(signs.raw));  // No register is free to keep it in.
    repeat<kRows>([&](int r) VEERY_LAMBDA { inputs[r].raw = pinned((inputs[r] ^ signs).raw); });
    for_each_load<kWords, kVectors * kVectorBytes>(
        panel, [&]<int kLane, int kVector>(int8x16_t weights) VEERY_LAMBDA {
          repeat<kRows>([&](int r) VEERY_LAMBDA {
            VEERY_BY_LANE("sdot %0.4s, %1.16b, %2.4b", sums[r][kVector], weights, "w",
                          inputs[r].raw, kLane);
          });
        });
  }
};
#else
// 8-bit multiplies do twice the work of the 16-bit ones that can pick a lane, if two products share
// 16 bits before they are widened. A sum of two can overflow, at twice (-128)^2, but a difference
// cannot: so this takes (a - 128) w - (127 - b) v.
template <>
struct ByLane<ByteDot> : LaneDefaults {
  static constexpr int kUnitBytes = 2;
  static constexpr int kWideRows = 4;
  static constexpr int kNarrowRows = 6;
  static constexpr int16_t kOffsets[] = {128, 127};

  template <int kWords, int kVectors, int kRows>
  VEERY_INLINE void add(ByteDot::Sums (&sums)[kRows][kVectors], I32 (&inputs)[kRows],
                        const std::byte* panel) {
    constexpr int kLineBytes = kVectors * kVectorBytes / 2;
    constexpr int kParts = (kVectors + 1) / 2;
    repeat<kRows>([&](int r) VEERY_LAMBDA {
      inputs[r].raw = pinned((inputs[r] ^ hn::Set(kI32, 0x7f7f8080)).raw);
    });
    // A turn is one word of one row. Each half of a word has its operands fetched a turn ahead.
    int8x16_t weights[2][kParts];
    int16x8_t pairs[2];
    const auto fetch = [&]<int kTurn, int kHalf>() VEERY_LAMBDA {
      constexpr int kLine = kTurn / kRows * 2 + kHalf;
      if constexpr (kTurn % kRows == 0 && kTurn < kWords * kRows) {
        repeat<kParts>([&](int part) VEERY_LAMBDA {
          weights[kHalf][part] =
              pinned(vld1q_s8(as<int8_t>(panel + kLine * kLineBytes + part * kVectorBytes)));
        });
      }
      if constexpr (kTurn < kWords * kRows) {
        const auto row = inputs[kTurn % kRows].raw;
        int16x8_t& pair = pairs[kHalf];
        asm volatile("dup %0.8h, %1.h[%2]" : "=w"(pair) : "w"(row), "i"(kLine));
      }
    };
    fetch.template operator()<0, 0>();
    fetch.template operator()<0, 1>();
    repeat_constant<kWords * kRows>([&]<int kTurn>() VEERY_LAMBDA {
      int16x8_t products[kVectors];
      repeat<kVectors>([&](int v) VEERY_LAMBDA {
        if (v % 2 == 0) {
          VEERY_PLAIN("smull %0.8h, %1.8b, %2.8b", "=w", products[v], pairs[0], weights[0][v / 2]);
        } else {
          VEERY_PLAIN("smull2 %0.8h, %1.16b, %2.16b", "=w", products[v], pairs[0],
                      weights[0][v / 2]);
        }
      });
      fetch.template operator()<kTurn + 1, 0>();
      repeat<kVectors>([&](int v) VEERY_LAMBDA {
        if (v % 2 == 0) {
          VEERY_PLAIN("smlsl %0.8h, %1.8b, %2.8b", "+w", products[v], pairs[1], weights[1][v / 2]);
        } else {
          VEERY_PLAIN("smlsl2 %0.8h, %1.16b, %2.16b", "+w", products[v], pairs[1],
                      weights[1][v / 2]);
        }
      });
      fetch.template operator()<kTurn + 1, 1>();
      repeat<kVectors>([&](int v) VEERY_LAMBDA {
        ByteDot::Sums& sum = sums[kTurn % kRows][v];
        const int16x8_t product = products[v];
        asm volatile("sadalp %0.4s, %1.8h" : "+w"(sum) : "w"(product));
      });
    });
  }
};
#endif

template <class D>
constexpr int tile_rows(int vectors) {
  return vectors > 2 ? ByLane<D>::kWideRows : ByLane<D>::kNarrowRows;
}

template <class D, int kRows, int kVectors>
VEERY_INLINE void accumulate(const GemmArgs& args, int64_t first, const std::byte*& prefetch,
                             typename D::Sums (&sums)[kRows][kVectors]) {
  if constexpr (requires { ByLane<D>::kOwnSums; }) {
    ByLane<D>::accumulate(args, first, prefetch, sums);
  } else {
    Walk<D, kRows, kVectors>(args, first, kRows, prefetch).add_segments(sums, args);
  }
}

}  // namespace veery::cpu::VEERY_TIER
