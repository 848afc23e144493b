#include "custom_node.h"

#include <map>
#include <memory>
#include <new>
#include <numeric>
#include <vector>

#include "tensors.h"

namespace veery::compat {
namespace {

// One node in one session, with a context of its own. The tensors there are the node's inputs, then
// its outputs, then those that the operator adds.
class CustomNode {
 public:
  CustomNode(TfLiteOperator op, const Reporter& reporter, int threads, const CustomCall& call);
  CustomNode(const CustomNode&) = delete;
  ~CustomNode();

  void rehearse(CustomCall& call);
  void run(CustomCall& call);
  const Reporter& reporter() const { return reporter_; }

 private:
  static CustomNode& of(const TfLiteContext* context) {
    return *static_cast<CustomNode*>(context->impl_);
  }
  void fill_context(int threads);
  int add_tensors(int count);
  void resize(TfLiteTensor& tensor, const Shape& shape) const;
  bool show_inputs(std::span<const TensorView> inputs);
  void prepare();
  void call_function(const char* name, const decltype(TfLiteOperator::invoke)& function);
  TfLiteTensor& output(size_t position) { return tensors_[input_count_ + position]; }

  const TfLiteOperator op_;
  const Reporter reporter_;
  const std::string options_;
  const size_t input_count_;
  const std::vector<TensorInfo> outputs_;
  std::vector<CTensor> tensors_;
  std::map<size_t, Tensor> added_memory_;
  std::map<int, TfLiteExternalContext*> external_contexts_;
  TfLiteContext context_{};
  TfLiteNode node_{};
  TfLiteRegistration registration_{};
  TfLiteIntArray* plan_ = nullptr;
  std::vector<void*> given_memory_;  // By output: the session's, if the output was put there.
  bool prepared_ = false;
};

CustomNode::CustomNode(TfLiteOperator op, const Reporter& reporter, int threads,
                       const CustomCall& call)
    : op_(std::move(op)),
      reporter_(reporter),
      options_(reinterpret_cast<const char*>(call.options().data()), call.options().size()),
      input_count_(call.inputs().size()),
      outputs_(call.outputs().begin(), call.outputs().end()),
      given_memory_(outputs_.size()) {
  node_.inputs = create_int_array(static_cast<int>(input_count_));
  for (const TensorView& input : call.inputs()) {
    const int index = static_cast<int>(tensors_.size());
    node_.inputs->data[index] = input.type != nullptr ? index : kTfLiteOptionalTensor;
    tensors_.push_back(input.type != nullptr ? CTensor({.type = *input.type}) : CTensor());
    tensors_.back().name = "";
  }
  node_.outputs = create_int_array(static_cast<int>(outputs_.size()));
  std::iota(node_.outputs->data, node_.outputs->data + outputs_.size(), input_count_);
  for (const TensorInfo& info : outputs_) tensors_.emplace_back(info);
  node_.intermediates = create_int_array(0);
  node_.temporaries = create_int_array(0);
  node_.custom_initial_data = options_.empty() ? nullptr : options_.data();
  node_.custom_initial_data_size = static_cast<int>(options_.size());
  plan_ = create_int_array(1);
  plan_->data[0] = 0;
  registration_ = {
      .builtin_code = op_.code, .custom_name = op_.name.c_str(), .version = op_.version};
  fill_context(threads);
  if (!op_.init) return;
  node_.user_data =
      op_.init(&context_, static_cast<const char*>(node_.custom_initial_data), options_.size());
}

CustomNode::~CustomNode() {
  if (op_.free && node_.user_data != nullptr) op_.free(&context_, node_.user_data);
  for (auto* array : {node_.inputs, node_.outputs, node_.intermediates, node_.temporaries, plan_}) {
    TfLiteIntArrayFree(array);
  }
}

void report_error(TfLiteContext* context, const char* format, ...) {
  va_list args;
  va_start(args, format);
  reporter_of(*context).report(format, args);
  va_end(args);
}

template <class... Arguments>
TfLiteStatus out_of_reach(Arguments... arguments) {
  reporter_of(*std::get<0>(std::tuple(arguments...)))
      .report("a custom operator can reach only its own node, not metadata or subgraphs");
  return kTfLiteError;
}

void CustomNode::fill_context(int threads) {
  add_tensors(0);
  context_.impl_ = this;
  context_.recommended_num_threads = threads;
  context_.ReportError = report_error;
  context_.ResizeTensor = [](TfLiteContext* context, TfLiteTensor* tensor, TfLiteIntArray* dims) {
    const TfLiteStatus status = of(context).reporter_.guard([&] {
      if (dims == nullptr) refuse("ResizeTensor was given no dimensions");
      of(context).resize(*tensor, to_shape(dims->data, dims->size));
    });
    if (dims != tensor->dims) TfLiteIntArrayFree(dims);
    return status;
  };
  context_.AddTensors = [](TfLiteContext* context, int count, int* first_index) {
    return of(context).reporter_.guard([&] {
      const int first = of(context).add_tensors(count);
      if (first_index != nullptr) *first_index = first;
    });
  };
  context_.GetTensor = [](const TfLiteContext* context, int index) {
    return static_cast<size_t>(index) < context->tensors_size ? context->tensors + index : nullptr;
  };
  context_.GetExecutionPlan = [](TfLiteContext* context, TfLiteIntArray** plan) {
    *plan = of(context).plan_;
    return kTfLiteOk;
  };
  context_.GetNodeAndRegistration = [](TfLiteContext* context, int index, TfLiteNode** node,
                                       TfLiteRegistration** registration) {
    if (index != 0) return out_of_reach(context);
    *node = &of(context).node_;
    *registration = &of(context).registration_;
    return kTfLiteOk;
  };
  context_.GetExternalContext = [](TfLiteContext* context, int type) {
    return of(context).external_contexts_[type];
  };
  context_.SetExternalContext = [](TfLiteContext* context, int type, TfLiteExternalContext* value) {
    of(context).external_contexts_[type] = value;
  };
  context_.GetModelMetadata = out_of_reach;
  context_.AcquireSubgraphContext = out_of_reach;
  context_.ReleaseSubgraphContext = out_of_reach;
}

int CustomNode::add_tensors(int count) {
  // LiteRT lets an operator add this many before pointers to the others go bad.
  constexpr size_t kHeadroom = 16;
  if (count < 0) refuse("AddTensors was given a negative count");
  const size_t first = tensors_.size();
  if (count == 0) tensors_.reserve(first + kHeadroom);
  tensors_.resize(first + count);
  context_.tensors = tensors_.data();
  context_.tensors_size = tensors_.size();
  return static_cast<int>(first);
}

void CustomNode::resize(TfLiteTensor& tensor, const Shape& shape) const {
  if (&tensor < tensors_.data() + input_count_) refuse("an operator cannot resize its input");
  if (tensor.data.data != nullptr && shape == shape_of(tensor)) return;
  // The session gives out memory between `prepare` and `invoke`; later the tensor gets its own.
  if (prepared_) make_dynamic(tensor);
  if (tensor.type != kTfLiteString) TfLiteTensorDataFree(&tensor);
  set_shape(tensor, shape);
  if (tensor.type != kTfLiteString && TfLiteTensorRealloc(tensor.bytes, &tensor) != kTfLiteOk) {
    throw std::bad_alloc();
  }
}

// Whether their shapes are those of the last run.
bool CustomNode::show_inputs(std::span<const TensorView> inputs) {
  bool same = true;
  for (size_t i = 0; i < input_count_; ++i) {
    if (inputs[i].type == nullptr) continue;
    same = same && inputs[i].shape == shape_of(tensors_[i]);
    show(tensors_[i], inputs[i]);
  }
  return same;
}

bool in_arena(const TfLiteTensor& tensor) {
  return tensor.allocation_type == kTfLiteArenaRw ||
         tensor.allocation_type == kTfLiteArenaRwPersistent;
}

void CustomNode::prepare() {
  prepared_ = false;
  add_tensors(0);
  for (size_t i = input_count_; i < tensors_.size(); ++i) {
    if (in_arena(tensors_[i])) tensors_[i].data.data = nullptr;
  }
  if (op_.prepare) call_function("prepare", op_.prepare);
  for (size_t i = input_count_ + outputs_.size(); i < tensors_.size(); ++i) {
    if (!in_arena(tensors_[i]) || tensors_[i].dims == nullptr) continue;
    const Tensor memory({dtype_of(tensors_[i])}, shape_of(tensors_[i]));
    tensors_[i].data.data = memory.view().data;
    added_memory_.insert_or_assign(i, memory);
  }
  prepared_ = true;
}

void CustomNode::call_function(const char* name, const decltype(TfLiteOperator::invoke)& function) {
  if (!function) refuse(std::string("it was registered with no ") + name + " function");
  if (function(&context_, &node_) != kTfLiteOk)
    refuse(std::string("its ") + name + " function failed");
}

void CustomNode::rehearse(CustomCall& call) {
  show_inputs(call.inputs());
  prepare();
  for (size_t i = 0; i < outputs_.size(); ++i) {
    call.set_output(i, Tensor(outputs_[i].type, shape_of(output(i))).view());
  }
}

void CustomNode::run(CustomCall& call) {
  if (!show_inputs(call.inputs()) || !prepared_) prepare();
  for (size_t i = 0; i < outputs_.size(); ++i) {
    TfLiteTensor& tensor = output(i);
    given_memory_[i] = nullptr;
    if (!in_arena(tensor)) {
      if (tensor.data.data == nullptr) resize(tensor, shape_of(tensor));
    } else if (dtype_of(tensor) != outputs_[i].type.dtype) {
      refuse("its prepare function changed the type of " + describe(tensor));
    } else {
      given_memory_[i] = tensor.data.data = call.allocate_output(i, shape_of(tensor)).data;
    }
  }
  call_function("invoke", op_.invoke);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (given_memory_[i] != nullptr && given_memory_[i] == output(i).data.data) continue;
    read(output(i), outputs_[i].type, [&](const TensorView& value) { call.set_output(i, value); });
  }
}

}  // namespace

CustomOperator to_custom_operator(const TfLiteOperator& op, const Reporter& reporter, int threads,
                                  const bool& rehearsing) {
  return [op, reporter, threads, &rehearsing](CustomCall& call) {
    if (rehearsing) {
      const Reporter silent{[](void* /*user_data*/, const char* /*format*/, va_list /*args*/) {}};
      return CustomNode(op, silent, threads, call).rehearse(call);
    }
    if (!call.state().has_value()) {
      call.state() = std::make_shared<CustomNode>(op, reporter, threads, call);
    }
    std::any_cast<const std::shared_ptr<CustomNode>&>(call.state())->run(call);
  };
}

const Reporter& reporter_of(const TfLiteContext& context) {
  return static_cast<const CustomNode*>(context.impl_)->reporter();
}

}  // namespace veery::compat
