// k-means in a kernel's feature space (the paper's Eq. 5 to 7), without standardising the data.
#pragma once

#include "edml/kmeans.hpp"

namespace edml {

enum class KernelKind {
  Linear,      ///< x.y
  Polynomial,  ///< (gamma x.y + coef0)^degree
  Rbf,         ///< exp(-gamma |x - y|^2)
  Laplacian,   ///< exp(-gamma |x - y|_1)
  Sigmoid,     ///< tanh(gamma x.y + coef0)
};

struct Kernel {
  KernelKind kind = KernelKind::Rbf;
  /// 0 derives it from the scale of the data.
  double gamma = 0;
  int degree = 3;
  double coef0 = 1;
};

struct KernelKMeansOptions : KMeansOptions {
  Kernel kernel = {};
  /// The Nystrom landmark count. 0 means exact up to 8,192 rows, and 256 above that (more for many
  /// clusters). A count equal to the row count is always exact. With landmarks, data with over
  /// 50,000 rows is fitted on a sample, from which `inertia` is also estimated.
  Index landmarks = 0;
};

struct KernelKMeansResult : Clustering {
  /// The kernel, with `gamma` resolved.
  Kernel kernel = {};
  /// 0 if the fit was exact.
  Index landmarks = 0;
  /// Distances between the clusters' centres in feature space.
  Matrix<double> centre_distances = {};
  /// The sum of squared feature-space distances from rows to their centres.
  double inertia = 0;
};

/// Throws std::invalid_argument if the kernel overflows on the data.
KernelKMeansResult kernel_kmeans(DataView data, const KernelKMeansOptions& options,
                                 const Control& control = {});

}  // namespace edml
