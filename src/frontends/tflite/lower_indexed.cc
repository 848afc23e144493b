// Rules for operators that place, sort or count elements.
#include "frontends/tflite/lowering.h"
#include "graph/types.h"
#include "ops/elementwise.h"
#include "ops/ordering.h"
#include "ops/reduction.h"
#include "ops/scatter.h"
#include "ops/sequence.h"
#include "ops/sparse_lookup.h"

namespace veery::tflite {
namespace {

using ops::Combiner;

void scatter_nd(Lowering& op) {
  op.emit(ops::ScatterNd{},
          {op.input(0), op.input(1), op.input(2), op.stored_scalar(op.output(), 0)});
}

void sparse_to_dense(Lowering& op) {
  op.emit(ops::ScatterNd{.combiner = Combiner::replace, .sparse = true},
          {op.input(0), op.input(2), op.input(1), op.input(3)});
}

void segment_sum(Lowering& op) {
  const ValueId ids = op.input(1);
  const ValueId last =
      op.compute(ops::Reduce{ops::Reduce::Kind::max}, {ids, op.integers({0})}, op.type(ids));
  const ValueId count = op.compute(ops::Binary{ops::Binary::Kind::add, {.low = 0}},
                                   {last, op.stored_scalar(ids, 1)}, op.type(ids));
  op.emit(ops::ReduceSegments{.sorted = true},
          {op.input(0), ids, count, op.stored_scalar(op.output(), 0)});
}

// The result of an empty segment: for an extreme, the other end of the type's finite range.
double identity_of(Combiner combiner, DType dtype) {
  if (combiner == Combiner::sum) return 0;
  if (combiner == Combiner::product) return 1;
  // Storing an integer saturates.
  const double largest = dtype == DType::float64 ? std::numeric_limits<double>::max()
                                                 : std::numeric_limits<float>::max();
  return combiner == Combiner::max ? -largest : largest;
}

template <Combiner kCombiner>
void unsorted_segments(Lowering& op) {
  const ValueId start =
      op.stored_scalar(op.output(), identity_of(kCombiner, op.type(op.output()).dtype));
  op.emit(ops::ReduceSegments{kCombiner}, {op.input(0), op.input(1), op.input(2), start});
}

void sparse_lookup(Lowering& op) {
  using Divisor = ops::SparseLookup::Divisor;
  switch (const auto combiner = op.options<schema::EmbeddingLookupSparseOptions>().combiner()) {
    case schema::CombinerType::SUM:
      return op.emit(ops::SparseLookup{Divisor::none});
    case schema::CombinerType::MEAN:
      return op.emit(ops::SparseLookup{Divisor::weights});
    case schema::CombinerType::SQRTN:
      return op.emit(ops::SparseLookup{Divisor::norm});
    default:
      fail(ErrorKind::invalid_model, "combiner {} does not exist", static_cast<int>(combiner));
  }
}

void one_hot(Lowering& op) { op.emit(ops::OneHot{op.options<schema::OneHotOptions>().axis()}); }

void reverse_sequence(Lowering& op) {
  const auto& options = op.options<schema::ReverseSequenceOptions>();
  op.emit(ops::ReverseSequence{options.seq_dim(), options.batch_dim()});
}

void bucketize(Lowering& op) {
  op.emit(ops::Bucketize{numbers(op.options<schema::BucketizeOptions>().boundaries())});
}

void range(Lowering& op) {
  const ValueId length = op.compute(ops::RangeLength{}, op.inputs(), {DType::int32});
  op.emit(ops::Progression{}, {op.input(0), op.input(2), length});
}

void cumsum(Lowering& op) {
  const auto& options = op.options<schema::CumsumOptions>();
  op.emit(ops::CumulativeSum{options.exclusive(), options.reverse()});
}

}  // namespace

std::vector<Rule> indexed_rules() {
  using enum schema::BuiltinOperator;
  return {
      {BUCKETIZE, bucketize},
      {CUMSUM, cumsum},
      {DYNAMIC_UPDATE_SLICE, plain<ops::UpdateSlice>},
      {EMBEDDING_LOOKUP_SPARSE, sparse_lookup},
      {ONE_HOT, one_hot},
      {RANGE, range},
      {REVERSE_SEQUENCE, reverse_sequence},
      {SCATTER_ND, scatter_nd},
      {SEGMENT_SUM, segment_sum},
      {SPARSE_TO_DENSE, sparse_to_dense},
      {TOPK_V2, plain<ops::TopK>},
      {UNIQUE, plain<ops::Unique>},
      {UNSORTED_SEGMENT_MAX, unsorted_segments<Combiner::max>},
      {UNSORTED_SEGMENT_MIN, unsorted_segments<Combiner::min>},
      {UNSORTED_SEGMENT_PROD, unsorted_segments<Combiner::product>},
      {UNSORTED_SEGMENT_SUM, unsorted_segments<Combiner::sum>},
  };
}

}  // namespace veery::tflite
