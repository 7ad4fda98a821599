#include "core/ops/membrane/membrane.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/membrane/arithmetic.hpp"

namespace voxseg {

/// A row's sums stay in the cache while the rows around it are added, a vector at a time.
void on_cpu(const SumAcrossRows& op, const Slab& slab) {
  static constexpr std::size_t kLanes = 128;
  const auto width = static_cast<std::size_t>(op.points.size.x);
  for_pieces(op.items / width, divide_up(kItemsPerPiece / 4, width), [&](Range rows) {
    cpu::run_with(slab.instructions, [op, rows, width] {
      std::array<float, kLanes> ones;
      ones.fill(1);
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        for (std::size_t x = 0; x < width; x += kLanes) {
          const std::size_t lanes = std::min(kLanes, width - x);
          std::array<float, NodeEquation::kTerms * kLanes> sums{};
          op.for_rows_around(
              static_cast<std::int32_t>(row), [&](std::uint32_t first, float weight) {
                const Float3* gradients = op.gradients + first + x;
                const float* residuals =
                    op.residuals != nullptr ? op.residuals + first + x : ones.data();
                for (std::size_t i = 0; i < lanes; ++i) {
                  const Float3& own = gradients[i];
                  SumAcrossRows::add({own.x, own.y, own.z}, residuals[i], weight, &sums[i], kLanes);
                }
              });
          for (unsigned term = 0; term < NodeEquation::kTerms; ++term)
            std::copy_n(&sums[term * kLanes], lanes, op.sums + term * op.items + row * width + x);
        }
      }
    });
  });
}

void on_cpu(const RelaxNodes& op, const Slab& slab) {
  const std::size_t pairs = RelaxNodes::pairs_in_row(op.lattice);
  for_pieces(op.items / pairs, divide_up(kItemsPerPiece / 4, pairs), [&](Range rows) {
    cpu::run_with(slab.instructions, [rows, &op] {
      const RelaxNodes copy = op;
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        for (Site node = copy.first_in_row(static_cast<std::int32_t>(row));
             node.x < copy.lattice.size.x; node.x += 2)
          copy.relax(node);
      }
    });
  });
}

void update_displacement(Queue& queue, const GradientField& gradients, MembraneSolver solver,
                         const DeviceDisplacement& displacement, const Table<float>& residuals) {
  const Lattice3 nodes = displacement.lattice;
  const auto stride =
      static_cast<std::int32_t>(std::rint(nodes.spacing / gradients.lattice.spacing));
  // A node stands for stride^3 samples, and a difference over its spacing is a derivative.
  const auto coupling = static_cast<float>(solver.stiffness * stride * stride * stride /
                                           (nodes.spacing * nodes.spacing));
  const std::uint64_t rows = nodes.nodes() / nodes.size.x;
  queue.run_on_tables(0, [&](const Slab& slab) {
    const std::uint64_t items = rows * gradients.lattice.size.x;
    const SumAcrossRows across{{items},
                               nodes,
                               gradients.lattice,
                               stride,
                               gradients.vectors.data(),
                               residuals.data(),
                               slab.scratch<float>(NodeEquation::kTerms * items)};
    apply(across, slab);
    auto* equations = slab.scratch<NodeEquation>(nodes.nodes());
    Float3* vectors = displacement.vectors.data();
    apply(AssembleEquations{{nodes.nodes()}, across, vectors, solver.damping * coupling, equations},
          slab);
    std::vector<RelaxNodes> halves;
    halves.reserve(2 * static_cast<std::size_t>(solver.sweeps));
    for (int half = 0; half < 2 * solver.sweeps; ++half) {
      halves.push_back({{rows * RelaxNodes::pairs_in_row(nodes)},
                        nodes,
                        equations,
                        coupling,
                        half % 2,
                        vectors});
    }
    apply_in_turn<RelaxNodes>(halves, slab);
  });
}

std::size_t update_bytes(const Lattice3& nodes, const Lattice3& points) {
  return sizeof(NodeEquation) * nodes.size.z * nodes.size.y * (nodes.size.x + points.size.x);
}

DeviceDisplacement resampled(Queue& queue, const DeviceDisplacement& displacement,
                             const Lattice3& onto) {
  DeviceDisplacement result{onto, queue.make_table<Float3>(onto.nodes())};
  queue.run_on_tables(0, [&](const Slab& slab) {
    apply(ResampleDisplacement{{onto.nodes()}, displacement.view(), onto, result.vectors.data()},
          slab);
  });
  return result;
}

}  // namespace voxseg
