// The zip at the end of a model, which holds its label files.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "graph/constant.h"

namespace veery::tflite {

class AppendedFiles {
 public:
  explicit AppendedFiles(const Constant& model);  // One without a zip has no files.
  AppendedFiles(const AppendedFiles&) = delete;
  AppendedFiles& operator=(const AppendedFiles&) = delete;
  ~AppendedFiles();

  std::vector<std::string> names();
  // Empty if there is no such file: tools that rewrite a model keep its table and lose the zip.
  std::string read(const std::string& name, size_t most_bytes);

 private:
  struct Stream;

  std::unique_ptr<Stream> stream_;
  void* archive_;
};

}  // namespace veery::tflite
