// A primitive is a plain struct of attributes, defined once in src/ops with these members:
//
//   static constexpr std::string_view kName;
//   void check(const Operands&) const;  Sees only the attributes and the operands' types.
//   void infer(const Operands&) const;  Checks the input shapes and sets the output shapes.
//
// and one way to compute its result, which is the reference for all backends:
//
//   void evaluate(const Operands&) const;            A pure function.
//   void evaluate(const Operands&, Host&) const;     Uses the session's state or its subgraphs.
//   std::vector<Move> moves(const Operands&) const;  Only rearranges elements; sees no data but
//                                                    that of its shape operands.
//
// Optional members:
//
//   static constexpr uint32_t kShapeOperands;  Bit i: infer() and moves() read input i's data.
//   static constexpr bool kReadsOnlyShapes;    evaluate() reads no input's data.
//   static constexpr bool kHasEffects;         Must run even if its outputs are unused.
//   std::vector<int> subgraphs() const;        Those that it calls.
//
// A primitive without infer() has output sizes that depend on data: it takes a Host and gets its
// outputs from Host::allocate_output. Op holds any primitive, so that no list of them exists.
#pragma once

#include <any>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "graph/move.h"
#include "veery/tensor.h"

namespace veery {

struct Operands {
  std::span<const TensorView> inputs;  // An omitted optional input has no type.
  std::span<TensorView> outputs;

  bool has(size_t input) const { return input < inputs.size() && inputs[input].type != nullptr; }
  const TensorView& in(size_t input) const { return inputs[input]; }
  TensorView& out(size_t output = 0) const { return outputs[output]; }
};

// What a session offers to the primitives that need more than their operands.
class Host {
 public:
  virtual ~Host() = default;

  // Gives an output its shape and memory, and updates it in the Operands. It may be called again;
  // the contents are lost if the size grows.
  virtual const TensorView& allocate_output(size_t output, const Shape& shape) = 0;
  // Runs a subgraph on `arguments`, which are not copied and must have a Buffer's slack. The
  // results last until the subgraph's next call; one may be an argument or a constant itself.
  virtual std::span<const TensorView> call(int subgraph, std::span<const TensorView> arguments) = 0;
  // One of the Module::state_count slots. Empty in a new or reset session; a resize keeps it.
  virtual std::any& state(int64_t slot) = 0;
  // A copy of `text` that lasts until the next run starts.
  virtual std::string_view keep(std::string_view text) = 0;
};

struct OpTraits {
  std::string_view name;
  uint32_t shape_operands = 0;
  bool reads_only_shapes = false;
  bool has_effects = false;
  bool needs_host = false;
  bool dynamic = false;  // Output sizes depend on data.
  bool moves_only = false;

  bool is_shape_operand(size_t input) const {
    return input < 32 && ((shape_operands >> input) & 1U) != 0;
  }
};

template <class P>
concept Primitive = requires(const P& primitive, const Operands& operands) {
  P::kName;
  primitive.check(operands);
};

class Op {
 public:
  template <Primitive P>
  Op(P primitive)  // NOLINT(google-explicit-constructor): a primitive is an Op.
      : held_(std::make_shared<Holder<P>>(std::move(primitive))), traits_(&kTraits<P>) {}

  // The primitive, or null if it is of another kind.
  template <Primitive P>
  const P* as() const {
    return traits_ == &kTraits<P> ? &static_cast<const Holder<P>&>(*held_).primitive : nullptr;
  }

  const OpTraits& traits() const { return *traits_; }
  void check(const Operands& operands) const { held_->check(operands); }
  // Also holds the output shapes to the limits of check_shape.
  void infer(const Operands& operands) const;
  // `host` may be null unless traits().needs_host.
  void evaluate(const Operands& operands, Host* host = nullptr) const {
    held_->evaluate(operands, host);
  }
  std::vector<Move> moves(const Operands& operands) const { return held_->moves(operands); }
  std::vector<int> subgraphs() const { return held_->subgraphs(); }

 private:
  template <class P>
  static constexpr OpTraits traits_of() {
    OpTraits traits{P::kName};
    if constexpr (requires { P::kShapeOperands; }) traits.shape_operands = P::kShapeOperands;
    if constexpr (requires { P::kReadsOnlyShapes; }) traits.reads_only_shapes = P::kReadsOnlyShapes;
    if constexpr (requires { P::kHasEffects; }) traits.has_effects = P::kHasEffects;
    traits.needs_host = requires(const P& p, const Operands& o, Host& h) { p.evaluate(o, h); };
    traits.dynamic = !requires { &P::infer; };
    traits.moves_only = requires { &P::moves; };
    return traits;
  }
  template <class P>
  static constexpr OpTraits kTraits = traits_of<P>();

  struct Held {
    virtual ~Held() = default;
    virtual void check(const Operands& operands) const = 0;
    virtual void infer(const Operands& operands) const = 0;
    virtual void evaluate(const Operands& operands, Host* host) const = 0;
    virtual std::vector<Move> moves(const Operands& operands) const = 0;
    virtual std::vector<int> subgraphs() const = 0;
  };

  template <class P>
  struct Holder final : Held {
    explicit Holder(P value) : primitive(std::move(value)) {}
    void check(const Operands& operands) const override { primitive.check(operands); }
    void infer(const Operands& operands) const override {
      if constexpr (!kTraits<P>.dynamic) primitive.infer(operands);
    }
    void evaluate(const Operands& operands, [[maybe_unused]] Host* host) const override {
      if constexpr (kTraits<P>.moves_only) {
        apply_moves(primitive.moves(operands), operands.inputs, operands.outputs);
      } else if constexpr (kTraits<P>.needs_host) {
        primitive.evaluate(operands, *host);
      } else {
        primitive.evaluate(operands);
      }
    }
    std::vector<Move> moves([[maybe_unused]] const Operands& operands) const override {
      if constexpr (kTraits<P>.moves_only) return primitive.moves(operands);
      return {};
    }
    std::vector<int> subgraphs() const override {
      if constexpr (requires { &P::subgraphs; }) return primitive.subgraphs();
      return {};
    }
    P primitive;
  };

  std::shared_ptr<const Held> held_;
  const OpTraits* traits_;
};

}  // namespace veery
