#include "graph/neighbor_graph.hpp"

#include <cmath>

#include "linalg/rowwise.hpp"

namespace edml {

std::vector<float> Graph::compute_degrees() const {
  std::vector<float> sums(node_count());
  for (Index i = 0; i < node_count(); ++i)
    for_each_edge(i, [&](Index, float weight) { sums[i] += weight; });
  return sums;
}

Graph build_neighbor_graph(const Neighbors& neighbors, double decay) {
  const Index rows = neighbors.rows.rows(), count = neighbors.rows.cols();
  Graph multigraph = {std::vector<Index>(rows + 1), Labels(2 * rows * count),
                      std::vector<float>(2 * rows * count)};
  if (count == 0) return multigraph;
  Matrix<float> affinities = neighbors.squared_distances;
  for (Index i = 0; i < rows; ++i) {
    const float scale = -1 / (affinities(i, count - 1) + 1e-12F);
    for (float& value : affinities.row(i)) value *= scale;
  }
  affinities = softmax(std::move(affinities), decay);

  for (const auto row : neighbors.rows.values()) ++multigraph.starts[row + 1];
  for (Index i = 0; i < rows; ++i) multigraph.starts[i + 1] += multigraph.starts[i] + count;
  std::vector<Index> next_slot = multigraph.starts;
  const auto add_edge = [&](Index source, Index target, float weight) {
    multigraph.targets[next_slot[source]] = static_cast<std::int32_t>(target);
    multigraph.weights[next_slot[source]++] = weight;
  };
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < count; ++j) {
      add_edge(i, neighbors.rows(i, j), affinities(i, j) / 2);
      add_edge(neighbors.rows(i, j), i, affinities(i, j) / 2);
    }
  }
  return contract_graph(multigraph, make_singleton_labels(rows), rows);  // merges parallel edges
}

Graph contract_graph(const Graph& graph, const Labels& labels, Index count) {
  Graph result = {
      {0}, Labels(graph.targets.size() + 1), std::vector<float>(graph.targets.size() + 1)};
  std::vector<Index> edge_index(count, -1);
  Index end = 0;
  for (const RowList& members : group_rows_by_label(labels, count)) {
    const Index start = end;
    for (const Index node : members) {
      // Branchless, as `is_new` is unpredictable.
      graph.for_each_edge(node, [&](Index target, float weight) {
        const auto label = result.targets[end] = labels[target];
        const Index is_new = edge_index[label] < start ? 1 : 0;
        edge_index[label] += is_new * (end - edge_index[label]);
        end += is_new;
        result.weights[edge_index[label]] += weight;
      });
    }
    result.starts.push_back(end);
  }
  result.targets.resize(end);
  result.weights.resize(end);
  return result;
}

double compute_mixing_ratio(const Graph& graph, const Labels& clusters, Index count) {
  std::vector<double> cut_weights(count), volumes(count);
  for (Index i = 0; i < graph.node_count(); ++i) {
    float degree = 0, cut = 0;
    graph.for_each_edge(i, [&](Index j, float weight) {
      degree += weight;
      cut += static_cast<float>(clusters[i] != clusters[j]) * weight;
    });
    volumes[clusters[i]] += degree, cut_weights[clusters[i]] += cut;
  }
  const double total = std::reduce(volumes.begin(), volumes.end(), 1e-9);
  double sum = 0;
  for (Index c = 0; c < count; ++c) {
    const double expected_cut = volumes[c] * (1 - volumes[c] / total);
    sum += expected_cut > 1e-6 ? cut_weights[c] / expected_cut : 1;
  }
  return sum / static_cast<double>(count);
}

}  // namespace edml
