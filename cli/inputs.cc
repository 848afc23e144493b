#include "inputs.h"

#include <charconv>
#include <utility>

#include "arrays.h"
#include "files.h"
#include "npy.h"
#include "npz.h"
#include "values.h"

namespace veery::cli {
namespace {

bool is_there(const Path& path) {
  std::error_code error;
  return exists(path, error);
}

std::optional<double> number_in(const InputArgument& argument) {
  double number = 0;
  const std::string_view text = argument.value;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || is_there(text)) return std::nullopt;
  return number;
}

bool takes_text(const TensorInfo& input) {
  const DType dtype = input.type.dtype;
  const bool indices = dtype == DType::int32 || dtype == DType::int64;
  return dtype == DType::string || (indices && input.shape.rank() == 2);
}

// The stated shapes come from the model, and the command makes tensors of them.
void check_input_sizes(const Signature& entry, uint64_t max_bytes) {
  for (const TensorInfo& input : entry.inputs) {
    if (TensorView{&input.type, input.shape}.byte_size() <= max_bytes) continue;
    refuse_bytes(fmt::format("input '{}', {}, is", input.name, type_and_shape(input)), max_bytes);
  }
}

// Its tensor's, its signature's and its metadata's.
std::vector<std::string> names_of(const Subject& subject, size_t position) {
  const TensorInfo& input = subject.entry.inputs[position];
  std::vector<std::string> names{input.name, npz_key(input.name)};
  for (const Signature& signature : subject.model.signatures()) {
    if (signature.subgraph != subject.entry.subgraph) continue;
    for (const TensorInfo& named : signature.inputs) {
      if (named.index == input.index) names.push_back(named.name);
    }
  }
  names.push_back(subject.metadata.inputs[position].name);
  names.push_back(fmt::format("arr_{}", position));  // As numpy.savez names what has no name.
  return names;
}

}  // namespace

InputArgument::InputArgument(const std::string& text) : value(text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0 || is_there(text)) return;
  name = text.substr(0, equals);
  value = text.substr(equals + 1);
}

std::vector<Path> sources_of(const CommonArguments& common, const std::optional<Path>& labels) {
  std::vector<Path> sources = common.options.plugins;
  sources.push_back(common.model);
  if (labels) sources.push_back(*labels);
  for (const std::string& text : common.inputs) sources.emplace_back(InputArgument(text).value);
  return sources;
}

std::optional<size_t> find_folder(const CommonArguments& common) {
  for (size_t i = 0; i < common.inputs.size(); ++i) {
    std::error_code error;
    if (is_directory(Path(InputArgument(common.inputs[i]).value), error)) return i;
  }
  return std::nullopt;
}

Feed::Feed(const Subject& subject, const CommonArguments& common, std::optional<size_t> folder)
    : subject_(subject), common_(common), tensors_(subject.entry.inputs.size()) {
  check_input_sizes(subject.entry, common.limits.bytes);
  if (const size_t count = subject.model.signatures().size();
      count > 1 && common.signature.empty()) {
    notes.push_back(
        fmt::format("using the main graph; the model has {} signatures (--signature)", count));
  }
  if (common.inputs.empty() && !tensors_.empty()) {
    std::ranges::move(noise_inputs(subject.entry.inputs), tensors_.begin());
    notes.emplace_back("no input file given: using fixed noise, and zeros for indices");
  }
  // Those without a name take the places that are left, in order.
  for (const bool named : {true, false}) {
    for (size_t i = 0; i < common.inputs.size(); ++i) {
      const InputArgument argument(common.inputs[i]);
      if (argument.name.has_value() != named) continue;
      const std::optional<size_t> position = argument.name ? find(*argument.name) : std::nullopt;
      if (named && !position) {
        refuse_count(fmt::format("{} is no file, and names no input", common.inputs[i]));
      }
      if (i == folder) {
        folder_position_ = claim(position);
      } else {
        add(argument, position);
      }
    }
  }
  if (folder && recording) refuse("a recording cannot go with a folder; put it in the folder");
  if (folder) return;
  check_complete();
  check_settings();
}

void Feed::add_from_folder(const Path& file) {
  notes.clear();
  sight.reset();
  add_file(file, std::exchange(folder_position_, std::nullopt));
  naming(file, [&] { check_complete(); });
}

bool Feed::is_open(size_t position) const {
  return !tensors_[position] && position != folder_position_ &&
         !(recording && position == recording_position);
}

// A tensor's own name counts before the others.
std::optional<size_t> Feed::find(std::string_view name) const {
  const std::vector<TensorInfo>& inputs = subject_.entry.inputs;
  const auto own = std::ranges::find(inputs, name, &TensorInfo::name);
  if (own != inputs.end()) return own - inputs.begin();
  for (size_t position = 0; position < inputs.size(); ++position) {
    if (std::ranges::count(names_of(subject_, position), name) > 0) return position;
  }
  return std::nullopt;
}

size_t Feed::claim(std::optional<size_t> position) const {
  if (position && !is_open(*position)) {
    refuse("input '{}' is given twice", subject_.entry.inputs[*position].name);
  }
  for (size_t next = 0; !position && next < tensors_.size(); ++next) {
    if (is_open(next)) position = next;
  }
  if (!position) refuse_count(fmt::format("got {}", counted(common_.inputs.size(), "input file")));
  return *position;
}

