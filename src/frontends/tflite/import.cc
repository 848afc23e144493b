#include "frontends/tflite/import.h"

#include "frontends/tflite/lowering.h"
#include "frontends/tflite/source.h"
#include "frontends/tflite/sparse.h"
#include "frontends/tflite/states.h"
#include "frontends/tflite/tensors.h"
#include "ops/stand_in.h"

namespace veery::tflite {
namespace {

constexpr uint32_t kSchemaVersion = 3;

const schema::Model& verified_model(std::span<const std::byte> bytes) {
  require(!bytes.empty(), "the file is empty");
  const auto* start = reinterpret_cast<const uint8_t*>(bytes.data());
  require(bytes.size() >= 8 && schema::ModelBufferHasIdentifier(start),
          "this is not a .tflite model: it lacks the identifier TFL3");
  // Data past 2 GB lies outside the FlatBuffer.
  flatbuffers::Verifier verifier(start,
                                 std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  require(schema::VerifyModelBuffer(verifier), "the model is truncated or damaged");
  const schema::Model& model = *schema::GetModel(start);
  require_supported(model.version() == kSchemaVersion, "the model has schema version {}, not {}",
                    model.version(), kSchemaVersion);
  require(count(model.subgraphs()) > 0, "the model has no subgraph");
  return model;
}

std::string name_of(const schema::OperatorCode& entry) {
  const Code code = code_of(entry);
  if (code == Code::CUSTOM && !text(entry.custom_code()).empty()) return entry.custom_code()->str();
  const std::string name = schema::EnumNameBuiltinOperator(code);
  return name.empty() ? fmt::format("BUILTIN_{}", static_cast<int>(code)) : name;
}

// The message of an `unsupported` error from `action`, or else nothing.
template <class Action>
std::string refusal_of(const Action& action) {
  try {
    action();
    return {};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported) throw;
    return error.what();
  }
}

// LiteRT leaves a tensor that has neither data nor a producer uninitialized; here it is zeros.
void fill_unwritten(Graph& graph) {
  std::vector<bool> written(graph.values.size());
  for (const ValueId id : graph.inputs) written[id] = true;
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) written[id] = true;
  }
  const auto fill = [&](ValueId id) {
    if (id == kNoValue || written[id] || graph.is_constant(id)) return;
    Value& value = graph.values[id];
    value.constant = Constant::computed(
        TensorView{&value.type, value.shape}.byte_size(),
        [](std::span<std::byte> whole) { std::ranges::fill(whole, std::byte{0}); });
  };
  for (const Node& node : graph.nodes) std::ranges::for_each(node.inputs, fill);
  std::ranges::for_each(graph.outputs, fill);
}

class Importer {
 public:
  explicit Importer(Source source)
      : source_(std::move(source)), model_(verified_model(source_.bytes())) {}

  Imported run() && {
    scope_.model = &model_;
    std::vector<Graph>& graphs = scope_.module.graphs;
    graphs.resize(count(model_.subgraphs()));
    refusals_.resize(graphs.size());
    stored_.operators.resize(graphs.size());
    for (int index = 0; index < std::ssize(graphs); ++index) {
      graphs[index].index = index;
      read_tensors(graphs[index]);
    }
    for (Graph& graph : graphs) read_operators(graph);
    for (int index = 0; index < count(model_.signature_defs()); ++index) {
      in_context([&] { return fmt::format("signature {}", index); },
                 [&] { read_signature(*model_.signature_defs()->Get(index)); });
    }
    scope_.module.stored_bytes = buffers_.file_bytes();
    stored_.file = source_.constant(source_.bytes());
    stored_.metadata = find_metadata();
    stored_.has_external_data = count(model_.external_buffers()) > 0;
    return {std::move(scope_.module), std::move(stored_)};
  }

 private:
  // A fault in it must not stop the model from running, so it is only found here, not read.
  std::shared_ptr<const Constant> find_metadata() {
    for (int i = 0; i < count(model_.metadata()); ++i) {
      const schema::Metadata& table = *model_.metadata()->Get(i);
      if (text(table.name()) != "TFLITE_METADATA") continue;
      try {
        return source_.constant(buffers_.bytes(table.buffer()));
      } catch (const Error&) {
        return Constant::copy_of({});  // Which reads as damaged.
      }
    }
    return nullptr;
  }

  const schema::SubGraph& table_of(const Graph& graph) const {
    return *model_.subgraphs()->Get(graph.index);
  }

  static std::string describe(const Graph& graph, ValueId id) {
    return fmt::format("tensor {} \"{}\"{}", id, graph.values[id].name,
                       graph.index == 0 ? "" : fmt::format(" of subgraph {}", graph.index));
  }

  std::vector<ValueId> read_ids(const Graph& graph, const flatbuffers::Vector<int32_t>* list,
                                bool optional = false) {
    source_.charge(count(list) * sizeof(TensorView));
    std::vector<ValueId> ids = numbers(list);
    for (const ValueId id : ids) {
      require((optional && id == kNoValue) || (id >= 0 && id < graph.source_values),
              "tensor {} does not exist", id);
    }
    return ids;
  }

  // A list may name one tensor many times.
  void charge_for_copy(const TensorInfo& tensor) {
    source_.charge(tensor.name.size() + tensor.type.quantization.scales.size() * sizeof(int64_t));
  }

