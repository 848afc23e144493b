// Turns a recording into the windows of samples that a model's input wants, decoding as it goes.
#pragma once

#include "commands.h"
#include "sound_file.h"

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
            const CommonArguments& common);

  const std::string& account() const { return account_; }  // What is done to it, and assumed.
  bool is_cut_short() const { return file_.is_cut_short(); }
  // The first always exists. A free length takes the whole recording at once.
  std::optional<SoundWindow> next();

 private:
  void choose_windows(std::optional<double> hop);
  void drop(int64_t frames);

  TensorInfo input_;
  SoundFormat format_;
  SoundFile file_;
  bool whole_;  // The length is free.
  int axis_ = 0;
  int64_t length_ = 0;  // In frames, as are the next three.
  int64_t hop_ = 0;
  int64_t start_ = 0;
  int64_t covered_ = 0;
  uint64_t max_bytes_;
  std::vector<float> samples_;  // From start_ on.
  std::string account_;
};

}  // namespace veery::cli
