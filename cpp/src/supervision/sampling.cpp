#include "supervision/sampling.hpp"

#include <algorithm>
#include <span>

#include "support/rows.hpp"

namespace edml {

namespace {

/// Calls `visit` on each row index in the must-links, cannot-links and known groups.
template <class AnySupervision, class Visitor>
void for_each_linked_row(AnySupervision& supervision, Visitor visit) {
  for (auto& pair : supervision.must_link) std::ranges::for_each(pair, visit);
  for (auto& pair : supervision.cannot_link) std::ranges::for_each(pair, visit);
  for (auto& group : supervision.known_groups) std::ranges::for_each(group, visit);
}

}  // namespace

RowList find_supervised_rows(const Supervision& supervision, Index row_count) {
  std::vector<bool> is_supervised(row_count);
  for (Index i = 0; i < std::ssize(supervision.labels); ++i)
    is_supervised[i] = supervision.labels[i] >= 0;
  for_each_linked_row(supervision, [&](Index row) { is_supervised[row] = true; });
  RowList rows;
  for (Index i = 0; i < row_count; ++i) {
    if (is_supervised[i]) rows.push_back(i);
  }
  return rows;
}

Supervision restrict_supervision(const Supervision& supervision, Index row_count,
                                 const RowList& rows) {
  RowList new_indices(row_count, -1);
  for (Index i = 0; i < std::ssize(rows); ++i) new_indices[rows[i]] = i;
  Supervision subset = {supervision.labels.empty() ? Labels() : take(supervision.labels, rows),
                        supervision.must_link, supervision.cannot_link, supervision.known_groups};
  for_each_linked_row(subset, [&](Index& row) { row = new_indices[row]; });
  const auto has_omitted_row = [](const Pair& pair) { return pair[0] < 0 || pair[1] < 0; };
  std::erase_if(subset.must_link, has_omitted_row);
  std::erase_if(subset.cannot_link, has_omitted_row);
  for (RowList& group : subset.known_groups) std::erase(group, -1);
  return subset;
}

SupervisedSubset draw_sample(Index row_count, const Supervision& supervision,
                             Index max_unsupervised, Rng& rng) {
  const RowList supervised_rows = find_supervised_rows(supervision, row_count);
  const auto selected_ranks =
      rng.sample_indices(max_unsupervised, row_count - std::ssize(supervised_rows));
  RowList rows;
  auto next_supervised = supervised_rows.begin();
  auto next_rank = selected_ranks.begin();
  for (Index i = 0, unsupervised_rank = 0; i < row_count; ++i) {
    if (next_supervised != supervised_rows.end() && *next_supervised == i) {
      ++next_supervised;
    } else {
      if (next_rank == selected_ranks.end() || *next_rank != unsupervised_rank++) continue;
      ++next_rank;
    }
    rows.push_back(i);
  }
  return {rows, restrict_supervision(supervision, row_count, rows)};
}

std::vector<Pair> sample_same_cluster_pairs(const Supervision& supervision, Index max_pairs,
                                            Rng& rng) {
  const auto classes = group_rows_by_label(supervision.labels, supervision.class_bound());
  std::vector<std::span<const Index>> sets(classes.begin(), classes.end());
  sets.insert(sets.end(), supervision.known_groups.begin(), supervision.known_groups.end());
  sets.insert(sets.end(), supervision.must_link.begin(), supervision.must_link.end());
  std::vector<Index> cumulative_pairs(sets.size());
  Index pair_count = 0;
  for (Index s = 0; s < std::ssize(sets); ++s) {
    cumulative_pairs[s] = pair_count += std::ssize(sets[s]) * (std::ssize(sets[s]) - 1) / 2;
  }

  std::vector<Pair> pairs;
  if (pair_count <= max_pairs) {
    for (const auto& set : sets) {
      for (Index a = 0; a < std::ssize(set); ++a) {
        for (Index b = 0; b < a; ++b) pairs.push_back({set[b], set[a]});
      }
    }
  } else {
    while (std::ssize(pairs) < max_pairs) {
      const auto& set =
          sets[std::ranges::upper_bound(cumulative_pairs, rng.uniform_index(pair_count)) -
               cumulative_pairs.begin()];
      const Index a = rng.uniform_index(std::ssize(set)),
                  offset = 1 + rng.uniform_index(std::ssize(set) - 1);
      pairs.push_back({set[a], set[(a + offset) % std::ssize(set)]});
    }
  }
  std::erase_if(pairs, [](const Pair& pair) { return pair[0] == pair[1]; });
  return pairs;
}

}  // namespace edml
