// Supervision diagnostics of a guided fit: probable annotation errors, and active learning.
#pragma once

#include <cstdint>
#include <vector>

#include "edml/supervision.hpp"

namespace edml {

/// A label or pairwise constraint that is probably wrong, given the data and the other annotations.
struct Suspect {
  enum class Kind { Label, MustLink, CannotLink };

  Kind kind = Kind::Label;
  /// The two rows of a constraint. For a label, both elements are the labelled row.
  Pair rows = {};
  /// The posterior probability that the annotation is wrong.
  double probability = 0;
  /// For a label: the supplied class, and the most probable other class. `suggested` is
  /// `unlabelled` if that is a discovered cluster.
  std::int32_t given = unlabelled;
  std::int32_t suggested = unlabelled;
};

/// The input to active learning: a sample of the rows, with the fit's uncertainty about each.
struct OpenQuestions {
  /// Row indices in the fitted data.
  std::vector<Index> rows = {};
  /// The rows in the learned space.
  Matrix<float> points = {};
  /// Each row's uncertainty, from 0 to 1, or a negative value for a labelled row.
  std::vector<float> doubts = {};
  /// Each row's top few clusters, by decreasing probability.
  Matrix<std::int32_t> likeliest = {};
  /// Each row's must-link connected component. Rows with the same label are in one component.
  Labels chains = {};
  /// The class count. Components below it are the labelled classes, which are mutually exclusive.
  int classes = 0;
  /// The pairs of components that a cannot-link separates, lower first, in sorted order.
  std::vector<Pair> differing = {};
};

/// Returns up to `count` unlabelled rows to label next, selected for uncertainty and diversity.
std::vector<Index> suggest_rows(const OpenQuestions& questions, Index count);

/// Returns up to `count` pairs whose relation the supervision does not imply. Each tests whether
/// two clusters should merge, or whether a representative row belongs to a cluster.
std::vector<Pair> suggest_pairs(const OpenQuestions& questions, Index count);

}  // namespace edml
