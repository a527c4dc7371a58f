#include "graph/communities.hpp"

#include <utility>

namespace edml {

namespace {

/// Local moving phase: moves each queued node to the adjacent community with the highest modularity
/// gain, and requeues its neighbours, until the queue is empty.
Labels move_nodes(const Graph& graph, double resolution, Index first_node) {
  const std::vector<float> degrees = graph.compute_degrees();
  std::vector<double> volumes(degrees.begin(), degrees.end());
  const double penalty_scale = resolution / std::reduce(volumes.begin(), volumes.end(), 1e-9);
  // The conditions below are unpredictable, so they use arithmetic instead of branches.
  Labels community = make_singleton_labels(graph.node_count()),
         adjacent_communities(graph.node_count() + 1), queue = community,
         next_queue = adjacent_communities;
  std::ranges::rotate(queue, queue.begin() + first_node);
  std::vector<std::uint8_t> queued(graph.node_count(), 1);
  std::vector<float> link_weights(graph.node_count());
  for (Index next_size = 0; !queue.empty(); next_size = 0) {
    for (const auto node : queue) {
      const auto current = community[node];
      Index adjacent_count = 0;
      graph.for_each_edge(node, [&](Index neighbor, float weight) {
        const auto c = adjacent_communities[adjacent_count] = community[neighbor];
        const float previous_weight = link_weights[c];
        link_weights[c] += neighbor == node ? 0 : weight;
        adjacent_count +=
            static_cast<int>(previous_weight == 0) & static_cast<int>(link_weights[c] > 0);
      });
      volumes[current] -= degrees[node];
      const double penalty = penalty_scale * degrees[node];
      double best_gain = link_weights[current] - penalty * volumes[current] + 1e-6;
      auto best = current;
      for (const auto c : std::span(adjacent_communities).first(adjacent_count)) {
        const double gain = std::exchange(link_weights[c], 0) - penalty * volumes[c];
        best = gain > best_gain ? c : best;
        best_gain = std::max(best_gain, gain);
      }
      volumes[community[node] = best] += degrees[node];
      queued[node] = 0;
      if (best == current) continue;
      graph.for_each_edge(node, [&](std::int32_t neighbor, float) {
        const int should_enqueue =
            static_cast<int>(community[neighbor] != best) & (queued[neighbor] ^ 1);
        next_queue[next_size] = neighbor;
        next_size += should_enqueue;
        queued[neighbor] |= should_enqueue;
      });
    }
    queue.assign(next_queue.begin(), next_queue.begin() + next_size);
  }
  return community;
}

}  // namespace

Labels detect_communities(const Graph& graph, double resolution, Index first_node) {
  Labels labels = move_nodes(graph, resolution, first_node);
  const Index count = renumber_labels(labels);
  if (count == graph.node_count()) return labels;
  const Labels coarse_labels = detect_communities(contract_graph(graph, labels, count), resolution);
  for (auto& community : labels) community = coarse_labels[community];
  return labels;
}

}  // namespace edml
