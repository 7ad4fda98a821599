#include "core/ops/region/arithmetic.hpp"
#include "cuda/ops/each_cell.cuh"

namespace voxseg {
namespace {

template <class T>
struct SelectByCells : Select<T> {
  __device__ void cell(const Patch& patch, Site site) const {
    const auto own = cuda::CellOf<T>::load(this->values, patch, site);
    const Word bits = cuda::bits_where([&](unsigned i) { return this->has(own.at[i]); }) &
                      first_bits(patch.size.x - site.x);
    auto* quarters = reinterpret_cast<std::uint16_t*>(this->selected + this->word_of(patch, site));
    unsigned quarter = site.x % kWordVoxels / kCellVoxels;
    quarters[quarter] = static_cast<std::uint16_t>(bits);
    // The row's last cell clears the rest of its word.
    while (site.x + kCellVoxels == patch.pitch && ++quarter < kWordVoxels / kCellVoxels)
      quarters[quarter] = 0;
  }
};

struct PaintByCells : Paint {
  __device__ void cell(const Patch& patch, Site site) const {
    using Labels = cuda::CellOf<Label>;
    const auto painted =
        static_cast<std::uint16_t>(bits[word_of(patch, site)] >> site.x % kWordVoxels);
    if (painted == 0) return;
    const auto own = Labels::load(labels, patch, site);
    Labels::of([&](unsigned i) {
      return (painted >> i & 1) != 0 && own.at[i] != kOutside ? label : own.at[i];
    }).store(labels, patch, site);
  }
};

}  // namespace

template <class T>
void on_gpu(const Select<T>& op, const Slab& slab) {
  cuda::run_cells(SelectByCells<T>{op}, slab);
}

void on_gpu(const Paint& op, const Slab& slab) {
  cuda::run_cells(PaintByCells{op}, slab);
}

template void on_gpu(const Select<Label>&, const Slab&);
template void on_gpu(const Select<std::uint16_t>&, const Slab&);
template void on_gpu(const Select<float>&, const Slab&);
template void on_gpu(const SelectBox&, const Slab&);
template void on_gpu(const Combine&, const Slab&);
template void on_gpu(const CountBits&, const Slab&);
template void on_gpu(const Dilate&, const Slab&);
template void on_gpu(const Shift&, const Slab&);
template void on_gpu(const Absorb&, const Slab&);

}  // namespace voxseg
