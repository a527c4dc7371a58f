// Cross-validation of the multi-label learner against a k-means baseline.
#include "evaluation/kmeans_baseline.hpp"
#include "evaluation/representativeness.hpp"
#include "learners/multi_label/model_selection.hpp"
#include "supervision/folds.hpp"

namespace edml {

namespace {

/// Predicts for each held-out row the classes of most of the training rows in its cluster.
Matrix<float> predict_cluster_majorities(const Labels& clusters, const Matrix<float>& targets,
                                         const multi_label::SelectionParameters& parameters) {
  Matrix<float> predictions(targets.rows(), targets.cols());
  for (Index fold = 0; fold < parameters.fold_count; ++fold) {
    const auto [first, end] = multi_label::get_fold_range(targets.rows(), fold, parameters);
    Matrix<float> votes(std::ranges::max(clusters) + 1, targets.cols());
    for (Index i = 0; i < targets.rows(); ++i) {
      if (i >= first && i < end) continue;
      for (Index c = 0; c < targets.cols(); ++c) votes(clusters[i], c) += 2 * targets(i, c) - 1;
    }
    for (Index i = first; i < end; ++i) {
      for (Index c = 0; c < targets.cols(); ++c)
        predictions(i, c) = votes(clusters[i], c) > 0 ? 1 : 0;
    }
  }
  return predictions;
}

struct MeanInformedness {
  double estimate = 0;
  /// Half the width of a 99% confidence interval.
  double margin = 0;
  /// The number of classes with both positive and negative rows.
  Index class_count = 0;
};

/// Returns the mean over classes of: the mean of `predictions` on the positive rows, minus that on
/// the negative rows. The rows are independent, but a row's classes need not be.
MeanInformedness compute_informedness(const Matrix<float>& predictions,
                                      const Matrix<float>& targets) {
  constexpr double z = 2.576;
  MeanInformedness result;
  std::vector<double> influences(targets.rows());
  for (Index c = 0; c < targets.cols(); ++c) {
    std::array<double, 2> counts = {}, sums = {};
    for (Index i = 0; i < targets.rows(); ++i) {
      const bool is_positive = targets(i, c) > 0;
      ++counts[is_positive];
      sums[is_positive] += predictions(i, c);
    }
    if (counts[0] < 2 || counts[1] < 2) continue;
    ++result.class_count;
    result.estimate += sums[1] / counts[1] - sums[0] / counts[0];
    for (Index i = 0; i < targets.rows(); ++i) {
      const bool is_positive = targets(i, c) > 0;
      const double count = counts[is_positive];
      const double deviation = predictions(i, c) - sums[is_positive] / count;
      influences[i] += (is_positive ? deviation : -deviation) / std::sqrt(count * (count - 1));
    }
  }
  const auto class_count = static_cast<double>(std::max<Index>(result.class_count, 1));
  const double variance =
      std::inner_product(influences.begin(), influences.end(), influences.begin(), 0.0);
  result.estimate /= class_count;
  result.margin = z * std::sqrt(variance) / class_count;
  return result;
}

Validation compare_predictions(const Matrix<float>& predictions, const Matrix<float>& baseline,
                               const Matrix<float>& targets) {
  Matrix<float> differences = predictions;
  std::ranges::transform(predictions.values(), baseline.values(), differences.data(), std::minus());
  const auto learner = compute_informedness(predictions, targets);
  const auto reference = compute_informedness(baseline, targets);
  const auto gain = compute_informedness(differences, targets);
  if (gain.class_count == 0) return {.held_out = targets.rows()};
  Validation result = {Verdict::NoClearGain,        learner.estimate,
                       reference.estimate,          gain.estimate - gain.margin,
                       gain.estimate + gain.margin, targets.rows()};
  if (learner.estimate <= learner.margin && reference.estimate <= reference.margin) {
    result.verdict = Verdict::NoSignal;
  } else if (result.low > 0 || result.high < 0) {
    result.verdict = result.low > 0 ? Verdict::Helped : Verdict::Hurt;
  }
  return result;
}

Monitor make_untimed_monitor(Control control) {
  control.time_limit = HUGE_VAL;
  return Monitor(std::move(control));
}

}  // namespace

Validation validate_multi_label(DataView data, const MultiLabelSupervision& supervision,
                                const GuidedOptions& options, const Control& control,
                                const std::optional<Passages>& passages) {
  const multi_label::Parameters parameters;
  Monitor monitor = make_untimed_monitor(control);
  const auto set =
      multi_label::make_training_set(data, supervision, passages, options, parameters, monitor);
  const Index row_count = set.targets.rows();
  if (set.targets.empty() ||
      row_count < std::max<Index>(min_held_out_annotations, parameters.selection.min_rows))
    return {.held_out = row_count};
  const multi_label::Selection selection = multi_label::select_model(set, parameters, monitor);
  monitor.throw_if_interrupted();
  monitor.report_progress(0.7);
  Matrix<float> predictions = selection.held_out_logits;
  if (predictions.rows() < row_count) {
    predictions = multi_label::cross_validate(set, selection.hyperparameters,
                                              parameters.selection.fold_count, parameters, monitor);
    for (float& logit : predictions.values())
      logit = static_cast<float>(selection.slope * logit + selection.offset);
  }
  for (float& value : predictions.values()) value = value >= 0 ? 1 : 0;

  // One class needs two clusters: its rows, and the others.
  const auto cluster_count =
      static_cast<int>(std::min<Index>(std::max(supervision.class_count, 2), data.rows()));
  const Labels clusters = fit_kmeans_baseline(
      data, options.one_unit ? FeatureSpace::PrincipalComponents : FeatureSpace::RawColumns,
      cluster_count, options.seed, monitor);
  monitor.throw_if_interrupted();
  Validation result =
      compare_predictions(predictions,
                          predict_cluster_majorities(take(clusters, set.labeled_rows), set.targets,
                                                     parameters.selection),
                          set.targets);
  Rng rng(options.seed, 2);
  result.representative = is_representative_sample(data, supervision.rows, rng, monitor.threads());
  monitor.report_progress(1);
  return result;
}

Validation validate_multi_label(SparseView data, const MultiLabelSupervision& supervision,
                                const GuidedOptions& options, const Control& control) {
  Monitor monitor({.threads = control.threads, .interrupted = control.interrupted});
  const auto dense = multi_label::densify_arguments(data, supervision, options, monitor);
  monitor.throw_if_interrupted();
  return validate_multi_label(dense.get_rows(), dense.supervision, dense.options, control);
}

}  // namespace edml
