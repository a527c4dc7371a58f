#include "edml/propagation.hpp"

#include "guided_fixtures.hpp"

namespace edml {

namespace {

/// Three separated blobs of 100 rows. Row i is in blob i % 3, and has that blob's role.
struct CorrectionFixture {
  explicit CorrectionFixture(const std::array<RowRole, 3>& blob_roles) {
    for (const auto blob : planted.labels) correction.roles.push_back(blob_roles[blob]);
  }

  guided::PlantedClusters planted = {300, 8, 3, 12};
  Matrix<float> points = to_float_matrix(planted.data);
  Correction correction = {points, {}, std::vector<float>(300, 0.9F)};
};

}  // namespace

TEST_CASE("a separate community follows its moved row, at any thread count") {
  CorrectionFixture fixture({RowRole::Source, RowRole::Source, RowRole::Source});
  Correction& correction = fixture.correction;
  correction.roles[0] = correction.roles[1] = RowRole::LabeledSource;
  correction.roles[2] = RowRole::Moved;
  const Propagation result = propagate_correction(correction, {}, {.threads = 1});
  CHECK(take(fixture.planted.labels, result.rows) == Labels(99, 2));
  CHECK(std::ranges::min(result.confidence) > 0.5);
  CHECK(std::ranges::max(result.confidence) < 0.9);
  CHECK(propagate_correction(correction, {}, {.threads = 3}).confidence == result.confidence);
}

TEST_CASE("a typical row relabels an unlabelled cluster only if it is representative") {
  CorrectionFixture fixture({RowRole::Source, RowRole::Target, RowRole::Target});
  Correction& correction = fixture.correction;
  correction.roles[0] = RowRole::Moved;
  const Propagation exception = propagate_correction(correction);
  CHECK(exception.rows.empty());
  CHECK(!exception.relabeling_probability);
  correction.is_representative = true;
  CHECK(propagate_correction(correction).relabeling_probability.value_or(0) ==
        doctest::Approx(0.9));
  correction.confidence[0] = 0.5;
  CHECK(!propagate_correction(correction).relabeling_probability);
}

TEST_CASE("propagate_correction rejects invalid arguments") {
  CorrectionFixture fixture({RowRole::Source, RowRole::Target, RowRole::Moved});
  Correction& correction = fixture.correction;
  CHECK_THROWS_AS(propagate_correction(correction, {.round_count = 0}), std::invalid_argument);
  correction.confidence[0] = 2;
  CHECK_THROWS_AS(propagate_correction(correction), std::invalid_argument);
  correction.confidence.pop_back();
  CHECK_THROWS_AS(propagate_correction(correction), std::invalid_argument);
}

}  // namespace edml
