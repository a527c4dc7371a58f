// Supervision: partial labels, pairwise constraints and known groups.
#pragma once

#include <array>
#include <vector>

#include "edml/matrix.hpp"

namespace edml {

/// Two zero-based row indices.
using Pair = std::array<Index, 2>;

inline constexpr std::int32_t unlabelled = -1;

/// Any combination of annotations. Duplicates and contradictions are allowed, and a row paired
/// with itself is ignored.
struct Supervision {
  /// Empty, or for every row either `unlabelled` or a class index below limits::clusters.
  Labels labels = {};
  std::vector<Pair> must_link = {};
  std::vector<Pair> cannot_link = {};
  /// Sets of rows that belong together. Two groups may or may not be in the same cluster.
  std::vector<std::vector<Index>> known_groups = {};

  /// Throws std::invalid_argument, with the cause, unless this is valid for `rows` rows.
  void check(Index rows) const;
  /// Returns true if no row is annotated.
  bool empty() const;
  /// One more than the largest class index.
  int class_bound() const;
  /// The number of classes that have a labelled row.
  int labelled_classes() const;
};

}  // namespace edml
