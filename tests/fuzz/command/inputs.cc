// What the command reads: input files, the words of its command line, and a folder's results.
// The first bytes choose a model that returns its input, and the settings; seeds.py lays them out.
// The rest is the file or the words, which then go the whole way to a printed and drawn answer.
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <fstream>

#include "drawing.h"
#include "files.h"
#include "json.h"
#include "npy.h"
#include "picture_file.h"
#include "results_file.h"
#include "text.h"
#include "veery/graph_builder.h"

namespace veery::cli {
namespace {

struct Choices {
  uint8_t job;
  uint8_t dtype;
  uint8_t rank;
  std::array<uint8_t, 4> sizes;
  uint8_t free_axes;
  uint8_t reading;
  uint8_t labels;
  uint8_t channels;
  uint8_t hop;
  float scale;
  float mean;
  float deviation;
};

// Holds the file, and sends what is printed nowhere.
class Scratch {
 public:
  Scratch() : folder_(std::filesystem::temp_directory_path() / "veery-fuzz-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) std::abort();
    if (std::freopen("/dev/null", "w", stdout) == nullptr) std::abort();
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(folder_); }

  Path save(std::string_view content) const {
    const Path path = Path(folder_) / "file";
    std::filesystem::remove(path);  // Some file systems flush a file that is overwritten.
    std::ofstream(path, std::ios::binary) << content;
    return path;
  }

 private:
  std::string folder_;
};

Model identity(const Choices& choices) {
  TensorType type{static_cast<DType>(choices.dtype % static_cast<int>(DType::resource))};
  const bool small = type.dtype == DType::int8 || type.dtype == DType::uint8;
  if ((small || type.dtype == DType::int16) && std::isnormal(choices.scale) && choices.scale > 0) {
    type.quantization = {{choices.scale}, {0}};
  }
  Shape shape;
  for (int axis = 0; axis < choices.rank % 5; ++axis) shape.push_back(choices.sizes[axis] % 64);
  if (shape.element_count() > 1024) refuse("the model would be slow");
  GraphBuilder builder;
  return builder.build({builder.input("x", type, shape)});
}

void describe(const Choices& choices, Subject& subject) {
  std::vector<int64_t>& sizes = subject.entry.inputs[0].shape_signature;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if ((choices.free_axes >> axis & 1) != 0) sizes[axis] = -1;
  }
  TensorMetadata metadata{.sample_rate = 8000, .channels = choices.channels};
  if (choices.deviation != 0) {
    metadata.mean = {choices.mean};
    metadata.deviation = {choices.deviation};
  }
  metadata.labels.resize(choices.labels, "a label \xFF\x1B");
  subject.metadata.inputs[0] = subject.metadata.outputs[0] = metadata;
}

// What is written must read back as it was.
void check_npy(const TensorView& tensor) {
  const std::string file = to_npy(tensor);
  if (to_npy(parse_npy(file).view()) != file) std::abort();
}

void run_on(const Choices& choices, CommonArguments common) {
  common.options.backends = {"reference"};
  common.limits = {.bytes = 1 << 16, .pixels = 1 << 14, .seconds = 0.1};
  if (choices.hop > 0) common.settings.hop = choices.hop / 1000.0;
  Subject subject(identity(choices), common);
  describe(choices, subject);
  Feed feed(subject, common);
  const AnswerSettings settings{.reading = static_cast<Reading>(choices.reading % 4)};
  Session session = subject.open(Program(subject.model, subject.options));
  const Outcome outcome = AnswerReader(subject, settings, common.limits).run(session, feed);
  print_answer(outcome.answer);
  std::ranges::for_each(outcome.windows, print_window);
  result_line("", "", outcome);
  for (const Output& output : outcome.answer.outputs) check_npy(output.tensor.view());
  encode_png(draw(outcome.answer, feed.sight));
}

void take(const Choices& choices, std::string text) {
  static const Scratch scratch;
  switch (choices.job % 4) {
    case 0:
      return run_on(choices, {.inputs = {scratch.save(text)}});
    case 1:  // It must name no file that exists.
      if (std::error_code error; exists(Path(InputArgument(text).value), error)) return;
      return run_on(choices, {.inputs = {text}});
    case 2:
      return run_on(choices, {.hints = {text}});
    default:
      ResultsFile(scratch.save(text), 1, {{2, 3}}).append("{}\n");
  }
}

}  // namespace
}  // namespace veery::cli

// libsndfile 1.2 loses a few kilobytes when it refuses a damaged Ogg header.
// NOLINTNEXTLINE(readability-identifier-naming,bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() {
  return "leak:libvorbis.so";
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  veery::cli::Choices choices{};
  if (size < sizeof(choices)) return 0;
  std::memcpy(&choices, data, sizeof(choices));
  try {
    veery::cli::take(choices, {data + sizeof(choices), data + size});
  } catch (const veery::Error&) {               // NOLINT(bugprone-empty-catch)
  } catch (const veery::cli::SettingsError&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
