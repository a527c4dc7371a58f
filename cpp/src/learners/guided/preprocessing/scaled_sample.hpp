// The preprocessing stage: from the input data to the scaled sample on which the learner trains.
#pragma once

#include "edml/guided.hpp"
#include "learners/guided/parameters.hpp"
#include "learners/guided/preprocessing/sampled_supervision.hpp"
#include "learners/guided/preprocessing/scaling.hpp"
#include "linalg/principal.hpp"
#include "support/monitor.hpp"

namespace edml::guided {

/// The sampled rows under one scaling. It does not depend on the supervision.
struct ScaledSample {
  ScaledSample(DataView data, const RowList& rows, Scaling column_scaling,
               const PreprocessingParameters& parameters, int threads);
  ScaledSample(ScaledSample&&) = default;

  Scaling scaling;
  /// Sample indices of the rows that `scaling` flags as outliers.
  RowList outlier_indices;
  /// The scaled rows, centred by subtracting `means`.
  Points points;
  std::vector<double> means;
  SampleCovariance covariance;
};

/// Chooses between scaling the raw values and, for counts, scaling the normalised counts.
class ScalingSelector {
 public:
  /// `data`, `sample_rows` and `parameters` must outlive this object.
  ScalingSelector(DataView data, const RowList& sample_rows, const GuidedOptions& options,
                  const GuidedParameters& parameters, int threads);

  /// The scaling of the raw values, and then that of the normalised counts, if applicable.
  const std::vector<Scaling>& candidates() const { return candidates_; }
  /// Prefers normalisation for sampled counts and raw values otherwise, unless the other candidate
  /// ranks the supervised pairs clearly better.
  const Scaling& select_scaling(const SampledSupervision& supervision, int threads) const;

 private:
  DataView data_;
  const RowList& sample_rows_;
  const GuidedParameters& parameters_;
  std::vector<Scaling> candidates_;
  /// Positive if normalisation is preferred without supervision.
  double normalization_prior_ = 0;
};

struct PreprocessedData {
  RowSample row_sample;
  SampledSupervision supervision;
  ScaledSample sample;
  /// All the input rows that are flagged as outliers, sampled or not.
  RowList outlier_rows;
};

/// Returns the number of rows that a fit samples uniformly. Supervised rows are additional.
Index compute_sample_size(const GuidedOptions& options, Index column_count,
                          const Supervision& supervision,
                          const PreprocessingParameters& parameters = {});

PreprocessedData preprocess_data(DataView data, const Supervision& supervision,
                                 const GuidedOptions& options, const GuidedParameters& parameters,
                                 Monitor& monitor);

}  // namespace edml::guided
