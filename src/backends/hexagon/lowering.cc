#include "backends/hexagon/lowering.h"

#include <cstring>

#include "graph/fail.h"

namespace veery::hexagon {
namespace {

constexpr uint32_t kTables = 0;  // The place that an unused operand names.

int64_t at_most(int64_t limit, int64_t bytes, std::string_view what) {
  if (bytes > limit) {
    fail(ErrorKind::limit, "{} of {} bytes is past the Hexagon backend's limit of {}", what, bytes,
         limit);
  }
  return bytes;
}

}  // namespace

Lowering::Lowering(PlanBuilder& builder, const Constants& constants)
    : builder_(builder), constants_(constants), places_{{tables_}} {}

int64_t Lowering::bytes_of(ValueId value) {
  return at_most(kMostTensorBytes, static_cast<int64_t>(builder_.view(value).byte_size()),
                 "a tensor");
}

Ref Lowering::input(ValueId value) {
  if (const auto known = tensors_.find(value); known != tensors_.end()) return known->second;
  if (bytes_of(value) == 0) return {};
  if (const auto constant = constants_.find(value); constant != constants_.end()) {
    return tensors_[value] = place_of(constant->second);
  }
  lowered_.inputs.push_back(value);
  const Ref tensor = tensors_[value] = temporary(bytes_of(value));
  places_[tensor.place].life.first_step = 0;
  return tensor;
}

Ref Lowering::output(ValueId value) {
  const Ref tensor = temporary(bytes_of(value));
  define(value, tensor);
  return tensor;
}

void Lowering::define(ValueId value, Ref tensor) {
  tensors_[value] = tensor;
  if (builder_.escapes(value)) lowered_.outputs.push_back(value);
}

Ref Lowering::temporary(int64_t bytes) {
  const auto step = static_cast<int>(commands_.size());
  const int64_t room = round_up(at_most(kMostBlockBytes, bytes, "a buffer"), kVectorBytes);
  places_.push_back({.life = {static_cast<size_t>(room), step, step}});
  return {static_cast<uint32_t>(places_.size() - 1)};
}

Ref Lowering::place_of(const WeightsPointer& weights) {
  places_.push_back({{weights, &weights->block}});
  return {static_cast<uint32_t>(places_.size() - 1)};
}

Ref Lowering::table(std::span<const std::byte> bytes, int64_t alignment) {
  const int64_t offset = round_up(std::ssize(tables_->bytes), alignment);
  tables_->grow_to(at_most(kMostBlockBytes, offset + std::ssize(bytes), "a partition"));
  std::ranges::copy(bytes, tables_->bytes.begin() + offset);
  return {kTables, static_cast<uint32_t>(offset)};
}

void Lowering::add(const Command& command, double packets) {
  for (const Ref operand :
       {command.input, command.second, command.table, command.scratch, command.output}) {
    places_[operand.place].life.last_step = static_cast<int>(commands_.size());
  }
  commands_.push_back(command);
  lowered_.partition.packets += packets;
}

List<Port> Lowering::ports(std::span<const ValueId> values) {
  std::vector<Port> all;
  for (const ValueId value : values) {
    all.push_back({tensors_.at(value), static_cast<uint32_t>(bytes_of(value))});
  }
  return list(all);
}

Lowered Lowering::finish() && {
  const Partition header{ports(lowered_.inputs), list(commands_), ports(lowered_.outputs)};
  for (const ValueId value : lowered_.outputs) {
    places_[tensors_.at(value).place].life.last_step = static_cast<int>(commands_.size());
  }
  std::vector<Lifetime> lifetimes;
  for (const Storage& place : places_) lifetimes.push_back(place.block ? Lifetime{} : place.life);
  const ArenaLayout layout = lay_out_arena(lifetimes);
  lowered_.partition.arena_bytes =
      at_most(2 * kMostBlockBytes, static_cast<int64_t>(layout.bytes), "an arena");
  MemoryBudget::require_room(layout.bytes);  // All partitions share one.

  Block block(sizeof(header) + places_.size() * sizeof(Place));
  std::memcpy(block.bytes.data(), &header, sizeof(header));
  for (size_t i = 0; i < places_.size(); ++i) {
    const size_t at = sizeof(header) + i * sizeof(Place);
    if (places_[i].block) {
      block.links.push_back({at + offsetof(Place, address), places_[i].block});
    } else {
      const Place place{1, static_cast<Address>(layout.offsets[i])};
      std::memcpy(&block.bytes[at], &place, sizeof(place));
    }
  }
  lowered_.partition.block = std::make_shared<const Block>(std::move(block));
  return std::move(lowered_);
}

}  // namespace veery::hexagon
