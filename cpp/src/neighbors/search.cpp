#include "neighbors/search.hpp"

#include <limits>
#include <ranges>

#include "cluster/kmeans/lloyd.hpp"
#include "linalg/scatter.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

constexpr float infinite_distance = std::numeric_limits<float>::infinity();
/// Partitions are padded to a multiple of this, so a page table maps a candidate's index to its
/// row.
constexpr Index page_rows = 16;

/// Returns infinite distances, with `count` columns plus the padding that `select_smallest` needs.
Matrix<float> make_padded_distances(Index rows, Index count) {
  return {rows, ceil_div(count, simd::padding_lanes) * simd::padding_lanes, infinite_distance};
}

/// Writes the smallest `distances` in ascending order, and their indices, by insertion sort.
void select_smallest(std::span<const float> distances, std::span<float> smallest,
                     std::span<std::int32_t> smallest_indices) {
  thread_local Labels candidates;
  candidates.resize(std::max(candidates.size(), distances.size() + simd::padding_lanes));
  const Index match_count = simd::kernels().list_smallest(distances.data(), std::ssize(distances),
                                                          std::ssize(smallest), candidates.data());
  std::ranges::fill(smallest, infinite_distance);
  Index inserted = 0;
  for (const auto j : std::span(candidates).first(match_count)) {
    if (distances[j] >= smallest.back()) continue;
    Index slot = std::min(inserted++, std::ssize(smallest) - 1);
    for (; slot > 0 && smallest[slot - 1] > distances[j]; --slot)
      smallest[slot] = smallest[slot - 1], smallest_indices[slot] = smallest_indices[slot - 1];
    smallest[slot] = distances[j];
    smallest_indices[slot] = j;
  }
}

void search_brute_force(const Points& points, Index first, Index count, Neighbors& result) {
  Matrix<float> distances = make_padded_distances(count, points.count());
  compute_pairwise(squared_euclidean, points.slice(first, count), points, distances.data(),
                   distances.cols());
  for (Index i = 0; i < count; ++i) {
    distances(i, first + i) = infinite_distance;
    select_smallest(distances.row(i), result.squared_distances.row(first + i),
                    result.rows.row(first + i));
  }
}

/// An inverted file (IVF) index: the rows, reordered by their k-means partition.
class InvertedFileIndex {
 public:
  InvertedFileIndex(const Points& points, Index max_partition_size, Monitor& monitor) {
    constexpr Index target_partition_size = 60;
    Lloyd lloyd(3);
    lloyd.fit(
        points,
        take_rows(points, select_evenly_spaced_rows(
                              points.count(), ceil_div(points.count(), target_partition_size))),
        monitor);
    Labels partition_labels(points.count());
    for (const RowList& members : group_rows_by_label(lloyd.labels(), lloyd.cluster_count())) {
      // An oversized partition, such as one of many equal rows, is split into equal pieces.
      const Index size = std::ssize(members), piece_count = ceil_div(size, max_partition_size);
      for (Index piece = 0; piece < piece_count; ++piece) {
        const Index first = piece * size / piece_count,
                    count = (piece + 1) * size / piece_count - first;
        for (const Index row : std::span(members).subspan(first, count)) {
          partition_labels[row] = static_cast<std::int32_t>(partitions_.size());
          queries_.push_back({std::ssize(original_rows_), std::ssize(partitions_)});
          original_rows_.push_back(row);
        }
        partitions_.push_back({std::ssize(original_rows_) - count, count});
        original_rows_.resize(ceil_div(std::ssize(original_rows_), page_rows) * page_rows);
      }
    }
    rows_ = take_rows(points, original_rows_);
    centers_ = compute_cluster_means(
        points, SparseMembership(partition_labels, std::ssize(partitions_)), monitor.threads());
  }

  /// Finds the neighbours of `count` rows, starting at `first` in partition order, by probing the
  /// partitions nearest to each.
  void search(Index first, Index count, Index candidate_count, Neighbors& result) const {
    const auto queries = std::span(queries_).subspan(first, count);
    const Index width = ceil_div(candidate_count, simd::padding_lanes) * simd::padding_lanes;
    Matrix<Index> pages(count, width / page_rows);
    thread_local Buffer<float> distances, block_distances;
    distances.resize(count * width);
    std::fill_n(distances.data(), count * width, infinite_distance);
    thread_local Points query_rows;
    for (Index partition = 0;
         const auto& probes : plan_probes(queries, result.rows.cols(), pages)) {
      const auto [start, size] = partitions_[partition++];
      if (probes.empty()) continue;
      query_rows.reshape(std::ssize(probes), rows_.dims());
      for (Index v = 0; const Probe& probe : probes)
        std::copy_n(rows_.row(queries[probe.query].index), rows_.stride(), query_rows.row(v++));
      block_distances.resize(query_rows.count() * size);
      compute_pairwise(squared_euclidean, query_rows, rows_.slice(start, size),
                       block_distances.data(), size);
      for (Index v = 0; const auto [query, offset] : probes) {
        std::copy_n(block_distances.data() + size * v++, std::min(size, width - offset),
                    distances.data() + query * width + offset);
      }
    }
    for (Index i = 0; i < count; ++i) {
      const std::span row_distances(distances.data() + i * width, width);
      row_distances[queries[i].index - partitions_[queries[i].partition].first] = infinite_distance;
      const Index row = original_rows_[queries[i].index];
      select_smallest(row_distances, result.squared_distances.row(row), result.rows.row(row));
      for (auto& j : result.rows.row(row))
        j = static_cast<std::int32_t>(original_rows_[pages(i, j / page_rows) + j % page_rows]);
    }
  }

