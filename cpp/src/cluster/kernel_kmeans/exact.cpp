#include "cluster/kernel_kmeans/exact.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "cluster/kmeans/cluster_sums.hpp"
#include "edml/limits.hpp"
#include "kernel_methods/gram.hpp"
#include "kernel_methods/kernel_function.hpp"
#include "support/parallel.hpp"

namespace edml {

namespace {

/// Kernel sums are stored in bands of this many rows, each of shape (clusters, band_width).
constexpr Index band_width = GramMatrix::band_width;

/// For each i, adds the kernel values between moved_points[i] and `rows` (at most one band) to the
/// `sums` of cluster moves[i].to, and subtracts them from those of moves[i].from.
void update_kernel_sums(simd::PairFunction function, const Points& moved_points,
                        std::span<const simd::Move> moves, simd::Rows rows, double* sums) {
  constexpr Index batch_size = 48;
  alignas(64) std::array<float, batch_size * band_width> values = {};
  std::array<simd::Move, batch_size> batch_moves;
  for (Index first = 0; first < moved_points.count(); first += batch_size) {
    const Index count = std::min(batch_size, moved_points.count() - first);
    compute_pairwise(function, moved_points.slice(first, count), rows, values.data(), band_width);
    for (std::int32_t i = 0; i < count; ++i)
      batch_moves[i] = {i, moves[first + i].from, moves[first + i].to};
    simd::kernels().update_cluster_sums({values.data(), count, band_width, band_width},
                                        batch_moves.data(), count, sums);
  }
}

/// Eq. 7 without the constant K(x, x): a row's squared distance to cluster c is
/// intercepts[c] + slopes[c] * (its kernel sum over c).
struct DistanceCoefficients {
  std::vector<double> intercepts, slopes;

  /// `squared_norms` holds each centre's squared norm in feature space. An empty cluster gets the
  /// maximum distance, so that no row is assigned to it.
  void assign(const std::vector<double>& squared_norms, const std::vector<Index>& sizes) {
    intercepts.resize(sizes.size());
    slopes.resize(sizes.size());
    for (Index c = 0; c < std::ssize(sizes); ++c) {
      intercepts[c] = sizes[c] > 0 ? squared_norms[c] : std::numeric_limits<float>::max();
      slopes[c] = sizes[c] > 0 ? -2 / static_cast<double>(sizes[c]) : 0;
    }
  }

  void find_nearest(const double* sums, Index count, std::int32_t* nearest,
                    double* min_distances) const {
    simd::kernels().find_affine_argmins(sums, band_width, count, intercepts.data(), slopes.data(),
                                        std::ssize(intercepts), nearest, min_distances);
  }
};

/// Feature-space centres, represented implicitly by their member rows.
class MemberPrototypes final : public Prototypes {
 public:
  MemberPrototypes(const Kernel& kernel, Points members, const Labels& clusters,
                   std::vector<double> squared_norms)
      : kernel_(kernel), members_(std::move(members)), squared_norms_(std::move(squared_norms)) {
    for (std::int32_t i = 0; i < members_.count(); ++i)
      memberships_.push_back({i, -1, clusters[i]});
    std::vector<Index> sizes(squared_norms_.size());
    update_cluster_sizes(memberships_, sizes);
    coefficients_.assign(squared_norms_, sizes);
  }

  Index count() const override { return std::ssize(squared_norms_); }

  void assign(const Points& rows, std::int32_t* out) const override {
    std::array<double, band_width> min_distances;
    for_each_band(rows, [&](Index first, Index size, const Matrix<double>& sums) {
      coefficients_.find_nearest(sums.data(), size, out + first, min_distances.data());
    });
  }

  Matrix<float> compute_squared_distances(const Points& rows) const override {
    Matrix<float> result(rows.count(), count());
    const auto diagonal = compute_kernel_diagonal(to_pair_function(kernel_), rows);
    for_each_band(rows, [&](Index first, Index size, const Matrix<double>& sums) {
      for (Index i = 0; i < size; ++i) {
        for (Index c = 0; c < count(); ++c) {
          result(first + i, c) =
              static_cast<float>(diagonal[first + i] + coefficients_.intercepts[c] +
                                 coefficients_.slopes[c] * sums(c, i));
        }
      }
    });
    return result;
  }

  void store(Archive& archive) const override {
    Labels clusters;
    for (const auto& membership : memberships_) clusters.push_back(membership.to);
    store_kernel(kernel_, archive);
    archive.put("members", members_.to_matrix());
    archive.put_vector("member_clusters", clusters);
    archive.put_vector("centre_norms", squared_norms_);
  }

 private:
  template <class Callback>
  void for_each_band(const Points& rows, Callback callback) const {
    Matrix<double> sums;
    parallel_blocks(rows.count(), band_width, 1, [&](Index first, Index size, int) {
      sums.assign(count(), band_width);
      update_kernel_sums(to_pair_function(kernel_), members_, memberships_, rows.slice(first, size),
                         sums.data());
      if (!std::isfinite(std::reduce(sums.values().begin(), sums.values().end())))
        throw_kernel_overflow();
      callback(first, size, sums);
    });
  }

