#include "core/device/slab.hpp"

#include <algorithm>
#include <cstring>

namespace voxseg {

void* Slab::operator[](const AnyVolume& volume) const {
  if (volume.count() == 0) return nullptr;
  for (const auto& [operand, address] : addresses_) {
    if (operand->is(volume)) return address;
  }
  throw std::logic_error("an operation uses a volume that it has not named");
}

void* Slab::allocate(std::size_t bytes) const {
  bytes = std::max<std::size_t>(bytes, 1);
  memory_.push_back(stream != nullptr ? stream->allocate(bytes)
                                      : std::shared_ptr<char>(
                                            static_cast<char*>(allocate_bulk(bytes)), std::free));
  return memory_.back().get();
}

void Slab::clear(void* memory, std::size_t bytes) const {
  if (stream != nullptr) return stream->clear(memory, bytes);
  std::memset(memory, 0, bytes);
}

}  // namespace voxseg
