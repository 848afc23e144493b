#include "sound.h"

#include <sndfile.h>
#include <soxr.h>

#include <cmath>
#include <mutex>
#include <numeric>

#include "terminal.h"
#include "values.h"

namespace veery::cli {
namespace {

constexpr int kAssumedRate = 16'000;
constexpr int kLowestRate = 1'000;
constexpr int kHighestRate = 768'000;
constexpr int64_t kWhole = INT32_MAX;  // The longest that an axis can be.
constexpr size_t kChunkFrames = 4096;

void check_rate(int rate) {
  if (rate < kLowestRate || rate > kHighestRate) {
    refuse("{} Hz is outside the limits of {} and {} Hz", rate, kLowestRate, kHighestRate);
  }
}

// Read through these, a file's name has no say in its format.
struct MemoryFile {
  std::string content;
  sf_count_t position = 0;

  static MemoryFile& of(void* user) { return *static_cast<MemoryFile*>(user); }
  static sf_count_t size(void* user) { return std::ssize(of(user).content); }
  static sf_count_t tell(void* user) { return of(user).position; }
  static sf_count_t seek(sf_count_t offset, int whence, void* user) {
    const sf_count_t from = whence == SEEK_SET ? 0 : (whence == SEEK_CUR ? tell(user) : size(user));
    return of(user).position = from + std::clamp(offset, -from, size(user) - from);
  }
  static sf_count_t read(void* into, sf_count_t count, void* user) {
    const auto got = static_cast<sf_count_t>(
        of(user).content.copy(static_cast<char*>(into), count, of(user).position));
    of(user).position += got;
    return got;
  }
};

}  // namespace

// Gives interleaved samples at the model's rate and channel count.
class Recording::Decoder {
 public:
  Decoder(std::string encoded, int rate, int channels)
      : memory_{std::move(encoded)}, rate_(rate), channels_(channels) {
    SF_VIRTUAL_IO access{MemoryFile::size, MemoryFile::seek, MemoryFile::read, nullptr,
                         MemoryFile::tell};
    static std::mutex opening;  // The reason for a failure is kept in a global.
    const std::lock_guard lock(opening);
    file_.reset(sf_open_virtual(&access, SFM_READ, &info, &memory_));
    if (!file_) {
      refuse("not a .npy file, nor whole WAV, FLAC, Ogg or MP3 sound ({})", sf_strerror(nullptr));
    }
    check_rate(info.samplerate);
    if (info.samplerate == rate) return;
    resampler_.reset(
        soxr_create(info.samplerate, rate, channels, nullptr, nullptr, nullptr, nullptr));
    if (!resampler_) throw std::bad_alloc();
  }

  // Until there are `count`, or the recording ends.
  void fill(std::vector<float>& samples, size_t count) {
    while (samples.size() < count && !ended_) {
      const std::vector<float> chunk = read_chunk();
      if (resampler_) {
        resample(chunk, samples);
      } else {
        samples.insert(samples.end(), chunk.begin(), chunk.end());
        ended_ = chunk.empty();
      }
    }
  }

  SF_INFO info{};

 private:
  std::vector<float> read_chunk() {
    std::vector<float> stored(kChunkFrames * info.channels);
    const sf_count_t frames = sf_readf_float(file_.get(), stored.data(), kChunkFrames);
    if (sf_error(file_.get()) != SF_ERR_NO_ERROR) {
      refuse("the sound is damaged or truncated ({})", sf_strerror(file_.get()));
    }
    stored.resize(frames * info.channels);
    if (info.channels == channels_) return stored;
    std::vector<float> mixed;
    for (auto frame = stored.begin(); frame != stored.end(); frame += info.channels) {
      const float sum = std::accumulate(frame, frame + info.channels, 0.0F);
      mixed.insert(mixed.end(), channels_, sum / static_cast<float>(info.channels));
    }
    return mixed;
  }

