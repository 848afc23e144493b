// Saves outputs as numpy's zip of arrays. libzip writes beside the target and renames when done.
#include <zip.h>

#include <cctype>
#include <memory>
#include <set>

#include "npy.h"
#include "outputs.h"
#include "terminal.h"

namespace veery::cli {
namespace {

// Unique, and no path, so that unpacking the file is harmless whatever the model calls its outputs.
std::string entry_name(std::string name, std::set<std::string>& taken) {
  constexpr size_t kMaxLength = 200;
  const auto odd = [](unsigned char c) { return std::isalnum(c) == 0 && c != ':' && c != '-'; };
  name.resize(std::min(name.size(), kMaxLength));
  std::ranges::replace_if(name, odd, '_');
  if (name.empty()) name = "output";
  while (!taken.insert(name).second) name += fmt::format("_{}", taken.size());
  return name + ".npy";
}

}  // namespace

void check_npz_path(const std::filesystem::path& path,
                    std::span<const std::filesystem::path> sources) {
  for (const std::filesystem::path& source : sources) {
    if (std::error_code missing; equivalent(path, source, missing)) {
      refuse("--output {} would overwrite the input {}", path.string(), source.string());
    }
  }
  if (path.extension() != ".npz") refuse("--output {} does not end in .npz", path.string());
  if (exists(path) && !is_regular_file(path)) refuse("--output {} is not a file", path.string());
}

void write_npz(const std::filesystem::path& path, std::span<const Output> outputs) {
  if (outputs.empty()) refuse("the model has no outputs to write to {}", path.string());
  std::vector<std::string> arrays;  // libzip reads them when it closes.
  arrays.reserve(outputs.size());
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  const auto check = [&](bool succeeded) {
    if (succeeded) return;
    refuse("cannot write {}: {}", path.string(),
           archive ? zip_strerror(archive.get()) : "it cannot be opened");
  };
  check(archive != nullptr);
  std::set<std::string> taken;
  for (const Output& output : outputs) {
    const std::string& array = arrays.emplace_back(to_npy(output.tensor));
    std::unique_ptr<zip_source_t, decltype(&zip_source_free)> source(
        zip_source_buffer(archive.get(), array.data(), array.size(), 0), zip_source_free);
    const std::string name = entry_name(output.name, taken);
    const zip_int64_t entry = zip_file_add(archive.get(), name.c_str(), source.get(), 0);
    check(entry >= 0);
    std::ignore = source.release();
    check(zip_set_file_compression(archive.get(), entry, ZIP_CM_STORE, 0) == 0);
  }
  check(zip_close(archive.get()) == 0);
  std::ignore = archive.release();
}

}  // namespace veery::cli