  Kernel kernel_;
  Points members_;
  std::vector<double> squared_norms_;
  std::vector<simd::Move> memberships_;
  DistanceCoefficients coefficients_;
};

class ExactKernelKMeans final : public Clusterer {
 public:
  ExactKernelKMeans(const Kernel& kernel, int max_iterations)
      : kernel_(kernel), function_(to_pair_function(kernel)), max_iterations_(max_iterations) {}

  Convergence fit(const Points& rows, const Points& initial_centers, Monitor& monitor) override {
    rows_ = &rows;
    diagonal_ = compute_kernel_diagonal(function_, rows);
    labels_.resize(rows.count());
    min_distances_.resize(rows.count());
    Monitor uninterruptible_monitor({.threads = monitor.threads()});
    assign_to_initial_centers(initial_centers, uninterruptible_monitor);

    // The initial sums take O(n^2) time. After a stop request, return the initial assignment.
    if (!monitor.should_stop() && !initialize_kernel_sums(monitor))
      assign_to_initial_centers(initial_centers, uninterruptible_monitor);
    if (uses_initial_centers_)
      return {0, monitor.get_stop_reason_or({}), std::isfinite(compute_inertia(1))};
    double previous_objective = std::numeric_limits<double>::infinity();
    for (int iteration = 2;; ++iteration) {
      assign_rows(monitor.threads());
      const double objective = compute_inertia(1);
      if (!std::isfinite(objective + std::reduce(squared_norms_.begin(), squared_norms_.end())))
        return {.is_finite = false};
      if (labels_ == member_labels_) return {iteration, StopReason::Converged};
      // With an indefinite kernel the iteration can cycle.
      if (objective >= previous_objective) return {iteration, StopReason::Stalled};
      if (iteration > max_iterations_ || monitor.should_stop()) {
        return {iteration - 1, monitor.get_stop_reason_or(StopReason::IterationLimit)};
      }
      previous_objective = objective;
      update_memberships(uninterruptible_monitor);
    }
  }

  Index cluster_count() const override { return std::ssize(sizes_); }
  std::span<const std::int32_t> labels() const override { return labels_; }

  void write_squared_center_distances(float* out, Index stride) const override {
    const Matrix<double> between_sums = compute_between_cluster_sums();
    for (Index a = 0; a < cluster_count(); ++a) {
      for (Index b = 0; b < cluster_count(); ++b) {
        const auto pair_count = static_cast<double>(std::max<Index>(sizes_[a] * sizes_[b], 1));
        const double distance = squared_norms_[a] + squared_norms_[b] -
                                (between_sums(a, b) + between_sums(b, a)) / pair_count;
        out[a * stride + b] = a == b ? 0 : static_cast<float>(std::max(distance, 0.0));
      }
    }
  }

  double compute_inertia(int /*threads*/) const override {
    return std::reduce(diagonal_.begin(), diagonal_.end()) +
           std::reduce(min_distances_.begin(), min_distances_.end());
  }

  std::shared_ptr<const Prototypes> make_prototypes() const override {
    if (!uses_initial_centers_)
      return std::make_shared<MemberPrototypes>(kernel_, *rows_, member_labels_, squared_norms_);
    Labels singleton_labels(cluster_count());
    std::iota(singleton_labels.begin(), singleton_labels.end(), 0);
    return std::make_shared<MemberPrototypes>(kernel_, moved_points_, singleton_labels,
                                              squared_norms_);
  }

 private:
  double* get_band_sums(Index first) { return &sums_[first * cluster_count()]; }
  double get_kernel_sum(Index row, Index cluster) const {
    return sums_[row / band_width * band_width * cluster_count() + cluster * band_width +
                 row % band_width];
  }

  void reset_clusters(Index count) {
    sizes_.assign(count, 0);
    sums_.assign(ceil_div(rows_->count(), band_width) * band_width * count, 0);
    member_labels_.assign(rows_->count(), -1);
    moves_.clear();
  }

  /// Assigns the rows to singleton clusters, one per point of `initial_centers`.
  void assign_to_initial_centers(const Points& initial_centers, Monitor& monitor) {
    reset_clusters(initial_centers.count());
    uses_initial_centers_ = true;
    is_gram_cached_ = false;
    moved_points_ = initial_centers;
    for (std::int32_t c = 0; c < initial_centers.count(); ++c) moves_.push_back({c, -1, c});
    apply_moves(monitor);
    squared_norms_ = compute_kernel_diagonal(function_, initial_centers);
    assign_rows(monitor.threads());
  }

  /// Replaces the singleton clusters by their assigned rows. Returns false if `monitor` stopped.
  bool initialize_kernel_sums(Monitor& monitor) {
    reset_clusters(cluster_count());
    uses_initial_centers_ = false;
    is_gram_cached_ = GramMatrix::should_cache(*rows_, get_active_thread_count());
    if (is_gram_cached_) gram_.compute_values(function_, *rows_, monitor);
    if (!monitor.should_stop()) update_memberships(monitor);
    return !monitor.should_stop();
  }

