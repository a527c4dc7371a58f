// The pairwise F-measure is degenerate with one kind of constraint: with only must-links, a single
// cluster scores 1, and with only cannot-links, every clustering scores 0.
#pragma once

#include "simd/points.hpp"
#include "validity/scorer.hpp"

namespace edml {

/// Returns a scorer with pseudo-constraints for the missing kind: random pairs as cannot-links, or
/// nearest neighbours as must-links.
ValidityScorer make_scorer_with_pseudo_constraints(IndexKind index, const Supervision& supervision,
                                                   const Points& rows, std::uint64_t seed);

}  // namespace edml
