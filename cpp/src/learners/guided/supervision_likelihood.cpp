#include "learners/guided/supervision_likelihood.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace edml::guided {

namespace {

/// The joint probability of an annotation (a label or a constraint) and of its being correct, or
/// incorrect.
struct AnnotationLikelihood {
  double correct, incorrect;

  double total() const { return correct + incorrect; }
  double error_probability() const { return incorrect / total(); }
};

/// A wrong label is uniform over the other clusters.
AnnotationLikelihood compute_label_likelihood(double probability, Index cluster_count,
                                              double noise_rate) {
  const auto other_cluster_count = static_cast<double>(std::max<Index>(cluster_count - 1, 1));
  return {(1 - noise_rate) * probability, noise_rate * (1 - probability) / other_cluster_count};
}

/// Users choose which pairs to annotate, so the proportion of must-links says nothing about the
/// cluster sizes. Each outcome's probability is therefore divided by its value for random rows.
AnnotationLikelihood compute_constraint_likelihood(bool is_must_link, double coassignment,
                                                   double null_coassignment, double noise_rate) {
  const double same_ratio = coassignment / null_coassignment,
               different_ratio = std::max(1 - coassignment, 0.0) / (1 - null_coassignment);
  return {(1 - noise_rate) * (is_must_link ? same_ratio : different_ratio),
          noise_rate * (is_must_link ? different_ratio : same_ratio)};
}

/// Returns, for each cluster, the fraction of its rows that have no label.
std::vector<float> compute_unlabeled_fractions(const std::vector<double>& class_sizes,
                                               const std::vector<double>& cluster_sizes,
                                               double min_fraction) {
  std::vector<float> fractions(cluster_sizes.size(), 1);
  for (std::size_t c = 0; c < class_sizes.size(); ++c) {
    fractions[c] =
        static_cast<float>(std::max(1 - class_sizes[c] / (cluster_sizes[c] + 1e-9), min_fraction));
  }
  return fractions;
}

void condition_on_labels(Responsibilities& responsibilities, const SampledSupervision& supervision,
                         double noise_rate, double min_unlabeled_fraction) {
  const Index cluster_count = responsibilities.cols();
  const auto class_sizes = supervision.compute_class_sizes();
  const auto unlabeled_fractions = compute_unlabeled_fractions(
      class_sizes, compute_column_sums(responsibilities), min_unlabeled_fraction);
  const auto mislabel_probability =
      static_cast<float>(compute_label_likelihood(0, cluster_count, noise_rate).incorrect);
  for (Index i = 0; i < responsibilities.rows(); ++i) {
    const auto row = responsibilities.row(i);
    if (const auto label = supervision.labels[i]; label >= 0) {
      const float probability = row[label];
      // A class's only label has no leave-one-out support, so it is taken as correct.
      for (float& value : row) value *= class_sizes[label] > 1 ? mislabel_probability : 0;
      row[label] = probability + 1e-9F;
    } else if (supervision.class_count < cluster_count) {
      for (Index c = 0; c < cluster_count; ++c)
        row[c] *= std::lerp(unlabeled_fractions[c], 1.F,
                            static_cast<float>(supervision.exhaustive_fraction));
    }
  }
  normalize_rows(responsibilities);
}

/// Two sweeps of loopy belief propagation. More would count the evidence around cycles twice.
void condition_on_constraints(Responsibilities& responsibilities,
                              const std::vector<Constraint>& constraints, double noise_rate) {
  // Constraint i has the endpoints 2i and 2i + 1, so `endpoint ^ 1` is the opposite one.
  const Index cluster_count = responsibilities.cols(), endpoint_count = 2 * std::ssize(constraints);
  const double null_coassignment =
      compute_same_cluster_probability(compute_column_sums(responsibilities));
  const auto get_row = [&](Index endpoint) {
    return endpoint % 2 == 0 ? constraints[endpoint / 2].first : constraints[endpoint / 2].second;
  };
  const Scores log_priors = compute_smoothed_log(std::move(responsibilities), 1e-6);
  Scores log_beliefs = log_priors, log_messages(endpoint_count, cluster_count);
  for (int sweep = 0; sweep < 2; ++sweep) {
    // Each message starts as the opposite row's belief, without this constraint's contribution.
    Scores messages(endpoint_count, cluster_count);
    for (Index endpoint = 0; endpoint < endpoint_count; ++endpoint) {
      const auto opposite = log_beliefs.row(get_row(endpoint ^ 1));
      for (Index c = 0; c < cluster_count; ++c)
        messages(endpoint, c) = opposite[c] - log_messages(endpoint ^ 1, c);
    }
    messages = softmax(std::move(messages));
    for (Index endpoint = 0; endpoint < endpoint_count; ++endpoint) {
      const bool is_must_link = constraints[endpoint / 2].same;
      const auto if_same = static_cast<float>(
          compute_constraint_likelihood(is_must_link, 1, null_coassignment, noise_rate).total());
      const auto if_different = static_cast<float>(
          compute_constraint_likelihood(is_must_link, 0, null_coassignment, noise_rate).total());
      for (float& value : messages.row(endpoint))
        value = if_different + (if_same - if_different) * value;
    }
    log_messages = compute_smoothed_log(std::move(messages), 0);
    log_beliefs = log_priors;
    for (Index endpoint = 0; endpoint < endpoint_count; ++endpoint) {
      const auto row = log_beliefs.row(get_row(endpoint));
      for (Index c = 0; c < cluster_count; ++c) row[c] += log_messages(endpoint, c);
    }
  }
  responsibilities = softmax(std::move(log_beliefs));
}

struct NoiseRateFit {
  double noise_rate;
  /// At `noise_rate`, including the log-prior, up to a constant.
  double log_likelihood;
};

/// Expectation-maximisation under a beta prior. `annotations` are evaluated at a noise rate of 0.5.
NoiseRateFit fit_noise_rate(const std::vector<AnnotationLikelihood>& annotations, double prior_rate,
                            const LikelihoodParameters& parameters) {
  const double pseudo_count = parameters.noise_pseudo_count;
  double rate = prior_rate;
  const auto apply_rate = [&](const AnnotationLikelihood& annotation) {
    return AnnotationLikelihood{(1 - rate) * annotation.correct, rate * annotation.incorrect};
  };
  for (int iteration = 0; iteration < 8; ++iteration) {
    double expected_errors = prior_rate * pseudo_count;
    for (const auto& annotation : annotations)
      expected_errors += apply_rate(annotation).error_probability();
    rate = std::min(expected_errors / (static_cast<double>(annotations.size()) + pseudo_count),
                    parameters.max_noise);
  }
  double log_likelihood = pseudo_count * std::lerp(std::log((1 - rate) / (1 - prior_rate)),
                                                   std::log(rate / prior_rate), prior_rate);
  for (const auto& annotation : annotations)
    log_likelihood += std::log(apply_rate(annotation).total());
  return {rate, log_likelihood};
}

NoiseRateFit fit_label_noise(const Responsibilities& responsibilities,
                             const SampledSupervision& supervision,
                             const LikelihoodParameters& parameters) {
  const auto class_sizes = supervision.compute_class_sizes();
  std::vector<AnnotationLikelihood> annotations;
  for (Index i = 0; i < supervision.row_count(); ++i) {
    // A class's only label cannot be predicted from the other rows.
    if (const auto label = supervision.labels[i]; label >= 0 && class_sizes[label] > 1) {
      annotations.push_back(
          compute_label_likelihood(responsibilities(i, label), responsibilities.cols(), 0.5));
    }
  }
  return fit_noise_rate(annotations, parameters.prior_label_noise, parameters);
}

NoiseRateFit fit_constraint_noise(const Responsibilities& responsibilities,
                                  const SampledSupervision& supervision, double null_coassignment,
                                  const LikelihoodParameters& parameters) {
  std::vector<AnnotationLikelihood> annotations;
  for (const Constraint& constraint : supervision.constraints) {
    const double coassignment = compute_coassignment(responsibilities.row(constraint.first),
                                                     responsibilities.row(constraint.second));
    annotations.push_back(
        compute_constraint_likelihood(constraint.same, coassignment, null_coassignment, 0.5));
  }
  return fit_noise_rate(annotations, parameters.prior_constraint_noise, parameters);
}

}  // namespace

