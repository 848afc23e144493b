// What veery.load gives: a session that is called with arrays, from any number of threads.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "arrays.h"
#include "turn.h"
#include "veery/session.h"

namespace veery::python {

class Network {
 public:
  // With `real_values`, quantized tensors cross as float32. `load(model, signature=key)` makes
  // the same network again.
  Network(const Program& program, bool real_values, nb::object load);

  // Shares this one's variables, and so its turns.
  Network signature(const std::string& key) const;
  // Shares only the weights, so the two can run at the same time.
  Network clone() const;

  nb::object call(const nb::args& positional, const nb::kwargs& named);
  std::vector<StepProfile> profile(const nb::args& positional, const nb::kwargs& named);
  nb::list output_shapes(const std::vector<std::vector<int64_t>>& input_shapes);
  nb::object labels();
  nb::tuple reduce() const;

  const Program& program() const { return program_; }
  // Hold it while using the session, except for inputs() and outputs(), which never change.
  [[nodiscard]] std::unique_lock<Turn> take_turn() const { return std::unique_lock(*turn_); }
  Session& session() { return session_; }

 private:
  Network(const Network& parent, const std::string& key);

  size_t position_of(std::string_view name) const;
  std::vector<InputArray> gather(const nb::args& positional, const nb::kwargs& named) const;
  void set_inputs(const std::vector<InputArray>& values);
  nb::object output(size_t position);

  Program program_;
  Session session_;
  std::shared_ptr<Turn> turn_;
  std::optional<std::string> key_;
  bool real_values_;
  nb::object load_;
  nb::object labels_;  // Read on first use.
};

// Ends a session's bindings with its scope, before the arrays behind them can go.
class Unbinding {
 public:
  explicit Unbinding(Session& session) : session_(session) {}
  Unbinding(const Unbinding&) = delete;
  Unbinding& operator=(const Unbinding&) = delete;
  ~Unbinding() { session_.unbind(); }

 private:
  Session& session_;
};

// Makes `Network.bind`.
void bind_bound_arrays(nb::module_& module, nb::class_<Network>& network);

}  // namespace veery::python
