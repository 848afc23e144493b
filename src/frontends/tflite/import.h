// Checks a .tflite file and lowers it to a module. Nothing in the file is trusted.
#pragma once

#include <filesystem>
#include <span>

#include "frontends/tflite/stored_model.h"
#include "graph/graph.h"

namespace veery::tflite {

struct Imported {
  Module module;
  StoredModel stored;
};

// Large constants are read from the file when they are needed, through a descriptor that the
// module keeps; if the file has changed by then, that read is an error.
Imported import_file(const std::filesystem::path& path);
Imported import_bytes(std::span<const std::byte> bytes);

}  // namespace veery::tflite
