// Seeded inputs for the compiled benchmarks.
#pragma once

#include <cmath>

#include "edml/edml.hpp"
#include "support/rng.hpp"

namespace edml::bench {

inline const Control one_thread = {.threads = 1};

/// Overlapping Gaussian groups with a decaying spectrum. The first `labeled_count` rows are
/// labelled.
struct Mixture {
  Matrix<float> data;
  Supervision supervision;

  Mixture(Index rows, Index columns, Index group_count, Index labeled_count = 0)
      : data(rows, columns), supervision{Labels(rows, unlabelled)} {
    Rng rng(0);
    Matrix<double> centers(group_count, columns);
    for (double& value : centers.values()) value = 1.5 * rng.normal();
    for (Index i = 0; i < rows; ++i) {
      const Index group = rng.uniform_index(group_count);
      if (i < labeled_count) supervision.labels[i] = static_cast<std::int32_t>(group);
      for (Index j = 0; j < columns; ++j) {
        data(i, j) = static_cast<float>((centers(group, j) + rng.normal()) / std::sqrt(j + 1));
      }
    }
  }
};

/// Returns one core's peak single-precision FLOP/s for the instruction set in use.
double measure_peak_flops();

}  // namespace edml::bench
