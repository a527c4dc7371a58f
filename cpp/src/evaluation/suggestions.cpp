// Active learning: selects the rows to label and the pairs to query.
#include <cmath>
#include <map>
#include <set>

#include "cluster/medoids.hpp"
#include "edml/advice.hpp"
#include "edml/limits.hpp"
#include "evaluation/facility_location.hpp"
#include "linalg/scatter.hpp"
#include "neighbors/search.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

/// Added to every row's uncertainty, because a confident prediction may still be wrong.
constexpr float uncertainty_offset = 0.2F;
/// The prior probability that two mutually nearest clusters are one. It decays with neighbour rank.
constexpr double nearest_merge_probability = 0.3;
/// Multiplies the gain of a row that already has a cannot-link.
constexpr float cannot_link_gain_factor = 2;
/// Multiplies the gain of a merge query for each selected one that has a cluster in common with it.
constexpr float repeated_cluster_discount = 0.5;
/// Added to the anchor score of a row with a cannot-link. The centrality penalty is from 0 to 1.
constexpr double cannot_link_anchor_bonus = 0.6;

void check_suggestion_arguments(const OpenQuestions& questions, Index count) {
  const Index size = std::ssize(questions.rows);
  require(count >= 0, "the suggestion count must be non-negative, got ", count);
  const auto is_cluster = [](auto cluster) { return cluster >= 0 && cluster < limits::clusters; };
  require(questions.points.rows() == size && std::ssize(questions.doubts) == size &&
              std::ssize(questions.chains) == size && questions.likeliest.rows() == size &&
              (size == 0 || questions.likeliest.cols() > 0) &&
              std::ranges::all_of(questions.likeliest.values(), is_cluster),
          "the fields of questions are inconsistent; pass the OpenQuestions of one fit");
}

/// The transitive closure of the annotations: which pairs of rows have a known relation.
class ConstraintClosure {
 public:
  explicit ConstraintClosure(const OpenQuestions& questions) : questions_(questions) {
    for (const auto component : questions.chains) ++component_sizes_[component];
    for (const Pair& pair : questions.differing)
      cannot_link_components_.insert(pair.begin(), pair.end());
  }

  /// Returns the row count of the must-link component of row `a`.
  Index get_component_size(Index a) const { return component_sizes_.at(questions_.chains[a]); }
  /// Returns true if a cannot-link involves the component of row `a`.
  bool has_cannot_link(Index a) const {
    return cannot_link_components_.contains(questions_.chains[a]);
  }
  bool is_same_component(Index a, Index b) const {
    return questions_.chains[a] == questions_.chains[b];
  }
  /// Returns true if the annotations imply a must-link or a cannot-link between rows `a` and `b`.
  bool is_relation_known(Index a, Index b) const {
    const auto [low, high] = std::minmax(questions_.chains[a], questions_.chains[b]);
    return low == high || high < questions_.classes ||
           std::ranges::binary_search(questions_.differing, Pair{low, high});
  }

 private:
  const OpenQuestions& questions_;
  std::map<std::int32_t, Index> component_sizes_;
  std::set<Index> cannot_link_components_;
};

/// Returns each cluster's anchor, the row that represents it in queries, or -1 if it is empty. A
/// central row of a large must-link component is preferred, so that constraints accumulate on it.
RowList select_anchor_rows(const OpenQuestions& questions, const Points& points,
                           const Labels& assignments, const ConstraintClosure& closure,
                           Index cluster_count) {
  const auto medoids = find_representative_rows(points, assignments, 1);
  RowList anchors(cluster_count, -1);
  for (Index c = 0; RowList& rows : group_rows_by_label(assignments, std::ssize(medoids))) {
    std::map<std::int32_t, double> component_counts;
    std::vector<std::pair<float, Index>> rows_by_distance;
    for (const Index i : rows) {
      ++component_counts[questions.chains[i]];
      rows_by_distance.emplace_back(simd::kernels().compute_squared_distance(
                                        points.row(i), points.row(medoids[c][0]), points.stride()),
                                    i);
    }
    std::ranges::sort(rows_by_distance);
    double best_score = -HUGE_VAL, rank = 0;
    for (const auto& [distance, i] : rows_by_distance) {
      const double count_in_cluster = component_counts[questions.chains[i]];
      const double score =
          (2 * count_in_cluster >= static_cast<double>(closure.get_component_size(i))
               ? count_in_cluster
               : 0) +
          (closure.has_cannot_link(i) ? cannot_link_anchor_bonus : 0) -
          rank++ / static_cast<double>(rows.size());
      if (score > best_score) {
        best_score = score;
        anchors[c] = i;
      }
    }
    ++c;
  }
  return anchors;
}

/// A query of whether clusters `first` and `second` are one. `gain` is the expected number of row
/// pairs that it corrects.
struct MergeQuery {
  double gain;
  Index first, second;
};

