// Finds a tensor's bytes: in the FlatBuffer, after it, or in another file of the model's folder.
#pragma once

#include <map>
#include <tuple>

#include "frontends/tflite/flat.h"
#include "frontends/tflite/source.h"

namespace veery::tflite {

struct StoredBytes {
  Source& source;
  std::span<const std::byte> bytes;  // Of the source; empty if the tensor has no data.
};

class Buffers {
 public:
  Buffers(const schema::Model& model, Source& source);

  Source& source() const { return source_; }
  std::span<const std::byte> bytes(uint32_t buffer) const;  // Of the source.
  size_t file_bytes() const;  // Of the source, and the other files that were opened.
  StoredBytes of(const schema::Tensor& tensor);
  // Where tensors that read the same bytes in the same way keep their one constant.
  std::shared_ptr<const Constant>& shared_constant(const StoredBytes& data, DType dtype,
                                                   int64_t elements) {
    return constants_[{data.bytes.data(), data.bytes.size(), dtype, elements}];
  }

 private:
  StoredBytes external(uint32_t id);
  Source& file_of_group(uint32_t group);

  const schema::Model& model_;
  Source& source_;
  std::map<uint32_t, const schema::ExternalBuffer*> external_;
  std::map<uint32_t, Source*> groups_;
  std::map<std::filesystem::path, Source> files_;
  std::map<std::tuple<const void*, size_t, DType, int64_t>, std::shared_ptr<const Constant>>
      constants_;
};

}  // namespace veery::tflite
