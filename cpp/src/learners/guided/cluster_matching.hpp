// Matches the clusters of two labellings of the same rows.
#pragma once

#include "edml/matrix.hpp"

namespace edml::guided {

/// Returns, for each previous cluster, the matching cluster in `labels`, or -1.
///
/// The overlap of clusters A and B is their cosine similarity, |A and B| / sqrt(|A| |B|). Pairs
/// with an overlap above `min_overlap` are matched one-to-one, greedily, from the highest overlap
/// down. Ties go to the higher cluster id. A negative label puts a row in no cluster of that
/// labelling. `matches` may hold pairs that are fixed in advance, in the format of the result.
Labels match_clusters(const Labels& labels, const Labels& previous_labels, double min_overlap,
                      Labels matches = {});

}  // namespace edml::guided
