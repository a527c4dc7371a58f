#include "learners/guided/discovery/local_geometry.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/rowwise.hpp"

namespace edml::guided {

LocalGeometry::LocalGeometry(const Points& points, const DiscoveryParameters& parameters,
                             Monitor& monitor) {
  const Index neighbor_count =
      std::clamp<Index>(std::lround(parameters.neighbors_per_sqrt_row * std::sqrt(points.count())),
                        2, parameters.max_neighbors);
  const Index candidate_count =
      monitor.should_stop() ? parameters.search_candidates / 4 : parameters.search_candidates;
  const Neighbors neighbors =
      find_nearest_neighbors(points, neighbor_count, candidate_count, monitor);
  graph = build_neighbor_graph(neighbors, parameters.edge_weight_decay);
  const Matrix<float> log_squared_distances =
      compute_smoothed_log(neighbors.squared_distances, 1e-10);
  const auto k = static_cast<float>(std::max<Index>(log_squared_distances.cols(), 1));
  std::vector<double> inverse_dimensions;
  for (Index i = 0; i < points.count(); ++i) {
    const auto squares = neighbors.squared_distances.row(i);
    log_radii.push_back(std::log(std::reduce(squares.begin(), squares.end()) / k + 1e-10F) / 2);
    if (const auto logs = log_squared_distances.row(i); logs.size() > 1)
      inverse_dimensions.push_back((k * logs.back() - std::reduce(logs.begin(), logs.end())) /
                                   (k - 1) / 2);
  }
  std::ranges::sort(inverse_dimensions);
  if (!inverse_dimensions.empty())
    intrinsic_dimension =
        1 / std::clamp(inverse_dimensions[inverse_dimensions.size() / 2], 0.01, 1.0);
}

}  // namespace edml::guided
