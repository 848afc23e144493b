// What the C interface adds to the C++ one: copying the inputs in, running, and copying the outputs
// out, on one thread.
//
//   build/release/bench/veery_c_interface MODEL...
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "tflite/c/c_api.h"
#include "veery/session.h"

namespace {

using Clock = std::chrono::steady_clock;

// The mean time of a call in a burst of 5 ms, in microseconds.
template <class Call>
double burst(const Call& call) {
  const Clock::time_point start = Clock::now();
  Clock::duration spent{};
  int calls = 0;
  for (; spent < std::chrono::milliseconds(5); ++calls) {
    call();
    spent = Clock::now() - start;
  }
  return std::chrono::duration<double, std::micro>(spent).count() / calls;
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void check(TfLiteStatus status) {
  if (status != kTfLiteOk) throw std::runtime_error("the C interface failed");
}

void compare(const char* path) {
  veery::Session session{veery::Program(veery::Model::load(path))};
  TfLiteModel* model = TfLiteModelCreateFromFile(path);
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, nullptr);
  check(TfLiteInterpreterAllocateTensors(interpreter));
  session.run();
  std::vector<veery::Tensor> inputs, outputs;
  for (size_t i = 0; i < session.inputs().size(); ++i) inputs.emplace_back(session.input(i));
  for (size_t i = 0; i < session.outputs().size(); ++i) outputs.emplace_back(session.output(i));

  const auto through_cpp = [&] {
    for (size_t i = 0; i < inputs.size(); ++i) session.set_input(i, inputs[i].view());
    session.run();
    for (size_t i = 0; i < outputs.size(); ++i) {
      std::memcpy(outputs[i].view().data, session.output(i).data, outputs[i].view().byte_size());
    }
  };
  const auto through_c = [&] {
    for (int i = 0; i < std::ssize(inputs); ++i) {
      check(TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetInputTensor(interpreter, i),
                                       inputs[i].view().data, inputs[i].view().byte_size()));
    }
    check(TfLiteInterpreterInvoke(interpreter));
    for (int i = 0; i < std::ssize(outputs); ++i) {
      check(TfLiteTensorCopyToBuffer(TfLiteInterpreterGetOutputTensor(interpreter, i),
                                     outputs[i].view().data, outputs[i].view().byte_size()));
    }
  };
  std::vector<double> cpp, c;
  for (int round = 0; round < 61; ++round) {
    cpp.push_back(burst(through_cpp));
    c.push_back(burst(through_c));
  }
  std::printf("%s: C++ %.2f us, C %.2f us\n", path, median(cpp), median(c));
  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
}

}  // namespace

int main(int argc, char** argv) try {
  for (int i = 1; i < argc; ++i) compare(argv[i]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
