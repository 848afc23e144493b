// Gathers a model's inputs from what a person named, and says what it did to them.
#pragma once

#include "image.h"
#include "sound.h"
#include "subject.h"

namespace veery::cli {

// FILE, NAME=FILE or NAME=NUMBER. A file that exists is never taken apart.
struct InputArgument {
  explicit InputArgument(const std::string& text);

  std::optional<std::string> name;
  std::string value;
};

// The model and the files that the command line names, which no output may replace.
std::vector<Path> sources_of(const CommonArguments& common, const std::optional<Path>& labels = {});

// The first picture among the inputs, which the outputs may be about.
struct Sight {
  std::shared_ptr<const std::string> encoded;
  Size original;
  ImageLayout layout;
};

class Feed {
 public:
  // Reads all the inputs but the folder, whose place it keeps for add_from_folder(). With no
  // inputs at all, it holds noise.
  Feed(const Subject& subject, const CommonArguments& common, std::optional<size_t> folder = {});

  void add_from_folder(const Path& file);

  // A recording gives its first window.
  std::vector<Tensor> tensors();
  // Sets all inputs but the recording's.
  void fill(Session& session) const;
  uint64_t fingerprint() const;  // Of the tensors so far, and the folder's place.
  void note_all() const;

  std::vector<std::string> notes;     // What was done, which is much the same for a folder's files.
  std::vector<std::string> warnings;  // What is wrong with one of them.
  std::optional<Sight> sight;
  std::shared_ptr<Recording> recording;
  size_t recording_position = 0;
  Path recording_path;

 private:
  bool is_open(size_t position) const;
  std::optional<size_t> find(std::string_view name) const;
  size_t claim(std::optional<size_t> position) const;
  void add(const InputArgument& argument, std::optional<size_t> position);
  void add_file(const Path& path, std::optional<size_t> position);
  void add_arrays(const Path& path, std::string_view content, std::optional<size_t> position);
  void add_array(const Path& path, const Tensor& array, size_t position);
  void add_medium(const Path& path, std::string content, size_t position);
  void check_settings() const;
  [[noreturn]] void refuse_count(std::string_view problem) const;
  void check_complete() const;

  const Subject& subject_;
  const CommonArguments& common_;
  std::vector<std::optional<Tensor>> tensors_;
  std::optional<size_t> folder_position_;
};

}  // namespace veery::cli
