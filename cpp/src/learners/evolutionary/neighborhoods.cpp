#include "learners/evolutionary/neighborhoods.hpp"

#include "graph/diffusion.hpp"
#include "linalg/rowwise.hpp"
#include "support/rng.hpp"

namespace edml {

Neighborhoods::Neighborhoods(const Points& rows, std::span<const std::int32_t> micro_labels,
                             Index micro_count, int threads) {
  constexpr Index max_sample_size = 10'000, max_membership_elements = 8'000'000,
                  neighbor_count = 10, searched_row_count = 2000;
  constexpr int walk_steps = 4;
  constexpr double decay = 2;
  const RowList sampled_rows = Rng(0).sample_indices(
      std::min(max_sample_size, max_membership_elements / micro_count), rows.count());
  const Index sample_size = std::ssize(sampled_rows);
  Monitor uninterruptible_monitor({.threads = threads});
  const Graph graph =
      build_neighbor_graph(find_nearest_neighbors(take_rows(rows, sampled_rows), neighbor_count,
                                                  searched_row_count, uninterruptible_monitor),
                           decay);

  // The sampled rows' nodes are followed by one node per micro-cluster, for its unsampled rows.
  for (const auto cluster : micro_labels)
    nodes_.push_back(static_cast<std::int32_t>(sample_size + cluster));
  Labels sample_labels;
  for (const Index row : sampled_rows) {
    nodes_[row] = static_cast<std::int32_t>(sample_labels.size());
    sample_labels.push_back(micro_labels[row]);
  }
  adjacency_ = contract_graph(graph, sample_labels, micro_count);
  memberships_ = RandomWalk(graph, sample_labels)
                     .diffuse_sources(encode_one_hot(sample_labels, micro_count), walk_steps,
                                      uninterruptible_monitor);
  for (Index node = 0; node < sample_size; ++node) normalize_sum(memberships_.row(node));
  memberships_.resize_rows(sample_size + micro_count);
  for (Index cluster = 0; cluster < micro_count; ++cluster)
    memberships_(sample_size + cluster, cluster) = 1;
}

}  // namespace edml