  // An empty chunk drains the filter.
  void resample(std::span<const float> chunk, std::vector<float>& samples) {
    const size_t before = samples.size();
    const size_t room = kChunkFrames * rate_ / info.samplerate + kChunkFrames;
    size_t made = 0;
    samples.resize(before + room * channels_);
    if (const char* error =
            soxr_process(resampler_.get(), chunk.empty() ? nullptr : chunk.data(),
                         chunk.size() / channels_, nullptr, &samples[before], room, &made)) {
      refuse("cannot resample: {}", error);
    }
    samples.resize(before + made * channels_);
    ended_ = chunk.empty() && made == 0;
  }

  MemoryFile memory_;
  int rate_;
  int channels_;
  bool ended_ = false;
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
  std::unique_ptr<soxr, void (*)(soxr_t)> resampler_{nullptr, soxr_delete};
};

bool takes_waveform(const TensorInfo& input) {
  if (!holds_floats(input.type.dtype) && input.type.dtype != DType::int16) return false;
  const auto long_axes = std::ranges::count_if(input.shape, [](int64_t size) { return size != 1; });
  const bool only_length_is_free = input.shape.rank() <= 2 && input.shape.rank() > 0 &&
                                   std::ranges::count(input.shape_signature, -1) > 0;
  return long_axes == 0 ? only_length_is_free : long_axes == 1 && input.shape.element_count() > 0;
}

Recording::Recording(std::string encoded, TensorInfo input, const TensorMetadata& metadata,
                     const InputSettings& settings)
    : input_(std::move(input)),
      rate_(settings.rate.value_or(metadata.sample_rate > 0 ? metadata.sample_rate : kAssumedRate)),
      channels_(std::max(metadata.channels, 1)) {
  check_rate(rate_);
  const bool whole = input_.shape.element_count() == 1;
  for (int axis = 0; axis < input_.shape.rank(); ++axis) {
    if (whole ? input_.shape_signature[axis] < 0 : input_.shape[axis] > 1) axis_ = axis;
  }
  constexpr int kMostChannels = 64;
  if (channels_ > kMostChannels || (!whole && input_.shape[axis_] % channels_ != 0)) {
    refuse("input '{}' cannot hold the {} channels that its metadata states", input_.name,
           channels_);
  }
  length_ = (whole ? kWhole : input_.shape[axis_]) / channels_;
  hop_ = settings.hop ? std::max<int64_t>(1, std::llround(*settings.hop * rate_)) : length_;
  decoder_ = std::make_unique<Decoder>(std::move(encoded), rate_, channels_);
  decoder_->fill(samples_, 1);
  if (samples_.empty()) refuse("the recording has no samples");

  const auto format = [](int rate, int channels) {
    return fmt::format("{} Hz {}", rate, channels == 1 ? "mono" : counted(channels, "channel"));
  };
  account_ = fmt::format(
      "{} as {} samples, {}{}", format(decoder_->info.samplerate, decoder_->info.channels),
      format(rate_, channels_),
      whole ? "all at once" : fmt::format("in windows of {} every {}", length_, hop_),
      settings.rate || metadata.sample_rate > 0 ? "" : ", assuming that rate (--rate changes it)");
}

Recording::~Recording() = default;

std::optional<SoundWindow> Recording::next() {
  decoder_->fill(samples_, length_ * channels_);
  const int64_t frames = std::min<int64_t>(length_, std::ssize(samples_) / channels_);
  if (frames == 0 || start_ + frames <= covered_) return std::nullopt;
  covered_ = start_ + frames;

  Shape shape = input_.shape;
  if (shape.element_count() == 1) shape[axis_] = frames * channels_;
  std::vector<float> values(samples_.begin(), samples_.begin() + frames * channels_);
  values.resize(shape[axis_]);
  if (input_.type.dtype == DType::int16 && !input_.type.quantized()) {
    for (float& value : values) value *= 32768;
  }
  const auto seconds = [&](int64_t frame) { return static_cast<double>(frame) / rate_; };
  SoundWindow window{Tensor(input_.type, shape), seconds(start_), seconds(covered_)};
  assign_real_values(window.tensor.view(), values);

  decoder_->fill(samples_, hop_ * channels_);
  samples_.erase(samples_.begin(),
                 samples_.begin() + std::min(std::ssize(samples_), hop_ * channels_));
  start_ += hop_;
  return window;
}

}  // namespace veery::cli
