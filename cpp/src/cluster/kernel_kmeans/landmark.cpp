#include "cluster/kernel_kmeans/landmark.hpp"

#include <atomic>
#include <cmath>
#include <numeric>

#include "cluster/kmeans/lloyd.hpp"
#include "edml/limits.hpp"
#include "kernel_methods/kernel_function.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/eigen.hpp"
#include "simd/multiply.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"
#include "support/rng.hpp"

namespace edml {

namespace {

/// A linear map applied in blocks of outputs. Each block skips its trailing zero coefficients,
/// which halves the work for a triangular matrix.
class BlockedLinearMap {
 public:
  BlockedLinearMap() = default;
  explicit BlockedLinearMap(const Matrix<double>& matrix)
      : transposed_(matrix.cols(), Points::get_padded_stride(matrix.rows())),
        input_counts_(ceil_div(matrix.rows(), block_width), 1) {
    for (Index i = 0; i < matrix.rows(); ++i) {
      for (Index j = 0; j < matrix.cols(); ++j) {
        transposed_(j, i) = static_cast<float>(matrix(i, j));
        if (matrix(i, j) != 0)
          input_counts_[i / block_width] = std::max(input_counts_[i / block_width], j + 1);
      }
    }
  }

  /// Writes the product of the matrix and each row to `out`, with the padded row stride of Points.
  void apply(const Points& rows, float* out) const {
    const Index stride = transposed_.cols();
    parallel_blocks(stride, block_width, 1, [&](Index first, Index count, int) {
      const Index input_count = input_counts_[first / block_width];
      multiply<float>({rows.row(0), rows.count(), input_count, rows.stride(), 1},
                      {&transposed_(0, first), input_count, count, stride, 1}, out + first, stride);
    });
  }

 private:
  static constexpr Index block_width = 32;
  Matrix<float> transposed_;
  std::vector<Index> input_counts_;
};

/// Features whose dot products approximate the kernel: whitening * K(landmarks, x).
class NystromFeatureMap {
 public:
  NystromFeatureMap() = default;
  NystromFeatureMap(const Kernel& kernel, Points landmarks, Matrix<double> whitening)
      : kernel_(kernel),
        landmarks_(std::move(landmarks)),
        whitening_(std::move(whitening)),
        whitening_map_(whitening_) {}

  /// Selects landmarks by pivoted Cholesky factorisation of the Gram matrix of `candidates`. Only
  /// pivots above `min_pivot` are kept, which handles duplicate rows and indefinite kernels. With
  /// C C' the Gram matrix of the landmarks, the whitening matrix is C^-1.
  static NystromFeatureMap fit(const Kernel& kernel, const Points& candidates) {
    const Index size = candidates.count();
    Matrix<float> gram(size, size);
    compute_pairwise(to_pair_function(kernel), candidates, candidates, gram.data(), size);
    Eigen::VectorXd residual = as_eigen(gram).diagonal().cast<double>();
    // Smaller pivots would amplify the rounding error of the float kernel values.
    const double min_pivot = 1e-5 * residual.cwiseAbs().maxCoeff();
    RowMajor<double> columns(size, size);
    std::vector<Index> pivots;
    for (Index rank = 0, pivot = 0; rank < size && residual.maxCoeff(&pivot) > min_pivot; ++rank) {
      auto column = columns.row(rank);
      column = as_eigen(gram).row(pivot).cast<double>();
      for (Index previous = 0; previous < rank; ++previous) {
        column -= columns(previous, pivot) * columns.row(previous);
      }
      column /= std::sqrt(residual[pivot]);
      residual -= column.cwiseAbs2().transpose();
      residual[pivot] = 0;
      pivots.push_back(pivot);
    }

    Matrix<double> whitening = Matrix<double>::identity(1);
    if (!pivots.empty()) {
      const Matrix<float> landmark_gram = take_columns(take_rows(gram, pivots), pivots);
      whitening =
          compute_inverse_cholesky(from_eigen(as_eigen(landmark_gram).cast<double>()), min_pivot);
    }
    if (pivots.empty()) pivots.push_back(0);
    Points landmarks;
    landmarks.gather(candidates, pivots);
    return {kernel, std::move(landmarks), std::move(whitening)};
  }

  const Kernel& kernel() const { return kernel_; }
  Index dims() const { return whitening_.rows(); }

  /// Returns false if the kernel overflowed. `features` is incomplete if `monitor` stops.
  bool apply(const Points& rows, Points& features, Monitor& monitor) const {
    const int threads = monitor.threads();
    features.reshape(rows.count(), dims());
    std::vector<Points> values(resolve_thread_count(threads));
    std::atomic<bool> finite = true;
    parallel_blocks(rows.count(), 240, threads, [&](Index first, Index count, int thread) {
      if (monitor.should_stop()) return;
      Points& block = values[thread];
      block.reshape(count, landmarks_.count());
      compute_pairwise(to_pair_function(kernel_), rows.slice(first, count), landmarks_,
                       block.row(0), block.stride());
      whitening_map_.apply(block, features.row(first));
      const Index size = count * features.stride();
      if (!(simd::kernels().compute_sum_of_squares(features.row(first), size) < 1e36))
        finite = false;
    });
    return finite;
  }

  void store(Archive& archive) const {
    store_kernel(kernel_, archive);
    archive.put("landmarks", landmarks_.to_matrix());
    archive.put("whitening", whitening_);
  }

