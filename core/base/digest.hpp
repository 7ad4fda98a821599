#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace voxseg {

/// XXH3-128 of bytes that come in parts.
class Digest {
 public:
  Digest();

  Digest& add(std::string_view bytes);
  /// 32 hexadecimal digits.
  [[nodiscard]] std::string text() const;

 private:
  std::shared_ptr<void> state_;
};

}  // namespace voxseg
