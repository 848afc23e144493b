#include "npz.h"

#include <zip.h>

#include <cctype>
#include <memory>
#include <set>

#include "files.h"
#include "npy.h"

namespace veery::cli {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

std::string entry_name(const std::string& name, std::set<std::string>& taken) {
  std::string key = npz_key(name);
  while (!taken.insert(key).second) key += fmt::format("_{}", taken.size());
  return key + ".npy";
}

[[noreturn]] void refuse_damage() { refuse("the .npz file is damaged"); }

std::vector<zip_stat_t> list_arrays(zip_t* archive, uint64_t max_bytes) {
  std::vector<zip_stat_t> entries(zip_get_num_entries(archive, 0));
  uint64_t room = max_bytes;
  for (size_t index = 0; index < entries.size(); ++index) {
    zip_stat_t& entry = entries[index];
    if (zip_stat_index(archive, index, 0, &entry) != 0) refuse_damage();
    if (!std::string_view(entry.name).ends_with(".npy")) {
      refuse("it is a zip that holds '{}', which is no array", entry.name);
    }
    if (entry.size > room) refuse_bytes("it unpacks to", max_bytes);
    room -= entry.size;
  }
  return entries;
}

// Memory follows what is really there, as the stated size may be false.
std::string read_entry(zip_t* archive, const zip_stat_t& entry) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive, entry.index, 0), zip_fclose);
  std::string content;
  std::array<char, 1 << 16> part;
  for (zip_int64_t count = 1; count > 0; content.append(part.data(), count)) {
    count = file ? zip_fread(file.get(), part.data(), part.size()) : -1;
    if (count < 0 || content.size() + count > entry.size) refuse_damage();
  }
  if (!is_npy(content)) refuse_damage();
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

std::vector<NamedArray> parse_npz(std::string_view content, uint64_t max_bytes) {
  Source source(zip_source_buffer_create(content.data(), content.size(), 0, nullptr),
                zip_source_free);
  const Archive archive(source ? zip_open_from_source(source.get(), ZIP_RDONLY, nullptr) : nullptr,
                        zip_discard);
  if (!archive) refuse("the .npz file is damaged or truncated");
  std::ignore = source.release();
  std::vector<NamedArray> arrays;
  for (const zip_stat_t& entry : list_arrays(archive.get(), max_bytes)) {
    const std::string name = entry.name;
    arrays.push_back(
        {name.substr(0, name.size() - 4), parse_npy(read_entry(archive.get(), entry))});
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
