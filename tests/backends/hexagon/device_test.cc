// What crosses the transport, and what becomes of the host when the DSP fails.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <future>

#include "backends/hexagon/dsp/protocol.h"
#include "backends/hexagon/harness.h"
#include "ops/elementwise.h"
#include "ops/product.h"
#include "support/test_backend.h"

namespace veery::testing {
namespace {

using namespace std::chrono_literals;
using hexagon::Action;
using hexagon::Deadline;
using hexagon::Reply;
using hexagon::Request;

constexpr int64_t kDepth = 256;
constexpr int64_t kUnits = 300;

// Two products that share their weights. A run is `rows` by kDepth in, and twice by kUnits out.
RandomGraph layer(int64_t rows = 3) {
  RandomGraph g(0, Numerics::int8);
  const std::vector inputs = g.with_weights(g.input({rows, kDepth}), {kUnits, kDepth}, 0);
  g.output(g.add(ops::MatMul{false, true}, inputs));
  g.add(ops::MatMul{false, true}, inputs);
  return g;
}

void expect_runs(const RandomGraph& g, Executor& executor) { expect_within(1, g, g.run(executor)); }

template <class Condition>
bool eventually(const Condition& condition) {
  for (int tries = 0; tries < 6000 && !condition(); ++tries) std::this_thread::sleep_for(10ms);
  return condition();
}

struct Traffic {
  int starts = 0;
  size_t sent = 0;
  size_t received = 0;
  std::map<Action, int> requests{};
  // Sees each reply before the host does.
  std::function<void(const Request&, Reply&, Deadline&)> tamper{};
};

class Spy final : public hexagon::Transport {
 public:
  explicit Spy(Traffic& traffic) : traffic_(traffic) { ++traffic.starts; }

  void send(std::span<const std::byte> bytes, Deadline& deadline) override {
    traffic_.sent += bytes.size();
    if (sends_++ % 2 == 0) {
      std::memcpy(&request_, bytes.data(), sizeof(request_));
      ++traffic_.requests[request_.action];
    }
    real_->send(bytes, deadline);
  }
  void receive(std::span<std::byte> bytes, Deadline& deadline) override {
    traffic_.received += bytes.size();
    real_->receive(bytes, deadline);
    if (receipts_++ % 2 == 1 && traffic_.tamper) {
      traffic_.tamper(request_, *reinterpret_cast<Reply*>(bytes.data()), deadline);
    }
  }

  static hexagon::Target target(Traffic& traffic) {
    hexagon::Target target = real_dsp();
    target.start = [&] { return std::make_unique<Spy>(traffic); };
    return target;
  }

