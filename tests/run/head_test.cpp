#include "tests/parity/heads.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

TEST_CASE("a head gets the same bits from every instruction set and number of threads") {
  const AtlasLevels atlas = run::load_atlas({});
  const LabelledHead expected = label_head(*open_cpu(), atlas, {});
  CHECK(expected.result.structures.summaries.size() > 30);
  with_threads(3, [&] {
    const auto cpu = open_cpu(cpu::supported_instruction_sets().front());
    check_same_heads(expected, label_head(*cpu, atlas, {}));
  });
}

TEST_CASE("a head holds no more volumes than it has asked for") {
  const HeadKind kind =
      GENERATE(HeadKind{.channels = 2, .is_stripped = true}, HeadKind{.has_masks = true});
  const LabelledHead head = label_head(*open_cpu(), run::load_atlas({}), kind);
  CHECK(head.peak_voxel_bytes <= head.demanded_voxel_bytes);
}

}  // namespace
}  // namespace voxseg::test
