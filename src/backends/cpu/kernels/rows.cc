// Functions of a whole row: softmax and normalization. Each takes several rows at once, so that one
// row's sum across lanes and division overlap with the next one's.
#include "backends/cpu/kernels/fold.h"
#include "backends/cpu/kernels/math.h"

namespace veery::cpu::VEERY_TIER {
namespace {

constexpr int kRowsAtOnce = 4;

template <int kRows>
class Rows {
 public:
  VEERY_METHOD Rows(const RowArgs& args, int64_t first)
      : input_{args.input.data + first * args.input.stride, args.input.stride},
        output_{args.output.data + first * args.output.stride, args.output.stride},
        columns_(args.columns) {}

  VEERY_METHOD F32 input(int row, int64_t at) const {
    return load_floats(input_.data + row * input_.stride + 4 * at);
  }
  VEERY_METHOD F32 output(int row, int64_t at) const {
    return load_floats(output_.data + row * output_.stride + 4 * at);
  }
  VEERY_METHOD void put(int row, int64_t at, F32 value, bool is_last) const {
    store_up_to(value, is_last ? 4 * (columns_ - at) : kVectorBytes,
                output_.data + row * output_.stride + 4 * at);
  }

  // Writes value(row, column) everywhere.
  template <class Value>
  VEERY_METHOD void write(const Value& value) const {
    const auto step = [&](int64_t at, bool is_last) VEERY_LAMBDA {
      repeat<kRows>([&](int r) VEERY_LAMBDA { put(r, at, value(r, at), is_last); });
    };
    int64_t at = 0;
    for (; columns_ - at >= kLanes; at += kLanes) step(at, false);
    if (at < columns_) step(at, true);
  }

  // Leaves the fold of value(row, column) in all lanes of each total.
  template <Fold kFold, bool kWrites = false, class Value>
  VEERY_METHOD void fold(F32 (&totals)[kRows], const Value& value) const {
    using F = Folder<float, kFold>;
    repeat<kRows>([&](int r) VEERY_LAMBDA { totals[r] = F::neutral(); });
    int64_t at = 0;
    while (columns_ - at >= kLanes) {
      F32 run[kRows];
      repeat<kRows>([&](int r) VEERY_LAMBDA { run[r] = F::neutral(); });
      for (const int64_t end = smaller(columns_, at + kRunLength * kLanes); end - at >= kLanes;
           at += kLanes) {
        repeat<kRows>([&](int r) VEERY_LAMBDA {
          const F32 next = value(r, at);
          if (kWrites) put(r, at, next, false);
          run[r] = F::fold(run[r], next);
        });
      }
      repeat<kRows>([&](int r) VEERY_LAMBDA { totals[r] = F::fold(totals[r], run[r]); });
    }
    if (at < columns_) {
      const auto inside = hn::FirstN(kF32, columns_ - at);
      repeat<kRows>([&](int r) VEERY_LAMBDA {
        const F32 next = value(r, at);
        if (kWrites) put(r, at, next, true);
        totals[r] = F::fold(totals[r], hn::IfThenElse(inside, next, F::neutral()));
      });
    }
    repeat<kRows>([&](int r) VEERY_LAMBDA { totals[r] = F::across(totals[r]); });
  }

 private:
  Source input_;
  Target output_;
  int64_t columns_;
};

template <int kRows>
HWY_NOINLINE void softmax_rows(const RowArgs& args, int64_t first, float beta, bool logarithm) {
  const Rows<kRows> rows(args, first);
  const auto input = [&](int r, int64_t at) VEERY_LAMBDA { return rows.input(r, at); };
  F32 peaks[kRows];
  if (beta >= 0) {
    rows.template fold<kMax>(peaks, input);
  } else {
    rows.template fold<kMin>(peaks, input);
  }
  const auto shifted = [&](int r, int64_t at, float factor)
                           VEERY_LAMBDA { return (input(r, at) - peaks[r]) * splat(factor); };
  F32 sums[kRows];
  rows.template fold<kSum, true>(
      sums, [&](int r, int64_t at) VEERY_LAMBDA { return exp2(shifted(r, at, beta * kLog2OfE)); });
  if (logarithm) {
    repeat<kRows>([&](int r) VEERY_LAMBDA { sums[r] = log(sums[r]); });
    rows.write([&](int r, int64_t at) VEERY_LAMBDA { return shifted(r, at, beta) - sums[r]; });
  } else {
    repeat<kRows>([&](int r) VEERY_LAMBDA { sums[r] = splat(1.0F) / sums[r]; });
    rows.write([&](int r, int64_t at) VEERY_LAMBDA { return rows.output(r, at) * sums[r]; });
  }
}

template <int kRows>
HWY_NOINLINE void normalize_rows(const RowArgs& args, int64_t first, Normalization form) {
  const Rows<kRows> rows(args, first);
  const F32 share = splat(1.0F / static_cast<float>(args.columns));
  F32 means[kRows];
  repeat<kRows>([&](int r) VEERY_LAMBDA { means[r] = hn::Zero(kF32); });
  if (form.centered) {
    rows.template fold<kSum>(means,
                             [&](int r, int64_t at) VEERY_LAMBDA { return rows.input(r, at); });
    repeat<kRows>([&](int r) VEERY_LAMBDA { means[r] = means[r] * share; });
  }
  const auto centered = [&](int r, int64_t at)
                            VEERY_LAMBDA { return rows.input(r, at) - means[r]; };
  F32 gains[kRows];
  rows.template fold<kSum>(
      gains, [&](int r, int64_t at) VEERY_LAMBDA { return centered(r, at) * centered(r, at); });
  repeat<kRows>([&](int r) VEERY_LAMBDA {
    gains[r] = splat(1.0F) / hn::Sqrt(gains[r] * share * splat(form.factor) + splat(form.epsilon));
  });
  rows.write([&](int r, int64_t at) VEERY_LAMBDA {
    return hn::MulAdd(centered(r, at) * gains[r], load_floats(form.scales + at),
                      load_floats(form.offsets + at));
  });
}

void softmax(const RowArgs& args, float beta, bool logarithm) {
  int64_t row = 0;
  for (; args.rows - row >= kRowsAtOnce; row += kRowsAtOnce)
    softmax_rows<kRowsAtOnce>(args, row, beta, logarithm);
  for (; row < args.rows; ++row) softmax_rows<1>(args, row, beta, logarithm);
}

void normalize(const RowArgs& args, const Normalization& form) {
  int64_t row = 0;
  for (; args.rows - row >= kRowsAtOnce; row += kRowsAtOnce)
    normalize_rows<kRowsAtOnce>(args, row, form);
  for (; row < args.rows; ++row) normalize_rows<1>(args, row, form);
}

}  // namespace

void add_row_kernels(KernelTable& table) {
  table.softmax = softmax;
  table.normalize = normalize;
}

}  // namespace veery::cpu::VEERY_TIER
