// Binds the choice of backends, and the reports of what can run, and did run, where.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "custom.h"
#include "veery/error.h"
#include "veery/profile.h"

namespace veery::python {
namespace {

using namespace nb::literals;

// An index in the main graph, or a subgraph and an index in it.
using OperatorKey = std::variant<int, std::pair<int, int>>;
using Hints = std::map<OperatorKey, std::string>;
using Paths = std::vector<std::filesystem::path>;

Precision precision_named(const std::string& name) {
  if (name == "exact") return Precision::exact;
  if (name == "bfloat16") return Precision::bfloat16;
  if (name == "float16") return Precision::float16;
  throw Error(ErrorKind::invalid_argument,
              "the precision must be 'exact', 'bfloat16' or 'float16', not '" + name + "'");
}

std::map<std::string, CustomOperator> custom_operators_of(const nb::dict& functions) {
  std::map<std::string, CustomOperator> operators;
  for (const auto& [name, function] : functions) {
    if (!nb::isinstance<nb::str>(name) || !nb::isinstance<nb::callable>(function)) {
      throw Error(ErrorKind::invalid_argument,
                  nb::str("custom_operators maps names to functions, not {!r} to {!r}")
                      .format(name, function)
                      .c_str());
    }
    operators[nb::cast<std::string>(name)] = custom_operator(nb::borrow<nb::callable>(function));
  }
  return operators;
}

Limits limits_of(nb::handle given) {
  if (given.is_none()) return {};
  const auto read = [&](const char* name) -> std::optional<uint64_t> {
    const nb::object field = given.attr(name);
    if (field.is_none()) return std::nullopt;
    double value = 0;
    if (!nb::try_cast(field, value) || !(value >= 0)) {
      throw Error(
          ErrorKind::invalid_argument,
          nb::str("{} must be a number of 0 or more, not {!r}").format(name, field).c_str());
    }
    return value < 0x1p64 ? static_cast<uint64_t>(value) : UINT64_MAX;
  };
  return {read("max_memory"), read("max_operations"), read("max_loop_rounds"),
          read("max_subgraph_depth")};
}

void construct_options(Options* self, std::vector<std::string> backends, int threads,
                       bool keep_all_tensors, const nb::dict& custom_operators,
                       const std::string& precision, const Hints& hints, bool strict,
                       bool allow_import, Paths plugins, nb::handle limits) {
  Options options{.backends = std::move(backends),
                  .threads = threads,
                  .keep_all_tensors = keep_all_tensors,
                  .custom_operators = custom_operators_of(custom_operators),
                  .precision = precision_named(precision),
                  .strict = strict,
                  .allow_import = allow_import,
                  .plugins = std::move(plugins),
                  .keep_all_tensors_name = "experimental_preserve_all_tensors",
                  .limits = limits_of(limits)};
  for (const auto& [key, backend] : hints) {
    const auto [subgraph, index] =
        key.index() == 0 ? std::pair(0, std::get<0>(key)) : std::get<1>(key);
    options.hints.push_back({subgraph, index, backend});
  }
  new (self) Options(std::move(options));
}

// For each backend, None where it says yes, or else its reason.
template <class Entry>
nb::dict reasons(const std::vector<Entry>& entries, std::string Entry::*name,
                 std::optional<std::string> Entry::*reason) {
  nb::dict result;
  for (const Entry& entry : entries) {
    const std::optional<std::string>& text = entry.*reason;
    result[to_text(entry.*name)] = text ? nb::object(to_text(*text)) : nb::none();
  }
  return result;
}

nb::object transfer_of(const StepProfile& step) {
  if (step.transfer == Transfer::none) return nb::none();
  return nb::str(step.transfer == Transfer::import ? "import" : "copy");
}

void bind_reports(nb::module_& module) {
  show_fields(nb::class_<Placement>(module, "Placement", "Where one of the model's operators runs.")
                  .def_ro("subgraph", &Placement::subgraph)
                  .def_ro("index", &Placement::index)
                  .def_prop_ro("name", text_of(&Placement::name))
                  .def_ro("backend", &Placement::backend)
                  .def_prop_ro("reason", text_of(&Placement::reason)),
              {"subgraph", "index", "name", "backend", "reason"});
  show_fields(nb::class_<Support>(module, "Support", "Which backends would take an operator.")
                  .def_ro("subgraph", &Support::subgraph)
                  .def_ro("index", &Support::index)
                  .def_prop_ro("name", text_of(&Support::name))
                  .def_ro("runs", &Support::runs)
                  .def_prop_ro("refusals",
                               [](const Support& support) {
                                 return reasons(support.answers, &Support::Answer::backend,
                                                &Support::Answer::refusal);
                               }),
              {"subgraph", "index", "name", "runs", "refusals"});
  show_fields(nb::class_<StepProfile>(module, "StepProfile", "One step of a run, and its time.")
                  .def_ro("backend", &StepProfile::backend)
                  .def_prop_ro("kernel", text_of(&StepProfile::kernel))
                  .def_prop_ro("operators",
                               [](const StepProfile& step) { return to_texts(step.operators); })
                  .def_ro("multiply_adds", &StepProfile::multiply_adds)
                  .def_ro("seconds", &StepProfile::seconds)
                  .def_prop_ro("transfer", &transfer_of),
              {"backend", "kernel", "operators", "multiply_adds", "seconds", "transfer"});
}

}  // namespace

void bind_placement(nb::module_& module) {
  bind_reports(module);
  nb::class_<Options>(module, "Options")
      .def("__init__", &construct_options, nb::kw_only(), "backends"_a = nb::tuple(),
           "threads"_a = 1, "keep_all_tensors"_a = false, "custom_operators"_a = nb::dict(),
           "precision"_a = "exact", "hints"_a = nb::dict(), "strict"_a = false,
           "allow_import"_a = true, "plugins"_a = nb::tuple(), "limits"_a.none() = nb::none());
  module.def("support", &Program::support, nb::call_guard<nb::gil_scoped_release>());
  module.def("list_backends", [](const Options& options) {
    return reasons(list_backends(options), &BackendStatus::name, &BackendStatus::absence);
  });
}

}  // namespace veery::python
