#include "learners/guided/calibration/precision.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/sigmoid.hpp"

namespace edml::guided {

namespace {

/// Returns the log-odds, smoothed so that they are finite at 0 and 1.
double compute_smoothed_logit(double probability) {
  constexpr double smoothing = 1e-3;
  return std::log((probability + smoothing) / (1 - probability + smoothing));
}

std::vector<double> compute_prior_logits(const std::vector<ClusterEvidence>& clusters,
                                         double representativeness,
                                         const CalibrationParameters& parameters) {
  double row_count = 0, nonempty_count = 0, label_count = 0, named_row_count = 0;
  for (const ClusterEvidence& cluster : clusters) {
    row_count += cluster.row_count;
    nonempty_count += cluster.row_count > 0 ? 1 : 0;
    label_count += cluster.label_count;
    named_row_count += cluster.label_count > 0 ? cluster.row_count : 0;
  }
  const double intercept =
      label_count > 0 ? parameters.prior_intercept : parameters.unlabeled_prior_intercept;
  std::vector<double> logits;
  for (const ClusterEvidence& cluster : clusters) {
    const double expected_labels = label_count * cluster.row_count / std::max(named_row_count, 1.0);
    const double excess =
        cluster.label_count > 0
            ? std::pow((expected_labels + 1) / (cluster.label_count + 1), representativeness)
            : cluster.row_count * nonempty_count / row_count;
    const bool is_unchecked_entry = cluster.is_entry && cluster.label_count == 0;
    logits.push_back((is_unchecked_entry ? parameters.entry_prior_intercept : intercept) +
                     parameters.prior_slope * (compute_smoothed_logit(cluster.confidence) +
                                               compute_smoothed_logit(cluster.stability)) -
                     std::log(std::max(excess, 1.0)) -
                     parameters.exhaustive_penalty * cluster.exhaustive_fraction);
  }
  return logits;
}

/// A Gaussian approximation to the posterior of the sum of a cluster's two offsets.
struct OffsetPosterior {
  double mean = 0, variance = 0;
};

/// Finds the posterior mode by Newton's method. The Hessian is an arrowhead matrix, so a step
/// eliminates the clusters' own offsets, and solves for the shared one.
std::vector<OffsetPosterior> fit_offsets(const std::vector<ClusterEvidence>& clusters,
                                         const std::vector<double>& held_out_logits,
                                         double prior_variance) {
  constexpr int iteration_count = 30;
  // The likelihood is nearly flat far from its mode, where a full step would overshoot.
  constexpr double max_step = 0.5;
  const std::size_t count = clusters.size();
  const double prior_curvature = 1 / prior_variance;
  std::vector<double> offsets(count), gradients(count), curvatures(count);
  double shared_offset = 0, shared_curvature = 0;
  for (int iteration = 0; iteration < iteration_count; ++iteration) {
    double shared_gradient = -prior_curvature * shared_offset;
    shared_curvature = prior_curvature;
    for (std::size_t c = 0; c < count; ++c) {
      const double probability = compute_sigmoid(held_out_logits[c] + shared_offset + offsets[c]);
      const double expected_count = clusters[c].held_out_count * probability,
                   residual = clusters[c].correct_count - expected_count;
      gradients[c] = residual - prior_curvature * offsets[c];
      curvatures[c] = expected_count * (1 - probability);
      const double data_weight = curvatures[c] / (curvatures[c] + prior_curvature);
      shared_gradient += residual - data_weight * gradients[c];
      shared_curvature += curvatures[c] * (1 - data_weight);
    }
    const double shared_step = std::clamp(shared_gradient / shared_curvature, -max_step, max_step);
    shared_offset += shared_step;
    for (std::size_t c = 0; c < count; ++c) {
      offsets[c] += std::clamp(
          (gradients[c] - curvatures[c] * shared_step) / (curvatures[c] + prior_curvature),
          -max_step, max_step);
    }
  }
  std::vector<OffsetPosterior> posteriors;
  for (std::size_t c = 0; c < count; ++c) {
    const double own_variance = 1 / (curvatures[c] + prior_curvature);
    posteriors.push_back(
        {shared_offset + offsets[c],
         own_variance + std::pow(prior_curvature * own_variance, 2) / shared_curvature});
  }
  return posteriors;
}

}  // namespace

std::vector<PrecisionEstimate> estimate_precisions(const std::vector<ClusterEvidence>& clusters,
                                                   double representativeness,
                                                   const CalibrationParameters& parameters) {
  constexpr double normal_quantile_95 = 1.645;
  const std::vector<double> prior_logits =
      compute_prior_logits(clusters, representativeness, parameters);
  // Held-out rows that are more confident than the unlabelled ones are expected to do better.
  std::vector<double> held_out_logits = prior_logits;
  for (std::size_t c = 0; c < clusters.size(); ++c) {
    held_out_logits[c] += (1 - clusters[c].duplicate_fraction) * parameters.prior_slope *
                          (compute_smoothed_logit(clusters[c].held_out_confidence) -
                           compute_smoothed_logit(clusters[c].confidence));
  }
  const double interval_variance = std::pow(parameters.interval_offset_stddev, 2);
  const auto offsets =
                 fit_offsets(clusters, held_out_logits, std::pow(parameters.offset_stddev, 2)),
             interval_offsets = fit_offsets(clusters, held_out_logits, interval_variance);
  std::vector<PrecisionEstimate> estimates;
  for (std::size_t c = 0; c < clusters.size(); ++c) {
    const double weight = clusters[c].label_count > 0
                              ? std::lerp(representativeness, 1.0, clusters[c].duplicate_fraction)
                              : 0;
    const double logit = prior_logits[c] + weight * offsets[c].mean;
    const double margin =
        normal_quantile_95 * std::sqrt(weight * weight * interval_offsets[c].variance +
                                       (1 - weight * weight) * 2 * interval_variance);
    estimates.push_back(
        {compute_sigmoid(logit), compute_sigmoid(logit - margin), compute_sigmoid(logit + margin)});
  }
  return estimates;
}

}  // namespace edml::guided
