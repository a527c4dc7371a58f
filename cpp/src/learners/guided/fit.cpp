// The guided fit: preprocessing, the training loop, result assembly, calibration and diagnostics.
// docs/guided.md gives the method.
#include "learners/guided/fit.hpp"

#include <cmath>

#include "edml/limits.hpp"
#include "learners/guided/calibrate_model.hpp"
#include "learners/guided/diagnostics/label_errors.hpp"
#include "learners/guided/diagnostics/open_questions.hpp"
#include "learners/guided/training_loop.hpp"
#include "learners/guided/warm_start.hpp"
#include "support/require.hpp"

namespace edml {

namespace guided {

void check_fit_arguments(DataView data, const Supervision& supervision,
                         const GuidedOptions& options) {
  supervision.check(data.rows());
  if (options.n_clusters != 0) check_cluster_count("n_clusters", options.n_clusters, data.rows());
  require(options.sample_size >= 100, "sample_size must be at least 100, got ",
          options.sample_size);
  require(options.resolution >= 0 && std::isfinite(options.resolution),
          "resolution must be finite and at least 0, got ", options.resolution);
  const bool has_start_class = std::ranges::any_of(options.start, [&](std::int32_t id) {
    return id >= 0 && id < std::ssize(options.start_classes) && options.start_classes[id] >= 0;
  });
  require(options.resolution > 0 || options.n_clusters != 0 || supervision.class_bound() > 0 ||
              has_start_class || options.class_evidence.entry_count > 0,
          "resolution=0 assigns every row to a labelled class, but there are no labels; supply "
          "labels, or set resolution above 0");
  if (const int entry_count = options.class_evidence.entry_count; entry_count > 0) {
    Labels classes = make_singleton_labels(std::min<Index>(entry_count, limits::clusters + 1));
    std::ranges::copy_if(supervision.labels, std::back_inserter(classes),
                         [&](std::int32_t label) { return label >= entry_count; });
    sort_unique(classes);
    const Index max_count = options.n_clusters != 0 ? options.n_clusters : limits::clusters;
    require(std::ssize(classes) <= max_count, "the codebook and the labels name ", classes.size(),
            " classes, so n_clusters must be at least that, or automatic; the most allowed is ",
            max_count);
  }
  for (const auto [first, end] : options.embeddings)
    require(first >= 0 && first < end && end <= data.cols(),
            "embeddings must be non-empty column ranges within [0, ", data.cols(), "), got [",
            first, ", ", end, ")");
  if (options.start.empty()) return;
  require(std::ssize(options.start) == data.rows(), "start has ", options.start.size(),
          " rows, but X has ", data.rows());
  const auto [min_id, max_id] = std::ranges::minmax(options.start);
  require(
      min_id >= -1 && max_id < std::ssize(options.start_classes) && !options.start_classes.empty(),
      "start_classes must be non-empty, and start must hold -1 or indices into it; got ",
      options.start_classes.size(), " start_classes, and start values from ", min_id, " to ",
      max_id);
  const auto [min_class, max_class] = std::ranges::minmax(options.start_classes);
  require(min_class >= unlabelled && max_class < limits::clusters,
          "start_classes must hold values from -1 to ", limits::clusters - 1, ", got ", min_class,
          " to ", max_class);
}

GuidedResult fit(DataView data, const Supervision& supervision, const GuidedOptions& options,
                 const Control& control, const GuidedParameters& parameters) {
  // Up to this many matrix elements, starting threads costs more than it saves.
  constexpr Index max_single_thread_elements = 20'000;
  check_shape(data);
  Control fit_control = control;
  if (data.rows() * data.cols() <= max_single_thread_elements && fit_control.threads >= 0)
    fit_control.threads = 1;
  // With labels, cross-validation takes about half of the time.
  const double training_fraction = supervision.class_bound() > 0 ? 0.5 : 1;
  Monitor monitor(make_stage_control(fit_control, 0, training_fraction));
  check_fit_arguments(data, supervision, options);

  const PreprocessedData preprocessed =
      preprocess_data(data, add_warm_start_labels(data, supervision, options, monitor.threads()),
                      options, parameters, monitor);
  const auto& [row_sample, sampled_supervision, sample, outlier_rows] = preprocessed;
  monitor.report_progress(0.1);
  const DiscoveryOptions discovery_options = {
      options.n_clusters, options.resolution,
      options.start.empty() ? Labels() : take(options.start, row_sample.rows())};
  const TrainingResult training = run_training_loop(
      {sample, sampled_supervision, parameters, monitor, options.n_clusters}, discovery_options,
      sample_evidence(options.class_evidence, row_sample.rows()));

  GuidedResult result = {.wild_rows = outlier_rows, .used_profiles = sample.scaling.row_total > 0};
  AssembledModel assembled =
      assemble_result(data, supervision, preprocessed, training, options,
                      discovery_options.warm_start_labels, parameters, monitor, result);
  // The folds run in parallel, which pays even for a small table.
  Control calibration_control = make_stage_control(control, training_fraction, 1);
  calibration_control.time_limit = monitor.get_remaining_seconds();
  Monitor calibration_monitor(calibration_control);
  calibrate_model(data, supervision, options, parameters, row_sample, training, calibration_monitor,
                  assembled, result);
  result.model = std::make_shared<GuidedModel>(std::move(assembled.state));
  result.suspects = find_label_errors(
      data, supervision, result,
      {row_sample, training.leave_one_out, assembled.cluster_columns, training.noise},
      fit_control.threads);
  result.questions =
      collect_open_questions(training.space.points, training.responsibilities, sampled_supervision,
                             row_sample.rows(), parameters.diagnostics);
  result.stop_reason = monitor.get_stop_reason_or(calibration_monitor.get_stop_reason_or(
      training.converged ? StopReason::Converged : StopReason::IterationLimit));
  calibration_monitor.report_progress(1);
  return result;
}

}  // namespace guided

GuidedResult fit_guided(DataView data, const Supervision& supervision, const GuidedOptions& options,
                        const Control& control) {
  return guided::fit(data, supervision, options, control);
}

}  // namespace edml
