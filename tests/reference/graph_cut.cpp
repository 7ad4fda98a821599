#include "tests/reference/graph_cut.hpp"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/push_relabel_max_flow.hpp>
#include <cmath>

namespace voxseg::reference {

double least_excess_energy(const Volume& volume, const TermTable& terms, const SweepRule& rule) {
  using Edge =
      boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>::edge_descriptor;
  using Flow = boost::property<boost::edge_capacity_t, std::int64_t,
                               boost::property<boost::edge_residual_capacity_t, std::int64_t,
                                               boost::property<boost::edge_reverse_t, Edge>>>;
  // Push-relabel wants whole capacities, and for each edge a reverse one with none.
  constexpr double kUnitsPerNat = 1e8;
  const std::size_t source = volume.labels.size();
  const std::size_t sink = source + 1;
  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Flow> graph(
      sink + 1);
  const auto connect = [&](std::size_t from, std::size_t to, double capacity) {
    const Edge there = add_edge(from, to, Flow(std::llround(capacity * kUnitsPerNat)), graph).first;
    const Edge again = add_edge(to, from, Flow(0), graph).first;
    put(boost::edge_reverse, graph, there, again);
    put(boost::edge_reverse, graph, again, there);
  };
  for (std::size_t voxel = 0; voxel < source; ++voxel) {
    if (volume.labels[voxel] == 0) continue;
    const double lead = data_energy(volume, terms, voxel, 2) - data_energy(volume, terms, voxel, 1);
    connect(lead > 0 ? source : voxel, lead > 0 ? voxel : sink, std::abs(lead));
    for_neighbours(volume, rule, voxel,
                   [&](std::size_t other, double cost) { connect(voxel, other, cost); });
  }
  return static_cast<double>(boost::push_relabel_max_flow(graph, source, sink)) / kUnitsPerNat;
}

}  // namespace voxseg::reference