std::vector<MergeQuery> make_merge_queries(const Points& points, const SparseMembership& members,
                                           const RowList& anchors,
                                           const ConstraintClosure& closure) {
  constexpr Index neighbor_count = 24;
  RowList clusters = make_index_range(members.cluster_count());
  std::erase_if(clusters, [&](Index c) { return anchors[c] < 0; });
  const auto nearest =
      find_nearest_neighbors(take_rows(compute_cluster_means(points, members), clusters),
                             neighbor_count, 1)
          .rows;
  std::vector<MergeQuery> merge_queries;
  for (Index a = 0; a < nearest.rows(); ++a) {
    for (Index rank = 0; rank < nearest.cols(); ++rank) {
      const Index b = nearest(a, rank), first = clusters[a], second = clusters[b];
      const Index reverse_rank = std::ranges::find(nearest.row(b), a) - nearest.row(b).begin();
      if (std::pair(reverse_rank, b) < std::pair(rank, a) ||
          closure.is_relation_known(anchors[first], anchors[second]))
        continue;
      const double probability =
          nearest_merge_probability / static_cast<double>(rank + 1) / std::sqrt(reverse_rank + 1);
      merge_queries.push_back(
          {probability * members.sizes()[first] * members.sizes()[second], first, second});
    }
  }
  return merge_queries;
}

}  // namespace

std::vector<Index> suggest_rows(const OpenQuestions& questions, Index count) {
  check_suggestion_arguments(questions, count);
  const Points points(questions.points);
  std::vector<float> weights;
  for (const float uncertainty : questions.doubts)
    weights.push_back(std::max(uncertainty, 0.F) + uncertainty_offset);
  FacilityLocation selector(points, weights, FacilityLocation::GainKind::Absolute);
  for (Index i = 0; i < points.count(); ++i)
    questions.doubts[i] < 0 ? selector.add_facility(i) : selector.add_candidate(i, 1);
  std::vector<Index> rows;
  while (std::ssize(rows) < count && selector.find_best_gain() >= 0)
    rows.push_back(questions.rows[selector.select_best_candidate()]);
  return rows;
}

std::vector<Pair> suggest_pairs(const OpenQuestions& questions, Index count) {
  check_suggestion_arguments(questions, count);
  if (questions.rows.empty()) return {};
  const Points points(questions.points);
  const Index cluster_count = std::ranges::max(questions.likeliest.values()) + 1;
  Labels assignments;
  for (Index i = 0; i < points.count(); ++i) assignments.push_back(questions.likeliest(i, 0));
  const SparseMembership members(assignments, cluster_count);
  const ConstraintClosure closure(questions);
  const RowList anchors =
      select_anchor_rows(questions, points, assignments, closure, cluster_count);

  // A misassigned row makes as many pairs wrong as its cluster has rows.
  std::vector<float> weights;
  for (Index i = 0; i < points.count(); ++i) {
    weights.push_back((std::max(questions.doubts[i], 0.F) + uncertainty_offset) *
                      static_cast<float>(members.sizes()[assignments[i]]));
  }
  FacilityLocation selector(points, weights, FacilityLocation::GainKind::Relative);
  RowList query_anchors(points.count(), -1);
  for (Index i = 0; i < points.count(); ++i) {
    const bool is_anchor = anchors[assignments[i]] == i,
               is_annotated = closure.get_component_size(i) > 1 || questions.doubts[i] < 0;
    if (is_anchor || is_annotated) selector.add_facility(i);
    for (const auto cluster : questions.likeliest.row(i)) {
      const Index anchor = anchors[cluster];
      if (anchor < 0) continue;
      if (closure.is_same_component(i, anchor)) break;
      if (closure.is_relation_known(i, anchor)) continue;
      // A row with a cannot-link is the most likely to reveal a new cluster.
      selector.add_candidate(i, closure.has_cannot_link(i) ? cannot_link_gain_factor : 1);
      query_anchors[i] = anchor;
      break;
    }
  }

  auto merge_queries = make_merge_queries(points, members, anchors, closure);
  std::set<Pair> queried_components;
  std::vector<Pair> pairs;
  const auto add_query = [&](Index a, Index b) {
    const auto [low, high] = std::minmax(questions.chains[a], questions.chains[b]);
    if (queried_components.insert({low, high}).second)
      pairs.push_back({questions.rows[a], questions.rows[b]});
  };
  while (std::ssize(pairs) < count) {
    const auto best_merge = std::ranges::max_element(merge_queries, {}, &MergeQuery::gain);
    const float gain = selector.find_best_gain();
    if (best_merge != merge_queries.end() && best_merge->gain > gain) {
      const MergeQuery selected = *best_merge;
      merge_queries.erase(best_merge);
      add_query(anchors[selected.first], anchors[selected.second]);
      // Its result may imply those of the other queries about these clusters.
      for (MergeQuery& other : merge_queries) {
        for (const Index cluster : {other.first, other.second})
          other.gain *= cluster == selected.first || cluster == selected.second
                            ? repeated_cluster_discount
                            : 1;
      }
    } else if (gain >= 0) {
      const Index row = selector.select_best_candidate();
      add_query(row, query_anchors[row]);
    } else {
      break;
    }
  }
  return pairs;
}

}  // namespace edml
