// Must-links and cannot-links in one list.
#pragma once

#include "edml/supervision.hpp"

namespace edml {

/// A must-link (`same` is true) or a cannot-link. `add_constraint` ensures first < second.
struct Constraint {
  Index first, second;
  bool same;

  auto operator<=>(const Constraint&) const = default;
};

/// Appends the constraint with its rows in increasing order. Does nothing if a == b.
void add_constraint(std::vector<Constraint>& constraints, Index a, Index b, bool same);

/// Returns the must-links and cannot-links, sorted and deduplicated.
std::vector<Constraint> collect_unique_constraints(const Supervision& supervision);

/// Returns the probability p that two random rows are in the same cluster, capped at 0.99 so that
/// callers can divide by 1 - p.
double compute_same_cluster_probability(const std::vector<double>& cluster_sizes);

}  // namespace edml
