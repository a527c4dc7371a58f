// Directed k-means: column weights that make the known groups compact, then k-means.
#pragma once

#include <cstdint>
#include <span>

#include "edml/prototype_model.hpp"
#include "edml/supervision.hpp"

namespace edml {

struct DirectedOptions {
  /// 0 means the number of labelled classes, and at least 2.
  int n_clusters = 0;
  /// The strength of the log barrier that keeps the weights from collapsing onto one column. 0
  /// gives the objective of the original method.
  double spread = 1;
  std::uint64_t seed = 0;
};

struct DirectedResult : Clustering {
  /// The weights of the z-scored columns. They sum to 1, and a constant column has 0.
  std::vector<double> weights = {};
};

/// Learns from known groups, must-links and rows with the same label. Cannot-links are not used.
DirectedResult fit_directed(DataView data, const Supervision& supervision,
                            const DirectedOptions& options = {}, const Control& control = {});

/// The objective log J(w) - spread / (2v) * sum(log w), at w = softmax(logits) over v columns. J is
/// the mean over pairs of sqrt(w . squared_differences[pair]). Writes the derivative with respect
/// to `logits` to `gradient`.
double directed_loss(const Matrix<double>& squared_differences, double spread,
                     std::span<const double> logits, std::span<double> gradient);

}  // namespace edml
