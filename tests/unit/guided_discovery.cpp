// Checks discovery against brute force, and against planted clusters.
#include <algorithm>
#include <cmath>

#include "guided_fixtures.hpp"
#include "learners/guided/discovery/agglomeration.hpp"
#include "learners/guided/discovery/consensus.hpp"
#include "learners/guided/discovery/discovery.hpp"

namespace edml::guided {
namespace {

TEST_CASE("discovery recovers planted clusters, with or without labels") {
  const PlantedClusters planted(400, 6, 4, 10);
  for (const int class_count : {0, 2}) {
    ContextFixture fixture(planted.data, planted.make_supervision(20, class_count));
    const Points& points = fixture.sample.points;
    const LocalGeometry geometry(points, fixture.parameters.discovery, fixture.monitor);
    for (const Index n_clusters : {0, 4}) {
      Labels labels =
          argmax(discover_clusters(points, geometry, fixture.context, {.n_clusters = n_clusters}));
      for (int c = 0; c < class_count; ++c) CHECK_EQ(labels[c], c);
      renumber_labels(labels);
      CHECK(labels == planted.labels);
    }
  }
}

TEST_CASE("at a resolution of 0, every row is assigned to a labelled class") {
  const PlantedClusters planted(400, 6, 4, 10);
  ContextFixture fixture(planted.data, planted.make_supervision(20, 2));
  const LocalGeometry geometry(fixture.sample.points, fixture.parameters.discovery,
                               fixture.monitor);
  CHECK_EQ(
      discover_clusters(fixture.sample.points, geometry, fixture.context, {.resolution = 0}).cols(),
      2);
}

TEST_CASE("the intrinsic dimension of a linear subspace is its rank") {
  Monitor monitor;
  for (const Index rank : {2, 4}) {
    const LocalGeometry geometry(
        to_points(make_random_matrix(600, rank) * make_random_matrix(rank, 20)), {}, monitor);
    CHECK(geometry.intrinsic_dimension == doctest::Approx(static_cast<double>(rank)).epsilon(0.1));
  }
}

/// Overlapping planted clusters as communities, with labels and constraints.
struct CommunityFixture {
  CommunityGraph make_graph(const Labels& row_communities) const {
    return {points, geometry, supervision, {}, {row_communities}, 0, parameters};
  }

  PlantedClusters planted = {240, 8, 8, 3};
  SampledSupervision supervision = {
      planted.make_supervision(24, 3).labels, 3, {{3, 4, true}, {5, 7, false}}};
  Points points = to_points(planted.data);
  DiscoveryParameters parameters;
  Monitor monitor;
  LocalGeometry geometry = {points, parameters, monitor};
};

TEST_CASE_FIXTURE(CommunityFixture, "merged statistics equal those recomputed from the rows") {
  // `max_cut_weight` depends on the order of merges, so the model that uses it is disabled.
  parameters.low_dim_threshold = 0;
  // So does the weight of missing labels, which is estimated from the initial communities.
  parameters.omitted_missing_label_weight = parameters.fair_missing_label_weight;
  CommunityGraph merged = make_graph(planted.labels);
  merged.merge_communities(0, 7);
  Labels merged_labels = planted.labels;
  std::ranges::replace(merged_labels, 7, 0);
  const CommunityGraph expected = make_graph(merged_labels);
  CHECK(merged[0].scatter == doctest::Approx(expected[0].scatter));
  CHECK(merged[0].boundary_weight == doctest::Approx(expected[0].boundary_weight));
  for (Index other = 1; other < 7; ++other)
    CHECK(merged.compute_log_odds(0, other) ==
          doctest::Approx(expected.compute_log_odds(0, other)));
}

TEST_CASE_FIXTURE(CommunityFixture, "agglomeration merges the pair that exhaustive search finds") {
  Agglomeration agglomeration(make_graph(planted.labels));
  while (agglomeration.active().size() > 1) {
    std::tuple<double, Index, Index> best_pair = {-HUGE_VAL, 0, 0};
    for (const Index a : agglomeration.active()) {
      for (const Index b : agglomeration.active()) {
        if (a < b)
          best_pair = std::max(best_pair, {agglomeration.graph().compute_log_odds(a, b), a, b});
      }
    }
    const auto [log_odds, a, b] = best_pair;
    CHECK_FALSE(agglomeration.merge_best_pair(log_odds + 1e-3));
    REQUIRE(agglomeration.merge_best_pair(log_odds - 1e-3));
    CHECK_EQ(agglomeration.roots()[a], agglomeration.roots()[b]);
  }
}

TEST_CASE("the consensus follows the majority of the runs") {
  // Community 0 has the label. Two of the three runs merge 1 with 2, and one merges 3 into the
  // class.
  Matrix<float> label_fractions(4, 1);
  label_fractions(0, 0) = 1;
  const Labels row_communities = {0, 1, 1, 2, 3};
  const Responsibilities result =
      compute_consensus({{row_communities, {0, 1, 2, 3}, label_fractions},
                         {row_communities, {0, 1, 1, 3}, label_fractions},
                         {row_communities, {0, 2, 2, 0}, label_fractions}});
  CHECK(argmax(result) == Labels{0, 1, 1, 1, 2});
  CHECK(result(4, 0) == doctest::Approx(1.0 / 3));
}

}  // namespace
}  // namespace edml::guided
