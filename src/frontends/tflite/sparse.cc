#include "frontends/tflite/sparse.h"

#include <algorithm>
#include <numeric>

namespace veery::tflite {
namespace {

template <class Table>
std::vector<int32_t> widened(const void* table, Source& source) {
  const auto* values = or_defaults(static_cast<const Table*>(table)).values();
  source.charge(count(values) * sizeof(int32_t));
  const auto narrow = numbers(values);
  return {narrow.begin(), narrow.end()};
}

std::vector<int32_t> read_indices(schema::SparseIndexVector kind, const void* table,
                                  Source& source) {
  using Kind = schema::SparseIndexVector;
  if (kind == Kind::Int32Vector) return widened<schema::Int32Vector>(table, source);
  if (kind == Kind::Uint16Vector) return widened<schema::Uint16Vector>(table, source);
  require(kind == Kind::Uint8Vector, "a sparse dimension lacks its indices");
  return widened<schema::Uint8Vector>(table, source);
}

}  // namespace

Sparsity describe_sparsity(const schema::SparsityParameters& table, Source& source) {
  Sparsity sparsity{numbers(table.traversal_order()), numbers(table.block_map())};
  source.charge(sizeof(int32_t) * (sparsity.traversal_order.size() + sparsity.block_map.size()) +
                sizeof(Sparsity::Level) * count(table.dim_metadata()));
  for (int depth = 0; depth < count(table.dim_metadata()); ++depth) {
    const schema::DimensionMetadata& dimension = *table.dim_metadata()->Get(depth);
    Sparsity::Level& level = sparsity.levels.emplace_back();
    level.dense_size = dimension.dense_size();
    level.sparse = dimension.format() == schema::DimensionType::SPARSE_CSR;
    if (!level.sparse) continue;
    level.segments =
        read_indices(dimension.array_segments_type(), dimension.array_segments(), source);
    level.indices = read_indices(dimension.array_indices_type(), dimension.array_indices(), source);
  }
  return sparsity;
}

SparseLayout::SparseLayout(const schema::SparsityParameters& table, const Shape& shape,
                           Source& source) {
  read_extents(table, shape);
  Sparsity stated = describe_sparsity(table, source);
  for (int depth = 0; depth < std::ssize(levels_); ++depth) {
    Level& level = levels_[depth];
    const schema::DimensionMetadata& dimension = *table.dim_metadata()->Get(depth);
    if (dimension.format() == schema::DimensionType::DENSE) {
      require(dimension.dense_size() == level.extent,
              "sparse level {} has {} positions, where shape {} needs {}", depth,
              dimension.dense_size(), shape, level.extent);
      stored_count_ *= level.extent;
      continue;
    }
    require(dimension.format() == schema::DimensionType::SPARSE_CSR,
            "sparse level {} has an unknown format", depth);
    level.segments = std::move(stated.levels[depth].segments);
    level.indices = std::move(stated.levels[depth].indices);
    require(std::ssize(level.segments) == stored_count_ + 1 && level.segments.front() == 0 &&
                std::ranges::is_sorted(level.segments) &&
                level.segments.back() == std::ssize(level.indices) &&
                std::ssize(level.indices) <= stored_count_ * level.extent,
            "the segments of sparse level {} do not fit its indices", depth);
    const auto inside = [&](int32_t index) { return index >= 0 && index < level.extent; };
    require(std::ranges::all_of(level.indices, inside),
            "an index of sparse level {} is outside shape {}", depth, shape);
    stored_count_ = std::ssize(level.indices);
  }
}

void SparseLayout::read_extents(const schema::SparsityParameters& table, const Shape& shape) {
  const int rank = shape.rank();
  const int depths = rank + count(table.block_map());
  require(depths <= 2 * rank && count(table.traversal_order()) == depths &&
              count(table.dim_metadata()) == depths,
          "its sparse levels do not fit shape {}", shape);
  const std::vector<int32_t> order = numbers(table.traversal_order());
  std::vector<int32_t> all(depths);
  std::iota(all.begin(), all.end(), 0);
  require(std::ranges::is_permutation(order, all), "its sparse levels are not in any order");

  levels_.resize(depths);
  const auto depth_of = [&](int dimension) {
    return static_cast<int>(std::ranges::find(order, dimension) - order.begin());
  };
  for (int axis = 0; axis < rank; ++axis) {
    levels_[depth_of(axis)] = {shape[axis], shape.product(axis + 1, rank), {}, {}};
  }
  for (int block = 0; block < depths - rank; ++block) {
    const int axis = table.block_map()->Get(block);
    require(axis >= 0 && axis < rank, "sparse block {} is along axis {}", block, axis);
    const int depth = depth_of(rank + block);
    const int64_t size = table.dim_metadata()->Get(depth)->dense_size();
    Level& outer = levels_[depth_of(axis)];
    require(size > 0 && size <= outer.extent && outer.extent % size == 0,
            "blocks of {} do not divide axis {} of shape {}", size, axis, shape);
    levels_[depth] = {size, outer.stride, {}, {}};
    outer.extent /= size;
    outer.stride *= size;
  }
}

// NOLINTBEGIN(misc-no-recursion): there are at most two levels for each dimension.
template <class Visit>
void SparseLayout::walk(size_t depth, int64_t node, int64_t offset, const Visit& visit) const {
  if (depth == levels_.size()) return visit(node, offset);
  const Level& level = levels_[depth];
  const bool dense = level.segments.empty();
  const int64_t first = dense ? node * level.extent : level.segments[node];
  const int64_t last = dense ? first + level.extent : level.segments[node + 1];
  for (int64_t child = first; child < last; ++child) {
    const int64_t position = dense ? child - first : level.indices[child];
    walk(depth + 1, child, offset + position * level.stride, visit);
  }
}
// NOLINTEND(misc-no-recursion)

void SparseLayout::expand(const std::byte* stored, size_t element_size,
                          std::span<std::byte> dense) const {
  std::ranges::fill(dense, std::byte{0});
  if (stored_count_ == 0) return;
  walk(0, 0, 0, [&](int64_t from, int64_t to) {
    std::copy_n(stored + from * element_size, element_size, &dense[to * element_size]);
  });
}

}  // namespace veery::tflite
