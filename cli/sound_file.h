// Decodes WAV, FLAC, Ogg and MP3 as it is asked for, at the rate and channel count that are wanted.
#pragma once

#include <sndfile.h>
#include <soxr.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace veery::cli {

struct SoundFormat {
  int rate = 0;
  int channels = 1;
};

class SoundFile {
 public:
  SoundFile(std::string encoded, SoundFormat wanted, double max_seconds);
  SoundFile(const SoundFile&) = delete;
  SoundFile& operator=(const SoundFile&) = delete;

  SoundFormat stored() const { return {info_.samplerate, info_.channels}; }
  // A WAV that holds less than its header states. What it holds is read.
  bool is_cut_short() const;
  // Appends interleaved samples until there are `count`, or the recording ends.
  void fill(std::vector<float>& samples, size_t count);

 private:
  // Read from here, a file's name has no say in its format.
  struct Memory {
    std::string content;
    sf_count_t position = 0;
  };

  void open();
  void check_length(sf_count_t frames) const;
  std::vector<float> read_chunk();
  void resample(std::span<const float> chunk, std::vector<float>& samples);

  Memory memory_;
  SoundFormat wanted_;
  double max_seconds_;
  SF_INFO info_{};
  sf_count_t frames_read_ = 0;
  bool ended_ = false;
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
  std::unique_ptr<soxr, void (*)(soxr_t)> resampler_{nullptr, soxr_delete};
};

}  // namespace veery::cli
