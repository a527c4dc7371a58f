#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "edml/control.hpp"
#include "simd/kernels.hpp"
#include "support/require.hpp"

namespace edml::simd {

extern const Kernels baseline;
#ifdef __x86_64__
extern const Kernels avx2;
extern const Kernels avx512;
#endif

namespace {

std::vector<const Kernels*> detect_supported_levels() {
  std::vector<const Kernels*> levels = {&baseline};
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
    levels.push_back(&avx2);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512vnni")) {
      levels.push_back(&avx512);
    }
  }
#endif
  return levels;
}

const Kernels& select_level() {
  const auto levels = detect_supported_levels();
  const char* requested = std::getenv("EDML_SIMD");
  if (requested == nullptr || *requested == '\0') return *levels.back();
  std::string names;
  for (const Kernels* level : levels) {
    if (std::string_view(requested) == level->name) return *level;
    names += std::string(names.empty() ? "" : ", ") + level->name;
  }
  throw_invalid_argument("EDML_SIMD is '", requested, "', but this processor offers ", names,
                         "; choose one of those, or unset it");
}

}  // namespace

const Kernels& kernels() {
  static const Kernels& selected = select_level();
  return selected;
}

}  // namespace edml::simd

std::string_view edml::simd_level() { return simd::kernels().name; }
