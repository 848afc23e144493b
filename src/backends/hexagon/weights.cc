#include "backends/hexagon/weights.h"

#include <cstring>

#include "backends/hexagon/numbers.h"

namespace veery::hexagon {
namespace {

using Form = Packing::Form;

class Packer {
 public:
  Packer(const Value& constant, const Packing& packing)
      : packing_(packing),
        data_(constant.constant->load()),
        shift_(shift_of(constant.type.dtype)),
        weights_{Block(packing.bytes())},
        lanes_(packing.lane_channels()) {
    const std::vector<int32_t>& zero_points = constant.type.quantization.zero_points;
    for (int64_t channel = 0; channel < packing.channels; ++channel) {
      const int32_t zero = zero_points[zero_points.size() == 1 ? 0 : channel] + shift_;
      uint32_t sum = 0;
      for (int64_t i = 0; i < packing.depth; ++i) sum += at(channel, i) - zero;
      weights_.zero_points.push_back(zero);
      weights_.sums.push_back(sum);
    }
  }

  Weights product() && {
    const int64_t per_group = packing_.vectors() / packing_.groups;
    const int64_t padded_depth = round_up(packing_.depth, Product::kDepthStep);
    constexpr int64_t kPanelVectors = Product::kPanelChannels / kWordLanes;
    for_each_weight([&](int64_t vector, int64_t lane, int64_t i, int32_t channel) {
      const int64_t in_panel = vector % per_group % kPanelVectors;
      const int64_t first = vector - in_panel;
      const int64_t width = std::min(kPanelVectors, per_group - first % per_group);
      const int64_t row = first * padded_depth / 4 + i / 4 * width + in_panel;
      weights_.block.bytes[row * kVectorBytes + 4 * lane + i % 4] = std::byte{at(channel, i)};
    });
    return std::move(weights_);
  }

  Weights depthwise() && {
    for_each_weight([&](int64_t vector, int64_t lane, int64_t tap, int32_t channel) {
      const int64_t row = (vector / 4 * packing_.depth + tap) * 2 + vector % 2;
      const int64_t halfword = 2 * lane + vector % 4 / 2;
      const auto weight = static_cast<int16_t>(at(channel, tap) - weights_.zero_points[channel]);
      std::memcpy(&weights_.block.bytes[row * kVectorBytes + 2 * halfword], &weight, 2);
    });
    return std::move(weights_);
  }

 private:
  uint8_t at(int64_t channel, int64_t i) const {
    const int64_t index =
        packing_.channels_last ? i * packing_.channels + channel : channel * packing_.depth + i;
    return data_->as<uint8_t>()[index] ^ shift_;
  }

  template <class Visit>
  void for_each_weight(const Visit& visit) const {
    for (int64_t lane = 0; lane < std::ssize(lanes_); ++lane) {
      for (int64_t i = 0; i < packing_.depth && lanes_[lane] >= 0; ++i) {
        visit(lane / kWordLanes, lane % kWordLanes, i, lanes_[lane]);
      }
    }
  }

  const Packing& packing_;
  std::shared_ptr<const Buffer> data_;
  uint8_t shift_;
  Weights weights_;
  std::vector<int32_t> lanes_;
};

}  // namespace

Weights pack(const Value& constant, const Packing& packing) {
  if (packing.form == Form::product) return Packer(constant, packing).product();
  if (packing.form == Form::depthwise) return Packer(constant, packing).depthwise();
  const std::shared_ptr<const Buffer> data = constant.constant->load();
  Weights plain{Block(constant.constant->size())};
  convert({data->data(), plain.block.bytes.size()}, plain.block.bytes.data(), constant.type.dtype);
  return plain;
}

int64_t Packing::vectors() const {
  return form == Form::product ? groups * divide_up(channels / groups, kWordLanes)
                               : 4 * divide_up(pixels * channels, kVectorBytes);
}

int64_t Packing::bytes() const {
  return vectors() * kWordLanes *
         (form == Form::product ? round_up(depth, Product::kDepthStep) : 2 * depth);
}

std::vector<int32_t> Packing::lane_channels() const {
  std::vector<int32_t> lanes(vectors() * kWordLanes, -1);
  const int64_t per_group = channels / groups;
  for (int64_t output = 0; output < pixels * channels; ++output) {
    const int64_t byte = output % kVectorBytes;
    const int64_t lane =
        form == Form::product
            ? output / per_group * round_up(per_group, kWordLanes) + output % per_group
            : output - byte + byte % 4 * kWordLanes + byte / 4;
    lanes[lane] = static_cast<int32_t>(output % channels);
  }
  return lanes;
}

}  // namespace veery::hexagon
