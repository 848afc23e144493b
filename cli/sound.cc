#include "sound.h"

#include <cmath>

#include "files.h"
#include "values.h"

namespace veery::cli {
namespace {

constexpr int kAssumedRate = 16'000;
constexpr int64_t kLongestAxis = INT32_MAX;

SoundFormat wanted_format(const TensorInfo& input, const TensorMetadata& metadata,
                          std::optional<int> rate) {
  constexpr int kMostChannels = 64;
  const int channels = std::max(metadata.channels, 1);
  const int64_t length = input.shape.element_count();
  if (channels > kMostChannels || (length > 1 && length % channels != 0)) {
    refuse("input '{}' cannot hold the {} channels that its metadata states", input.name, channels);
  }
  return {rate.value_or(metadata.sample_rate > 0 ? metadata.sample_rate : kAssumedRate), channels};
}

std::string to_string(SoundFormat format) {
  return fmt::format("{} Hz {}", format.rate,
                     format.channels == 1 ? "mono" : counted(format.channels, "channel"));
}

}  // namespace

bool takes_waveform(const TensorInfo& input) {
  if (!holds_floats(input.type.dtype) && input.type.dtype != DType::int16) return false;
  const auto long_axes = std::ranges::count_if(input.shape, [](int64_t size) { return size != 1; });
  const bool only_length_is_free = input.shape.rank() <= 2 && input.shape.rank() > 0 &&
                                   std::ranges::count(input.shape_signature, -1) > 0;
  return long_axes == 0 ? only_length_is_free : long_axes == 1 && input.shape.element_count() > 0;
}

Recording::Recording(std::string encoded, TensorInfo input, const TensorMetadata& metadata,
                     const CommonArguments& common)
    : input_(std::move(input)),
      format_(wanted_format(input_, metadata, common.settings.rate)),
      file_(std::move(encoded), format_, common.limits.seconds),
      whole_(input_.shape.element_count() == 1),
      max_bytes_(common.limits.bytes) {
  choose_windows(common.settings.hop);
  file_.fill(samples_, 1);
  if (samples_.empty()) refuse("the recording has no samples");
  const bool assumed = !common.settings.rate && metadata.sample_rate == 0;
  account_ =
      fmt::format("{} as {} samples, {}{}", to_string(file_.stored()), to_string(format_),
                  whole_ ? "all at once" : fmt::format("in windows of {} every {}", length_, hop_),
                  assumed ? ", assuming that rate (--rate changes it)" : "");
}

void Recording::choose_windows(std::optional<double> hop) {
  for (int axis = 0; axis < input_.shape.rank(); ++axis) {
    if (whole_ ? input_.shape_signature[axis] < 0 : input_.shape[axis] > 1) axis_ = axis;
  }
  // A whole recording is too long if it fills this window.
  const auto most =
      static_cast<int64_t>(std::min<uint64_t>(max_bytes_ / sizeof(float), kLongestAxis));
  length_ = whole_ ? most / format_.channels + 1 : input_.shape[axis_] / format_.channels;
  hop_ = hop && !whole_ ? std::max<int64_t>(1, std::llround(*hop * format_.rate)) : length_;
}

std::optional<SoundWindow> Recording::next() {
  const int channels = format_.channels;
  file_.fill(samples_, length_ * channels);
  const int64_t frames = std::min<int64_t>(length_, std::ssize(samples_) / channels);
  if (frames == 0 || start_ + frames <= covered_) return std::nullopt;
  if (whole_ && frames == length_) refuse_bytes("its samples are", max_bytes_);
  covered_ = start_ + frames;

  Shape shape = input_.shape;
  if (whole_) shape[axis_] = frames * channels;
  std::vector<float> values(samples_.begin(), samples_.begin() + frames * channels);
  values.resize(shape[axis_]);
  if (input_.type.dtype == DType::int16 && !input_.type.quantized()) {
    for (float& value : values) value *= 32768;
  }
  const auto seconds = [&](int64_t frame) { return static_cast<double>(frame) / format_.rate; };
  SoundWindow window{Tensor(input_.type, shape), seconds(start_), seconds(covered_)};
  assign_real_values(window.tensor.view(), values);
  drop(hop_);
  return window;
}

// A long hop is never held whole.
void Recording::drop(int64_t frames) {
  start_ += frames;
  for (int64_t left = frames * format_.channels; left > 0 && !samples_.empty();) {
    const int64_t count = std::min(std::ssize(samples_), left);
    samples_.erase(samples_.begin(), samples_.begin() + count);
    left -= count;
    file_.fill(samples_, 1);
  }
}

}  // namespace veery::cli
