#include "kernel_methods/kernel_function.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "linalg/principal.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

constexpr int max_kernel_degree = 1000;

/// The scale of the quantity that gamma multiplies: the mean squared norm of `rows` (the mean L1
/// norm for the Laplacian kernel), after centring if the kernel is translation invariant.
double compute_mean_kernel_argument(KernelKind kind, const Points& rows) {
  const auto center = is_translation_invariant(kind) ? compute_column_means(rows)
                                                     : std::vector<double>(rows.dims());
  double sum = 0;
  for (Index i = 0; i < rows.count(); ++i) {
    for (Index j = 0; j < rows.dims(); ++j) {
      const double deviation = rows.row(i)[j] - center[j];
      sum += kind == KernelKind::Laplacian ? std::abs(deviation) : deviation * deviation;
    }
  }
  return sum / static_cast<double>(rows.count());
}

}  // namespace

Kernel resolve_kernel(Kernel kernel, const Points& rows) {
  constexpr double max_float = std::numeric_limits<float>::max();
  require(kernel.gamma >= 0 && kernel.gamma <= max_float, "gamma must be positive and finite, got ",
          kernel.gamma);
  require(kernel.degree >= 1 && kernel.degree <= max_kernel_degree, "degree must be from 1 to ",
          max_kernel_degree, ", got ", kernel.degree);
  require(std::abs(kernel.coef0) <= max_float, "coef0 must be finite, got ", kernel.coef0);
  if (kernel.gamma == 0) {
    const double mean_argument = compute_mean_kernel_argument(kernel.kind, rows);
    kernel.gamma = mean_argument > 1 / max_float ? 1 / mean_argument : 1;
  }
  return kernel;
}

simd::PairFunction to_pair_function(const Kernel& kernel) {
  static_assert(static_cast<int>(KernelKind::Sigmoid) ==
                static_cast<int>(simd::PairFunctionKind::Sigmoid));
  return {static_cast<simd::PairFunctionKind>(kernel.kind), static_cast<float>(kernel.gamma),
          static_cast<float>(kernel.coef0), kernel.degree};
}

std::vector<double> compute_kernel_diagonal(simd::PairFunction function, const Points& rows) {
  constexpr Index batch_size = 8;
  std::vector<double> result(rows.count());
  std::array<float, batch_size * batch_size> values;
  for (Index first = 0; first < rows.count(); first += batch_size) {
    const auto batch = rows.slice(first, std::min(batch_size, rows.count() - first));
    compute_pairwise(function, batch, batch, values.data(), batch_size);
    for (Index i = 0; i < batch.count; ++i) result[first + i] = values[i * batch_size + i];
  }
  return result;
}

bool is_translation_invariant(KernelKind kind) {
  return kind != KernelKind::Polynomial && kind != KernelKind::Sigmoid;
}

void throw_kernel_overflow() {
  throw_invalid_argument("the kernel overflows on X; reduce degree, gamma or coef0, or scale X");
}

void store_kernel(const Kernel& kernel, Archive& archive) {
  archive.put_number("kernel", static_cast<std::int32_t>(kernel.kind));
  archive.put_number("gamma", kernel.gamma);
  archive.put_number<std::int32_t>("degree", kernel.degree);
  archive.put_number("coef0", kernel.coef0);
}

Kernel load_kernel(const Archive& archive) {
  const auto kind = archive.number<std::int32_t>("kernel");
  const auto degree = archive.number<std::int32_t>("degree");
  Archive::expect(kind >= 0 && kind <= static_cast<int>(KernelKind::Sigmoid), "kernel");
  Archive::expect(degree >= 1 && degree <= max_kernel_degree, "degree");
  return {static_cast<KernelKind>(kind), archive.number<double>("gamma"), degree,
          archive.number<double>("coef0")};
}

}  // namespace edml
