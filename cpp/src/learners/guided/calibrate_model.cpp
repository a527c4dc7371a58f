#include "learners/guided/calibrate_model.hpp"

#include <cmath>
#include <set>

#include "learners/guided/calibration/evidence.hpp"
#include "support/parallel.hpp"

namespace edml::guided {

namespace {

/// Returns the rows that stand for a cluster's new rows: its unlabelled `members`, and enough
/// labelled ones to reach a minimum count.
RowList select_calibration_rows(RowList members, const std::vector<bool>& is_labeled,
                                Index max_count) {
  constexpr Index min_count = 20;
  const auto labeled =
      std::ranges::stable_partition(members, [&](Index row) { return !is_labeled[row]; });
  const Index unlabeled_count = labeled.begin() - members.begin();
  members.resize(std::min({std::max(unlabeled_count, min_count), max_count, std::ssize(members)}));
  return members;
}

/// Returns, for each row of the sample, the number of unlabelled input rows that are identical to
/// it. It is empty if the sample has no duplicates, or omits some of the distinct rows.
RowList count_unlabeled_duplicates(const RowSample& sample, const Labels& labels) {
  if (!sample.is_complete() || sample.rows().size() == labels.size()) return {};
  RowList counts(labels.empty() ? 0 : sample.rows().size());
  for (Index row = 0; row < std::ssize(labels); ++row)
    counts[sample.find_index(row)] += labels[row] < 0 ? 1 : 0;
  return counts;
}

/// Returns a systematic sample of `count` of `members`, with replacement and with probabilities
/// that are proportional to `weights`. The members' weights must sum to `total_weight`.
RowList resample_rows(const RowList& members, const RowList& weights, Index total_weight,
                      Index count) {
  RowList rows;
  Index cumulative_weight = 0;
  for (const Index row : members) {
    cumulative_weight += weights[row];
    rows.resize((cumulative_weight * count + total_weight / 2) / total_weight, row);
  }
  return rows;
}

/// Runs the folds, unless they would hold out too few labels, and adds their results to `evidence`.
FoldFits run_calibration_folds(const CrossValidator& validator, const Labels& labels,
                               const Labels& cluster_classes,
                               const CalibrationParameters& parameters, Monitor& monitor,
                               std::vector<ClusterEvidence>& evidence) {
  const Index label_count =
      std::ranges::count_if(validator.folds().annotations(),
                            [](const auto& annotation) { return annotation.label >= 0; });
  if (label_count < min_held_out_annotations) return {};
  const auto fold_count = static_cast<int>(std::min<Index>(
      {parameters.fold_count, validation_fold_count,
       ceil_div(validation_fold_count * parameters.max_held_out_labels, label_count)}));
  const Control fold_control = {.threads = monitor.threads(),
                                .interrupted = [&] { return monitor.should_stop(); }};
  auto predictions = validator.fit_folds(0, fold_count, fold_control, [&](int next_fold) {
    monitor.report_progress(next_fold / (fold_count + 1.0));
    return !monitor.should_stop();
  });
  if (predictions.empty()) return {};
  add_fold_evidence(validator, predictions, labels, cluster_classes, evidence);
  FoldFits fits = {.fingerprint = validator.compute_fingerprint(monitor.threads())};
  for (FoldPrediction& prediction : predictions)
    fits.clusters.push_back(std::move(prediction.clusters));
  return fits;
}

}  // namespace

void calibrate_model(DataView data, const Supervision& supervision, const GuidedOptions& options,
                     const GuidedParameters& parameters, const RowSample& row_sample,
                     const TrainingResult& training, Monitor& monitor, AssembledModel& assembled,
                     GuidedResult& result) {
  const CalibrationParameters& calibration = parameters.calibration;
  const Labels& classes = assembled.state.cluster_classes;
  const Index cluster_count = std::ssize(classes), sample_count = assembled.scores.rows();
  // Identical rows with one label count once, as they do in training.
  std::vector<bool> is_labeled(sample_count);
  std::vector<std::set<Index>> class_indices(supervision.class_bound());
  for (Index row = 0; row < std::ssize(supervision.labels); ++row) {
    const Index index = supervision.labels[row] >= 0 ? row_sample.find_index(row) : -1;
    if (index < 0) continue;
    is_labeled[index] = true;
    class_indices[supervision.labels[row]].insert(index);
  }

  std::vector<RowList> cluster_rows =
      group_rows_by_label(take(result.labels, row_sample.rows()), cluster_count);
  const RowList duplicate_counts = count_unlabeled_duplicates(row_sample, supervision.labels);
  std::vector<ClusterEvidence> evidence;
  for (Index c = 0; c < cluster_count; ++c) {
    const bool has_labels = classes[c] >= 0 && classes[c] < std::ssize(class_indices);
    const auto row_count = static_cast<double>(cluster_rows[c].size());
    Index unlabeled_count = 0, duplicate_count = 0;
    for (const Index row : duplicate_counts.empty() ? RowList() : cluster_rows[c]) {
      unlabeled_count += duplicate_counts[row];
      duplicate_count += is_labeled[row] ? duplicate_counts[row] : 0;
    }
    cluster_rows[c] = duplicate_count > 0 ? resample_rows(cluster_rows[c], duplicate_counts,
                                                          unlabeled_count, calibration.sample_rows)
                                          : select_calibration_rows(cluster_rows[c], is_labeled,
                                                                    calibration.sample_rows);
    evidence.push_back(
        {.row_count = row_count,
         .label_count = has_labels ? static_cast<double>(class_indices[classes[c]].size()) : 0,
         .confidence = row_count > 0 ? compute_mean_confidence(
                                           take_rows(training.leave_one_out, cluster_rows[c]))
                                     : 0.5,
         .exhaustive_fraction = has_labels ? training.exhaustive_fraction : 0,
         .is_entry = classes[c] >= 0 && classes[c] < options.class_evidence.entry_count,
         .duplicate_fraction = static_cast<double>(duplicate_count) /
                               static_cast<double>(std::max<Index>(unlabeled_count, 1))});
  }
  // With fewer clusters than classes, labels act as must-links, and the refits predict no class.
  const int class_count = supervision.labelled_classes();
  if (calibration.fold_count > 0 && class_count > 0 && class_count <= cluster_count &&
      !monitor.should_stop()) {
    const CrossValidator validator(data, supervision, options, parameters, monitor.threads());
    result.folds =
        run_calibration_folds(validator, result.labels, classes, calibration, monitor, evidence);
  }
  result.folds.seed = options.seed;
  RowList labeled_rows, unlabeled_rows;
  for (Index i = 0; i < sample_count; ++i)
    (is_labeled[i] ? labeled_rows : unlabeled_rows).push_back(i);
  const auto estimates = estimate_precisions(
      evidence, compute_representativeness(training.space.points, labeled_rows, unlabeled_rows),
      calibration);

  LinkFunction& link = assembled.state.link;
  std::vector<float> factors;
  for (Index c = 0; c < cluster_count; ++c) {
    const auto [precision, low, high] = estimates[c];
    const bool is_empty = cluster_rows[c].empty(),
               is_tested = !is_empty && evidence[c].label_count > 0;
    factors.push_back(
        is_empty ? 1
                 : fit_logit_factor(link, take_rows(assembled.scores, cluster_rows[c]), precision));
    result.accuracies.push_back(is_empty ? 0 : precision);
    result.accuracy_intervals.push_back({is_tested ? low : NAN, is_tested ? high : NAN});
  }
  link.cluster_factors = std::move(factors);
}

}  // namespace edml::guided
