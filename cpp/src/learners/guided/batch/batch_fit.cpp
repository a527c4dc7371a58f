// The functions of edml/batch.hpp, which correct the rows and then call the guided learner.
#include "learners/guided/batch/batch_model.hpp"
#include "learners/guided/fit.hpp"
#include "learners/guided/preprocessing/sparse_reduction.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

/// The corrected training rows, with the steps that produce them.
struct CorrectedTable {
  guided::RowEncoder encoder;
  batch::Correction correction;
  Matrix<float> features;
  RowList outlier_rows;
};

guided::RowEncoder fit_row_encoder(DataView data, BatchIds batches, const Supervision& supervision,
                                   const GuidedOptions& options, Monitor& monitor) {
  check_shape(data);
  guided::check_fit_arguments(data, supervision, options);
  return {data, batches, options, monitor};
}

guided::RowEncoder fit_row_encoder(SparseView data, BatchIds batches,
                                   const Supervision& supervision, const GuidedOptions& options,
                                   Monitor& monitor) {
  if (!sparse::is_narrow(data)) return {data, batches, options, monitor};
  return fit_row_encoder(to_dense_rows(data, 0, data.rows()), batches, supervision, options,
                         monitor);
}

/// The correction is unsupervised, so all folds of a cross-validation can share it.
template <class View>
CorrectedTable correct_table(View data, BatchIds batches, const Supervision& supervision,
                             const GuidedOptions& options, Monitor& monitor) {
  supervision.check(data.rows());
  batch::group_rows_by_batch(batches, data.rows());  // Validates `batches`.
  guided::RowEncoder encoder = fit_row_encoder(data, batches, supervision, options, monitor);
  std::vector<char> outlier_flags(data.rows());
  Matrix<float> features =
      guided::encode_all_rows(encoder, data, monitor.threads(), outlier_flags.data());
  batch::Correction correction(features, batches, options.seed, monitor);
  correction.apply(features, batches, monitor);
  encoder.clear_constant_features(features);
  RowList outlier_rows = make_index_range(data.rows());
  std::erase_if(outlier_rows, [&](Index row) { return outlier_flags[row] == 0; });
  return {std::move(encoder), std::move(correction), std::move(features), std::move(outlier_rows)};
}

/// The encoder has scaled the features, and weighted the embeddings.
GuidedOptions make_corrected_options(GuidedOptions options) {
  options.one_unit = true;
  options.embeddings.clear();
  return options;
}

template <class View>
GuidedResult fit_corrected_table(View data, BatchIds batches, const Supervision& supervision,
                                 const GuidedOptions& options, const Control& control) {
  constexpr double correction_fraction = 0.5;
  Monitor monitor(make_stage_control(control, 0, correction_fraction));
  CorrectedTable table = correct_table(data, batches, supervision, options, monitor);
  Control fit_control = make_stage_control(control, correction_fraction, 1);
  fit_control.time_limit = monitor.get_remaining_seconds();
  GuidedResult result =
      fit_guided(table.features, supervision, make_corrected_options(options), fit_control);
  result.stop_reason = monitor.get_stop_reason_or(result.stop_reason);
  result.used_profiles = table.encoder.normalizes_counts();
  result.wild_rows.insert(result.wild_rows.end(), table.outlier_rows.begin(),
                          table.outlier_rows.end());
  sort_unique(result.wild_rows);
  result.model = std::make_shared<guided::BatchModel>(std::move(table.encoder),
                                                      std::move(table.correction), result.model);
  return result;
}

/// Returns a monitor for work that has no partial result, and so ignores the time limit.
Monitor make_untimed_monitor(const Control& control) {
  return Monitor({.threads = control.threads, .interrupted = control.interrupted});
}

template <class View>
Validation validate_corrected_table(View data, BatchIds batches, const Supervision& supervision,
                                    const GuidedOptions& options, const Control& control,
                                    const FoldFits& fitted_folds) {
  Monitor monitor = make_untimed_monitor(control);
  const CorrectedTable table = correct_table(data, batches, supervision, options, monitor);
  monitor.throw_if_interrupted();
  return validate_guided(table.features, supervision, make_corrected_options(options), control,
                         fitted_folds);
}

const guided::BatchModel& to_batch_model(const Model& model) {
  const auto* batch_model = dynamic_cast<const guided::BatchModel*>(&model);
  if (batch_model == nullptr) throw_invalid_argument("the model was fitted without batches");
  return *batch_model;
}

template <class View>
CorrectedRows correct_new_rows(const Model& model, View data, BatchIds batches,
                               const Control& control) {
  const guided::BatchModel& batch_model = to_batch_model(model);
  require(data.cols() == model.columns(), "X has ", data.cols(),
          " features, but the model is expecting ", model.columns());
  Monitor monitor = make_untimed_monitor(control);
  CorrectedRows result = {guided::encode_all_rows(batch_model.encoder(), data, monitor.threads())};
  result.uncorrected_batches = batch_model.correction().apply(result.rows, batches, monitor);
  batch_model.encoder().clear_constant_features(result.rows);
  return result;
}

}  // namespace

GuidedResult fit_batch_corrected(DataView data, BatchIds batches, const Supervision& supervision,
                                 const GuidedOptions& options, const Control& control) {
  return fit_corrected_table(data, batches, supervision, options, control);
}

GuidedResult fit_batch_corrected(SparseView data, BatchIds batches, const Supervision& supervision,
                                 const GuidedOptions& options, const Control& control) {
  return fit_corrected_table(data, batches, supervision, options, control);
}

Validation validate_batch_corrected(DataView data, BatchIds batches, const Supervision& supervision,
                                    const GuidedOptions& options, const Control& control,
                                    const FoldFits& fitted_folds) {
  return validate_corrected_table(data, batches, supervision, options, control, fitted_folds);
}

Validation validate_batch_corrected(SparseView data, BatchIds batches,
                                    const Supervision& supervision, const GuidedOptions& options,
                                    const Control& control, const FoldFits& fitted_folds) {
  return validate_corrected_table(data, batches, supervision, options, control, fitted_folds);
}

CorrectedRows correct_batches(const Model& model, DataView data, BatchIds batches,
                              const Control& control) {
  return correct_new_rows(model, data, batches, control);
}

CorrectedRows correct_batches(const Model& model, SparseView data, BatchIds batches,
                              const Control& control) {
  return correct_new_rows(model, data, batches, control);
}

std::shared_ptr<const Model> get_corrected_model(const Model& model) {
  return to_batch_model(model).inner();
}

Labels get_known_batches(const Model& model) {
  const auto* batch_model = dynamic_cast<const guided::BatchModel*>(&model);
  return batch_model != nullptr ? batch_model->correction().known_batches() : Labels();
}

}  // namespace edml
