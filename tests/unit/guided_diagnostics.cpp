// Checks the diagnostics against planted errors and hand-computed results.
#include <algorithm>

#include "guided_fixtures.hpp"
#include "learners/guided/diagnostics/open_questions.hpp"

namespace edml::guided {
namespace {

TEST_CASE("planted label and constraint errors are the top suspects, sampled or not") {
  const PlantedClusters planted(600, 4, 3, 8);
  Supervision supervision = {planted.labels, {{0, 3}, {1, 2}}, {{4, 5}, {6, 9}}};
  for (const Index row : {30, 301, 452}) supervision.labels[row] = (planted.labels[row] + 1) % 3;
  for (const Index max_sampled_rows : {100, 1000}) {
    const GuidedResult result =
        fit_guided(from_eigen(planted.data), supervision, {.sample_size = max_sampled_rows});
    std::vector<Pair> error_rows;
    for (const Suspect& suspect : result.suspects) {
      if (suspect.probability < 0.5) continue;
      error_rows.push_back(suspect.rows);
      if (suspect.kind == Suspect::Kind::Label)
        CHECK_EQ(suspect.suggested, planted.labels[suspect.rows[0]]);
    }
    std::ranges::sort(error_rows);
    CHECK(error_rows == std::vector<Pair>{{1, 2}, {6, 9}, {30, 30}, {301, 301}, {452, 452}});
    CHECK(std::ranges::is_sorted(result.suspects, std::greater(), &Suspect::probability));
  }
}

TEST_CASE("open questions hold margin uncertainties and must-link components") {
  MatrixXd probabilities(5, 3);
  probabilities.row(0) << 1, 0, 0;
  probabilities.row(1) << 0, 1, 0;
  probabilities.row(2) << 0.7, 0.1, 0.2;
  probabilities.row(3) << 0.1, 0.4, 0.5;
  probabilities.row(4) << 0.3, 0.6, 0.1;
  // The must-link between rows 0 and 1 contradicts their labels, and is ignored.
  const SampledSupervision supervision = {
      {0, 1, unlabelled, unlabelled, unlabelled},
      2,
      {{0, 1, true}, {0, 2, true}, {2, 3, false}, {3, 4, true}}};
  const RowList sample_rows = {50, 40, 30, 20, 10};
  const OpenQuestions questions =
      collect_open_questions(to_points(make_random_matrix(5, 2)), to_float_matrix(probabilities),
                             supervision, sample_rows, {.top_cluster_count = 2});
  CHECK(questions.rows == sample_rows);
  for (Index i = 0; const double expected : {-1.0, -1.0, 0.5, 0.9, 0.7})
    CHECK(questions.doubts[i++] == doctest::Approx(expected));
  CHECK(std::ranges::equal(questions.likeliest.row(3), Labels{2, 1}));
  // Components 0 and 1 are the classes, and row 3 is node 2 + 3.
  CHECK(questions.chains == Labels{0, 1, 0, 5, 5});
  CHECK(questions.differing == std::vector<Pair>{{0, 5}});
}

}  // namespace
}  // namespace edml::guided
