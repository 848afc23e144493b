#include "compat/nnapi/model.h"

#include "compat/nnapi/device.h"
#include "compat/nnapi/memory.h"

using namespace veery::nnapi;

namespace {

using Role = Operand::Role;

Operand& operand_at(ANeuralNetworksModel* model, int32_t index) {
  return entry(model->unfinished().operands, index, "operand");
}

void set_value(Operand& operand, Role role, std::span<const std::byte> data = {},
               std::shared_ptr<const void> owner = nullptr) {
  expect_data((operand.type == Type::network) == (role == Role::network),
              "only an operand of type MODEL has a model as its value");
  if (role == Role::constant) {
    const size_t needed = byte_size(operand.type, operand.dimensions);
    expect_data(needed > 0, "a constant must have all its dimensions");
    expect_data(data.size() == needed, "the value has {} bytes instead of {}", data.size(), needed);
  }
  operand.role = role;
  operand.data = data;
  operand.owner = std::move(owner);
}

void take_copy(Operand& operand) {
  const auto copy =
      std::make_shared<std::vector<std::byte>>(operand.data.begin(), operand.data.end());
  operand.data = *copy;
  operand.owner = copy;
}

}  // namespace

int ANeuralNetworksModel_create(ANeuralNetworksModel** model) {
  return guarded(__func__, [&] {
    clear(model);
    *model = new ANeuralNetworksModel;
  });
}

void ANeuralNetworksModel_free(ANeuralNetworksModel* model) { delete model; }

int ANeuralNetworksModel_addOperand(ANeuralNetworksModel* model,
                                    const ANeuralNetworksOperandType* type) {
  return guarded(__func__, [&] {
    expect_given(model, type);
    model->unfinished().operands.push_back(operand_of(*type));
  });
}

int ANeuralNetworksModel_setOperandValue(ANeuralNetworksModel* model, int32_t index,
                                         const void* buffer, size_t length) {
  return guarded(__func__, [&] {
    expect_given(model);
    if (length > 0) expect_given(buffer);
    Operand& operand = operand_at(model, index);
    if (buffer == nullptr) return set_value(operand, Role::omitted);
    set_value(operand, Role::constant, {static_cast<const std::byte*>(buffer), length});
    if (length <= ANEURALNETWORKS_MAX_SIZE_OF_IMMEDIATELY_COPIED_VALUES) take_copy(operand);
  });
}

int ANeuralNetworksModel_setOperandValueFromMemory(ANeuralNetworksModel* model, int32_t index,
                                                   const ANeuralNetworksMemory* memory,
                                                   size_t offset, size_t length) {
  return guarded(__func__, [&] {
    expect_given(model, memory);
    Operand& operand = operand_at(model, index);
    expect_data(memory->mapping != nullptr, "opaque memory cannot hold a constant");
    set_value(operand, Role::constant, memory->mapping->part(offset, length, Access::read),
              memory->mapping);
  });
}

int ANeuralNetworksModel_setOperandValueFromModel(ANeuralNetworksModel* model, int32_t index,
                                                  const ANeuralNetworksModel* value) {
  return guarded(__func__, [&] {
    expect_given(model, value);
    std::shared_ptr<const Network> network = value->finished();
    Operand& operand = operand_at(model, index);
    set_value(operand, Role::network);
    operand.network = std::move(network);
  });
}

int ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(
    ANeuralNetworksModel* model, int32_t index,
    const ANeuralNetworksSymmPerChannelQuantParams* scales) {
  return guarded(__func__, [&] {
    expect_given(model, scales);
    Operand changed = operand_at(model, index);
    // The count is checked before that many are read.
    expect_data(scales->scales != nullptr && entry(changed.dimensions, scales->channelDim,
                                                   "dimension") == scales->scaleCount,
                "there must be a scale for each channel");
    changed.channel_scales.assign(scales->scales, scales->scales + scales->scaleCount);
    changed.channel_axis = scales->channelDim;
    check_channel_scales(changed);
    operand_at(model, index) = std::move(changed);
  });
}

int ANeuralNetworksModel_addOperation(ANeuralNetworksModel* model,
                                      ANeuralNetworksOperationType type, uint32_t input_count,
                                      const uint32_t* inputs, uint32_t output_count,
                                      const uint32_t* outputs) {
  return guarded(__func__, [&] {
    expect_given(model, inputs, outputs);
    model->unfinished().add(
        {type, {inputs, inputs + input_count}, {outputs, outputs + output_count}});
  });
}

int ANeuralNetworksModel_identifyInputsAndOutputs(ANeuralNetworksModel* model, uint32_t input_count,
                                                  const uint32_t* inputs, uint32_t output_count,
                                                  const uint32_t* outputs) {
  return guarded(__func__, [&] {
    expect_given(model, inputs, outputs);
    Network& network = model->unfinished();
    expect_data(network.inputs.empty(), "the inputs and outputs are already identified");
    expect_data(input_count > 0 && output_count > 0, "a model needs an input and an output");
    std::vector<bool> listed(network.operands.size());
    for (const std::span list :
         {std::span(inputs, input_count), std::span(outputs, output_count)}) {
      for (const uint32_t index : list) {
        expect_data(
            entry(network.operands, index, "operand").role == Role::temporary && !listed[index],
            "operand {} has a value, or is listed twice", index);
        listed[index] = true;
      }
    }
    network.inputs.assign(inputs, inputs + input_count);
    network.outputs.assign(outputs, outputs + output_count);
    for (const uint32_t index : network.inputs) network.operands[index].role = Role::input;
    for (const uint32_t index : network.outputs) network.operands[index].role = Role::output;
  });
}

int ANeuralNetworksModel_relaxComputationFloat32toFloat16(ANeuralNetworksModel* model, bool allow) {
  return guarded(__func__, [&] {
    expect_given(model);
    model->unfinished().relaxed = allow;
  });
}

int ANeuralNetworksModel_finish(ANeuralNetworksModel* model) {
  return guarded(__func__, [&] {
    expect_given(model);
    Network& network = model->unfinished();
    model->state = ANeuralNetworksModel::State::invalid;
    network.finish();
    // Callers are told to keep long values, but Android copies them here and programs rely on it.
    for (Operand& operand : network.operands) {
      if (operand.role == Role::constant && !operand.owner) take_copy(operand);
    }
    model->state = ANeuralNetworksModel::State::finished;
  });
}

int ANeuralNetworksModel_getSupportedOperationsForDevices(
    const ANeuralNetworksModel* model, const ANeuralNetworksDevice* const* devices,
    uint32_t device_count, bool* supported) {
  return guarded(__func__, [&] {
    expect_given(model, devices, supported);
    const Devices chosen = checked_devices(devices, device_count);
    const std::vector<bool> answers = supported_operations(*model->finished(), chosen);
    std::copy(answers.begin(), answers.end(), supported);
  });
}
