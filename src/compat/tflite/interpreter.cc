#include "interpreter.h"

using veery::compat::refuse;
using veery::compat::Subgraph;

TfLiteInterpreter::TfLiteInterpreter(veery::Model model, const TfLiteInterpreterOptions& options)
    : model_(std::move(model)),
      reporter_(options.reporter),
      cancellable_(options.cancellable),
      threads_(std::max(options.threads, 1)) {
  for (const TfLiteDelegate* delegate : options.delegates) apply(delegate);
  for (const TfLiteOperator& op : options.registrations) add_operator(op);
  for (const TfLiteOperator* op : options.operators) add_operator(*op);
  if (options.use_nnapi) reporter_.report("NNAPI is not used; the model runs on Veery's backends");
  for (const auto& input : model_.inputs()) input_indices_.push_back(input.index);
  for (const auto& output : model_.outputs()) output_indices_.push_back(output.index);
  const veery::Signature whole{.inputs = model_.inputs(), .outputs = model_.outputs()};
  main_ = &subgraphs_.try_emplace(0, model_, whole, reporter_, host(nullptr)).first->second;
  read_weights();
}

void TfLiteInterpreter::read_weights() {
  try {
    program();
  } catch (const veery::Error&) {
    // LiteRT creates an interpreter for a model that it cannot run. The first use reports this.
  }
}

void TfLiteInterpreter::add_operator(const TfLiteOperator& op) {
  if (op.code != kTfLiteBuiltinCustom) {
    return reporter_.report("the registration for builtin operator " + std::to_string(op.code) +
                            " is not used; Veery computes all builtin operators itself");
  }
  const auto earlier = operators_.find(op.name);
  if (earlier != operators_.end() && earlier->second.version != op.version) {
    refuse("custom operator '" + op.name +
           "' has a registration for each of several versions; Veery takes one for all");
  }
  operators_.insert_or_assign(op.name, op);
}

Subgraph& TfLiteInterpreter::subgraph(const veery::Signature& signature) {
  return subgraphs_
      .try_emplace(signature.subgraph, model_, signature, reporter_, host(&signature.key))
      .first->second;
}

Subgraph::Host TfLiteInterpreter::host(const std::string* key) {
  return {.open = [this, key]() -> veery::Session& {
            if (key == nullptr) return session();
            return signature_sessions_.emplace_back(session().signature(*key));
          },
          .rehearse = [this, key](const auto& inputs) { return rehearse(key, inputs); }};
}

// LiteRT prepares custom operators on allocation, so clients expect the outputs' sizes and
// addresses then. A session learns them only by running, so one that is then thrown away runs on
// zeros.
std::vector<veery::Shape> TfLiteInterpreter::rehearse(const std::string* key,
                                                      const std::vector<veery::Shape>& inputs) {
  const auto is_clients = [&](const veery::Placement& placement) {
    return placement.backend == "reference" && operators_.contains(placement.name);
  };
  if (operators_.empty() || std::ranges::none_of(program_->placements(), is_clients)) return {};
  veery::Session trial(*program_);
  if (key != nullptr) trial = trial.signature(*key);
  trial.set_loop_timeout(std::chrono::nanoseconds(0));
  std::vector<veery::Shape> outputs;
  rehearsing_ = true;
  try {
    for (size_t i = 0; i < inputs.size(); ++i) trial.resize_input(i, inputs[i]);
    trial.run();
    for (size_t i = 0; i < trial.outputs().size(); ++i) outputs.push_back(trial.output(i).shape);
  } catch (const std::exception&) {
    outputs.clear();  // The zeros may be to blame. If not, the first real run reports the cause.
  }
  rehearsing_ = false;
  return outputs;
}

veery::Session& TfLiteInterpreter::session() {
  if (!session_) to_cancel_ = &session_.emplace(program());
  return *session_;
}

const veery::Program& TfLiteInterpreter::program() {
  if (program_) return *program_;
  veery::Options options{.threads = threads_};
  options.prefer_own_operators = true;
  options.keep_all_tensors_name = "TfLiteInterpreterGetTensor before the run";
  for (const auto& [name, op] : operators_) {
    options.custom_operators[name] =
        veery::compat::to_custom_operator(op, reporter_, threads_, rehearsing_);
  }
  return program_.emplace(model_, options);
}

void TfLiteInterpreter::apply(const TfLiteDelegate* delegate) {
  const std::optional<int> threads = veery::compat::xnnpack_threads(delegate);
  if (!threads)
    refuse("Veery cannot use this delegate; without it, the model runs on the processor");
  if (*threads <= threads_) return;
  if (session_) refuse("the number of threads cannot change once tensors are allocated");
  threads_ = *threads;
  if (!program_) return;
  program_.reset();
  read_weights();
}

void TfLiteInterpreter::reset_variables() {
  if (session_) session_->reset_variable_tensors();
}

void TfLiteInterpreter::cancel() const {
  if (!cancellable_)
    refuse("to cancel a run, first call TfLiteInterpreterOptionsEnableCancellation");
  if (const veery::Session* session = to_cancel_) session->cancel();
}

int veery::compat::index_at(const std::vector<int>& indices, int position, const char* role) {
  if (position < 0 || position >= std::ssize(indices)) {
    refuse("there is no " + std::string(role) + " " + std::to_string(position) +
           ": the model has " + std::to_string(indices.size()));
  }
  return indices[position];
}