void Feed::add(const InputArgument& argument, std::optional<size_t> position) {
  if (const std::optional<double> number = number_in(argument)) {
    const size_t claimed = claim(position);
    tensors_[claimed] = filled_with(*number, subject_.entry.inputs[claimed]);
  } else if (!is_there(argument.value) && takes_text(subject_.entry.inputs[claim(position)])) {
    refuse("there is no file '{}'; text must come as a .npy file of its tokens or bytes",
           argument.value);
  } else {
    add_file(argument.value, position);
  }
}

void Feed::add_file(const Path& path, std::optional<size_t> position) {
  std::string content = read_file(path, common_.limits.bytes);
  naming(path, [&] {
    if (is_npz(content)) return add_arrays(path, content, position);
    if (is_npy(content)) return add_array(path, parse_npy(content), claim(position));
    add_medium(path, std::move(content), claim(position));
  });
}

void Feed::add_arrays(const Path& path, std::string_view content, std::optional<size_t> position) {
  const std::vector<NamedArray> arrays = parse_npz(content, common_.limits.bytes);
  for (const auto& [name, array] : arrays) {
    std::optional<size_t> own = find(name);
    if (arrays.size() == 1 && (position || name == "arr_0")) own = position;
    if (arrays.size() > 1 && !own) refuse_count(fmt::format("its array '{}' names no input", name));
    add_array(path, array, claim(own));
  }
}

void Feed::add_array(const Path& path, const Tensor& array, size_t position) {
  const TensorInfo& input = subject_.entry.inputs[position];
  tensors_[position] = fit_array(array, input);
  if (array.view().dtype() == npy_dtype(input.type.dtype)) return;
  notes.push_back(fmt::format("{}: {} narrowed to {}", path.string(), name_of(array.view().dtype()),
                              name_of(input.type.dtype)));
}

// The input's shape says which kind to expect; the decoder finds the format.
void Feed::add_medium(const Path& path, std::string content, size_t position) {
  const TensorInfo& input = subject_.entry.inputs[position];
  const TensorMetadata& metadata = subject_.metadata.inputs[position];
  const bool may_be_picture = holds_numbers(input.type.dtype) && picture_layout_of(input.shape);
  const bool one_pixel = input.shape.element_count() <= 4;  // Its height and width may be free.
  if (takes_waveform(input) && !(may_be_picture && one_pixel)) {
    if (recording) refuse("only one input can be a recording");
    recording = std::make_shared<Recording>(std::move(content), input, metadata, common_);
    recording_position = position;
    recording_path = path;
    notes.push_back(path.string() + ": " + recording->account());
    if (recording->is_cut_short()) {
      warnings.push_back(path.string() + " is shorter than its header states; using what there is");
    }
    return;
  }
  if (!may_be_picture) {
    refuse("input '{}' is {}, which is neither an image nor a waveform; give it a .npy file",
           input.name, type_and_shape(input));
  }
  const auto encoded = std::make_shared<const std::string>(std::move(content));
  const FittedImage image = fit_image(*encoded, input, metadata, common_);
  tensors_[position] = image.tensor;
  notes.push_back(path.string() + ": " + image.account);
  if (!sight) sight = {encoded, image.original, image.layout};
}

void Feed::check_settings() const {
  const InputSettings& settings = common_.settings;
  if (!sight && (settings.range || !settings.mean.empty() || !settings.deviation.empty())) {
    refuse("--range, --mean and --std apply to images, and no input is one");
  }
  if (!recording && (settings.rate || settings.hop)) {
    refuse("--rate and --hop apply to sound, and no input is a recording");
  }
}

void Feed::refuse_count(std::string_view problem) const {
  std::string list;
  for (const TensorInfo& input : subject_.entry.inputs) {
    list += fmt::format("{} '{}' {}", list.empty() ? ":" : ",", input.name, type_and_shape(input));
  }
  refuse("{}; the model takes {}{}", problem, counted(tensors_.size(), "input"), list);
}

void Feed::check_complete() const {
  for (size_t position = 0; position < tensors_.size(); ++position) {
    if (!is_open(position)) continue;
    refuse_count(fmt::format("input '{}' is missing: give it as NAME=FILE or NAME=NUMBER",
                             subject_.entry.inputs[position].name));
  }
}

std::vector<Tensor> Feed::tensors() {
  std::vector<Tensor> result;
  for (const std::optional<Tensor>& tensor : tensors_) {
    const auto first_window = [&] { return recording->next().value().tensor; };
    result.push_back(tensor ? *tensor : naming(recording_path, first_window));
  }
  return result;
}

void Feed::fill(Session& session) const {
  for (size_t position = 0; position < tensors_.size(); ++position) {
    if (const auto& tensor = tensors_[position]) session.set_input(position, tensor->view());
  }
}

void Feed::note_all() const {
  cli::note_all(notes);
  cli::note_all(warnings);
}

uint64_t Feed::fingerprint() const {
  std::string all = std::to_string(folder_position_.value_or(0));
  for (const std::optional<Tensor>& tensor : tensors_) all += tensor ? to_npy(tensor->view()) : "-";
  return std::hash<std::string>()(all);
}

}  // namespace veery::cli
