// A session that Python threads can share: its users take turns, and none waits with the GIL held.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "arrays.h"
#include "veery/session.h"

namespace veery::python {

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
  [[nodiscard]] std::unique_lock<std::mutex> take_turn() const;
  Session& session() { return session_; }

 private:
  Network(const Network& parent, const std::string& key);

  size_t position_of(std::string_view name) const;
  std::vector<InputArray> gather(const nb::args& positional, const nb::kwargs& named) const;
  void set_inputs(const std::vector<InputArray>& values);

  Program program_;
  Session session_;
  std::shared_ptr<std::mutex> turn_;
  std::optional<std::string> key_;
};

}  // namespace veery::python