double compute_label_error_probability(double probability, Index cluster_count, double noise_rate) {
  return compute_label_likelihood(probability, cluster_count, noise_rate).error_probability();
}

double compute_constraint_error_probability(bool is_must_link, double coassignment,
                                            double null_coassignment, double noise_rate) {
  return compute_constraint_likelihood(is_must_link, coassignment, null_coassignment, noise_rate)
      .error_probability();
}

double compute_coassignment(std::span<const float> first, std::span<const float> second) {
  return std::transform_reduce(first.begin(), first.end(), second.begin(), 0.F);
}

NoiseRates estimate_noise_rates(const Responsibilities& responsibilities,
                                const SampledSupervision& supervision,
                                const LikelihoodParameters& parameters) {
  NoiseRates noise = {
      .labels = fit_label_noise(responsibilities, supervision, parameters).noise_rate,
      .constraints = parameters.prior_constraint_noise};
  if (!supervision.constraints.empty()) {
    const double null_coassignment =
        compute_same_cluster_probability(compute_column_sums(responsibilities));
    noise.constraints =
        fit_constraint_noise(responsibilities, supervision, null_coassignment, parameters)
            .noise_rate;
  }
  return noise;
}

Responsibilities compute_posterior(Responsibilities responsibilities,
                                   const SampledSupervision& supervision, const NoiseRates& noise,
                                   const LikelihoodParameters& parameters) {
  if (supervision.class_count > 0)
    condition_on_labels(responsibilities, supervision, noise.labels,
                        parameters.min_unlabeled_fraction);
  if (!supervision.constraints.empty())
    condition_on_constraints(responsibilities, supervision.constraints, noise.constraints);
  return responsibilities;
}