 private:
  std::unique_ptr<Transport> real_ = real_dsp().start();
  Traffic& traffic_;
  Request request_{};
  int sends_ = 0;
  int receipts_ = 0;
};

using HexagonTraffic = HexagonTest;

TEST_F(HexagonTraffic, WeightsGoOnceAndThenOnlyInputsAndOutputs) {
  const RandomGraph g = layer();
  Traffic traffic;
  const auto program = compile_for_dsp(g, Spy::target(traffic));
  EXPECT_EQ(traffic.starts, 0);
  Executor first(program);
  expect_runs(g, first);
  EXPECT_GT(traffic.sent, kDepth * kUnits);
  EXPECT_LT(traffic.sent, 2 * kDepth * kUnits);
  Executor second(program);
  for (Executor* session : {&first, &second}) {
    traffic.sent = traffic.received = 0;
    expect_runs(g, *session);
    EXPECT_EQ(traffic.sent, sizeof(Request) + 3 * kDepth);
    EXPECT_EQ(traffic.received, sizeof(Reply) + kUnits * 3 * 2);
  }
  EXPECT_EQ(traffic.starts, 1);
}

TEST_F(HexagonTraffic, ANewShapeSendsNoWeights) {
  RandomGraph g = layer();
  Traffic traffic;
  Executor executor(compile_for_dsp(g, Spy::target(traffic)));
  g.run(executor);
  traffic.sent = 0;
  executor.entry(0).resize_input(g.graph().inputs[0], {20, kDepth});
  executor.run(0, nullptr);
  EXPECT_LT(traffic.sent, kDepth * kUnits / 2);
  executor.entry(0).resize_input(g.graph().inputs[0], {3, kDepth});
  expect_runs(g, executor);
}

// The cache holds few plans of this many nodes.
TEST_F(HexagonTraffic, PartitionsThatTheHostDropsAreReleased) {
  RandomGraph g(0, Numerics::uint8);
  ValueId x = g.input({1});
  for (int node = 0; node < 500; ++node) x = g.add(ops::Binary{}, {x, x});
  Traffic traffic;
  Executor executor(compile_for_dsp(g, Spy::target(traffic)));
  std::vector<int> held;
  for (int size = 1; size <= 30; ++size) {
    executor.entry(0).resize_input(g.graph().inputs[0], {size});
    executor.run(0, nullptr);
    held.push_back(traffic.requests[Action::allocate] - traffic.requests[Action::release]);
  }
  EXPECT_EQ(held.back(), held[20]);
}

TEST_F(HexagonTraffic, WhatTheDspHoldsCountsAgainstTheMemoryLimit) {
  const Options tight{.limits = {.max_memory = 2 * kDepth * kUnits}};
  EXPECT_THAT([&] { compile_for_dsp(layer(), real_dsp(), tight); },
              fails(ErrorKind::limit, "max_memory"));
  RandomGraph g(0, Numerics::uint8);
  const ValueId large = g.add(ops::Binary{}, {g.input({1000, 1}), g.input({1000})});
  g.add(ops::MatMul{false, true, ops::MatMul::Rows::flatten}, g.with_weights(large, {1, 1000}, 0));
  Executor executor(compile_for_dsp(g, real_dsp(), {.limits = {.max_memory = 1050000}}));
  EXPECT_THAT([&] { g.run(executor); }, fails(ErrorKind::limit, "max_memory"));
}

// The DSP also outlives the thread that started it.
TEST_F(HexagonTraffic, ThreadsShareOneDsp) {
  const RandomGraph g = layer();
  Traffic traffic;
  const auto program = compile_for_dsp(g, Spy::target(traffic));
  const auto work = [&](uint8_t fill) {
    Executor session(program);
    Frame& frame = session.entry(0);
    std::ranges::fill(frame.tensor(0).as<uint8_t>(), fill);
    std::vector<uint8_t> results;
    for (int run = 0; run < 10; ++run) {
      session.run(0, nullptr);
      const std::span output = frame.tensor(program->schedules()[0].graph.outputs[0]).as<uint8_t>();
      results.insert(results.end(), output.begin(), output.end());
    }
    return results;
  };
  std::vector<std::future<std::vector<uint8_t>>> threads;
  for (uint8_t i = 0; i < 4; ++i) threads.push_back(std::async(std::launch::async, work, 50 * i));
  for (uint8_t i = 0; i < 4; ++i) EXPECT_EQ(threads[i].get(), work(50 * i));
  EXPECT_NE(work(0), work(50));
  EXPECT_EQ(traffic.starts, 1);
}

TEST_F(HexagonTraffic, AWrongReplyIsAnErrorAndTheNextRunHasANewDsp) {
  const RandomGraph g = layer();
  for (const auto& [field, message] : {std::pair{&Reply::magic, "not a reply"},
                                       {&Reply::serial, "not a reply"},
                                       {&Reply::address, "no room for"}}) {
    Traffic traffic{.tamper = [field = field](auto&, Reply& reply, auto&) { reply.*field = 0; }};
    Executor executor(compile_for_dsp(g, Spy::target(traffic)));
    EXPECT_THAT([&] { g.run(executor); }, fails(ErrorKind::backend, message));
    traffic.tamper = nullptr;
    expect_runs(g, executor);
    EXPECT_EQ(traffic.starts, 2);
  }
}

TEST_F(HexagonTraffic, TheDeadlineGrowsWithTheWork) {
  const auto allowance = [](int64_t rows) {
    const RandomGraph g = layer(rows);
    double seconds = 0;
    Traffic traffic{.tamper = [&](auto&, auto&, Deadline& deadline) {
      seconds = (deadline.allowed() - real_dsp().least_wait).count();
    }};
    Executor executor(compile_for_dsp(g, Spy::target(traffic)));
    g.run(executor);
    return seconds;
  };
  EXPECT_NEAR(allowance(200) / allowance(2), 100, 1);
}

// The emulator is a shell script that misbehaves once, and then becomes the real one.
class HexagonStandIn : public HexagonTest {
 protected:
  void TearDown() override {
    if (!folder_.empty()) std::filesystem::remove_all(folder_);
  }

