// Repeated fits of one table under different supervision, for cross-validation.
#pragma once

#include <map>

#include "learners/guided/naming/sampled_evidence.hpp"
#include "learners/guided/preprocessing/scaled_sample.hpp"

namespace edml::guided {

/// The result of one refit, with an element for each row.
struct FoldPrediction {
  Labels clusters = {};
  /// The class of the row's cluster, or `unlabelled` for a discovered cluster.
  Labels classes = {};
  /// The responsibility of the row's cluster.
  std::vector<float> confidences = {};
};

/// Caches the unsupervised preprocessing. Each fit trains on all the rows, and builds no model.
class Refitter {
 public:
  /// `data` must outlive this object.
  Refitter(DataView data, GuidedOptions options, int threads,
           const GuidedParameters& parameters = {});
  Refitter(const Refitter&) = delete;

  /// Thread-safe.
  FoldPrediction operator()(const Supervision& supervision, const Control& control) const;

 private:
  DataView data_;
  GuidedOptions options_;
  GuidedParameters parameters_;
  RowSample row_sample_;
  SampledEvidence evidence_;
  ScalingSelector scaling_selector_;
  std::map<const Scaling*, ScaledSample> scaled_samples_;
};

}  // namespace edml::guided
