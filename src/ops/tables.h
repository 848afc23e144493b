// Look-ups by key. A table lives in the session's state, under a handle like a variable's
// (control.h); its keys and values are int64 or strings.
#pragma once

#include "graph/op.h"

namespace veery::ops {

// handle, keys, values. Only a table's first import counts, and in it the first of equal keys.
struct TableImport {
  static constexpr std::string_view kName = "table_import";
  static constexpr bool kHasEffects = true;

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

// handle, keys, the value for a missing key -> values of the keys' shape.
struct TableFind {
  static constexpr std::string_view kName = "table_find";

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

// handle -> int64 [1].
struct TableSize {
  static constexpr std::string_view kName = "table_size";

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands, Host& host) const;
};

// int32 wanted keys [N], int32 rising keys [K], rows [K, ...] -> rows [N, ...], with zero bytes for
// a missing key, and uint8 [N]: one for each key that was found.
struct SortedLookup {
  static constexpr std::string_view kName = "sorted_lookup";

  void check(const Operands& operands) const;
  void infer(const Operands& operands) const;
  void evaluate(const Operands& operands) const;
};

}  // namespace veery::ops
