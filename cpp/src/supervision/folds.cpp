#include "supervision/folds.hpp"

namespace edml {

Folds::Folds(const Supervision& supervision, Index row_count, int fold_count, Rng& rng)
    : supervision_(supervision), row_folds_(row_count, -1) {
  Index next_fold = 0;
  const auto assign_fold = [&](Index row) {
    if (row_folds_[row] < 0) row_folds_[row] = static_cast<std::int8_t>(next_fold++ % fold_count);
    return row_folds_[row];
  };
  for (auto& members : group_rows_by_label(supervision.labels, supervision.class_bound())) {
    if (members.size() < 2) continue;
    rng.shuffle(members);
    for (const Index row : members)
      annotations_.push_back({{row, row, true}, supervision.labels[row], assign_fold(row)});
  }
  // A row's fold must be independent of its constraint types, so both types are shuffled together.
  auto constraints = collect_unique_constraints(supervision);
  rng.shuffle(constraints);
  for (const Constraint& pair : constraints) {
    const bool both_unassigned = row_folds_[pair.first] < 0 && row_folds_[pair.second] < 0;
    const auto fold = assign_fold(pair.first);
    both_unassigned ? row_folds_[pair.second] = fold : assign_fold(pair.second);
    annotations_.push_back({pair, unlabelled, fold});
  }
  for (auto group : supervision.known_groups) {
    rng.shuffle(group);
    for (std::size_t i = 0; i < group.size(); ++i) {
      const Constraint pair = {group[i], group[(i + 1) % group.size()], true};
      const auto fold = assign_fold(pair.first);
      if (pair.first != pair.second && (i == 0 || group.size() > 2))
        annotations_.push_back({pair, unlabelled, fold});
    }
  }
}

Supervision Folds::make_training_set(int fold) const {
  Supervision training_set = supervision_;
  const auto is_held_out = [&](Index row) { return row_folds_[row] == fold; };
  const auto has_held_out_row = [&](const Pair& pair) {
    return is_held_out(pair[0]) || is_held_out(pair[1]);
  };
  for (Index i = 0; i < std::ssize(training_set.labels); ++i) {
    if (is_held_out(i)) training_set.labels[i] = unlabelled;
  }
  std::erase_if(training_set.must_link, has_held_out_row);
  std::erase_if(training_set.cannot_link, has_held_out_row);
  for (auto& group : training_set.known_groups) std::erase_if(group, is_held_out);
  return training_set;
}

Supervision Folds::make_test_set(int fold) const {
  Supervision test_set = {.labels = Labels(supervision_.labels.size(), unlabelled)};
  for (const auto& [rows, label, annotation_fold] : annotations_) {
    if (annotation_fold != fold) continue;
    if (label >= 0) {
      test_set.labels[rows.first] = label;
    } else {
      (rows.same ? test_set.must_link : test_set.cannot_link).push_back({rows.first, rows.second});
    }
  }
  return test_set;
}

}  // namespace edml
