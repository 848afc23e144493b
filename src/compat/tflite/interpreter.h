// What the handles of the C interface point to.
#pragma once

#include <atomic>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "custom_node.h"
#include "reporter.h"
#include "subgraph.h"
#include "veery/session.h"

struct TfLiteModel {
  veery::Model model;
};

struct TfLiteInterpreterOptions {
  int threads = 1;
  veery::compat::Reporter reporter;
  std::vector<const TfLiteDelegate*> delegates;
  std::vector<TfLiteOperator> registrations;
  std::vector<const TfLiteOperator*> operators;  // Their functions may be set after they are added.
  bool cancellable = false;
  bool use_nnapi = false;
};

struct TfLiteInterpreter {
 public:
  TfLiteInterpreter(veery::Model model, const TfLiteInterpreterOptions& options);

  const veery::Model& model() const { return model_; }
  const veery::compat::Reporter& reporter() const { return reporter_; }
  const std::vector<int>& input_indices() const { return input_indices_; }
  const std::vector<int>& output_indices() const { return output_indices_; }
  // The C functions that change an interpreter often take it as const.
  veery::compat::Subgraph& main() const { return *main_; }
  veery::compat::Subgraph& subgraph(const veery::Signature& signature);

  void apply(const TfLiteDelegate* delegate);
  void reset_variables();
  void cancel() const;

 private:
  void add_operator(const TfLiteOperator& op);
  void read_weights();  // From now on, runs do not need the model's file.
  const veery::Program& program();
  veery::Session& session();
  // `key` is the signature's, or null for the main graph.
  veery::compat::Subgraph::Host host(const std::string* key);
  std::vector<veery::Shape> rehearse(const std::string* key,
                                     const std::vector<veery::Shape>& inputs);

  const veery::Model model_;
  const veery::compat::Reporter reporter_;
  const bool cancellable_;
  int threads_;
  std::map<std::string, TfLiteOperator> operators_;
  std::vector<int> input_indices_, output_indices_;
  bool rehearsing_ = false;
  std::optional<veery::Program> program_;
  std::optional<veery::Session> session_;
  std::list<veery::Session> signature_sessions_;
  std::atomic<const veery::Session*> to_cancel_ = nullptr;
  std::map<int, veery::compat::Subgraph> subgraphs_;
  veery::compat::Subgraph* main_ = nullptr;
};

namespace veery::compat {

// The threads that a delegate from TfLiteXNNPackDelegateCreate asks for; nothing for any other.
std::optional<int> xnnpack_threads(const TfLiteDelegate* delegate);
// The tensor index at a position in one of an interpreter's lists. `role` is "input" or "output".
int index_at(const std::vector<int>& indices, int position, const char* role);

}  // namespace veery::compat
