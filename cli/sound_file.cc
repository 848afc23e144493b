#include "sound_file.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <numeric>

#include "terminal.h"

namespace veery::cli {
namespace {

constexpr int kLowestRate = 1'000;
constexpr int kHighestRate = 768'000;
constexpr size_t kChunkFrames = 4096;
// A program that writes a WAV to a pipe cannot know its length, and states 0 or one of over this.
constexpr uint32_t kEndlessBytes = 0x7FFF0000;

void check_rate(int rate) {
  if (rate < kLowestRate || rate > kHighestRate) {
    refuse("{} Hz is outside the limits of {} and {} Hz", rate, kLowestRate, kHighestRate);
  }
}

// libsndfile reads to the end after a length that is too great, but believes a 0.
void fill_in_unwritten_length(std::string& wav) {
  constexpr std::string_view kEmpty("data\0\0\0\0", 8);
  const size_t at = std::string_view(wav).substr(0, 4096).find(kEmpty);
  if (!wav.starts_with("RIFF") || at == std::string::npos) return;
  uint32_t whole_length = 0;
  std::memcpy(&whole_length, &wav[4], sizeof(whole_length));
  if (whole_length <= at) wav.replace(at + 4, 4, 4, '\xFF');  // Else other chunks follow.
}

}  // namespace

SoundFile::SoundFile(std::string encoded, SoundFormat wanted, double max_seconds)
    : memory_{std::move(encoded)}, wanted_(wanted), max_seconds_(max_seconds) {
  check_rate(wanted.rate);
  fill_in_unwritten_length(memory_.content);
  open();
  check_rate(info_.samplerate);
  if (info_.frames != SF_COUNT_MAX) check_length(info_.frames);
  if (info_.samplerate == wanted.rate) return;
  resampler_.reset(soxr_create(info_.samplerate, wanted.rate, wanted.channels, nullptr, nullptr,
                               nullptr, nullptr));
  if (!resampler_) throw std::bad_alloc();
}

void SoundFile::open() {
  SF_VIRTUAL_IO access{
      .get_filelen = [](void* user) { return std::ssize(static_cast<Memory*>(user)->content); },
      .seek =
          [](sf_count_t offset, int whence, void* user) {
            auto& [content, position] = *static_cast<Memory*>(user);
            const sf_count_t end = std::ssize(content);
            const sf_count_t from = whence == SEEK_SET ? 0 : (whence == SEEK_CUR ? position : end);
            return position = from + std::clamp(offset, -from, end - from);
          },
      .read =
          [](void* into, sf_count_t count, void* user) {
            auto& [content, position] = *static_cast<Memory*>(user);
            const auto got = static_cast<sf_count_t>(
                content.copy(static_cast<char*>(into), std::max<sf_count_t>(count, 0), position));
            position += got;
            return got;
          },
      .tell = [](void* user) { return static_cast<Memory*>(user)->position; }};
  static std::mutex opening;  // The reason for a failure is kept in a global.
  const std::lock_guard lock(opening);
  file_.reset(sf_open_virtual(&access, SFM_READ, &info_, &memory_));
  if (!file_) {
    refuse("not a .npy file, nor whole WAV, FLAC, Ogg or MP3 sound ({})", sf_strerror(nullptr));
  }
}

void SoundFile::check_length(sf_count_t frames) const {
  if (static_cast<double>(frames) > max_seconds_ * info_.samplerate) {
    refuse("the recording is over the limit of {:g} seconds (--max-duration changes it)",
           max_seconds_);
  }
}

bool SoundFile::is_cut_short() const {
  constexpr uint64_t kLeastHeaderBytes = 44;
  SF_CHUNK_INFO samples{.id = "data", .id_size = 4};
  const SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(file_.get(), &samples);
  if (found == nullptr || sf_get_chunk_size(found, &samples) != SF_ERR_NO_ERROR) return false;
  return samples.datalen < kEndlessBytes &&
         samples.datalen + kLeastHeaderBytes > memory_.content.size();
}

void SoundFile::fill(std::vector<float>& samples, size_t count) {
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

std::vector<float> SoundFile::read_chunk() {
  std::vector<float> stored(kChunkFrames * info_.channels);
  const sf_count_t frames = sf_readf_float(file_.get(), stored.data(), kChunkFrames);
  if (sf_error(file_.get()) != SF_ERR_NO_ERROR) {
    refuse("the sound is damaged or truncated ({})", sf_strerror(file_.get()));
  }
  check_length(frames_read_ += frames);  // A header need not state it.
  stored.resize(frames * info_.channels);
  if (info_.channels == wanted_.channels) return stored;
  std::vector<float> mixed;
  for (auto frame = stored.begin(); frame != stored.end(); frame += info_.channels) {
    const float sum = std::accumulate(frame, frame + info_.channels, 0.0F);
    mixed.insert(mixed.end(), wanted_.channels, sum / static_cast<float>(info_.channels));
  }
  return mixed;
}

// An empty chunk drains the filter.
void SoundFile::resample(std::span<const float> chunk, std::vector<float>& samples) {
  const size_t before = samples.size();
  const size_t room = kChunkFrames * wanted_.rate / info_.samplerate + kChunkFrames;
  size_t made = 0;
  samples.resize(before + room * wanted_.channels);
  if (const char* error =
          soxr_process(resampler_.get(), chunk.empty() ? nullptr : chunk.data(),
                       chunk.size() / wanted_.channels, nullptr, &samples[before], room, &made)) {
    refuse("cannot resample: {}", error);
  }
  samples.resize(before + made * wanted_.channels);
  ended_ = chunk.empty() && made == 0;
}

}  // namespace veery::cli
