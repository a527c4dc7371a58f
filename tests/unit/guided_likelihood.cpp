// Checks the supervision likelihood against exact inference, and against planted noise.
#include <cmath>

#include "guided_fixtures.hpp"

namespace edml::guided {
namespace {

TEST_CASE("belief propagation on one must-link gives the exact marginal") {
  const LikelihoodParameters parameters;
  const Responsibilities prior = softmax(to_float_matrix(make_random_matrix(2, 3)));
  const double null_coassignment = compute_same_cluster_probability(compute_column_sums(prior)),
               noise_rate = parameters.prior_constraint_noise;
  MatrixXd joint = to_eigen_doubles(prior).row(0).transpose() * to_eigen_doubles(prior).row(1);
  joint.diagonal() *= (1 - noise_rate) / null_coassignment / (noise_rate / (1 - null_coassignment));
  const Responsibilities result =
      compute_posterior(prior, {{unlabelled, unlabelled}, 0, {{0, 1, true}}},
                        {.constraints = noise_rate}, parameters);
  CHECK_LT((to_eigen_doubles(result).row(1) - joint.colwise().sum() / joint.sum()).norm(), 1e-4);
}

TEST_CASE("with exact predictions, the label noise rate is the beta posterior mean") {
  const PlantedClusters planted(200, 2, 2, 0);
  SampledSupervision supervision = planted.make_supervision(200, 2);
  for (Index i = 0; i < 30; ++i) supervision.labels[i] = 1 - supervision.labels[i];
  const NoiseRates noise =
      estimate_noise_rates(encode_one_hot(planted.labels, 2), supervision,
                           {.prior_label_noise = 0.1, .noise_pseudo_count = 50});
  CHECK(noise.labels == doctest::Approx((30 + 0.1 * 50) / (200 + 50)));
}

}  // namespace
}  // namespace edml::guided
