#include "edml/validate.hpp"

#include <algorithm>
#include <array>

#include "edml/sparse.hpp"
#include "evaluation/agreement.hpp"
#include "evaluation/kmeans_baseline.hpp"
#include "evaluation/representativeness.hpp"
#include "learners/guided/cross_validator.hpp"
#include "learners/guided/fit.hpp"
#include "learners/guided/preprocessing/sparse_reduction.hpp"
#include "linalg/sparse.hpp"
#include "supervision/folds.hpp"
#include "supervision/sampling.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

/// The representativeness test z-scores its input, so it gets only the leading components.
constexpr Index representativeness_components = 20;
/// The unsupervised rows that `validate` samples.
constexpr Index max_unsupervised_fold_rows = 20'000;

DataView slice_leading_columns(DataView data, Index count) {
  return data.visit([&](const auto* values) {
    return DataView(values, data.rows(), std::min(count, data.cols()), data.row_stride(),
                    data.col_stride());
  });
}

/// Scores each fold's `fold_clusters` against a k-means baseline on `data`.
Validation score_folds(DataView data, FeatureSpace feature_space, const Folds& folds,
                       const std::vector<Labels>& fold_clusters, std::uint64_t seed,
                       Monitor& monitor) {
  const Index annotation_count = std::ssize(folds.annotations());
  const AgreementScorer scorer(folds);
  AgreementScorer::AnnotationScores learner_scores(annotation_count);
  std::array<int, validation_fold_count> cluster_counts = {};
  const Index cluster_limit = std::min(data.rows(), limits::clusters);
  for (int fold = 0; const Labels& clusters : fold_clusters) {
    require(std::ssize(clusters) == data.rows() && std::ranges::min(clusters) >= 0 &&
                std::ranges::max(clusters) < cluster_limit,
            "the learner must return a cluster index from 0 to ", cluster_limit - 1,
            " for each of the ", data.rows(), " rows");
    cluster_counts[fold] = std::ranges::max(clusters) + 1;
    scorer.score_fold(clusters, fold++, learner_scores);
  }

  std::ranges::sort(cluster_counts);
  const int median_cluster_count = cluster_counts[validation_fold_count / 2];
  const Labels baseline =
      fit_kmeans_baseline(data, feature_space, median_cluster_count, seed, monitor);
  monitor.throw_if_interrupted();
  AgreementScorer::AnnotationScores baseline_scores(annotation_count);
  for (int fold = 0; fold < validation_fold_count; ++fold)
    scorer.score_fold(baseline, fold, baseline_scores);
  Validation result = scorer.compare_scores(learner_scores, baseline_scores);

  RowList supervised_rows;
  for (const auto& annotation : folds.annotations())
    supervised_rows.insert(supervised_rows.end(), {annotation.rows.first, annotation.rows.second});
  sort_unique(supervised_rows);
  if (feature_space == FeatureSpace::PrincipalComponents)
    data = slice_leading_columns(data, representativeness_components);
  Rng rng(seed, 2);
  result.representative = is_representative_sample(data, supervised_rows, rng, monitor.threads());
  monitor.report_progress(1);
  return result;
}

void report_fold_progress(Monitor& monitor, int next_fold) {
  monitor.throw_if_interrupted();
  monitor.report_progress(next_fold / (validation_fold_count + 1.0));
}

Validation cross_validate(DataView data, const Supervision& supervision, const FitFunction& fit,
                          std::uint64_t seed, Monitor& monitor) {
  Rng rng(seed, 1);
  const Folds folds(supervision, data.rows(), validation_fold_count, rng);
  const Index annotation_count = std::ssize(folds.annotations());
  if (annotation_count < min_held_out_annotations) return {.held_out = annotation_count};
  std::vector<Labels> fold_clusters;
  for (int fold = 0; fold < validation_fold_count; ++fold) {
    fold_clusters.push_back(fit(data, folds.make_training_set(fold)));
    report_fold_progress(monitor, fold + 1);
  }
  return score_folds(data, FeatureSpace::RawColumns, folds, fold_clusters, seed, monitor);
}