  Matrix<double> compute_between_cluster_sums() const {
    Matrix<double> sums(cluster_count(), cluster_count());
    if (uses_initial_centers_) {
      Matrix<float> values(cluster_count(), cluster_count());
      compute_pairwise(function_, moved_points_, moved_points_, values.data(), cluster_count());
      std::ranges::copy(values.values(), sums.data());
      return sums;
    }
    for (Index i = 0; i < rows_->count(); ++i) {
      for (Index c = 0; c < cluster_count(); ++c)
        sums(member_labels_[i], c) += get_kernel_sum(i, c);
    }
    return sums;
  }

  void apply_moves(Monitor& monitor) {
    update_cluster_sizes(moves_, sizes_);
    parallel_blocks(
        rows_->count(), band_width, monitor.threads(), [&](Index first, Index count, int) {
          if (monitor.should_stop()) return;
          if (is_gram_cached_) {
            simd::kernels().update_cluster_sums(gram_.get_band(first), moves_.data(),
                                                std::ssize(moves_), get_band_sums(first));
          } else {
            update_kernel_sums(function_, moved_points_, moves_, rows_->slice(first, count),
                               get_band_sums(first));
          }
        });
  }

  void assign_rows(int threads) {
    coefficients_.assign(squared_norms_, sizes_);
    parallel_blocks(rows_->count(), band_width, threads, [&](Index first, Index count, int) {
      coefficients_.find_nearest(get_band_sums(first), count, &labels_[first],
                                 &min_distances_[first]);
    });
  }

  /// The update step: copies `labels_` to `member_labels_`, and updates the sums and norms.
  void update_memberships(Monitor& monitor) {
    relocate_empty_clusters();
    moves_.clear();
    moved_rows_.clear();
    for (std::int32_t i = 0; i < rows_->count(); ++i) {
      if (labels_[i] == member_labels_[i]) continue;
      moves_.push_back({i, member_labels_[i], labels_[i]});
      moved_rows_.push_back(i);
    }
    member_labels_ = labels_;
    if (!is_gram_cached_) moved_points_.gather(*rows_, moved_rows_);
    apply_moves(monitor);
    squared_norms_.assign(cluster_count(), 0);
    for (Index i = 0; i < rows_->count(); ++i)
      squared_norms_[member_labels_[i]] += get_kernel_sum(i, member_labels_[i]);
    for (Index c = 0; c < cluster_count(); ++c) {
      squared_norms_[c] /= static_cast<double>(std::max<Index>(sizes_[c] * sizes_[c], 1));
    }
  }

  void relocate_empty_clusters() {
    std::vector<Index> sizes(cluster_count());
    for (const auto label : labels_) ++sizes[label];
    if (std::ranges::min(sizes) > 0) return;
    std::vector<float> distances(rows_->count());
    for (Index i = 0; i < rows_->count(); ++i) {
      distances[i] =
          static_cast<float>(diagonal_[i] + min_distances_[i] - 1e-9 * std::abs(diagonal_[i]));
    }
    for (const auto& move : find_relocation_moves(labels_, distances, sizes))
      labels_[move.row] = move.to;
  }

  Kernel kernel_;
  simd::PairFunction function_;
  int max_iterations_;
  const Points* rows_ = nullptr;
  /// The assignment that `sums_` describes, and each row's nearest cluster under that assignment.
  Labels member_labels_, labels_;
  std::vector<Index> sizes_, moved_rows_;
  /// Per row: K(x, x), and the squared distance to the nearest cluster without that term.
  std::vector<double> diagonal_, min_distances_;
  /// The squared norm of each centre in feature space.
  std::vector<double> squared_norms_;
  Buffer<double> sums_;
  DistanceCoefficients coefficients_;
  std::vector<simd::Move> moves_;
  Points moved_points_;
  GramMatrix gram_;
  bool is_gram_cached_ = false;
  /// True while the clusters are the initial singletons, which `moved_points_` then holds.
  bool uses_initial_centers_ = false;
};

}  // namespace

std::unique_ptr<Clusterer> make_exact_kernel_kmeans(const Kernel& kernel, int max_iterations) {
  return std::make_unique<ExactKernelKMeans>(kernel, max_iterations);
}

std::shared_ptr<const Prototypes> load_member_prototypes(const Archive& archive, Index dims) {
  Points members = load_points(archive, "members", dims, limits::rows);
  auto squared_norms = archive.vector<double>("centre_norms");
  Archive::expect(std::ssize(squared_norms) <= limits::clusters, "centre_norms");
  const auto clusters = archive.vector<std::int32_t>("member_clusters", members.count());
  const auto [min_label, max_label] = std::ranges::minmax(clusters);
  Archive::expect(min_label >= 0 && max_label < std::ssize(squared_norms), "member_clusters");
  return std::make_shared<MemberPrototypes>(load_kernel(archive), std::move(members), clusters,
                                            std::move(squared_norms));
}

}  // namespace edml
