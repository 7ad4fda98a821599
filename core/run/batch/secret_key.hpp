// A plain digest of a path or a UID lets anyone confirm a guess of it, and record numbers are easy
// to guess. These digests are keyed BLAKE2b (RFC 7693), with a key that stays with the user.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace voxseg::run {

class SecretKey {
 public:
  /// From voxseg/key in the user's XDG state folder, which is made at the first call. A user who
  /// has no such folder gets a key that lasts for this run.
  static SecretKey of_user();

  /// 32 hexadecimal digits.
  [[nodiscard]] std::string digest(std::string_view text) const;
  /// It tells keys apart, and gives nothing away.
  [[nodiscard]] std::string name() const { return digest("").substr(0, 8); }

 private:
  std::array<unsigned char, 32> bytes_{};
};

}  // namespace voxseg::run
