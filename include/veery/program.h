// A model compiled for backends, with its packed weights. Any number of threads may share one.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "veery/custom_operator.h"
#include "veery/model.h"
#include "veery/precision.h"

namespace veery {
class Executable;
}

#pragma GCC visibility push(default)
namespace veery {

struct Options {
  // In order of preference. Empty means VEERY_BACKENDS, or else "cpu". Whatever none of them
  // takes runs on "reference".
  std::vector<std::string> backends{};
  int threads = 1;                // Per session.
  bool keep_all_tensors = false;  // Lets Session::tensor read intermediates; turns fusion off.
  // By the name in the file. Those that the model does not use are ignored.
  std::map<std::string, CustomOperator> custom_operators{};
  Precision precision = Precision::exact;
};

// Where one of the model's operators runs.
struct Placement {
  int subgraph = 0;
  int index = 0;
  std::string name;     // As the file has it: "CONV_2D".
  std::string backend;  // "none" if it is computed before the run or its result is unused.
  std::string reason;   // Why the preferred backends refused it; empty if the first took it.
};

class Program {
 public:
  // Throws one error that lists all operators that cannot run.
  explicit Program(const Model& model, const Options& options = {});

  const Model& model() const { return model_; }
  std::vector<Placement> placements() const;

 private:
  friend class Session;
  Model model_;
  std::shared_ptr<const Executable> executable_;
};

std::string_view version();
// The instruction set that the CPU backend uses here, such as "avx2"; "none" below the baseline.
std::string_view cpu_tier();

}  // namespace veery
#pragma GCC visibility pop
