#include "custom.h"

#include <memory>
#include <string>

#include "arrays.h"
#include "veery/error.h"

namespace veery::python {
namespace {

using SharedObject = std::shared_ptr<const nb::object>;

SharedObject share(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* held) {
            const nb::gil_scoped_acquire gil;
            delete held;
          }};
}

nb::object state_of(CustomCall& call) {
  if (!call.state().has_value()) call.state() = share(nb::dict());
  return *std::any_cast<const SharedObject&>(call.state());
}

nb::list as_outputs(const nb::object& result) {
  if (nb::isinstance<nb::tuple>(result) || nb::isinstance<nb::list>(result)) {
    return nb::list(result);
  }
  nb::list outputs;
  if (!result.is_none()) outputs.append(result);
  return outputs;
}

void evaluate(const nb::object& function, CustomCall& call) {
  nb::list inputs;
  for (const TensorView& input : call.inputs()) {
    inputs.append(input.type != nullptr ? copy_to_numpy(input) : nb::none());
  }
  const nb::bytes options(call.options().data(), call.options().size());
  const nb::list outputs = as_outputs(function(inputs, options, state_of(call)));
  if (outputs.size() != call.outputs().size()) {
    throw Error(ErrorKind::invalid_argument,
                "the custom function must return one array for each output: " +
                    std::to_string(call.outputs().size()) + ", not " +
                    std::to_string(outputs.size()));
  }
  for (size_t i = 0; i < call.outputs().size(); ++i) {
    const nb::object value = outputs[i];
    call.set_output(i, InputArray(value, call.outputs()[i], "output").view());
  }
}

}  // namespace

CustomOperator custom_operator(nb::callable function) {
  return [held = share(std::move(function))](CustomCall& call) {
    const nb::gil_scoped_acquire gil;
    evaluate(*held, call);
  };
}

}  // namespace veery::python
