// numpy's zip of arrays.
#pragma once

#include "commands.h"

namespace veery::cli {

struct NamedArray {
  std::string name;
  Tensor tensor;
};

inline bool is_npz(std::string_view content) { return content.starts_with("PK\3\4"); }
std::vector<NamedArray> parse_npz(std::string_view content,
                                  uint64_t max_bytes);  // In all, unpacked.

// What a name becomes as a key: no path, so that unpacking the file is harmless.
std::string npz_key(std::string name);
// Whole or not at all.
void write_npz(const Path& path, std::span<const NamedArray> arrays);

}  // namespace veery::cli
