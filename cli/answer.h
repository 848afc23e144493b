// A run's outputs, and what they say: the highest scores, boxes, segments or an image.
#pragma once

#include <functional>
#include <stdexcept>

#include "inputs.h"

namespace veery::cli {

struct Score {
  int64_t index = 0;
  float value = 0;
  std::string label{};  // Empty without labels.
};

struct Output {
  std::string name;
  Tensor tensor;
  // If it holds a list of scores for each item of the batch: the highest of each, in order.
  std::vector<std::vector<Score>> top{};
  bool understood = false;  // The answer says what it holds, so its values may be left out.
};

struct Detection {
  Score score;
  std::array<float, 4> box;  // Left, top, right, bottom: in pixels, or from 0 to 1 with no picture.
};

struct Segments {
  Size size;
  std::vector<int32_t> classes{};  // Of each pixel.
  std::vector<Score> shares{};     // Of the pixels, the largest first.
};

struct Answer {
  std::vector<Output> outputs;
  std::optional<std::vector<Detection>> detections{};
  std::optional<Segments> segments{};
  std::optional<Picture> image{};
  std::vector<std::string> notes{};
};

struct Window {
  double start = 0;
  double end = 0;
  Answer answer;
};

// Of one set of inputs. With a recording, the answer has each list of scores averaged over it.
struct Outcome {
  Answer answer;
  std::vector<Window> windows{};
  double run_ms = 0;
};

// The settings are wrong whatever the input, so the other files of a folder need not be tried.
struct SettingsError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class AnswerReader {
 public:
  AnswerReader(const Subject& subject, const AnswerSettings& settings, const InputLimits& limits);

  // Runs the session on the feed. Windows go to `take`, if it is given, in place of the outcome.
  Outcome run(Session& session, Feed& feed,
              const std::function<void(const Window&)>& take = {}) const;
  const std::vector<std::string>& given_labels() const { return given_labels_; }

 private:
  Answer read(Session& session, const std::optional<Sight>& sight, int default_top) const;
  std::span<const std::string> labels_for(size_t position, std::initializer_list<int64_t> counts,
                                          std::string_view what, Answer& answer) const;
  void read_detections(const DetectorOutputs& detector, const std::optional<Sight>& sight,
                       Answer& answer) const;
  bool read_map(size_t position, const std::optional<Sight>& sight, Answer& answer) const;
  void read_scores(int default_top, Answer& answer) const;
  std::span<const std::string> labels_of(size_t position) const;

  const Subject& subject_;
  const AnswerSettings& settings_;
  std::vector<std::string> given_labels_;
};

}  // namespace veery::cli
