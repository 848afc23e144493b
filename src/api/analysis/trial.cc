#include "api/analysis/trial.h"

#include <random>

#include "graph/fail.h"
#include "graph/types.h"
#include "veery/analysis.h"

namespace veery {

std::vector<Tensor> noise_inputs(std::span<const TensorInfo> wanted) {
  std::mt19937 random;
  std::vector<Tensor> inputs;
  for (const TensorInfo& info : wanted) {
    const TensorView& input = inputs.emplace_back(info.type, info.shape).view();
    if (input.dtype() == DType::int8 || input.dtype() == DType::uint8) {
      std::ranges::generate(input.as<uint8_t>(), [&] { return static_cast<uint8_t>(random()); });
    } else if (is_float(input.dtype()) || input.type->quantized()) {
      std::uniform_real_distribution<float> unit(0, 1);
      std::vector<float> values(input.element_count());
      std::ranges::generate(values, [&] { return unit(random); });
      assign_real_values(input, values);
    }
  }
  return inputs;
}

Session session_with_inputs(const Program& program, std::span<const Tensor> inputs,
                            std::string_view signature) {
  Session session(program);
  if (!signature.empty()) session = session.signature(signature);
  // The session refuses a shape that is past the limit on memory.
  for (size_t i = 0; inputs.empty() && i < session.inputs().size(); ++i) session.input(i);
  const std::vector<Tensor> noise =
      inputs.empty() ? noise_inputs(session.inputs()) : std::vector<Tensor>();
  if (inputs.empty()) inputs = noise;
  if (inputs.size() != session.inputs().size()) {
    fail(ErrorKind::invalid_argument, "got {} inputs, but the model takes {}", inputs.size(),
         session.inputs().size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) session.set_input(i, inputs[i].view());
  return session;
}

}  // namespace veery