 private:
  struct Partition {
    Index first, count;
  };
  /// A row's index in `rows_`, and the partition that contains it.
  struct Query {
    Index index, partition;
  };
  /// A query, and the offset in its distance row at which the probed partition starts.
  struct Probe {
    Index query, offset;
  };

  /// Returns the probes of each partition. A query probes the partition that contains it, and then
  /// others in order of distance until its row of `pages` is full.
  std::vector<std::vector<Probe>> plan_probes(std::span<const Query> queries, Index neighbor_count,
                                              Matrix<Index>& pages) const {
    const Index start = queries.front().index;
    Matrix<float> center_distances =
        make_padded_distances(queries.back().index + 1 - start, centers_.count());
    compute_pairwise(squared_euclidean, rows_.slice(start, center_distances.rows()), centers_,
                     center_distances.data(), center_distances.cols());
    std::vector<std::vector<Probe>> probes(partitions_.size());
    // Partitions are non-empty, so neighbor_count + 1 of them always hold enough rows.
    std::vector<float> smallest(
        std::min(centers_.count(), std::max(pages.cols() / 3, neighbor_count + 1)));
    Labels nearest(smallest.size());
    for (Index i = 0; const auto [index, query_partition] : queries) {
      center_distances(index - start, query_partition) = -1;
      select_smallest(center_distances.row(index - start), smallest, nearest);
      Index page = 0;
      for (const auto partition : nearest) {
        if (page == pages.cols()) break;
        probes[partition].push_back({i, page * page_rows});
        for (Index offset = 0; offset < partitions_[partition].count && page < pages.cols();
             offset += page_rows)
          pages(i, page++) = partitions_[partition].first + offset;
      }
      ++i;
    }
    return probes;
  }

  /// Maps an index in `rows_` to the row's index in the input.
  RowList original_rows_;
  Points rows_, centers_;
  std::vector<Partition> partitions_;
  std::vector<Query> queries_;
};

}  // namespace

Neighbors find_nearest_neighbors(const Points& points, Index count, Index candidate_count,
                                 Monitor& monitor) {
  count = std::min(count, points.count() - 1);
  Neighbors result = {{points.count(), count}, {points.count(), count}};
  if (count == 0) return result;
  if (points.count() <= candidate_count) {
    parallel_blocks(points.count(), 96, monitor.threads(), [&](Index first, Index size, int) {
      search_brute_force(points, first, size, result);
    });
    return result;
  }
  const InvertedFileIndex index(points, candidate_count / 2, monitor);
  parallel_blocks(points.count(), 192, monitor.threads(), [&](Index first, Index size, int) {
    index.search(first, size, candidate_count, result);
  });
  return result;
}

Neighbors find_nearest_neighbors(const Points& points, Index count, int threads) {
  Monitor monitor({.threads = threads});
  return find_nearest_neighbors(points, count, points.count(), monitor);
}

Neighbors find_nearest_anchors(const Points& anchors, const Points& queries, Index count,
                               Monitor& monitor) {
  require(count >= 1, "count must be at least 1, got ", count);
  require(anchors.count() >= 1, "anchors must have at least 1 row, got 0");
  require(anchors.dims() == queries.dims(), "the queries have ", queries.dims(),
          " columns, but the anchors have ", anchors.dims());
  count = std::min(count, anchors.count());
  Neighbors result = {{queries.count(), count}, {queries.count(), count}};
  parallel_blocks(queries.count(), 96, monitor.threads(), [&](Index first, Index size, int) {
    if (monitor.should_stop()) return;
    Matrix<float> distances(size, anchors.count());
    compute_pairwise(squared_euclidean, queries.slice(first, size), anchors, distances.data(),
                     distances.cols());
    RowList order(count);
    for (Index i = 0; i < size; ++i) {
      const auto get_distance = [row = distances.row(i)](Index anchor) { return row[anchor]; };
      std::ranges::partial_sort_copy(std::views::iota(Index(0), anchors.count()), order, {},
                                     get_distance, get_distance);
      for (Index j = 0; j < count; ++j) {
        result.rows(first + i, j) = static_cast<std::int32_t>(order[j]);
        result.squared_distances(first + i, j) = get_distance(order[j]);
      }
    }
  });
  monitor.throw_if_interrupted();
  return result;
}

}  // namespace edml
