#include "npz.h"

#include <zip.h>

#include <cctype>
#include <climits>
#include <memory>
#include <set>

#include "npy.h"
#include "terminal.h"

namespace veery::cli {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

std::string entry_name(const std::string& name, std::set<std::string>& taken) {
  std::string key = npz_key(name);
  while (!taken.insert(key).second) key += fmt::format("_{}", taken.size());
  return key + ".npy";
}

std::string read_entry(zip_t* archive, zip_int64_t index, size_t size) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive, index, 0),
                                                                zip_fclose);
  std::string content(size + 1, '\0');  // Only a read past the end compares the checksum.
  if (!file || zip_fread(file.get(), content.data(), size + 1) != static_cast<zip_int64_t>(size) ||
      zip_fread(file.get(), &content[size], 1) != 0 || !is_npy(content)) {
    refuse("the .npz file is damaged");
  }
  content.pop_back();
  return content;
}

}  // namespace

std::string npz_key(std::string name) {
  constexpr size_t kMaxLength = 200;
  const auto odd = [](unsigned char c) { return std::isalnum(c) == 0 && c != ':' && c != '-'; };
  name.resize(std::min(name.size(), kMaxLength));
  std::ranges::replace_if(name, odd, '_');
  return name.empty() ? "output" : name;
}

std::vector<NamedArray> parse_npz(std::string_view content) {
  Source source(zip_source_buffer_create(content.data(), content.size(), 0, nullptr),
                zip_source_free);
  const Archive archive(source ? zip_open_from_source(source.get(), ZIP_RDONLY, nullptr) : nullptr,
                        zip_discard);
  if (!archive) refuse("the .npz file is damaged or truncated");
  std::ignore = source.release();
  std::vector<NamedArray> arrays;
  uint64_t room = INT_MAX;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t entry{};
    if (zip_stat_index(archive.get(), index, 0, &entry) != 0) refuse("the .npz file is damaged");
    if (entry.size > room) refuse("it unpacks to over the limit of 2 GiB");
    room -= entry.size;
    const std::string name = entry.name;
    if (!name.ends_with(".npy")) refuse("it is a zip that holds '{}', which is no array", name);
    const std::string array = read_entry(archive.get(), index, entry.size);
    arrays.push_back({name.substr(0, name.size() - 4), parse_npy(array)});
  }
  return arrays;
}

// libzip writes beside the target, and renames when it is done.
void write_npz(const Path& path, std::span<const NamedArray> arrays) {
  if (arrays.empty()) refuse("the model has no outputs to write to {}", path.string());
  std::vector<std::string> files;  // libzip reads them when it closes.
  files.reserve(arrays.size());
  Archive archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  const auto check = [&](bool succeeded) {
    if (succeeded) return;
    refuse("cannot write {}: {}", path.string(),
           archive ? zip_strerror(archive.get()) : "it cannot be opened");
  };
  check(archive != nullptr);
  std::set<std::string> taken;
  for (const NamedArray& output : arrays) {
    const std::string& array = files.emplace_back(to_npy(output.tensor.view()));
    Source source(zip_source_buffer(archive.get(), array.data(), array.size(), 0), zip_source_free);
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