  hexagon::Target stand_in(std::string_view misbehaviour) {
    if (folder_.empty()) {
      std::string pattern = ::testing::TempDir() + "veery-XXXXXX";
      folder_ = mkdtemp(pattern.data());
    }
    std::filesystem::remove(folder_ / "pid");
    std::ofstream(folder_ / "script") << fmt::format(
        "#!/bin/sh\ncd '{}'\n[ -e pid ] && exec '{}' \"$@\"\necho $$ >new; mv new pid\n{}\n",
        folder_.string(), hexagon::find_emulator().string(), misbehaviour);
    std::filesystem::permissions(folder_ / "script", std::filesystem::perms::owner_all);
    return hexagon::emulated_by(folder_ / "script");
  }
  hexagon::Target hanging() {
    hexagon::Target target = stand_in("exec sleep 600");
    target.least_wait = 600s;
    return target;
  }
  hexagon::Target working() {
    return stand_in(fmt::format("exec '{}' \"$@\"", hexagon::find_emulator().string()));
  }

  // Waits until it has started.
  pid_t dsp() const {
    pid_t pid = 0;
    if (!eventually([&] { return static_cast<bool>(std::ifstream(folder_ / "pid") >> pid); })) {
      throw std::runtime_error("the stand-in did not start");
    }
    return pid;
  }
  // 'Z' for a zombie, and '-' if there is no such process.
  static char state_of(pid_t pid) {
    char state = '-';
    std::string skipped;
    std::ifstream(fmt::format("/proc/{}/stat", pid)) >> skipped >> skipped >> state;
    return state;
  }

