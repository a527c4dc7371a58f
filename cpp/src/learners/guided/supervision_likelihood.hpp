// The likelihood of noisy labels and constraints, given cluster probabilities. A missing label is
// evidence too: where a class is densely labelled, a region with no labels is probably another one.
#pragma once

#include "learners/guided/preprocessing/sampled_supervision.hpp"
#include "linalg/rowwise.hpp"

namespace edml::guided {

/// Rows by clusters. A row sums to 1, or to its weight where rows are weighted.
using Responsibilities = Matrix<float>;
/// Rows by clusters: logits, up to a common factor and a constant per row.
using Scores = Matrix<float>;

struct LikelihoodParameters {
  /// Prior mean of the fraction of labels that are wrong.
  double prior_label_noise = 0.02;
  /// Prior mean of the fraction of constraints that are wrong.
  double prior_constraint_noise = 0.05;
  /// Strength of those priors, in annotations.
  double noise_pseudo_count = 60;
  /// Upper bound on an estimated noise rate.
  static constexpr double max_noise = 0.3;
  /// Fixed label noise rate in the term for which rows are labelled.
  static constexpr double missingness_label_noise = 0.1;
  /// Lower bound on the fraction of a cluster's rows that are unlabelled.
  static constexpr double min_unlabeled_fraction = 0.05;
  /// Maximum supervised rows in the likelihood. Up to a quarter as many other rows are added.
  static constexpr Index max_supervised_rows = 2000;
  /// Prior standard deviation of log2(inverse temperature).
  double log2_temperature_stddev = 1.4;
};

/// The fractions of the labels and of the constraints that are wrong.
struct NoiseRates {
  double labels = 0;
  double constraints = 0;
};

/// Returns the posterior probability that a label is wrong. `probability` is the leave-one-out
/// probability of the label's cluster.
double compute_label_error_probability(double probability, Index cluster_count, double noise_rate);

/// The same for a constraint. `coassignment` is the leave-one-out probability that its two rows
/// share a cluster, and `null_coassignment` is that probability for two random rows.
double compute_constraint_error_probability(bool is_must_link, double coassignment,
                                            double null_coassignment, double noise_rate);

/// Returns the probability that two rows with these responsibilities share a cluster.
double compute_coassignment(std::span<const float> first, std::span<const float> second);

/// Estimates the noise rates by expectation-maximisation, from leave-one-out responsibilities.
NoiseRates estimate_noise_rates(const Responsibilities& responsibilities,
                                const SampledSupervision& supervision,
                                const LikelihoodParameters& parameters);

/// Conditions leave-one-out responsibilities on the supervision.
Responsibilities compute_posterior(Responsibilities responsibilities,
                                   const SampledSupervision& supervision, const NoiseRates& noise,
                                   const LikelihoodParameters& parameters);

/// The likelihood of the supervision, estimated on a bounded subsample of the rows.
class SupervisionLikelihood {
 public:
  SupervisionLikelihood(const SampledSupervision& supervision,
                        const LikelihoodParameters& parameters);

  /// Returns the maximum a posteriori inverse temperature of softmax(`scores`), under a log-normal
  /// prior around `prior_median`.
  double fit_inverse_temperature(const Scores& scores, double prior_median) const;

 private:
  /// `responsibilities` has one row for each of `rows_`.
  double compute_log_likelihood(const Responsibilities& responsibilities) const;

  LikelihoodParameters parameters_;
  /// The subsample, and the supervision restricted to it.
  RowList rows_;
  SampledSupervision supervision_;
  std::vector<double> class_sizes_;
  /// Sampling weight of each of `rows_`.
  std::vector<float> weights_;
};

}  // namespace edml::guided
