#include "cluster/medoids.hpp"

#include <cmath>

namespace edml {

namespace {

/// For each row, the sum of sqrt(distance) to a sample of `rows`. The square root is concave, so a
/// row inside a dense mode scores lower than a row between two modes.
std::vector<double> sum_root_distances(const Points& rows) {
  constexpr Index max_sample_size = 256, block_size = 480;
  const Points sample = take_rows(rows, select_evenly_spaced_rows(rows.count(), max_sample_size));
  Matrix<float> distance_block(std::min(block_size, rows.count()), sample.count());
  std::vector<double> sums(rows.count());
  for (Index first = 0; first < rows.count(); first += block_size) {
    const Index count = std::min(block_size, rows.count() - first);
    compute_pairwise(squared_euclidean, rows.slice(first, count), sample, distance_block.data(),
                     distance_block.cols());
    for (Index i = 0; i < count; ++i) {
      for (const float squared_distance : distance_block.row(i))
        sums[first + i] += std::sqrt(std::sqrt(std::max(squared_distance, 0.F)));
    }
  }
  return sums;
}

}  // namespace

std::vector<RowList> find_representative_rows(const Points& points, const Labels& clusters,
                                              Index max_count) {
  auto members =
      group_rows_by_label(clusters, clusters.empty() ? 0 : std::ranges::max(clusters) + 1);
  for (RowList& rows : members) {
    if (rows.empty()) continue;
    const auto distances = sum_root_distances(take_rows(points, rows));
    RowList order = make_index_range(std::ssize(rows)), selected;
    std::ranges::stable_sort(order, {}, [&](Index index) { return distances[index]; });
    for (const Index row : take(rows, order)) {
      if (std::ssize(selected) >= max_count) break;
      const auto is_duplicate = [&](Index other) {
        return std::equal(points.row(row), points.row(row) + points.dims(), points.row(other));
      };
      if (std::ranges::none_of(selected, is_duplicate)) selected.push_back(row);
    }
    rows = std::move(selected);
  }
  return members;
}

}  // namespace edml
