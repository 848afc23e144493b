// Turns a recording into the windows of samples that a model's input wants, decoding as it goes.
#pragma once

#include <memory>

#include "commands.h"

namespace veery::cli {

// Floats or int16 along one axis.
bool takes_waveform(const TensorInfo& input);

struct SoundWindow {
  Tensor tensor;
  double start = 0;  // In seconds.
  double end = 0;    // Of what was recorded; zeros fill the rest.
};

class Recording {
 public:
  Recording(std::string encoded, TensorInfo input, const TensorMetadata& metadata,
            const InputSettings& settings);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  const std::string& account() const { return account_; }  // What is done to it, and assumed.
  // The first always exists. A free length takes the whole recording at once.
  std::optional<SoundWindow> next();

 private:
  class Decoder;

  TensorInfo input_;
  int rate_;
  int channels_;
  int axis_ = 0;
  int64_t length_ = 0;  // In frames, as are the next three.
  int64_t hop_ = 0;
  int64_t start_ = 0;
  int64_t covered_ = 0;
  std::unique_ptr<Decoder> decoder_;
  std::vector<float> samples_;  // From start_ on.
  std::string account_;
};

}  // namespace veery::cli
