#include "learners/guided/calibration/evidence.hpp"

#include <cmath>
#include <map>

#include "simd/center_search.hpp"

namespace edml::guided {

void add_fold_evidence(const CrossValidator& validator,
                       const std::vector<FoldPrediction>& predictions, const Labels& labels,
                       const Labels& cluster_classes, std::vector<ClusterEvidence>& evidence) {
  struct ClassTotals {
    double held_out_count = 0, correct_count = 0, confidence_sum = 0;
    double comparison_count = 0, agreement_count = 0;
  };
  std::map<std::int32_t, ClassTotals> class_totals;
  for (const auto& [rows, label, fold] : validator.folds().annotations()) {
    if (label < 0 || fold >= std::ssize(predictions)) continue;
    const auto predicted_class = predictions[fold].classes[rows.first];
    ClassTotals& totals = class_totals[predicted_class];
    ++totals.held_out_count;
    totals.correct_count += predicted_class == label ? 1 : 0;
    totals.confidence_sum += predictions[fold].confidences[rows.first];
  }
  for (Index row = 0; row < validator.data().rows(); ++row) {
    if (validator.supervision().labels[row] >= 0) continue;
    const auto final_class = cluster_classes[labels[validator.input_rows()[row]]];
    ClassTotals& totals = class_totals[final_class];
    for (const FoldPrediction& prediction : predictions) {
      ++totals.comparison_count;
      totals.agreement_count += prediction.classes[row] == final_class ? 1 : 0;
    }
  }
  // One row's worth of comparisons shrinks the stability towards the confidence.
  const auto pseudo_count = static_cast<double>(predictions.size());
  for (std::size_t c = 0; c < evidence.size(); ++c) {
    ClusterEvidence& cluster = evidence[c];
    if (cluster.label_count == 0) continue;
    const ClassTotals& totals = class_totals[cluster_classes[c]];
    cluster.stability = (totals.agreement_count + pseudo_count * cluster.confidence) /
                        (totals.comparison_count + pseudo_count);
    if (totals.held_out_count == 0) continue;
    cluster.held_out_count = totals.held_out_count;
    cluster.correct_count = totals.correct_count;
    cluster.held_out_confidence = totals.confidence_sum / totals.held_out_count;
  }
}

double compute_representativeness(const Points& points, RowList labeled_rows,
                                  RowList unlabeled_rows) {
  constexpr std::size_t max_labeled_rows = 500, max_unlabeled_rows = 1000;
  if (labeled_rows.size() < 2 || unlabeled_rows.empty()) return 1;
  labeled_rows.resize(std::min(labeled_rows.size(), max_labeled_rows));
  unlabeled_rows.resize(std::min(unlabeled_rows.size(), max_unlabeled_rows));
  const Points references = take_rows(points, labeled_rows);
  // Query i omits reference i, cyclically. A labelled point thus omits itself.
  const auto compute_nearest_distances = [&](const Points& queries) {
    Matrix<float> squares(queries.count(), references.count());
    compute_pairwise(squared_euclidean, queries, references, squares.data(), squares.cols());
    std::vector<float> nearest;
    for (Index i = 0; i < squares.rows(); ++i) {
      squares(i, i % squares.cols()) = HUGE_VALF;
      nearest.push_back(std::ranges::min(squares.row(i)));
    }
    return nearest;
  };
  auto unlabeled_distances = compute_nearest_distances(take_rows(points, unlabeled_rows));
  std::ranges::sort(unlabeled_distances);
  double nearer_count = 0;
  for (const float distance : compute_nearest_distances(references)) {
    nearer_count += static_cast<double>(std::ranges::upper_bound(unlabeled_distances, distance) -
                                        unlabeled_distances.begin());
  }
  const auto pair_count = static_cast<double>(labeled_rows.size() * unlabeled_rows.size());
  return std::pow(std::min(2 * nearer_count / pair_count, 1.0), 2);
}

}  // namespace edml::guided
