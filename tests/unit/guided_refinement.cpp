// Checks the closed-form leave-one-out scores against refits, and refinement on planted clusters.
#include <Eigen/Cholesky>
#include <cmath>

#include "guided_fixtures.hpp"
#include "learners/guided/discovery/local_geometry.hpp"
#include "learners/guided/metric_learning/metric_learner.hpp"
#include "learners/guided/refinement/gaussians.hpp"
#include "learners/guided/refinement/refinement.hpp"

namespace edml::guided {
namespace {

TEST_CASE("refinement corrects wrong initial assignments and a wrong label") {
  const PlantedClusters planted(300, 4, 3, 6);
  SampledSupervision supervision = planted.make_supervision(30, 3);
  Labels initial_labels = planted.labels;
  for (Index i = 30; i < 300; i += 7) initial_labels[i] = (initial_labels[i] + 1) % 3;
  supervision.labels[0] = initial_labels[0] = 1;
  ContextFixture fixture(planted.data, supervision);
  MetricLearner metric_learner(fixture.context);
  const MetricSpace space = metric_learner.learn_from_supervision();
  const LocalGeometry geometry(space.points, fixture.parameters.discovery, fixture.monitor);
  const auto project = [&](const SparseMembership& members) {
    return metric_learner.project_for_gaussians(space, members);
  };
  const Responsibilities leave_one_out =
      refine_clusters({supervision, fixture.parameters, fixture.monitor, space.points,
                       geometry.graph, project, 0, fixture.context.evidence_scale},
                      encode_one_hot(initial_labels, 3), true);
  CHECK(argmax(leave_one_out) == planted.labels);
}

TEST_CASE("restoring an empty cluster cascades to the cluster that it empties") {
  const Responsibilities previous = encode_one_hot({0, 1, 2, 2}, 3);
  Responsibilities responsibilities = encode_one_hot({1, 2, 2, 2}, 3);
  restore_empty_clusters(responsibilities, previous);
  CHECK(argmax(responsibilities) == Labels{0, 1, 2, 2});
}

TEST_CASE("leave-one-out ridge scores equal those of a refit without the row") {
  const RidgeOptions options = {2, 0.05};
  const MatrixXd x = make_random_matrix(40, 3), y = make_random_matrix(40, 2),
                 kernel = compute_reference_kernel(x, options);
  const RidgeFit regression = fit_kernel_ridge(to_points(x), to_float_matrix(y), options, 1);
  const MatrixXd refit_weights = kernel.topLeftCorner(39, 39).llt().solve(y.topRows(39));
  CHECK_LT((kernel.row(39).head(39) * refit_weights -
            to_eigen_doubles(regression.leave_one_out_scores).row(39))
               .norm(),
           1e-3);
  const MatrixXd expected = y - options.penalty * kernel.llt().solve(y);
  CHECK_LT((to_eigen_doubles(regression.expansion.compute_scores(to_points(x))) - expected).norm(),
           1e-3);
}

TEST_CASE("leave-one-out LDA and QDA scores equal those of a refit with zero weight on the row") {
  MatrixXd x = make_random_matrix(300, 4);
  Labels labels(300);
  for (Index i = 0; i < 300; ++i) x(i, 0) += 2 * (labels[i] = i < 270 ? 0 : 1);
  const SparseMembership candidates(Responsibilities(300, 2, 1));
  const auto compute_last_logit = [&](bool is_quadratic, float weight) {
    Responsibilities weights(300, 2);
    for (Index i = 0; i < 300; ++i) weights(i, labels[i]) = i < 299 ? 1 : weight;
    const SparseMembership members(weights);
    const Scores scores =
        is_quadratic ? compute_qda_scores(to_points(x), weights, members, candidates, 0.002, 1)
                     : compute_lda_scores(to_points(x), weights, members, 0, 1);
    return scores(299, 1) - scores(299, 0);
  };
  for (const bool is_quadratic : {false, true})
    CHECK_LT(std::abs(compute_last_logit(is_quadratic, 1) - compute_last_logit(is_quadratic, 0)),
             0.06);
}

}  // namespace
}  // namespace edml::guided
