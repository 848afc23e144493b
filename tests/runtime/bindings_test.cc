#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <numeric>

#include "runtime/address_sanitizer.h"
#include "support/test_backend.h"

namespace veery::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;

// A page of memory, and after it one that faults.
class GuardedPage {
 public:
  GuardedPage() : start_(mmap(nullptr, 2 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    allow(PROT_READ | PROT_WRITE);
  }
  GuardedPage(const GuardedPage&) = delete;
  GuardedPage& operator=(const GuardedPage&) = delete;
  ~GuardedPage() { munmap(start_, 2 * size_); }

  void allow(int access) { ASSERT_EQ(mprotect(start_, size_, access), 0); }
  std::span<float> floats() const { return {static_cast<float*>(start_), size_ / sizeof(float)}; }

 private:
  size_t size_ = sysconf(_SC_PAGESIZE);
  void* start_;
};

// Room for a few numbers, and for what kernels read after them.
struct Memory {
  std::array<float, 32> values{};

  void bind_input(Session& session, size_t position, int64_t count) {
    session.bind_input(position, {&kReal, {count}, values.data()}, sizeof(values));
  }
  void bind_output(Session& session, size_t position) {
    session.bind_output(position, std::as_writable_bytes(std::span(values)));
  }
  Floats first(int count) const { return {values.begin(), values.begin() + count}; }
};

// Gives -x and -x * x, so that x is read after the first output is written.
Program negation_and_square() {
  GraphBuilder g;
  const auto x = g.input("x", kReal, {2});
  const auto negated = g.unary(UnaryOp::neg, x);
  return Program(g.build({negated, g.binary(BinaryOp::mul, negated, x)}));
}

TEST(Bindings, UseTheCallersMemoryInPlace) {
  Session session(negation_and_square());
  const void* own_input = session.input(0).data;
  Memory in{{1, 2}};
  Memory out{{0, 0, 7}};
  in.bind_input(session, 0, 2);
  out.bind_output(session, 0);
  EXPECT_THAT(transfers(session), ElementsAre("import input 0", "import output 0"));
  EXPECT_EQ(session.output(0).data, out.values.data());
  EXPECT_EQ(session.input(0).data, in.values.data());
  EXPECT_THAT(out.first(3), ElementsAre(-1, -2, 7));
  in.values[0] = 5;
  session.run();
  EXPECT_THAT(out.first(2), ElementsAre(-5, -2));

  session.unbind();
  EXPECT_EQ(session.input(0).data, own_input);
  EXPECT_THAT(run(session, {{3, 4}}), ElementsAre(-3, -4));
  EXPECT_THAT(in.first(2), ElementsAre(5, 2));
  EXPECT_THAT(out.first(2), ElementsAre(-5, -2));
}

TEST(Bindings, NeverTouchWhatLiesBeyondThePage) {
  Session session(negation_and_square());
  for (int gap = 0; gap <= 17; ++gap) {
    GuardedPage in;
    GuardedPage out;
    const std::span x = in.floats().last(5 + gap).first(5);
    const std::span y = out.floats().last(5 + gap).first(5);
    std::iota(x.begin(), x.end(), 1.0F);
    in.allow(PROT_READ);
    session.bind_input(0, {&kReal, {5}, x.data()});
    session.bind_output(0, std::as_writable_bytes(y));
    const std::vector<std::string> seen = transfers(session);
    EXPECT_THAT(y, ElementsAre(-1, -2, -3, -4, -5));
    EXPECT_THAT(out.floats().last(gap), Each(0));
    if (!kAddressSanitizer && gap >= 16) {
      EXPECT_THAT(seen, ElementsAre("import input 0", "import output 0"));
      continue;
    }
    EXPECT_THAT(seen, ElementsAre("copy input 0: the 64 bytes after it may not be readable",
                                  "copy output 0: the 64 bytes after it may not be readable"));
  }
}

TEST(Bindings, CopyMemoryThatIsNotAligned) {
  Session session(negation_and_square());
  alignas(float) std::array<std::byte, 128> memory{};
  const std::array<float, 2> x{1, 2};
  std::memcpy(&memory[1], x.data(), sizeof(x));
  session.bind_input(0, {&kReal, {2}, &memory[1]}, 127);
  EXPECT_THAT(transfers(session), ElementsAre("copy input 0: it is not aligned to its elements"));
  EXPECT_THAT(real_values(session.output(0)), ElementsAre(-1, -2));
}

TEST(Bindings, AnOutputMayReplaceTheInput) {
  Session session(negation_and_square());
  Memory both{{2, 3}};
  both.bind_output(session, 0);
  session.run();
  both.values = {2, 3};
  both.bind_input(session, 0, 2);
  EXPECT_THAT(transfers(session),
              ElementsAre("import input 0", "copy output 0: it overlaps other bound memory"));
  EXPECT_THAT(both.first(2), ElementsAre(-2, -3));
  EXPECT_THAT(real_values(session.output(1)), ElementsAre(-4, -9));
}

TEST(Bindings, TheSessionsOwnOutputMayBeFedBack) {
  Session session(negation_and_square());
  run(session, {{2, 3}});
  session.bind_input(0, session.output(0));
  EXPECT_THAT(transfers(session), ElementsAre("copy input 0: it is the session's memory"));
  EXPECT_THAT(real_values(session.output(1)), ElementsAre(-4, -9));
}

TEST(Bindings, ServeOutputsThatNoStepWritesInPlace) {
  GraphBuilder g;
  const auto x = g.input("x", kReal, {2});
  const auto y = g.unary(UnaryOp::neg, x);
  Session session(
      Program(g.build({y, x, g.constant(kReal, {2}, {8, 9}), y, g.reshape(x, {1, 2})})));
  Memory in{{1, 2}};
  std::array<Memory, 5> out;
  in.bind_input(session, 0, 2);
  for (size_t i = 0; i < out.size(); ++i) out[i].bind_output(session, i);
  EXPECT_THAT(transfers(session),
              ElementsAre("copy input 0: it is also an output", "import output 0",
                          "copy output 1: it is also an input", "copy output 2: it is a constant",
                          "copy output 3: another output is the same tensor", "import output 4"));
  const std::array<Floats, 5> expected{{{-1, -2}, {1, 2}, {8, 9}, {-1, -2}, {1, 2}}};
  for (size_t i = 0; i < out.size(); ++i)
    EXPECT_THAT(out[i].first(2), ElementsAreArray(expected[i]));
}

TEST(Bindings, SayWhenAnOutputDoesNotFit) {
  GraphBuilder g;
  const auto x = g.input("x", kReal, {3});
  Session session(Program(g.build({g.where(x), g.unary(UnaryOp::neg, x)})));
  std::array<int64_t, 3> positions{-1, -1, -1};
  Memory negated;
  session.bind_output(0, std::as_writable_bytes(std::span(positions).first(2)));
  negated.bind_output(session, 1);
  EXPECT_THAT(
      [&] {
        run(session, {{1, 2, 3}});
      },
      fails(ErrorKind::output_too_small,
            "output 0 of shape [3, 1] needs 24 bytes, but its memory has 16"));
  EXPECT_THAT(real_values(session.output(0)), ElementsAre(0, 1, 2));
  EXPECT_THAT(negated.first(3), ElementsAre(-1, -2, -3));
  run(session, {{0, 0, 3}});
  EXPECT_THAT(positions, ElementsAre(2, -1, -1));
}

TEST(Bindings, FollowChangesOfShape) {
  Session session(negation_and_square());
  Floats large(40, 1);
  Memory in{{1, 2, 3}};
  Memory out;
  out.bind_output(session, 0);
  session.bind_input(0, {&kReal, {40}, large.data()});
  EXPECT_THAT([&] { session.run(); }, fails(ErrorKind::output_too_small, "[40]"));
  EXPECT_THAT(out.values, Each(0));
  in.bind_input(session, 0, 3);
  EXPECT_THAT(transfers(session), ElementsAre("import input 0", "import output 0"));
  EXPECT_THAT(out.first(3), ElementsAre(-1, -2, -3));
  session.set_input(0, {&kReal, {3}, large.data()});
  EXPECT_THAT(transfers(session), ElementsAre("import output 0"));
  in.bind_input(session, 0, 3);
  session.resize_input(0, {2});
  EXPECT_THAT(in.first(3), ElementsAre(1, 2, 3));
  session.bind_input(0, {&kReal, {0}, nullptr});
  session.run();
  EXPECT_EQ(session.output(0).element_count(), 0);
}

TEST(Bindings, RefuseWhatCannotBeRight) {
  Session session(negation_and_square());
  std::array<float, 2> x{};
  const TensorType integer{DType::int32};
  const auto binding = [&](const TensorView& value, size_t capacity = 0) {
    return [&session, value, capacity] { session.bind_input(0, value, capacity); };
  };
  EXPECT_THAT(binding({&integer, {2}, x.data()}),
              fails(ErrorKind::invalid_argument, "must be float32"));
  EXPECT_THAT(binding({&kReal, {2}, nullptr}), fails(ErrorKind::invalid_argument, "null address"));
  EXPECT_THAT(binding({&kReal, {-2}, x.data()}),
              fails(ErrorKind::invalid_argument, "cannot have shape"));
  EXPECT_THAT(binding({&kReal, {3}, x.data()}, 8),
              fails(ErrorKind::invalid_argument, "needs 12 bytes"));
  EXPECT_THAT([&] { session.bind_output(2, {}); },
              fails(ErrorKind::invalid_argument, "no output 2"));
  EXPECT_THAT(run(session, {{3, 4}}), ElementsAre(-3, -4));
}

}  // namespace
}  // namespace veery::testing
