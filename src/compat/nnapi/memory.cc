#include "compat/nnapi/memory.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <system_error>

#include "compat/nnapi/compilation.h"

using namespace veery::nnapi;

struct ANeuralNetworksMemoryDesc {
  MemoryDescription description;
  bool finished = false;

  MemoryDescription& unfinished() {
    expect_state(!finished, "the description can no longer change");
    return description;
  }
};

namespace veery::nnapi {

Mapping::Mapping(size_t size, int protection, int fd, size_t offset) : protection_(protection) {
  struct stat file {};
  expect_data(fstat(fd, &file) == 0, "{} is not an open descriptor", fd);
  expect_data(size > 0 && offset % sysconf(_SC_PAGESIZE) == 0,
              "the size must be positive, and the offset a multiple of the page size");
  // Touching a page past the end of a file would end the process.
  const auto length = static_cast<size_t>(file.st_size);
  expect_data(!S_ISREG(file.st_mode) || (offset <= length && size <= length - offset),
              "{} bytes from {} on are not in a file of {}", size, offset, length);
  void* start = mmap(nullptr, size, protection, MAP_SHARED, fd, static_cast<off_t>(offset));
  if (start == MAP_FAILED)
    throw Failure(ANEURALNETWORKS_UNMAPPABLE, std::generic_category().message(errno));
  bytes_ = {static_cast<std::byte*>(start), size};
}

Mapping::~Mapping() { munmap(bytes_.data(), bytes_.size()); }

std::span<std::byte> Mapping::part(size_t offset, size_t length, Access access) const {
  expect_data(length > 0 && offset <= size() && length <= size() - offset,
              "{} bytes from {} on are not in memory of {}", length, offset, size());
  expect_data((protection_ & (access == Access::read ? PROT_READ : PROT_WRITE)) != 0,
              "the memory cannot be {}", access == Access::read ? "read" : "written");
  return bytes_.subspan(offset, length);
}

std::shared_ptr<const OpaqueMemory::Content> OpaqueMemory::content() const {
  const std::lock_guard lock(mutex_);
  return content_;
}

void OpaqueMemory::write(const Dimensions& dimensions, std::span<const std::byte> bytes) {
  const std::optional<Dimensions> both = combined(description_.operand.dimensions, dimensions);
  expect_data(both && byte_size(description_.operand.type, *both) == bytes.size(),
              "{} bytes do not fit opaque memory of shape {}", bytes.size(),
              to_string(shape_of(description_.operand.dimensions)));
  auto fresh = std::make_shared<Content>(Content{*both, {}});
  fresh->padded.reserve(bytes.size() + Content::kPadding);
  fresh->padded.assign(bytes.begin(), bytes.end());
  fresh->padded.resize(bytes.size() + Content::kPadding);
  const std::lock_guard lock(mutex_);
  content_ = std::move(fresh);
}

void OpaqueMemory::clear() {
  const std::lock_guard lock(mutex_);
  content_ = nullptr;
}

namespace {

void narrow(Operand& operand, const Dimensions& dimensions) {
  const std::optional<Dimensions> both = combined(operand.dimensions, dimensions);
  expect_data(both.has_value(), "the dimensions differ from those already described");
  operand.dimensions = *both;
}

void add_role(ANeuralNetworksMemoryDesc* handle, const ANeuralNetworksCompilation* compilation,
              Access access, uint32_t index, float frequency) {
  expect_given(handle, compilation);
  MemoryDescription& description = handle->unfinished();
  expect_data(compilation->compiled != nullptr, "the compilation is not finished");
  Operand operand = compilation->compiled->operand(access, index);
  const MemoryDescription::Role role{compilation->compiled->serial(), access, index};
  expect_data(!description.roles.contains(role), "the role is already described");
  expect_data(description.roles.empty() || same_elements(operand, description.operand),
              "the roles differ in type");
  expect_data(frequency > 0 && frequency <= 1, "a frequency cannot be {}", frequency);
  narrow(operand, description.operand.dimensions);
  check_type(operand);
  description.roles.insert(role);
  description.operand = std::move(operand);
}

void copy(const ANeuralNetworksMemory& from, const ANeuralNetworksMemory& to) {
  std::shared_ptr<const OpaqueMemory::Content> content;
  if (from.opaque) content = from.opaque->content();
  if (to.opaque) to.opaque->clear();
  expect_data(from.mapping || content, "the source has not been written");
  const std::span<const std::byte> bytes =
      content
          ? content->bytes()
          : std::span<const std::byte>(from.mapping->part(0, from.mapping->size(), Access::read));
  if (to.mapping) {
    expect_data(bytes.size() == to.mapping->size(), "the source has {} bytes and the target {}",
                bytes.size(), to.mapping->size());
    std::memmove(to.mapping->part(0, bytes.size(), Access::write).data(), bytes.data(),
                 bytes.size());
    return;
  }
  expect_data(!content || same_elements(from.opaque->description().operand,
                                        to.opaque->description().operand),
              "the two differ in type");
  to.opaque->write(content ? content->dimensions : Dimensions{}, bytes);
}

}  // namespace
}  // namespace veery::nnapi

