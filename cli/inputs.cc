#include "inputs.h"

#include <random>

#include "files.h"
#include "npy.h"
#include "terminal.h"
#include "values.h"

namespace veery::cli {
namespace {

// The array's own shape, or a batch of one of it, if the model allows that.
Shape fit_shape(const Shape& given, const TensorInfo& input) {
  Shape shape = given.rank() + 1 == input.shape.rank() ? Shape{1} : Shape{};
  for (const int64_t dim : given) shape.push_back(dim);
  const auto allows = [](int64_t declared, int64_t dim) { return declared < 0 || declared == dim; };
  if (!std::ranges::equal(input.shape_signature, shape, allows)) {
    refuse("input '{}' takes the shape {}, not {}", input.name,
           to_string(Shape(input.shape_signature)), to_string(given));
  }
  return shape;
}

void set_array(Session& session, size_t position, const TensorView& array) {
  const TensorInfo& input = session.inputs()[position];
  const DType wanted = npy_dtype(input.type.dtype);
  if (array.dtype() != wanted) {
    refuse("input '{}' takes {}, not {}", input.name, name_of(wanted), name_of(array.dtype()));
  }
  const Shape shape = fit_shape(array.shape, input);
  if (input.type.dtype == DType::bfloat16) {
    session.resize_input(position, shape);
    assign_real_values(session.input(position), array.as<float>());
  } else {
    session.set_input(position, {&input.type, shape, array.data});
  }
}

// Wider integers stay zero, because they are mostly indices.
void fill_with_noise(const TensorView& input, std::mt19937& random) {
  if (input.dtype() == DType::int8 || input.dtype() == DType::uint8) {
    std::ranges::generate(input.as<uint8_t>(), [&] { return static_cast<uint8_t>(random()); });
  } else if (holds_floats(input.dtype()) || input.type->quantized()) {
    std::uniform_real_distribution<float> unit(0, 1);
    std::vector<float> values(input.element_count());
    std::ranges::generate(values, [&] { return unit(random); });
    assign_real_values(input, values);
  }
}

[[noreturn]] void refuse_count(const std::vector<TensorInfo>& inputs, size_t files) {
  std::string list;
  for (const TensorInfo& input : inputs) {
    list += fmt::format("{} '{}' {} {}", list.empty() ? ":" : ",", input.name,
                        name_of(input.type.dtype), to_string(input.shape));
  }
  refuse("got {} input file{}, but the model takes {}{}", files, files == 1 ? "" : "s",
         inputs.size(), list);
}

}  // namespace

std::vector<std::string> fill_inputs(Session& session, const CommonArguments& common) {
  const std::vector<TensorInfo>& inputs = session.inputs();
  std::vector<std::string> notes;
  if (common.inputs.empty() && !inputs.empty()) {
    std::mt19937 random;
    for (size_t i = 0; i < inputs.size(); ++i) fill_with_noise(session.input(i), random);
    notes.emplace_back("no input file given: using fixed noise, and zeros for indices");
  } else if (common.inputs.size() != inputs.size()) {
    refuse_count(inputs, common.inputs.size());
  }
  bool has_image = false;
  for (size_t i = 0; i < common.inputs.size(); ++i) {
    const std::string path = common.inputs[i].string();
    const std::string content = read_file(path);
    try {
      if (is_npy(content)) {
        set_array(session, i, parse_npy(content).view());
        continue;
      }
      const FittedImage image = fit_image(content, inputs[i], common.range);
      session.set_input(i, image.tensor.view());
      notes.push_back(path + ": " + image.account);
      has_image = true;
    } catch (const Error& error) {
      refuse("{}: {}", path, error.what());
    }
  }
  if (common.range && !has_image) refuse("--range applies to images, and no input is one");
  return notes;
}

}  // namespace veery::cli
