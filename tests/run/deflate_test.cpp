#include <zlib.h>

#include <random>
#include <set>

#include "core/io/compression.hpp"
#include "core/io/formats.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

std::string deflated(std::string_view plain) {
  std::string packed;
  io::Deflater(io::Wrapper::zlib, [&](std::string_view bytes) {
    packed += bytes;
  }).add(plain, true);
  return packed;
}

TEST_CASE("zlib inflates what is deflated") {
  std::mt19937 random(1);
  for (const std::size_t size : {1, 2, 3, 9, 289, 290, 70'000, 1 << 19, (1 << 19) + 1, 1'700'000}) {
    for (const unsigned values : {1, 3, 256}) {
      std::string plain(size, '\0');
      for (char& byte : plain) byte = static_cast<char>(random() % values);
      const std::string packed = deflated(plain);
      std::string again(size, '\0');
      uLongf count = size;
      REQUIRE(uncompress(reinterpret_cast<Bytef*>(again.data()), &count,
                         reinterpret_cast<const Bytef*>(packed.data()), packed.size()) == Z_OK);
      CHECK((count == size && again == plain));
    }
  }
}

TEST_CASE("deflated bytes do not depend on where in memory they are made") {
  const std::string header =
      io::nifti_header({{{50, 40, 30}}}, {io::VoxelType::uint8, {}, true}, "");
  std::set<std::string> kinds;
  std::vector<std::string> in_the_way(6000);
  for (std::string& block : in_the_way) {
    // It takes the place that the last stream has left.
    block.reserve(70'000);
    kinds.insert(deflated(header));
  }
  CHECK(kinds.size() == 1);
}

}  // namespace
}  // namespace voxseg::test
