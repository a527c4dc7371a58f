#include "edml/hierarchy.hpp"

#include "samples.hpp"

namespace edml {

namespace {

/// One point per cluster, on a line.
ClusterHierarchy build_line_hierarchy(const std::vector<double>& positions,
                                      const HierarchyOptions& options = {}) {
  const Index count = std::ssize(positions);
  return build_hierarchy({positions.data(), count, 1}, make_singleton_labels(count), count,
                         options);
}

}  // namespace

TEST_CASE("linkage heights are Ward distances, and the cut separates distant groups") {
  const auto [linkage, parents] = build_line_hierarchy({0, 1, 100, 102, 105});
  CHECK(parents == Labels{1, 1, 0, 0, 0});
  CHECK(linkage(0, 2) == doctest::Approx(1));
  CHECK(linkage(1, 2) == doctest::Approx(2));
  CHECK(linkage(2, 2) == doctest::Approx(4 * std::sqrt(4.0 / 3)));
  CHECK(linkage(3, 3) == 5);
}

TEST_CASE("declared parents override distances, and bound parent_count") {
  const std::vector<double> positions{0, 1, 100, 101, 103};
  const Labels declared{0, 1, 0, -1, 2};
  CHECK(
      build_line_hierarchy(positions, {.parent_count = 1, .declared_parents = declared}).parents ==
      Labels{0, 2, 0, 1, 1});
  CHECK(
      build_line_hierarchy(positions, {.parent_count = 9, .declared_parents = declared}).parents ==
      Labels{0, 1, 0, 2, 3});
}

TEST_CASE("clusters without points share a parent of their own") {
  const std::vector<double> points{0, 1, 2};
  const auto hierarchy = build_hierarchy({points.data(), 3, 1}, {1, 2, 2}, 4, {.parent_count = 2});
  CHECK(hierarchy.parents == Labels{1, 0, 0, 1});
}

TEST_CASE("build_hierarchy rejects out-of-range arguments") {
  CHECK_THROWS_AS(build_line_hierarchy({0, 1}, {.declared_parents = {0}}), std::invalid_argument);
  CHECK_THROWS_AS(build_line_hierarchy({0, 1}, {.cluster_sizes = {1, -1}}), std::invalid_argument);
  CHECK_THROWS_AS(build_line_hierarchy({0, 1e200}), std::invalid_argument);
}

}  // namespace edml
