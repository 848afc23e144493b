// A model compiled for backends, with its packed weights. Any number of threads may share one.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "veery/custom_operator.h"
#include "veery/limits.h"
#include "veery/model.h"
#include "veery/precision.h"

namespace veery {
class Executable;
struct ChosenBackends;
}  // namespace veery

#pragma GCC visibility push(default)
namespace veery {

// Asks one backend first for one operator. The backend need not be among the preferred ones.
struct Hint {
  int subgraph = 0;
  int index = 0;  // As in Placement.
  std::string backend{};
};

struct Options {
  // In order of preference. Empty means VEERY_BACKENDS, or else the plugins and then "cpu".
  // Whatever none of them takes runs on "reference".
  std::vector<std::string> backends{};
  int threads = 1;                // Per session. No more are used than the process has cores.
  bool keep_all_tensors = false;  // Every run keeps every tensor; turns fusion off.
  // By the name in the file. Those that the model does not use are ignored.
  std::map<std::string, CustomOperator> custom_operators{};
  Precision precision = Precision::exact;
  std::vector<Hint> hints{};
  // Refuses the model unless each operator runs on its hinted backend or, with no hint, on one of
  // `backends`. A backend that is absent or fails to compile is then an error too.
  bool strict = false;
  // If false, tensors are copied between backends, and to and from memory that the caller binds.
  bool allow_import = true;
  // Shared libraries that each hold a backend (veery/plugin.h). Loading one runs its code.
  std::vector<std::filesystem::path> plugins{};
  // What the user's interface calls keep_all_tensors, for messages.
  std::string keep_all_tensors_name = "keep_all_tensors";
  // A function in `custom_operators` for one that Veery computes itself is left unused, not
  // refused.
  bool prefer_own_operators = false;
  Limits limits{};
};

// Where one of the model's operators runs.
struct Placement {
  int subgraph = 0;
  int index = 0;
  std::string name;     // As the file has it: "CONV_2D".
  std::string backend;  // "none" if it is computed before the run or its result is unused.
  std::string reason;   // Why the preferred backends refused it; empty if the first took it.
};

// Which backends would take one of the model's operators.
struct Support {
  struct Answer {
    std::string backend;
    std::optional<std::string> refusal;  // Nothing if it takes the operator.
  };
  int subgraph = 0;
  int index = 0;
  std::string name;
  bool runs = true;             // False where Placement says "none"; then no backend refuses it.
  std::vector<Answer> answers;  // The preferred backends, "reference", then any others named.
};

struct BackendStatus {
  std::string name;
  std::optional<std::string> absence;  // Why it cannot be used here; nothing if it can.
};

// The built-in backends, then those of `options.plugins`.
std::vector<BackendStatus> list_backends(const Options& options = {});

class Program {
 public:
  // Throws one error that lists all operators that cannot run.
  explicit Program(const Model& model, const Options& options = {});
  Program(const Model& model, ChosenBackends&& chosen);  // Internal, like its argument.

  // Asks each backend about each operator, without reading weights or compiling. It also answers
  // for a model that the constructor refuses.
  static std::vector<Support> support(const Model& model, const Options& options = {});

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
