#include "learners/evolutionary/pseudo_constraints.hpp"

#include "neighbors/search.hpp"
#include "support/rng.hpp"

namespace edml {

ValidityScorer make_scorer_with_pseudo_constraints(IndexKind index, const Supervision& supervision,
                                                   const Points& rows, std::uint64_t seed) {
  constexpr Index max_pair_count = 2000;
  ValidityScorer scorer(index, supervision);
  if (index != IndexKind::PairwiseFMeasure) return scorer;
  Rng rng(seed, 2);
  std::vector<Pair> pairs;
  if (scorer.different_pair_count() == 0 && scorer.same_pair_count() > 0) {
    while (std::ssize(pairs) < std::min(max_pair_count, 4 * rows.count())) {
      const Index row = rng.uniform_index(rows.count());
      pairs.push_back({row, (row + 1 + rng.uniform_index(rows.count() - 1)) % rows.count()});
    }
    scorer.add_pseudo_cannot_links(std::move(pairs));
  } else if (scorer.same_pair_count() == 0 && scorer.different_pair_count() > 0) {
    const auto sampled_rows = rng.sample_indices(max_pair_count, rows.count());
    Points sample;
    sample.gather(rows, sampled_rows);
    const auto nearest = find_nearest_neighbors(sample, 1, 1).rows;
    for (Index i = 0; i < sample.count(); ++i)
      pairs.push_back({sampled_rows[i], sampled_rows[nearest(i, 0)]});
    scorer.add_pseudo_must_links(std::move(pairs));
  }
  return scorer;
}

}  // namespace edml
