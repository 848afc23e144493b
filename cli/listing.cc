#include "listing.h"

#include <fmt/core.h>
#include <sys/stat.h>

namespace veery::cli {
namespace {

class Listing {
 public:
  Listing(Path folder, std::span<const Path> excluded) : folder_(std::move(folder)) {
    for (const Path& path : excluded) {
      if (struct stat status{}; stat(path.c_str(), &status) == 0) {
        excluded_.emplace_back(status.st_dev, status.st_ino);
      }
    }
    add_folder("");
    std::ranges::sort(files, {}, &ListedFile::relative);
  }

  std::vector<ListedFile> files;

 private:
  void add_folder(const std::string& prefix) {
    std::error_code error;
    const std::filesystem::directory_iterator entries(folder_ / prefix, error);
    if (error) files.push_back({prefix, hash_of(prefix)});
    for (const std::filesystem::directory_entry& entry : entries) {
      const std::string name = entry.path().filename();
      if (name.starts_with('.')) continue;
      if (entry.is_directory(error) && !entry.is_symlink(error)) {
        add_folder(prefix + name + "/");
      } else {
        add_file(entry.path(), prefix + name);
      }
    }
  }

  void add_file(const Path& path, const std::string& relative) {
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) return;
    if (std::ranges::count(excluded_, std::pair(status.st_dev, status.st_ino)) > 0) return;
    const std::string version =
        fmt::format("{} {} {}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    files.push_back({relative, hash_of(relative), hash_of(version)});
  }

  Path folder_;
  std::vector<std::pair<dev_t, ino_t>> excluded_;
};

}  // namespace

std::vector<ListedFile> list_files(const Path& folder, std::span<const Path> excluded) {
  return Listing(folder, excluded).files;
}

}  // namespace veery::cli
