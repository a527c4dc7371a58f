// Checks cluster matching against hand-computed overlaps.
#include <doctest/doctest.h>

#include "learners/guided/cluster_matching.hpp"

namespace edml::guided {
namespace {

TEST_CASE("match_clusters inverts a permutation of the cluster ids") {
  CHECK(match_clusters({2, 2, 0, 1, 1}, {0, 0, 1, 3, 3}, 0.4) == Labels{2, 0, -1, 1});
}

TEST_CASE("match_clusters requires an overlap above min_overlap") {
  // Rows without a previous cluster count in the size, so the overlap is 1 / sqrt(4 * 1).
  const Labels labels = {0, 0, 0, 0}, previous_labels = {0, -1, -1, -1};
  CHECK(match_clusters(labels, previous_labels, 0.49) == Labels{0});
  CHECK(match_clusters(labels, previous_labels, 0.5) == Labels{-1});
}

TEST_CASE("match_clusters prefers the larger part of a split, unless that is already matched") {
  const Labels labels = {0, 0, 0, 1, 1}, previous_labels = {0, 0, 0, 0, 0};
  CHECK(match_clusters(labels, previous_labels, 0.4) == Labels{0});
  CHECK(match_clusters(labels, previous_labels, 0.4, {-1, 0}) == Labels{1, 0});
}

}  // namespace
}  // namespace edml::guided
