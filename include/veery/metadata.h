// What a model's author says about it: the TFLITE_METADATA table and the zip appended to the file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace veery {

enum class Content { unstated, features, image, boxes, sound };

// Whatever the author leaves out is empty or 0.
struct TensorMetadata {
  std::string name{};
  std::string description{};
  Content content = Content::unstated;
  // An input wants (x - mean) / deviation, where a pixel x is 0 to 255, and is quantized after
  // that. Both have one value, or one per channel.
  std::vector<float> mean{};
  std::vector<float> deviation{};
  int sample_rate = 0;  // Of sound, in hertz.
  int channels = 0;     // Of sound.
  std::vector<std::string> labels{};
};

struct Metadata {
  std::string name{};
  std::string description{};
  std::string version{};
  std::string author{};
  std::string license{};
  std::vector<TensorMetadata> inputs{};  // One for each of the model's inputs, in order.
  std::vector<TensorMetadata> outputs{};
  std::vector<std::string> files{};  // The names in the appended zip.
};

// Class names from UTF-8 text with one per line, as editors and training scripts save it: a
// byte-order mark, any line ending, blank lines at the end and indices in front make no difference.
std::vector<std::string> parse_labels(std::string_view text);

}  // namespace veery
#pragma GCC visibility pop
