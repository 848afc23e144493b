// The zip at the end of a model, which holds its label files.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "graph/constant.h"

namespace veery::tflite {

class AppendedFiles {
 public:
  explicit AppendedFiles(const Constant& model);  // One without a zip has no files.
  ~AppendedFiles();

  std::vector<std::string> names() const;  // Sorted.
  uint64_t bytes_read() const;             // Of the model, so far.
  // Empty if there is no such file: tools that rewrite a model keep its table and lose the zip.
  std::string read(const std::string& name, size_t most_bytes);

 private:
  struct Stream;

  void read_directory();

  std::unique_ptr<Stream> stream_;
  std::unique_ptr<void, int (*)(void*)> archive_;
  std::map<std::string, uint64_t> entries_;  // Where the directory has each name.
};

}  // namespace veery::tflite