  void read_tensors(Graph& graph) {
    const schema::SubGraph& table = table_of(graph);
    graph.source_values = count(table.tensors());
    // Lowering adds a few values, which should not move all the others.
    graph.values.reserve(graph.source_values + graph.source_values / 2);
    graph.values.resize(graph.source_values);
    for (ValueId id = 0; id < graph.source_values; ++id) {
      Value& value = graph.values[id];
      value.index = id;
      if (table.tensors()->Get(id)->sparsity() != nullptr) stored_.has_sparse_tensors = true;
      std::string refusal = refusal_of([&] {
        in_context([&] { return describe(graph, id); },
                   [&] { read_tensor(buffers_, table, value); });
      });
      if (!refusal.empty()) refusals_[graph.index][id] = std::move(refusal);
    }
    in_context([&] { return fmt::format("the inputs and outputs of subgraph {}", graph.index); },
               [&] {
                 graph.inputs = read_ids(graph, table.inputs());
                 graph.outputs = read_ids(graph, table.outputs());
                 for (const ValueId id : graph.outputs) charge_for_copy(graph.values[id]);
                 for (const ValueId id : graph.inputs) charge_for_copy(graph.values[id]);
               });
    // Data stored for an input is only an example.
    for (const ValueId id : graph.inputs) graph.values[id].constant = nullptr;
  }

  void require_usable(const Graph& graph, std::span<const ValueId> ids) const {
    const std::map<ValueId, std::string>& refusals = refusals_[graph.index];
    for (const ValueId id : ids) {
      const auto found = refusals.find(id);
      if (found != refusals.end()) fail(ErrorKind::unsupported, "{}", found->second);
    }
  }

  void read_operators(Graph& graph) {
    const auto* operators = table_of(graph).operators();
    stored_.operators[graph.index].reserve(count(operators));
    for (int origin = 0; origin < count(operators); ++origin) {
      const schema::Operator& table = *operators->Get(origin);
      const auto& code = entry(model_.operator_codes(), table.opcode_index(), "operator code");
      source_.charge(graph.operator_names.emplace_back(name_of(code)).size());
      in_context([&] { return graph.describe(origin); },
                 [&] { read_operator(graph, table, code_of(code), origin); });
    }
    // An output that Veery cannot hold, and that no operator would be blamed for.
    const auto is_stand_in = [](const Node& node) { return node.op.as<ops::StandIn>() != nullptr; };
    if (graph.index == 0 && std::ranges::none_of(graph.nodes, is_stand_in)) {
      require_usable(graph, graph.outputs);
    }
    connect_states(scope_, graph);
    fill_unwritten(graph);
  }

  void read_operator(Graph& graph, const schema::Operator& table, Code code, int origin) {
    const OperatorSite site{
        table, origin, read_ids(graph, table.inputs(), true), read_ids(graph, table.outputs()),
        table.large_custom_options_offset() > 1
            ? source_.range(table.large_custom_options_offset(), table.large_custom_options_size())
            : bytes_of(table.custom_options())};
    stored_.operators[graph.index].push_back(
        {graph.operator_names[origin], site.inputs, site.outputs});
    const auto require_operands = [&] {
      require_usable(graph, site.inputs);
      require_usable(graph, site.outputs);
    };
    const auto nodes_before = std::ssize(graph.nodes);
    std::string refusal = refusal_of([&] {
      const Lower lower = find_rule(code, graph.operator_names[origin]);
      require_operands();
      Lowering lowering(scope_, graph, site);
      lower(lowering);
    });
    if (refusal.empty()) return;
    graph.nodes.erase(graph.nodes.begin() + nodes_before, graph.nodes.end());
    source_.charge(refusal.size());
    ops::StandIn stand_in{std::move(refusal)};
    if (code == Code::CUSTOM && refusal_of(require_operands).empty()) {
      source_.charge(site.custom_options.size());
      stand_in.custom_options.emplace(site.custom_options.begin(), site.custom_options.end());
    }
    graph.nodes.push_back({std::move(stand_in), site.inputs, site.outputs, origin});
  }

  void read_signature(const schema::SignatureDef& table) {
    const Graph& graph = scope_.subgraph(static_cast<int>(table.subgraph_index()));
    const auto read = [&](const auto* names) {
      std::vector<TensorInfo> tensors;
      for (int i = 0; i < count(names); ++i) {
        const auto id = static_cast<ValueId>(names->Get(i)->tensor_index());
        const std::string_view name = text(names->Get(i)->name());
        require(id >= 0 && id < graph.source_values, "tensor {} does not exist", id);
        source_.charge(name.size());
        charge_for_copy(graph.values[id]);
        tensors.emplace_back(graph.values[id]).name = name;
      }
      return tensors;
    };
    source_.charge(text(table.signature_key()).size());
    scope_.module.signatures.push_back({std::string(text(table.signature_key())), graph.index,
                                        read(table.inputs()), read(table.outputs())});
  }

  Source source_;
  const schema::Model& model_;
  Buffers buffers_{model_, source_};
  ModuleScope scope_;
  StoredModel stored_;
  // For each subgraph, why no operator can use some of its tensors.
  std::vector<std::map<ValueId, std::string>> refusals_;
};

}  // namespace

Imported import_file(const std::filesystem::path& path) {
  return in_context([&] { return path.string(); },
                    [&] { return Importer(Source::open(path)).run(); });
}

Imported import_bytes(std::span<const std::byte> bytes) {
  return Importer(Source::copy_of(bytes)).run();
}

std::map<int, Sparsity> read_sparsity(const StoredModel& stored, int subgraph) {
  if (!stored.has_sparse_tensors) return {};
  const std::shared_ptr<const Buffer> file = stored.file->load();
  Source source = Source::copy_of({file->data(), file->size()});
  const auto* tensors =
      entry(verified_model(source.bytes()).subgraphs(), subgraph, "subgraph").tensors();
  std::map<int, Sparsity> found;
  for (int index = 0; index < count(tensors); ++index) {
    const schema::SparsityParameters* table = tensors->Get(index)->sparsity();
    if (table != nullptr) found[index] = describe_sparsity(*table, source);
  }
  return found;
}

}  // namespace veery::tflite