SupervisionLikelihood::SupervisionLikelihood(const SampledSupervision& supervision,
                                             const LikelihoodParameters& parameters)
    : parameters_(parameters) {
  const RowList supervised = supervision.find_supervised_rows();
  RowList unsupervised;
  std::ranges::set_difference(make_index_range(supervision.row_count()), supervised,
                              std::back_inserter(unsupervised));
  const RowList supervised_subsample =
      take(supervised,
           select_evenly_spaced_rows(std::ssize(supervised), parameters.max_supervised_rows));
  const RowList unsupervised_subsample =
      take(unsupervised,
           select_evenly_spaced_rows(std::ssize(unsupervised), parameters.max_supervised_rows / 4));
  std::ranges::merge(supervised_subsample, unsupervised_subsample, std::back_inserter(rows_));
  supervision_ = supervision.select_rows(rows_);
  class_sizes_ = supervision_.compute_class_sizes();
  // The weights give the subsample the same fraction of supervised rows as the full sample.
  const auto compute_size_ratio = [](const RowList& a, const RowList& b) {
    return static_cast<float>(a.size() + 1) / static_cast<float>(b.size() + 1);
  };
  const float unsupervised_weight = compute_size_ratio(unsupervised, unsupervised_subsample) *
                                    compute_size_ratio(supervised_subsample, supervised);
  for (const Index row : rows_)
    weights_.push_back(std::ranges::binary_search(supervised_subsample, row) ? 1
                                                                             : unsupervised_weight);
}

double SupervisionLikelihood::compute_log_likelihood(
    const Responsibilities& responsibilities) const {
  const Index cluster_count = responsibilities.cols();
  std::vector<double> cluster_sizes(cluster_count);
  for (Index i = 0; i < responsibilities.rows(); ++i) {
    for (Index c = 0; c < cluster_count; ++c)
      cluster_sizes[c] += weights_[i] * responsibilities(i, c);
  }
  const double log_likelihood =
      fit_label_noise(responsibilities, supervision_, parameters_).log_likelihood +
      fit_constraint_noise(responsibilities, supervision_,
                           compute_same_cluster_probability(cluster_sizes), parameters_)
          .log_likelihood;
  // The missingness term: the probability that exactly these rows are labelled.
  double missingness = 0;
  const auto unlabeled_fractions =
      compute_unlabeled_fractions(class_sizes_, cluster_sizes, parameters_.min_unlabeled_fraction);
  const auto compute_unlabeled_probability = [&](Index i) {
    return compute_coassignment(responsibilities.row(i), unlabeled_fractions);
  };
  for (Index i = 0; supervision_.class_count > 0 && i < responsibilities.rows(); ++i) {
    if (const auto label = supervision_.labels[i]; label < 0) {
      missingness += weights_[i] * std::log(static_cast<float>(compute_unlabeled_probability(i)));
    } else if (class_sizes_[label] > 1) {
      // A wrong label says nothing about how densely its class is labelled.
      const double error_probability = compute_label_error_probability(
          responsibilities(i, label), cluster_count, parameters_.missingness_label_noise);
      missingness +=
          std::lerp(std::log(1 - unlabeled_fractions[label]),
                    std::log(1 - compute_unlabeled_probability(i) + 1e-4), error_probability);
    }
  }
  return log_likelihood + (1 - supervision_.exhaustive_fraction) * missingness;
}

double SupervisionLikelihood::fit_inverse_temperature(const Scores& scores,
                                                      double prior_median) const {
  if (supervision_.class_count == 0 && supervision_.constraints.empty()) return prior_median;
  const Scores subsample_scores = take_rows(scores, rows_);
  const auto compute_log_posterior = [&](double log2_factor) {
    return compute_log_likelihood(
               softmax(subsample_scores, prior_median * std::exp2(log2_factor))) -
           std::pow(log2_factor / parameters_.log2_temperature_stddev, 2) / 2;
  };
  // Hill climbing in unit steps, then parabolic interpolation through the last three values.
  double log2_factor = 0, below = compute_log_posterior(-1), current = compute_log_posterior(0),
         above = compute_log_posterior(1);
  for (int step = 0; step < 7 && std::max(below, above) > current; ++step) {
    if (above > below) {
      below = std::exchange(current, above);
      above = compute_log_posterior(++log2_factor + 1);
    } else {
      above = std::exchange(current, below);
      below = compute_log_posterior(--log2_factor - 1);
    }
  }
  const double curvature = 2 * current - below - above;
  const double offset =
      curvature > 0 ? std::clamp((above - below) / (2 * curvature), -0.5, 0.5) : 0;
  return prior_median * std::exp2(log2_factor + offset);
}

}  // namespace edml::guided
