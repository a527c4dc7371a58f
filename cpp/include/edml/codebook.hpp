// Evidence for classes that are given by name or by marker columns. See docs/codebooks.md.
#pragma once

#include <functional>
#include <span>

#include "edml/matrix.hpp"
#include "edml/sparse_view.hpp"

namespace edml {

/// How well each row matches each class, judged without labels. The default is no evidence.
struct ClassEvidence {
  /// Returns a finite score for each of the given rows and each class, in any unit. Higher is a
  /// better match, and a constant column is a class with no evidence. A fit calls it on samples.
  std::function<Matrix<float>(std::span<const Index>)> score_rows = nullptr;
  /// The classes below this index are codebook entries, which get a cluster even without labels.
  int entry_count = 0;
  /// An entry without labels stays empty unless a neighbourhood of rows reaches this score.
  double min_score = 0;
};

/// Scores rows by their inner product with each row of `names`, which holds the classes' names in
/// the rows' embedding, or zeros. `data` must outlive the result.
ClassEvidence make_name_evidence(DataView data, DataView names, int entry_count);

/// Scores rows by the mean z-score of each class's columns in `markers`. Rows of counts are first
/// normalised by their totals, and log-transformed. `data` must outlive the result.
ClassEvidence make_marker_evidence(DataView data, std::vector<std::vector<Index>> markers,
                                   int entry_count);
ClassEvidence make_marker_evidence(SparseView data, std::vector<std::vector<Index>> markers,
                                   int entry_count);

}  // namespace edml
