// A run of nodes at known shapes, as the CPU backend will compute it: stages that each write one
// plane. Lowering builds it, rewrites (rewrites.h) simplify it, and chains (chain.h) run it.
#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/pointwise_op.h"
#include "backends/cpu/routine.h"
#include "runtime/plan_builder.h"

namespace veery::cpu {

using PlaneId = int32_t;
constexpr PlaneId kNoPlane = -1;

struct Plane {
  int64_t pixels = 0;
  int64_t channels = 0;
  int element_size = 0;
  BufferId buffer = -1;       // Set once something outside its stage's chain can see it.
  PlaneId parent = kNoPlane;  // It is some of that plane's columns, and has its stride.
  bool must_be_dense = false;

  int64_t pixel_bytes() const { return channels * element_size; }
  int64_t bytes() const { return pixels * pixel_bytes(); }
};

struct Stage {
  // Stages that are elementwise or only move data get theirs after the rewrites.
  std::unique_ptr<Routine> routine{};
  std::vector<PlaneId> inputs{};
  PlaneId output = kNoPlane;
  std::vector<PointwiseOp> epilogue{};
  std::vector<Move> moves{};
  std::vector<const Node*> nodes{};
  int64_t multiply_adds = 0;

  bool is_elementwise() const { return !routine && moves.empty(); }
  std::string name() const;
  // As Routine::reads, for the epilogue too.
  std::optional<Range> reads(size_t input, Range band) const;
};

struct StageGraph {
  const KernelTable& kernels;
  PlanBuilder& plan;
  std::vector<Plane> planes{};
  std::vector<Stage> stages{};

  BufferId buffer(PlaneId plane);
  ptrdiff_t stride(PlaneId plane) const;
  double cycles(const Stage& stage) const;
  // How many of the stages' inputs each plane is.
  std::vector<int> reader_counts() const;
  Range reads(const Stage& stage, size_t input, Range band) const;
};

}  // namespace veery::cpu
