#include "backends/opencl/queue.h"

#include "graph/fail.h"
#include "graph/types.h"

namespace veery::opencl {

Queue::Queue(std::shared_ptr<const DevicePlan> plan)
    : plan_(std::move(plan)),
      api_(plan_->device->api()),
      queue_(plan_->device->new_queue()),
      arena_(plan_->device->allocate(plan_->arena_bytes)) {
  events_.reserve(plan_->commands.size());
  for (const Command& command : plan_->commands) {
    const auto* launch = std::get_if<Launch>(&command.action);
    kernels_.push_back(launch != nullptr ? bound_kernel(*launch)
                                         : Owned<cl_kernel>(nullptr, nullptr));
  }
}

Queue::~Queue() {
  if (!events_.empty()) api_.clFinish(queue_.get());
  release_events();
}

Owned<cl_kernel> Queue::bound_kernel(const Launch& launch) const {
  Owned<cl_kernel> kernel = plan_->device->instance(launch.kernel);
  cl_uint position = 0;
  const auto set = [&](size_t size, const void* value) {
    check(api_.clSetKernelArg(kernel.get(), position++, size, value), "clSetKernelArg");
  };
  const Memory& weights = launch.weights ? *launch.weights : plan_->constants;
  for (cl_mem memory : {arena_.get(), plan_->constants.get(), weights.get()}) {
    set(sizeof(cl_mem), &memory);
  }
  set(sizeof(Job), &launch.job);
  set(launch.arguments.size(), launch.arguments.data());
  return kernel;
}

void Queue::add(size_t command, const RunContext& context) {
  if (events_.empty()) first_awaited_ = command;
  cl_event event = nullptr;
  if (const auto* launch = std::get_if<Launch>(&plan_->commands[command].action)) {
    const size_t group = launch->kernel.group_size;
    const size_t grid = round_up(launch->job.items, launch->kernel.group_size);
    check(api_.clEnqueueNDRangeKernel(queue_.get(), kernels_[command].get(), 1, nullptr, &grid,
                                      &group, 0, nullptr, &event),
          "clEnqueueNDRangeKernel");
  } else {
    const Copy& copy = std::get<Copy>(plan_->commands[command].action);
    const auto enqueue = [&](auto call) {
      return call(queue_.get(), arena_.get(), CL_FALSE, copy.device.offset, copy.bytes,
                  context.address(copy.host), 0, nullptr, &event);
    };
    if (copy.to_device) {
      check(enqueue(api_.clEnqueueWriteBuffer), "clEnqueueWriteBuffer");
    } else {
      check(enqueue(api_.clEnqueueReadBuffer), "clEnqueueReadBuffer");
    }
  }
  events_.push_back(event);
  // A driver may hold commands back until a flush. The device can start while the rest are queued.
  constexpr size_t kCommandsPerFlush = 16;
  if (events_.size() % kCommandsPerFlush == 0) check(api_.clFlush(queue_.get()), "clFlush");
}

void Queue::wait() {
  const cl_int code = api_.clWaitForEvents(events_.size(), events_.data());
  if (code != CL_SUCCESS) plan_->device->retire();
  if (code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) report_abnormal_end();
  check(code, "clWaitForEvents");
  release_events();
}

void Queue::report_abnormal_end() const {
  for (size_t i = 0; i < events_.size(); ++i) {
    cl_int status = CL_COMPLETE;
    check(api_.clGetEventInfo(events_[i], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
                              &status, nullptr),
          "clGetEventInfo");
    if (status >= 0) continue;
    fail(ErrorKind::backend, "the OpenCL command '{}' ended abnormally with {}",
         plan_->commands[first_awaited_ + i].info.kernel, describe_code(status));
  }
  fail(ErrorKind::backend, "an OpenCL command ended abnormally");
}

void Queue::release_events() {
  for (cl_event event : events_) api_.clReleaseEvent(event);
  events_.clear();
}

}  // namespace veery::opencl
