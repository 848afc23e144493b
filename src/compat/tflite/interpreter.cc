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
  const auto open = [this]() -> veery::Session& { return session(); };
  main_ = &subgraphs_.try_emplace(0, model_, whole, reporter_, open).first->second;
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
  const auto open = [this, key = signature.key]() -> veery::Session& {
    return signature_sessions_.emplace_back(session().signature(key));
  };
  return subgraphs_.try_emplace(signature.subgraph, model_, signature, reporter_, open)
      .first->second;
}

veery::Session& TfLiteInterpreter::session() {
  if (session_) return *session_;
  veery::Options options{.threads = threads_};
  options.prefer_own_operators = true;
  options.keep_all_tensors_name = "TfLiteInterpreterGetTensor before the run";
  for (const auto& [name, op] : operators_) {
    options.custom_operators[name] = veery::compat::to_custom_operator(op, reporter_, threads_);
  }
  to_cancel_ = &session_.emplace(veery::Program(model_, options));
  return *session_;
}

void TfLiteInterpreter::apply(const TfLiteDelegate* delegate) {
  const std::optional<int> threads = veery::compat::xnnpack_threads(delegate);
  if (!threads)
    refuse("Veery cannot use this delegate; without it, the model runs on the processor");
  if (session_ && *threads > threads_) {
    refuse("the number of threads cannot change once tensors are allocated");
  }
  threads_ = std::max(threads_, *threads);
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