Validation cross_validate_guided(DataView data, FeatureSpace feature_space,
                                 const Supervision& supervision, const GuidedOptions& options,
                                 const Control& control, const FoldFits& fitted_folds,
                                 Monitor& monitor) {
  check_shape(data);
  guided::check_fit_arguments(data, supervision, options);
  const guided::CrossValidator validator(data, supervision, options, {}, control.threads);
  const Index annotation_count = std::ssize(validator.folds().annotations());
  if (annotation_count < min_held_out_annotations) return {.held_out = annotation_count};
  require(std::ssize(fitted_folds.clusters) <= validation_fold_count, "fitted_folds has ",
          fitted_folds.clusters.size(), " folds, expected at most ", validation_fold_count);
  std::vector<Labels> fold_clusters;
  if (!fitted_folds.clusters.empty() &&
      fitted_folds.fingerprint == validator.compute_fingerprint(control.threads))
    fold_clusters = fitted_folds.clusters;
  const Control fold_control = {control.threads, control.time_limit,
                                [&] { return monitor.should_stop(); }};
  const auto on_progress = [&](int next_fold) {
    report_fold_progress(monitor, next_fold);
    return true;
  };
  for (auto& prediction : validator.fit_folds(static_cast<int>(fold_clusters.size()),
                                              validation_fold_count, fold_control, on_progress))
    fold_clusters.push_back(std::move(prediction.clusters));
  return score_folds(validator.data(), feature_space, validator.folds(), fold_clusters,
                     options.seed, monitor);
}

/// Checks `options`, and returns a monitor without the time limit, which applies to each fold.
Monitor make_validation_monitor(const GuidedOptions& options, const Control& control) {
  require(options.start.empty(),
          "options.start must be empty for validation, as a warm start may leak the held-out "
          "annotations");
  return Monitor({.threads = control.threads,
                  .interrupted = control.interrupted,
                  .progress = control.progress});
}

}  // namespace

Validation validate(DataView data, const Supervision& supervision, const FitFunction& fit,
                    std::uint64_t seed, const Control& control) {
  Monitor monitor(control);
  check_shape(data);
  supervision.check(data.rows());
  check_finite(data);
  Rng rng(seed);
  const SupervisedSubset sample =
      draw_sample(data.rows(), supervision, max_unsupervised_fold_rows, rng);
  if (std::ssize(sample.rows) == data.rows())
    return cross_validate(data, supervision, fit, seed, monitor);
  return cross_validate(copy_rows(data, sample.rows), sample.supervision, fit, seed, monitor);
}

Validation validate_guided(DataView data, const Supervision& supervision,
                           const GuidedOptions& options, const Control& control,
                           const FoldFits& fitted_folds) {
  Monitor monitor = make_validation_monitor(options, control);
  // Z-scoring columns that have a common scale would amplify noise, and so weaken the baseline.
  const auto feature_space =
      options.one_unit ? FeatureSpace::PrincipalComponents : FeatureSpace::RawColumns;
  return cross_validate_guided(data, feature_space, supervision, options, control, fitted_folds,
                               monitor);
}

Validation validate_guided(SparseView data, const Supervision& supervision,
                           const GuidedOptions& options, const Control& control,
                           const FoldFits& fitted_folds) {
  if (sparse::is_narrow(data))
    return validate_guided(to_dense_rows(data, 0, data.rows()), supervision, options, control,
                           fitted_folds);
  Monitor monitor = make_validation_monitor(options, control);
  supervision.check(data.rows());
  // The reduction is unsupervised, so computing it once for all folds leaks no annotation.
  const Reduction reduction = sparse::learn_reduction(data, options, monitor);
  monitor.throw_if_interrupted();
  GuidedOptions component_options = options;
  component_options.one_unit = true;
  return cross_validate_guided(reduction.apply(data, monitor.threads()),
                               FeatureSpace::PrincipalComponents, supervision, component_options,
                               control, fitted_folds, monitor);
}

}  // namespace edml