  std::filesystem::path folder_;
};

TEST_F(HexagonStandIn, DeathOrGarbageIsAnErrorThatLeavesNoProcess) {
  const RandomGraph g = layer();
  for (const auto& [script, message] : {std::pair{"exit 3", "exited with status 3"},
                                        {"kill -SEGV $$", "was ended by signal 11"},
                                        {"exec <&- >&- sleep 600", "was ended by signal 9"},
                                        {"exec yes", "not a reply"}}) {
    Executor executor(compile_for_dsp(g, stand_in(script)));
    EXPECT_THAT([&] { g.run(executor); }, fails(ErrorKind::backend, message));
    EXPECT_EQ(state_of(dsp()), '-');
    expect_runs(g, executor);
  }
}

TEST_F(HexagonStandIn, AProgramThatCannotStartIsAnError) {
  const RandomGraph g = layer();
  const hexagon::Target target = working();
  std::filesystem::remove(folder_ / "script");
  Executor executor(compile_for_dsp(g, target));
  EXPECT_THAT([&] { g.run(executor); }, fails(ErrorKind::backend, "the DSP"));
}

// Writing to it would raise SIGPIPE.
TEST_F(HexagonStandIn, DeathBetweenRunsIsAnError) {
  const RandomGraph g = layer();
  Executor executor(compile_for_dsp(g, working()));
  g.run(executor);
  kill(dsp(), SIGKILL);
  ASSERT_TRUE(eventually([&] { return state_of(dsp()) == 'Z'; }));
  EXPECT_THAT([&] { g.run(executor); }, fails(ErrorKind::backend, "was ended by signal 9"));
  expect_runs(g, executor);
}

// The larger input does not fit the channel, so the host waits to send and not to receive.
TEST_F(HexagonStandIn, AHangEndsAtTheDeadline) {
  for (const int64_t size : {1, 1 << 20}) {
    RandomGraph g(0, Numerics::uint8);
    g.add(ops::Unary{}, {g.input({size})});
    hexagon::Target target = working();
    target.least_wait = 1500ms;
    target.wait_per_packet = 0s;
    Executor executor(compile_for_dsp(g, target));
    g.run(executor);
    kill(dsp(), SIGSTOP);
    EXPECT_THAT([&] { g.run(executor); }, fails(ErrorKind::backend, "within 1.5 seconds"));
    EXPECT_EQ(state_of(dsp()), '-');
    expect_runs(g, executor);
  }
}

std::future<void> start(const RandomGraph& g, Executor& executor) {
  return std::async(std::launch::async, [&] { g.run(executor); });
}

void expect_cancels(std::future<void>& running, Executor& executor) {
  while (running.wait_for(5ms) != std::future_status::ready) executor.interruption().cancel();
  EXPECT_THAT([&] { running.get(); }, fails(ErrorKind::cancelled, "cancelled"));
}

TEST_F(HexagonStandIn, CancelEndsARunAndAWaitForItsTurnButNoOtherRun) {
  const RandomGraph g = layer();
  const auto program = compile_for_dsp(g, hanging());
  Executor stuck(program);
  Executor impatient(program);
  Executor patient(program);
  std::future<void> first = start(g, stuck);
  const pid_t hung = dsp();
  std::future<void> second = start(g, impatient);
  std::future<void> third = start(g, patient);
  EXPECT_EQ(second.wait_for(100ms), std::future_status::timeout);
  expect_cancels(second, impatient);
  EXPECT_NE(state_of(hung), '-');
  expect_cancels(first, stuck);
  EXPECT_EQ(state_of(hung), '-');
  third.get();
  expect_runs(g, stuck);
}

TEST_F(HexagonStandIn, TheDspEndsWithItsProgram) {
  const RandomGraph g = layer();
  std::optional<Executor> executor(compile_for_dsp(g, working()));
  g.run(*executor);
  EXPECT_NE(state_of(dsp()), '-');
  executor.reset();
  EXPECT_EQ(state_of(dsp()), '-');
}

pid_t in_fork(const std::function<void()>& action) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    action();
  } catch (...) {
    _exit(2);
  }
  _exit(::testing::Test::HasFailure() ? 1 : 0);
}

int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST_F(HexagonStandIn, AHungDspEndsWithAKilledHost) {
  const RandomGraph g = layer();
  Executor executor(
      compile_for_dsp(g, stand_in("head -c 1 >/dev/null; touch asked; exec sleep 600")));
  const pid_t host = in_fork([&] { g.run(executor); });
  ASSERT_GT(host, 0);
  EXPECT_TRUE(eventually([&] { return std::filesystem::exists(folder_ / "asked"); }));
  kill(host, SIGKILL);
  EXPECT_TRUE(WIFSIGNALED(status_of(host)));
  EXPECT_TRUE(eventually([&] { return state_of(dsp()) == '-' || state_of(dsp()) == 'Z'; }));
}

TEST_F(HexagonStandIn, TheChildOfAForkHasItsOwnDspAndLeavesItsParents) {
  const RandomGraph g = layer();
  std::optional<Executor> executor(compile_for_dsp(g, working()));
  g.run(*executor);
  kill(dsp(), SIGSTOP);  // So it cannot be the one that answers.
  const auto run_and_free = [&] {
    expect_runs(g, *executor);
    executor.reset();
  };
  EXPECT_EQ(status_of(in_fork(run_and_free)), 0);
  EXPECT_EQ(status_of(in_fork([&] { executor.reset(); })), 0);
  kill(dsp(), SIGCONT);
  expect_runs(g, *executor);
}

TEST_F(HexagonStandIn, AForkDuringAnotherThreadsRunDoesNotWaitForIt) {
  const RandomGraph g = layer();
  const auto program = compile_for_dsp(g, hanging());
  Executor stuck(program);
  Executor other(program);
  std::future<void> running = start(g, stuck);
  dsp();
  EXPECT_EQ(status_of(in_fork([&] { expect_runs(g, other); })), 0);
  expect_cancels(running, stuck);
}

}  // namespace
}  // namespace veery::testing
