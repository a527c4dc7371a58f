#include "learners/evolutionary/initial_metrics.hpp"

#include <numeric>

namespace edml {

Matrix<double> make_initial_population(const MetricSpace& space, Index count, Rng rng) {
  constexpr double diagonal_half_range = 0.2, off_diagonal_half_range = 0.06;
  Matrix<double> genes(count, space.genes());
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < space.genes(); ++j) {
      // The midpoint of the bounds is a scaled Euclidean metric. GOjDE's opposites stay near it.
      const double half_range =
          space.lower()[j] > 0 ? diagonal_half_range : off_diagonal_half_range;
      genes(i, j) = std::midpoint(space.lower()[j], space.upper()[j]) +
                    (i > 0 ? rng.uniform(-half_range, half_range) : 0);
    }
    space.repair(genes.row(i));
  }
  return genes;
}

}  // namespace edml
