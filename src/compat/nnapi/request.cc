#include "compat/nnapi/request.h"

#include <condition_variable>
#include <thread>

#include "veery/error.h"

namespace veery::nnapi {
namespace {

using Contents = std::vector<std::shared_ptr<const OpaqueMemory::Content>>;

// `held` keeps the bytes of opaque inputs alive.
std::vector<Argument> arguments_of(const Request& request, Contents& held) {
  std::vector<Argument> arguments;
  for (const std::optional<Binding>& input : request.inputs) {
    Argument& argument = arguments.emplace_back(Argument{input->dimensions, input->bytes});
    if (!input->memory.opaque) continue;
    const auto& content = held.emplace_back(input->memory.opaque->content());
    if (!content || content->dimensions != input->dimensions) {
      throw Failure(ANEURALNETWORKS_OP_FAILED,
                    fmt::format("the memory of input {} has not been written with its shape",
                                arguments.size() - 1));
    }
    argument.data = content->bytes();
  }
  return arguments;
}

void bind_all(Session& session, const Request& request, std::span<const Argument> arguments) {
  size_t position = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto& [dimensions, data] = arguments[i];
    if (data.empty()) continue;
    const TensorType& type = session.inputs()[position].type;
    if (type.dtype == DType::boolean) {
      session.resize_input(position, shape_of(dimensions));
      copy_booleans(data, session.input(position).bytes());
    } else {
      const Binding& binding = *request.inputs[i];
      session.bind_input(
          position, {&type, shape_of(dimensions), const_cast<std::byte*>(data.data())},
          binding.memory.opaque ? data.size() + OpaqueMemory::Content::kPadding : binding.capacity);
    }
    ++position;
  }
  for (size_t i = 0; i < request.outputs.size(); ++i) {
    if (!request.outputs[i]->bytes.empty()) session.bind_output(i, request.outputs[i]->bytes);
  }
}

// Cancels the session's run from the deadline on, for as long as it lives.
std::jthread watchdog(const Session& session, Clock::time_point deadline) {
  return std::jthread([&session, deadline](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    // A cancel does nothing if the run has not started yet, so it is repeated.
    for (auto next = deadline;
         !sleep.wait_until(lock, stop, next, [&] { return stop.stop_requested(); });
         next = Clock::now() + std::chrono::milliseconds(1)) {
      session.cancel();
    }
  });
}

void run(Session& session, std::optional<Clock::time_point> deadline) {
  if (deadline && *deadline <= Clock::now()) {
    throw Failure(ANEURALNETWORKS_MISSED_DEADLINE_TRANSIENT,
                  "the timeout ended before the execution started");
  }
  const std::jthread guard = deadline ? watchdog(session, *deadline) : std::jthread();
  try {
    session.run();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::output_too_small) throw;
  }
}

OutputShape collect(const TensorView& result, const Binding& binding, size_t position) {
  const Dimensions dimensions = is_flattened(binding.dimensions)
                                    ? binding.dimensions
                                    : Dimensions(result.shape.begin(), result.shape.end());
  if (combined(dimensions, binding.dimensions) != dimensions) {
    throw Failure(ANEURALNETWORKS_OP_FAILED,
                  fmt::format("output {} has shape {}, but is declared as {}", position,
                              to_string(result.shape), to_string(shape_of(binding.dimensions))));
  }
  if (binding.memory.opaque)
    binding.memory.opaque->write(dimensions, {result.bytes(), result.byte_size()});
  return {dimensions, binding.bytes.empty() || result.byte_size() <= binding.bytes.size()};
}

}  // namespace

std::vector<OutputShape> compute(const Request& request,
                                 std::optional<Clock::time_point> deadline) {
  try {
    Contents held;
    const std::vector<Argument> arguments = arguments_of(request, held);
    const std::shared_ptr<Variant> variant = request.compiled->variant_for(arguments);
    Session session = variant->take_session();
    session.set_loop_timeout(request.loop_timeout);
    bind_all(session, request, arguments);
    run(session, deadline);
    std::vector<OutputShape> shapes;
    for (size_t i = 0; i < request.outputs.size(); ++i) {
      shapes.push_back(collect(session.output(i), *request.outputs[i], i));
    }
    session.unbind();
    variant->give_back(std::move(session));
    return shapes;
  } catch (...) {
    for (const std::optional<Binding>& output : request.outputs) {
      if (output->memory.opaque) output->memory.opaque->clear();
    }
    throw;
  }
}

}  // namespace veery::nnapi
