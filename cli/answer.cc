#include "answer.h"

#include <cmath>
#include <numeric>

#include "files.h"
#include "maps.h"
#include "measure.h"
#include "values.h"

namespace veery::cli {
namespace {

constexpr int kDefaultTop = 5;
constexpr int kDefaultTopOfWindows = 3;

// The length of the lists in a tensor shaped [n] or [batch, 1, ..., n] or [batch, n, 1, ...];
// 0 for any other.
int64_t score_count(const TensorView& tensor) {
  const Shape& shape = tensor.shape;
  if (!holds_floats(tensor.dtype()) && !tensor.type->quantized()) return 0;
  if (shape.rank() == 0 || tensor.element_count() == 0) return 0;
  const int first = shape.rank() == 1 ? 0 : 1;
  const int64_t longest = *std::max_element(shape.begin() + first, shape.end());
  return longest == shape.product(first, shape.rank()) ? longest : 0;
}

std::string label_at(std::span<const std::string> labels, int64_t index) {
  return index >= 0 && index < std::ssize(labels) ? labels[index] : "";
}

std::vector<Score> highest(std::span<const float> scores, std::span<const std::string> labels,
                           int top) {
  std::vector<int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  // A NaN goes last, and of equal scores the first goes first.
  const auto rank = [&](int64_t i) {
    return std::pair(std::isnan(scores[i]) ? -INFINITY : scores[i], -i);
  };
  const auto end = order.begin() + std::min<int64_t>(top, std::ssize(order));
  std::ranges::partial_sort(order, end, std::greater(), rank);
  std::vector<Score> result;
  for (const int64_t i : std::span(order.begin(), end)) {
    result.push_back({i, scores[i], label_at(labels, i)});
  }
  return result;
}

[[noreturn]] void refuse_labels(size_t count, std::span<const Output> outputs) {
  std::string found;
  for (const Output& output : outputs) {
    const TensorView& tensor = output.tensor.view();
    const int64_t scores = score_count(tensor);
    append(found, ", ", fmt::format("output '{}' ", output.name));
    found += scores > 0 ? fmt::format("has {} scores", scores)
                        : fmt::format("{} is no list of scores", to_string(tensor.shape));
  }
  throw SettingsError(fmt::format("there are {} labels, but {}", count, found));
}

// Each window counts for as long as it is.
class MeanScores {
 public:
  void add(const Window& window) {
    const std::vector<Output>& outputs = window.answer.outputs;
    sums_.resize(outputs.size());
    seconds_ += window.end - window.start;
    for (size_t position = 0; position < outputs.size(); ++position) {
      if (outputs[position].top.size() != 1) continue;
      const std::vector<float> scores = real_values(outputs[position].tensor.view());
      std::vector<double>& sums = sums_[position];
      sums.resize(std::max(sums.size(), scores.size()));
      for (size_t i = 0; i < scores.size(); ++i) sums[i] += scores[i] * (window.end - window.start);
    }
  }

  Tensor mean(size_t position) const {
    Tensor result({DType::float32}, {std::ssize(sums_[position])});
    std::ranges::transform(sums_[position], result.view().as<float>().begin(),
                           [&](double sum) { return static_cast<float>(sum / seconds_); });
    return result;
  }

