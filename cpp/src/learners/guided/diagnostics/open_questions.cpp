#include "learners/guided/diagnostics/open_questions.hpp"

#include "graph/disjoint_sets.hpp"

namespace edml::guided {

namespace {

/// Returns each row's connected component under shared labels and must-links. Class c is component
/// c. A must-link between two classes is ignored.
Labels find_must_link_components(const SampledSupervision& supervision) {
  // The nodes are the classes, followed by the rows.
  const Index class_count = supervision.class_count;
  DisjointSets components(class_count + supervision.row_count());
  for (Index i = 0; i < supervision.row_count(); ++i) {
    if (supervision.labels[i] >= 0) components.unite(class_count + i, supervision.labels[i]);
  }
  for (const auto [first, second, is_must_link] : supervision.constraints) {
    const auto a = components.find_root(class_count + first),
               b = components.find_root(class_count + second);
    if (is_must_link && std::max(a, b) >= class_count) components.unite(a, b);
  }
  return components.find_roots(class_count);
}

}  // namespace

OpenQuestions collect_open_questions(const Points& points, const Responsibilities& responsibilities,
                                     const SampledSupervision& supervision,
                                     const RowList& sample_rows,
                                     const DiagnosticsParameters& parameters) {
  RowList candidates = supervision.find_supervised_rows();
  candidates.resize(std::min(std::ssize(candidates), parameters.max_candidate_rows / 4));
  for (const Index row : make_index_range(std::min(points.count(), parameters.max_candidate_rows)))
    candidates.push_back(row);
  sort_unique(candidates);
  const Labels components = find_must_link_components(supervision);
  Responsibilities unranked = take_rows(responsibilities, candidates);
  OpenQuestions questions = {
      .rows = take(sample_rows, candidates),
      .points = take_rows(points, candidates).to_matrix(),
      .doubts = std::vector<float>(candidates.size(), 1),
      .likeliest = {unranked.rows(), std::min(unranked.cols(), parameters.top_cluster_count)},
      .chains = take(components, candidates),
      .classes = supervision.class_count};
  // The uncertainty in `doubts` is 1 - (highest probability - second highest probability).
  for (Index rank = 0; rank < questions.likeliest.cols(); ++rank) {
    for (Index i = 0; const auto cluster : argmax(unranked)) {
      questions.likeliest(i, rank) = cluster;
      const float probability = std::exchange(unranked(i, cluster), -1);
      if (rank < 2) questions.doubts[i] += rank == 0 ? -probability : probability;
      ++i;
    }
  }
  for (std::size_t i = 0; i < candidates.size(); ++i)
    questions.doubts[i] =
        supervision.labels[candidates[i]] >= 0 ? -1 : std::max(questions.doubts[i], 0.F);
  for (const auto [first, second, is_must_link] : supervision.constraints) {
    const auto [low, high] = std::minmax(components[first], components[second]);
    if (!is_must_link) questions.differing.push_back({low, high});
  }
  sort_unique(questions.differing);
  return questions;
}

}  // namespace edml::guided