int ANeuralNetworksMemory_createFromFd(size_t size, int protect, int fd, size_t offset,
                                       ANeuralNetworksMemory** memory) {
  return guarded(__func__, [&] {
    clear(memory);
    *memory = new ANeuralNetworksMemory{std::make_shared<Mapping>(size, protect, fd, offset)};
  });
}

int ANeuralNetworksMemory_createFromAHardwareBuffer(const AHardwareBuffer* buffer,
                                                    ANeuralNetworksMemory** memory) {
  return guarded(__func__, [&] {
    clear(memory);
    expect_given(buffer);
    throw Failure(ANEURALNETWORKS_OP_FAILED,
                  "hardware buffers exist only on Android; use a file descriptor");
  });
}

int ANeuralNetworksMemory_createFromDesc(const ANeuralNetworksMemoryDesc* description,
                                         ANeuralNetworksMemory** memory) {
  return guarded(__func__, [&] {
    clear(memory);
    expect_given(description);
    expect_state(description->finished, "the description is not finished");
    *memory = new ANeuralNetworksMemory{
        .opaque = std::make_shared<OpaqueMemory>(description->description)};
  });
}

int ANeuralNetworksMemory_copy(const ANeuralNetworksMemory* from, const ANeuralNetworksMemory* to) {
  return guarded(__func__, [&] {
    expect_given(from, to);
    if (from != to) copy(*from, *to);
  });
}

void ANeuralNetworksMemory_free(ANeuralNetworksMemory* memory) { delete memory; }

int ANeuralNetworksMemoryDesc_create(ANeuralNetworksMemoryDesc** description) {
  return guarded(__func__, [&] {
    clear(description);
    *description =
        new ANeuralNetworksMemoryDesc{{.operand = {Type::boolean_tensor}}};  // Until it has a role.
  });
}

int ANeuralNetworksMemoryDesc_addInputRole(ANeuralNetworksMemoryDesc* description,
                                           const ANeuralNetworksCompilation* compilation,
                                           uint32_t index, float frequency) {
  return guarded(__func__,
                 [&] { add_role(description, compilation, Access::read, index, frequency); });
}

int ANeuralNetworksMemoryDesc_addOutputRole(ANeuralNetworksMemoryDesc* description,
                                            const ANeuralNetworksCompilation* compilation,
                                            uint32_t index, float frequency) {
  return guarded(__func__,
                 [&] { add_role(description, compilation, Access::write, index, frequency); });
}

int ANeuralNetworksMemoryDesc_setDimensions(ANeuralNetworksMemoryDesc* description, uint32_t rank,
                                            const uint32_t* dimensions) {
  return guarded(__func__, [&] {
    expect_given(description);
    if (rank > 0) expect_given(dimensions);
    Operand operand = description->unfinished().operand;
    narrow(operand, operand_of({ANEURALNETWORKS_TENSOR_BOOL8, rank, dimensions}).dimensions);
    check_type(operand);
    description->unfinished().operand = std::move(operand);
  });
}

int ANeuralNetworksMemoryDesc_finish(ANeuralNetworksMemoryDesc* description) {
  return guarded(__func__, [&] {
    expect_given(description);
    expect_data(!description->unfinished().roles.empty(), "the description has no role");
    description->finished = true;
  });
}

void ANeuralNetworksMemoryDesc_free(ANeuralNetworksMemoryDesc* description) { delete description; }
