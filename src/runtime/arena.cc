#include "runtime/arena.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "graph/buffer.h"
#include "graph/types.h"

namespace veery {
namespace {

class FreeList {
 public:
  size_t take(size_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, 0});
    if (fit == by_size_.end()) {
      top_ += bytes;
      peak_ = std::max(peak_, top_);
      return top_ - bytes;
    }
    const auto [size, offset] = *fit;
    remove(offset, size);
    if (size > bytes) add(offset + bytes, size - bytes);
    return offset;
  }

  void give_back(size_t offset, size_t bytes) {
    if (const auto after = by_offset_.find(offset + bytes); after != by_offset_.end()) {
      bytes += after->second;
      remove(after->first, after->second);
    }
    if (const auto next = by_offset_.lower_bound(offset); next != by_offset_.begin()) {
      if (const auto [start, size] = *std::prev(next); start + size == offset) {
        remove(start, size);
        offset = start;
        bytes += size;
      }
    }
    if (offset + bytes == top_) {
      top_ = offset;
    } else {
      add(offset, bytes);
    }
  }

  size_t peak() const { return peak_; }

 private:
  void add(size_t offset, size_t size) {
    by_offset_.emplace(offset, size);
    by_size_.emplace(size, offset);
  }
  void remove(size_t offset, size_t size) {
    by_offset_.erase(offset);
    by_size_.erase({size, offset});
  }

  std::map<size_t, size_t> by_offset_;
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t top_ = 0;
  size_t peak_ = 0;
};

}  // namespace

ArenaLayout lay_out_arena(std::span<const Lifetime> buffers) {
  struct Event {
    int step;
    bool ends;
    size_t buffer;
  };
  std::vector<Event> events;
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].bytes == 0) continue;
    events.push_back({buffers[i].first_step, false, i});
    events.push_back({buffers[i].last_step, true, i});
  }
  std::ranges::sort(events, {}, [](const Event& event) {
    return std::tuple(event.step, event.ends, event.buffer);
  });

  ArenaLayout layout{std::vector<size_t>(buffers.size())};
  FreeList free;
  for (const Event& event : events) {
    const auto bytes = static_cast<size_t>(
        round_up(static_cast<int64_t>(buffers[event.buffer].bytes), Buffer::kAlignment));
    if (event.ends) {
      free.give_back(layout.offsets[event.buffer], bytes);
    } else {
      layout.offsets[event.buffer] = free.take(bytes);
    }
  }
  layout.bytes = free.peak();
  return layout;
}

}  // namespace veery
