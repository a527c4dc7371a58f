#include "samples.hpp"
#include "supervision/folds.hpp"

namespace edml {

TEST_CASE("a held-out row appears in no label or constraint of its fold's training set") {
  Rng rng(0);
  Supervision supervision = {.labels = Labels(60, unlabelled), .known_groups = {{40, 41, 42, 43}}};
  for (int i = 0; i < 20; ++i) {
    supervision.labels[i] = i % 2;
    (i % 2 == 0 ? supervision.must_link : supervision.cannot_link)
        .push_back({i, 20 + rng.uniform_index(40)});
  }
  const Folds folds(supervision, 60, 5, rng);
  CHECK(folds.annotations().size() == 44);
  for (const auto& [rows, label, fold] : folds.annotations()) {
    const Supervision training = folds.make_training_set(fold);
    CHECK(training.labels[rows.first] == unlabelled);
    CHECK(std::ranges::count(training.known_groups[0], rows.first) == 0);
    for (const Constraint& pair : collect_unique_constraints(training))
      CHECK((pair.first != rows.first && pair.second != rows.first));
    if (label >= 0) CHECK(folds.make_test_set(fold).labels[rows.first] == label);
  }
}

}  // namespace edml
