#include <utility>

#include "drawing.h"
#include "files.h"
#include "json.h"
#include "npz.h"
#include "picture_file.h"
#include "text.h"

namespace veery::cli {
namespace {

// An output of all the windows, along a new first axis.
Tensor stacked(std::span<const Window> windows, size_t position) {
  const Output& first = windows[0].answer.outputs[position];
  Shape shape{std::ssize(windows)};
  for (const int64_t size : first.tensor.view().shape) shape.push_back(size);
  Tensor all({first.tensor.view().dtype()}, shape);
  std::byte* next = all.view().bytes();
  for (const Window& window : windows) {
    const TensorView& part = window.answer.outputs[position].tensor.view();
    if (part.shape != first.tensor.view().shape) {
      refuse("output '{}' changes its shape between windows; use --json", first.name);
    }
    next = std::copy_n(part.bytes(), part.byte_size(), next);
  }
  return all;
}

void save(const Path& path, const Outcome& outcome, const Feed& feed) {
  if (extension_of(path) != ".npz") {
    const Picture picture = draw(outcome.answer, feed.sight);
    return write_file(path,
                      extension_of(path) == ".png" ? encode_png(picture) : encode_jpeg(picture));
  }
  const bool whole = outcome.windows.empty();
  std::vector<NamedArray> arrays;
  for (const Output& output : (whole ? outcome.answer : outcome.windows[0].answer).outputs) {
    arrays.push_back(
        {output.name, whole ? output.tensor : stacked(outcome.windows, arrays.size())});
  }
  write_npz(path, arrays);
}

}  // namespace

void run(const CommonArguments& common, const RunArguments& arguments) {
  if (arguments.output) {
    check_output("--output", *arguments.output, sources_of(common, arguments.answer.labels),
                 {".npz", ".png", ".jpg", ".jpeg"});
  }
  const Stopwatch loading;
  const Subject subject(common);
  const Program program(subject.model, subject.options);
  Session session = subject.open(program);
  const double load_ms = loading.milliseconds();
  const AnswerReader reader(subject, arguments.answer, common.limits);
  Feed feed(subject, common);

  // Notes wait for the first result, so that a failure is one line.
  bool has_noted = false;
  const auto note_once = [&](const Answer& answer) {
    if (std::exchange(has_noted, true)) return;
    feed.note_all();
    note_all(answer.notes);
    note_fallbacks(program);
  };
  const std::function show = [&](const Window& window) {
    note_once(window.answer);
    print_window(window);
  };
  // A long recording is printed as it goes, and not kept, unless a file or JSON needs it whole.
  const Outcome outcome =
      reader.run(session, feed, common.json || arguments.output ? nullptr : show);
  if (arguments.output) save(*arguments.output, outcome, feed);
  note_once(outcome.windows.empty() ? outcome.answer : outcome.windows[0].answer);
  if (common.json) return print_json(outcome, load_ms);

  std::ranges::for_each(outcome.windows, show);
  if (feed.recording && !outcome.answer.outputs.empty()) fmt::print("over the whole recording:\n");
  print_answer(outcome.answer);
  std::fflush(stdout);
  const bool drawable =
      outcome.answer.image || outcome.answer.segments || outcome.answer.detections;
  note(fmt::format("loaded in {:.2f} ms, ran in {:.2f} ms{}", load_ms, outcome.run_ms,
                   arguments.output ? "; wrote " + arguments.output->string()
                                    : (drawable ? "; --output FILE.png draws the answer" : "")));
}

}  // namespace veery::cli
