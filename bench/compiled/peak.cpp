// Measures one core's peak FLOP/s with register-only multiply-adds.
#include <benchmark/benchmark.h>

#include <chrono>

#include "inputs.hpp"

namespace edml::bench {

namespace {

constexpr int accumulator_count = 12, step_count = 200'000;

template <class Vector>
[[gnu::always_inline]] inline double multiply_add(float factor) {
  Vector sums[accumulator_count];
  for (int c = 0; c < accumulator_count; ++c) sums[c] = Vector{} + static_cast<float>(c) * factor;
  for (int step = 0; step < step_count; ++step) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  Vector total = {};
  for (const Vector& sum : sums) total += sum;
  benchmark::DoNotOptimize(total);
  return 2.0 * accumulator_count * step_count * sizeof(Vector) / sizeof(float);
}

using Float4 = float __attribute__((vector_size(16)));
#ifdef __x86_64__
using Float8 = float __attribute__((vector_size(32)));
using Float16 = float __attribute__((vector_size(64)));
[[gnu::target("avx2,fma")]] double run_avx2(float factor) { return multiply_add<Float8>(factor); }
[[gnu::target("avx512f")]] double run_avx512(float factor) { return multiply_add<Float16>(factor); }
#endif

double run_multiply_adds(float factor) {
#ifdef __x86_64__
  if (simd_level() == "avx2") return run_avx2(factor);
  if (simd_level() == "avx512") return run_avx512(factor);
#endif
  return multiply_add<Float4>(factor);
}

}  // namespace

double measure_peak_flops() {
  static const double peak = [] {
    const volatile float factor = 0.5;
    double max_flops = 0;
    for (int repetition = 0; repetition < 100; ++repetition) {
      const auto start = std::chrono::steady_clock::now();
      const double flops = run_multiply_adds(factor);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      max_flops = std::max(max_flops, flops / elapsed.count());
    }
    return max_flops;
  }();
  return peak;
}

}  // namespace edml::bench