 private:
  Kernel kernel_;
  Points landmarks_;
  Matrix<double> whitening_;
  BlockedLinearMap whitening_map_;
};

class LandmarkPrototypes final : public Prototypes {
 public:
  LandmarkPrototypes(NystromFeatureMap feature_map, CenterPrototypes centers)
      : feature_map_(std::move(feature_map)), centers_(std::move(centers)) {}

  Index count() const override { return centers_.count(); }
  void assign(const Points& rows, std::int32_t* out) const override {
    centers_.assign(compute_features(rows), out);
  }
  Matrix<float> compute_squared_distances(const Points& rows) const override {
    const Points features = compute_features(rows);
    const auto diagonal = compute_kernel_diagonal(to_pair_function(feature_map_.kernel()), rows);
    Matrix<float> distances = centers_.compute_squared_distances(features);
    for (Index i = 0; i < rows.count(); ++i) {
      const double squared_residual =
          diagonal[i] - simd::kernels().compute_sum_of_squares(features.row(i), features.stride());
      for (float& distance : distances.row(i))
        distance += static_cast<float>(std::max(squared_residual, 0.0));
    }
    return distances;
  }
  void store(Archive& archive) const override {
    feature_map_.store(archive);
    centers_.store(archive);
  }

 private:
  Points compute_features(const Points& rows) const {
    Points features;
    Monitor uninterruptible_monitor({.threads = 1});
    if (!feature_map_.apply(rows, features, uninterruptible_monitor)) throw_kernel_overflow();
    return features;
  }

  NystromFeatureMap feature_map_;
  CenterPrototypes centers_;
};

class LandmarkKernelKMeans final : public Clusterer {
 public:
  LandmarkKernelKMeans(const Kernel& kernel, std::vector<Index> landmarks, Lloyd lloyd)
      : kernel_(kernel), landmark_rows_(std::move(landmarks)), lloyd_(std::move(lloyd)) {}

  Convergence fit(const Points& rows, const Points& initial_centers, Monitor& monitor) override {
    rows_ = &rows;
    Monitor uninterruptible_monitor({.threads = monitor.threads()});
    bool finite = monitor.should_stop() || fit_features(landmark_rows_, monitor);
    if (monitor.should_stop()) {
      // Stop requested: a few landmarks give a valid model at low cost.
      constexpr Index fallback_landmark_count = 32;
      finite = fit_features(Rng(0).sample(landmark_rows_, fallback_landmark_count),
                            uninterruptible_monitor);
    }
    if (!finite || !feature_map_.apply(initial_centers, initial_features_, uninterruptible_monitor))
      return {.is_finite = false};
    return lloyd_.fit(features_, initial_features_, monitor);
  }

  Index cluster_count() const override { return lloyd_.cluster_count(); }
  std::span<const std::int32_t> labels() const override { return lloyd_.labels(); }
  void write_squared_center_distances(float* out, Index stride) const override {
    lloyd_.write_squared_center_distances(out, stride);
  }
  /// Includes each row's squared residual outside the span of the landmarks.
  double compute_inertia(int threads) const override {
    const auto diagonal = compute_kernel_diagonal(to_pair_function(kernel_), *rows_);
    const double feature_square_sum = simd::kernels().compute_sum_of_squares(
        features_.row(0), features_.count() * features_.stride());
    return lloyd_.compute_inertia(threads) +
           std::max(std::reduce(diagonal.begin(), diagonal.end()) - feature_square_sum, 0.0);
  }
  std::shared_ptr<const Prototypes> make_prototypes() const override {
    return std::make_shared<LandmarkPrototypes>(feature_map_, CenterPrototypes(lloyd_.centers()));
  }

 private:
  bool fit_features(const std::vector<Index>& landmarks, Monitor& monitor) {
    candidates_.gather(*rows_, landmarks);
    feature_map_ = NystromFeatureMap::fit(kernel_, candidates_);
    return feature_map_.apply(*rows_, features_, monitor);
  }

  Kernel kernel_;
  std::vector<Index> landmark_rows_;
  Lloyd lloyd_;
  const Points* rows_ = nullptr;
  NystromFeatureMap feature_map_;
  Points candidates_, features_, initial_features_;
};

}  // namespace

std::unique_ptr<Clusterer> make_landmark_kernel_kmeans(const Kernel& kernel,
                                                       std::vector<Index> landmarks,
                                                       int max_iterations, double tolerance) {
  return std::make_unique<LandmarkKernelKMeans>(kernel, std::move(landmarks),
                                                Lloyd(max_iterations, tolerance));
}

std::shared_ptr<const Prototypes> load_landmark_prototypes(const Archive& archive, Index dims) {
  Points landmarks = load_points(archive, "landmarks", dims, limits::landmarks);
  const Index rank = landmarks.count();
  NystromFeatureMap feature_map(load_kernel(archive), std::move(landmarks),
                                archive.matrix<double>("whitening", rank, rank));
  return std::make_shared<LandmarkPrototypes>(std::move(feature_map),
                                              CenterPrototypes(archive, rank));
}

Index resolve_landmark_count(Index requested, Index row_count, Index cluster_count,
                             Index max_exact_rows, Index default_count) {
  if (requested >= row_count || (requested == 0 && row_count <= max_exact_rows)) return 0;
  require(requested >= 0 && requested <= limits::landmarks, "n_landmarks must be from 1 to ",
          limits::landmarks, ", or at least the number of rows for an exact fit, got ", requested);
  const Index count =
      requested > 0 ? requested
                    : std::clamp<Index>(cluster_count + cluster_count / 2, default_count, 512);
  return count < row_count ? count : 0;
}

}  // namespace edml
