#include "edml/supervision.hpp"

#include <algorithm>

#include "edml/limits.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

void check_row_index(const char* name, Index item, Index row, Index row_count) {
  require(row >= 0 && row < row_count, name, "[", item, "] names row ", row,
          ", but X has rows 0 to ", row_count - 1,
          ". Rows are positions in the X given to fit. Cross-validation slices X without "
          "renumbering them, so wrap them in edml.row_aligned there");
}

bool has_distinct_rows(const Pair& pair) { return pair[0] != pair[1]; }

}  // namespace

void Supervision::check(Index rows) const {
  require(labels.empty() || std::ssize(labels) == rows, "y has ", labels.size(),
          " labels, but X has ", rows, " rows; supply one per row, with -1 where it is unknown");
  for (const auto label : labels) {
    require(label >= unlabelled && label < limits::clusters, "a class number is ", label,
            ", but must be -1 (unlabelled) or below the limit of ", limits::clusters,
            " classes; check that the labels are not ids or measurements");
  }
  const Index pair_count = std::ssize(must_link) + std::ssize(cannot_link);
  require(pair_count <= limits::pairs, "there are ", pair_count, " pairs, and the limit is ",
          limits::pairs, "; use labels or known_groups instead");
  const auto check_sets = [rows](const char* name, const auto& sets) {
    for (Index i = 0; i < std::ssize(sets); ++i) {
      for (const Index row : sets[i]) check_row_index(name, i, row, rows);
    }
  };
  check_sets("must_link", must_link);
  check_sets("cannot_link", cannot_link);
  check_sets("known_groups", known_groups);
}

bool Supervision::empty() const {
  const auto has_distinct_members = [](const std::vector<Index>& group) {
    return std::ranges::adjacent_find(group, std::not_equal_to()) != group.end();
  };
  return class_bound() == 0 && std::ranges::none_of(must_link, has_distinct_rows) &&
         std::ranges::none_of(cannot_link, has_distinct_rows) &&
         std::ranges::none_of(known_groups, has_distinct_members);
}

int Supervision::class_bound() const { return labels.empty() ? 0 : std::ranges::max(labels) + 1; }

int Supervision::labelled_classes() const {
  std::vector<bool> is_present(class_bound());
  for (const auto label : labels) {
    if (label >= 0) is_present[label] = true;
  }
  return static_cast<int>(std::count(is_present.begin(), is_present.end(), true));
}

}  // namespace edml
