#include "supervision/constraints.hpp"

#include "support/rows.hpp"

namespace edml {

void add_constraint(std::vector<Constraint>& constraints, Index a, Index b, bool same) {
  if (a != b) constraints.push_back({std::min(a, b), std::max(a, b), same});
}

std::vector<Constraint> collect_unique_constraints(const Supervision& supervision) {
  std::vector<Constraint> constraints;
  for (const auto& [a, b] : supervision.must_link) add_constraint(constraints, a, b, true);
  for (const auto& [a, b] : supervision.cannot_link) add_constraint(constraints, a, b, false);
  sort_unique(constraints);
  return constraints;
}

double compute_same_cluster_probability(const std::vector<double>& cluster_sizes) {
  const double row_count = std::reduce(cluster_sizes.begin(), cluster_sizes.end());
  double probability = 0;
  for (const double size : cluster_sizes) probability += (size / row_count) * (size / row_count);
  return std::min(probability, 0.99);
}

}  // namespace edml
