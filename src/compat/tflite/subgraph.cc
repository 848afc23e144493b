#include "subgraph.h"

#include <cstring>
#include <new>

#include "packing.h"

namespace veery::compat {
namespace {

// Never called: its address tells this library's tensors from those that a client makes.
TfLiteStatus mark(TfLiteContext* /*context*/, TfLiteDelegate* /*delegate*/) {
  return kTfLiteApplicationError;
}

bool is_clients(const TfLiteTensor& tensor) { return tensor.allocation_type == kTfLiteCustom; }

void require_room(const TfLiteTensor& tensor, size_t capacity) {
  if (tensor.bytes <= capacity) return;
  refuse(describe(tensor) + " needs " + std::to_string(tensor.bytes) +
         " bytes, and its custom allocation has " + std::to_string(capacity));
}

}  // namespace

Subgraph::Subgraph(const Model& model, const Signature& entry, const Reporter& reporter, Host host)
    : model_(model),
      reporter_(reporter),
      host_(std::move(host)),
      index_(entry.subgraph),
      infos_(model.tensors(entry.subgraph)),
      mark_{.data_ = this, .Prepare = mark} {
  for (const TensorInfo& input : entry.inputs) {
    slot(input.index).input = static_cast<int>(inputs_.size());
    inputs_.push_back(&slot(input.index));
  }
  for (const TensorInfo& output : entry.outputs) outputs_.push_back(&slot(output.index));
}

Subgraph* Subgraph::owner_of(const TfLiteTensor& tensor) {
  const bool marked = tensor.delegate != nullptr && tensor.delegate->Prepare == mark;
  return marked ? static_cast<Subgraph*>(tensor.delegate->data_) : nullptr;
}

Subgraph::Slot& Subgraph::slot(int index) {
  Slot& slot = slots_.try_emplace(index, infos_.at(index)).first->second;
  slot.tensor.delegate = &mark_;
  return slot;
}

TfLiteTensor& Subgraph::tensor(int index) {
  if (const auto known = slots_.find(index); known != slots_.end()) return known->second.tensor;
  std::optional<Tensor> constant = model_.constant(index, index_);
  Slot& added = slot(index);
  if (constant) {
    show(added.tensor, added.held.emplace(*constant).view());
    if (!is_packed(added.info.type.dtype)) added.tensor.allocation_type = kTfLiteMmapRo;
  } else {
    added.tensor.data_is_stale = allocated_;
    intermediates_.push_back(&added);
    if (session_ == nullptr) return added.tensor;
    session_->keep(index);
    if (const auto shape = allocated_ ? session_->shape(index) : std::nullopt) {
      set_shape(added.tensor, *shape);
    }
  }
  return added.tensor;
}

void Subgraph::resize(int index, const Shape& shape, bool strict) {
  Slot& input = slot(index);
  const auto allows = [](int64_t declared, int64_t dim) { return declared < 0 || declared == dim; };
  if (strict && !std::ranges::equal(input.info.shape_signature, shape, allows)) {
    refuse(describe(input.tensor) + " cannot become " + to_string(shape) +
           ": only the dimensions that are -1 in " + to_string(Shape(input.info.shape_signature)) +
           " can change");
  }
  if (shape == shape_of(input.tensor)) return;
  allocated_ = false;
  set_shape(input.tensor, shape);
  if (input.tensor.allocation_type == kTfLiteArenaRw) input.tensor.data.data = nullptr;
}

void Subgraph::use_memory(int index, const TfLiteCustomAllocation& memory) {
  const auto found = slots_.find(index);
  Slot* target = found != slots_.end() ? &found->second : nullptr;
  if (target == nullptr || (target->input < 0 && std::ranges::count(outputs_, target) == 0) ||
      is_packed(target->info.type.dtype)) {
    refuse(
        "only an input or output of 8 bits or more, and no string, can have a custom allocation");
  }
  if (memory.data == nullptr) refuse("the custom allocation has no memory");
  TfLiteTensorDataFree(&target->tensor);
  target->tensor.allocation_type = kTfLiteCustom;
  target->tensor.data.data = memory.data;
  target->capacity = memory.bytes;
  if (memory.bytes < target->tensor.bytes) allocated_ = false;
}

// For when the session may have moved or freed it.
void Subgraph::forget_data() {
  for (auto& [index, slot] : slots_) {
    if (slot.tensor.allocation_type == kTfLiteArenaRw) slot.tensor.data.data = nullptr;
  }
}

void Subgraph::allocate() {
  if (allocated_) return;
  if (session_ != nullptr) {
    session_->reset_variable_tensors();
  } else {
    session_ = &host_.open();
    for (const Slot* slot : intermediates_) session_->keep(slot->info.index);
  }
  forget_data();
  std::vector<Shape> shapes;
  for (const Slot* input : inputs_) shapes.push_back(shape_of(input->tensor));
  for (size_t i = 0; i < shapes.size(); ++i) session_->resize_input(i, shapes[i]);
  session_->prepare();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    Slot& input = *inputs_[i];
    const TensorView view = session_->input(i);
    input.session_data = view.data;
    if (input.tensor.type != kTfLiteString && input.tensor.data.data == nullptr) {
      show(input.tensor, view);
    }
  }
  shapes = host_.rehearse(shapes);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i]->held.reset();
    if (!shapes.empty()) outputs_[i]->held.emplace(outputs_[i]->info.type, shapes[i]);
  }
  show_results(false);
  for (const auto& [index, slot] : slots_) {
    if (is_clients(slot.tensor)) require_room(slot.tensor, slot.capacity);
  }
  allocated_ = true;
}