 private:
  std::vector<std::vector<double>> sums_;
  double seconds_ = 0;
};

}  // namespace

AnswerReader::AnswerReader(const Subject& subject, const AnswerSettings& settings,
                           const InputLimits& limits)
    : subject_(subject), settings_(settings) {
  if (settings.labels) given_labels_ = read_labels(*settings.labels, limits.bytes);
}

Outcome AnswerReader::run(Session& session, Feed& feed,
                          const std::function<void(const Window&)>& take) const {
  Outcome outcome;
  const auto run_once = [&](int top) {
    const Stopwatch running;
    session.run();
    outcome.run_ms += running.milliseconds();
    return read(session, feed.sight, top);
  };
  feed.fill(session);
  if (!feed.recording) {
    outcome.answer = run_once(kDefaultTop);
    return outcome;
  }
  MeanScores scores;
  while (const auto sound = naming(feed.recording_path, [&] { return feed.recording->next(); })) {
    session.set_input(feed.recording_position, sound->tensor.view());
    Window window{sound->start, sound->end, run_once(kDefaultTopOfWindows)};
    scores.add(window);
    if (take) {
      take(window);
    } else {
      outcome.windows.push_back(std::move(window));
    }
  }
  for (size_t position = 0; position < session.outputs().size(); ++position) {
    outcome.answer.outputs.push_back({session.outputs()[position].name, scores.mean(position)});
  }
  if (settings_.reading == Reading::automatic) {
    read_scores(kDefaultTopOfWindows, outcome.answer);
  }
  std::erase_if(outcome.answer.outputs, [](const Output& output) { return output.top.empty(); });
  return outcome;
}

Answer AnswerReader::read(Session& session, const std::optional<Sight>& sight,
                          int default_top) const {
  Answer answer;
  for (size_t position = 0; position < session.outputs().size(); ++position) {
    answer.outputs.push_back({session.outputs()[position].name, Tensor(session.output(position))});
  }
  if (settings_.reading == Reading::values) return answer;
  if (subject_.detector && settings_.reading == Reading::automatic) {
    read_detections(*subject_.detector, sight, answer);
    return answer;
  }
  for (size_t position = 0; position < answer.outputs.size(); ++position) {
    if (read_map(position, sight, answer)) return answer;
  }
  if (settings_.reading != Reading::automatic) {
    throw SettingsError(
        "--as needs an output with a height and a width, and 1, 3 or 4 channels "
        "for an image; `veery inspect` shows the outputs");
  }
  read_scores(default_top, answer);
  return answer;
}

std::span<const std::string> AnswerReader::labels_of(size_t position) const {
  return given_labels_.empty() ? subject_.metadata.outputs[position].labels : given_labels_;
}

// The model's own labels cannot be corrected, so where they do not fit, the run goes on without.
std::span<const std::string> AnswerReader::labels_for(size_t position,
                                                      std::initializer_list<int64_t> counts,
                                                      std::string_view what, Answer& answer) const {
  const std::span<const std::string> labels = labels_of(position);
  if (labels.empty() || std::ranges::count(counts, std::ssize(labels)) > 0) return labels;
  const std::string misfit =
      fmt::format("there are {} labels, but output '{}' has {} {}", labels.size(),
                  answer.outputs[position].name, *counts.begin(), what);
  if (!given_labels_.empty()) throw SettingsError(misfit);
  answer.notes.push_back("ignoring the model's labels: " + misfit);
  return {};
}

void AnswerReader::read_detections(const DetectorOutputs& detector,
                                   const std::optional<Sight>& sight, Answer& answer) const {
  const auto values = [&](size_t position) {
    answer.outputs[position].understood = true;
    return real_values(answer.outputs[position].tensor.view());
  };
  const std::vector<float> boxes = values(detector.boxes);
  const std::vector<float> classes = values(detector.classes);
  const std::vector<float> scores = values(detector.scores);
  const float found = values(detector.count).at(0);
  // One label more than there are classes is the background's, which comes first.
  const int64_t count = detector.class_count;
  auto labels = labels_for(detector.classes, {count, count + 1}, "classes", answer);
  if (std::ssize(labels) > count) labels = labels.subspan(1);

  const Size size = sight ? sight->original : Size{1, 1};
  std::vector<Detection>& detections = answer.detections.emplace();
  for (size_t i = 0; i < scores.size() && static_cast<float>(i) < found; ++i) {
    if (!(scores[i] >= settings_.threshold)) continue;
    const auto edge = [&](size_t corner, int extent) {
      return std::fmin(std::fmax(boxes.at(4 * i + corner), 0.0F), 1.0F) *
             static_cast<float>(extent);
    };
    const int64_t index = std::llround(classes.at(i));
    detections.push_back(
        {{index, scores[i], label_at(labels, index)},
         {edge(1, size.width), edge(0, size.height), edge(3, size.width), edge(2, size.height)}});
  }
  if (!detections.empty()) return;
  answer.notes.push_back(
      fmt::format("no box scores {:g} or more (--threshold changes it)", settings_.threshold));
}

// Among several outputs, only one that the command line or the metadata speaks of is read as a map:
// the others are as likely a detector's grids.
bool AnswerReader::read_map(size_t position, const std::optional<Sight>& sight,
                            Answer& answer) const {
  Output& output = answer.outputs[position];
  const TensorView& tensor = output.tensor.view();
  const TensorMetadata& metadata = subject_.metadata.outputs[position];
  const bool asked = settings_.reading != Reading::automatic;
  if (!asked && answer.outputs.size() > 1 && metadata.content != Content::image) return false;
  const std::optional<ImageLayout> layout = map_layout_of(tensor, sight, settings_.reading);
  if (!layout) return false;

  const std::vector<float> values = real_values(tensor);
  const bool labelled = !labels_of(position).empty();
  const bool as_image = asked ? settings_.reading == Reading::image
                              : !labelled && looks_like_image(tensor, values, *layout, *sight);
  if (as_image) {
    answer.image = to_picture(tensor, values, *layout, metadata, settings_.range,
                              answer.notes.emplace_back(output.name + ": "));
    return true;
  }
  Segments& segments =
      answer.segments.emplace(to_segments(tensor, values, *layout, settings_.threshold));
  output.understood = true;
  int64_t count = std::max(layout->channels, 2);
  if (holds_classes(tensor, *layout)) {  // Then the labels need only reach the highest.
    const int64_t needed = std::ranges::max(segments.classes) + int64_t{1};
    count = std::max(needed, std::ssize(labels_of(position)));
  }
  const auto labels = labels_for(position, {count}, "classes", answer);
  const bool mask = layout->channels == 1 && !holds_classes(tensor, *layout);
  static const std::vector<std::string> kMaskLabels{"background", "foreground"};
  for (Score& share : segments.shares) {
    share.label = label_at(labels.empty() && mask ? kMaskLabels : labels, share.index);
  }
  return true;
}

// Given labels go to each output with as many scores; one must have.
void AnswerReader::read_scores(int default_top, Answer& answer) const {
  bool labelled = false;
  for (size_t position = 0; position < answer.outputs.size(); ++position) {
    Output& output = answer.outputs[position];
    const int64_t count = score_count(output.tensor.view());
    if (count == 0 || (!given_labels_.empty() && count != std::ssize(given_labels_))) continue;
    const auto labels = labels_for(position, {count}, "scores", answer);
    if (labels.empty() && count == 1) continue;
    const std::vector<float> scores = real_values(output.tensor.view());
    for (size_t first = 0; first < scores.size(); first += count) {
      const auto list = std::span(scores).subspan(first, count);
      std::vector<Score>& top =
          output.top.emplace_back(highest(list, labels, settings_.top.value_or(default_top)));
      // The probabilities that 8 bits round to 0 are all tied, and no runners-up.
      const bool probabilities =
          output.tensor.view().type->quantized() && std::ranges::min(list) == 0;
      while (!settings_.top && probabilities && top.size() > 1 && top.back().value == 0)
        top.pop_back();
    }
    output.understood = !labels.empty();
    labelled = labelled || output.understood;
  }
  if (!given_labels_.empty() && !labelled) refuse_labels(given_labels_.size(), answer.outputs);
}

}  // namespace veery::cli
