// Keeps the classes of a warm start that the current supervision does not label.
#pragma once

#include "edml/guided.hpp"

namespace edml::guided {

/// Returns `supervision` with pseudo-labels for each class of `options.start_classes` that has no
/// label: a random sample of the rows that `options.start` gives it. If `options.n_clusters` is too
/// small for every class, those with the most rows are kept.
Supervision add_warm_start_labels(DataView data, Supervision supervision,
                                  const GuidedOptions& options, int threads);

}  // namespace edml::guided