void Subgraph::invoke() {
  if (!allocated_) refuse("the tensors have no memory: call AllocateTensors first");
  for (size_t i = 0; i < inputs_.size(); ++i) {
    Slot& input = *inputs_[i];
    if (input.tensor.data.data == input.session_data) continue;
    read(input.tensor, input.info.type,
         [&](const TensorView& value) { session_->set_input(i, value); });
  }
  try {
    session_->run();
  } catch (...) {
    show_results(false);
    throw;
  }
  show_results(true);
}

void Subgraph::show_result(Slot& slot, const TensorView& view) {
  if (!is_clients(slot.tensor)) return show(slot.tensor, view);
  set_shape(slot.tensor, view.shape);
  require_room(slot.tensor, slot.capacity);
  std::memmove(slot.tensor.data.data, view.data, slot.tensor.bytes);
}

// Unless they were `computed`, results get their shapes and addresses, and no data is copied.
void Subgraph::show_results(bool computed) {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Slot& output = *outputs_[i];
    if (output.input >= 0) continue;
    TensorView view = session_->output(i);
    if (output.held && (!computed || view.shape == output.held->view().shape)) {
      if (computed) std::copy_n(view.bytes(), view.byte_size(), output.held->view().bytes());
      view = output.held->view();
    }
    if (computed || (!is_clients(output.tensor) && view.dtype() != DType::string)) {
      show_result(output, view);
    } else {
      set_shape(output.tensor, view.shape);
    }
  }
  for (Slot* slot : intermediates_) {
    const int index = slot->info.index;
    if (const auto view = computed ? session_->held_tensor(index) : std::nullopt) {
      show(slot->tensor, *view);
      continue;
    }
    TfLiteTensorDataFree(&slot->tensor);
    slot->tensor.data_is_stale = true;
    if (const auto shape = session_->shape(index)) set_shape(slot->tensor, *shape);
  }
}

void Subgraph::refresh(const TfLiteTensor& tensor) {
  for (Slot* slot : intermediates_) {
    if (&slot->tensor == &tensor) show(slot->tensor, session_->tensor(slot->info.index));
  }
}

void Subgraph::note_write(const TfLiteTensor& tensor, bool lasting) {
  const Subgraph* owner = owner_of(tensor);
  if (owner == nullptr || owner->session_ == nullptr) return;
  for (size_t i = 0; i < owner->inputs_.size(); ++i) {
    if (&owner->inputs_[i]->tensor != &tensor) continue;
    lasting ? owner->session_->note_input_exposed(i) : owner->session_->note_input_changed(i);
  }
}

}  // namespace veery::compat
