// A program's backends, and the order in which each operator asks them.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "runtime/backend.h"
#include "veery/program.h"

namespace veery {

using Backends = std::vector<std::unique_ptr<const Backend>>;

class BackendChoice {
 public:
  // `preferred` is in order, and its last one takes every node. Only hints reach the `others`.
  BackendChoice(Backends preferred, Backends others, const Options& options);

  const Backends& all() const { return all_; }
  const Backend& fallback() const { return *preferred_.back(); }
  bool allows_import() const { return allows_import_; }
  // Ends with one that takes every node.
  std::span<const Backend* const> candidates(int subgraph, int origin) const;
  // Whether the caller named that backend for the operator, as strict mode demands.
  bool was_asked_for(const Placement& placement) const;

 private:
  Backends all_;
  std::vector<const Backend*> preferred_;
  std::map<std::pair<int, int>, std::vector<const Backend*>> hinted_;
  bool fallback_is_listed_;
  bool allows_import_;
};

// Throws unless each hint names one of the module's operators.
void check_hints(const Module& module, std::span<const Hint> hints);

}  // namespace veery
