// A session that Python threads can share: its users take turns, and none waits with the GIL held.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "arrays.h"
#include "veery/session.h"

namespace veery::python {

// A mutex that refuses the thread that holds it, as when a custom operator calls its own network.
class Turn {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
  std::atomic<std::thread::id> holder_;
};

class Network {
 public:
  explicit Network(const Program& program);

  // Shares this one's variables, and so its turns.
  Network signature(const std::string& key) const;
  // Shares only the weights, so the two can run at the same time.
  Network clone() const;

  nb::object call(const nb::args& positional, const nb::kwargs& named);
  std::vector<StepProfile> profile(const nb::args& positional, const nb::kwargs& named);

  const Program& program() const { return program_; }
  // Hold it while using the session, except for inputs() and outputs(), which never change.
  [[nodiscard]] std::unique_lock<Turn> take_turn() const;
  Session& session() { return session_; }

 private:
  Network(const Network& parent, const std::string& key);

  size_t position_of(std::string_view name) const;
  std::vector<InputArray> gather(const nb::args& positional, const nb::kwargs& named) const;
  void set_inputs(const std::vector<InputArray>& values);

  Program program_;
  Session session_;
  std::shared_ptr<Turn> turn_;
  std::optional<std::string> key_;
};

}  // namespace veery::python
