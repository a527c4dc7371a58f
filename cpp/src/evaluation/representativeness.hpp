// A test for selection bias in the supervised rows.
#pragma once

#include "edml/supervision.hpp"
#include "support/rng.hpp"

namespace edml {

/// Returns false if the unsupervised rows are significantly farther from their nearest supervised
/// row than from their nearest row in a random sample of the same size. `supervised_rows` is
/// sorted.
bool is_representative_sample(DataView data, const RowList& supervised_rows, Rng& rng, int threads);

}  // namespace edml
