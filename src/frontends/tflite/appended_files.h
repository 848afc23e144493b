// The zip at the end of a model. The metadata format keeps its members uncompressed, so that they
// can be read in place; the engine therefore links no zip library.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "graph/constant.h"

namespace veery::tflite {

class AppendedFiles {
 public:
  explicit AppendedFiles(const Constant& model);  // One without a zip has no files.

  std::vector<std::string> names() const;
  // Empty if there is no such file: tools that rewrite a model keep its table and lose the zip.
  std::string read(const std::string& name);

 private:
  struct Member {
    uint64_t header = 0;
    uint32_t size = 0;
    bool compressed = false;
  };

  std::string bytes(uint64_t offset, uint64_t size);

  size_t size_;
  ConstantReader reader_;
  std::map<std::string, Member> members_;
};

}  // namespace veery::tflite
