// Compiled once for each instruction set. EDML_LEVEL is the name of the table to define.
#include "simd/kernels.hpp"

#include "simd/kernels/bounds.hpp"
#include "simd/kernels/lists.hpp"
#include "simd/kernels/logarithm.hpp"
#include "simd/kernels/multiply.hpp"
#include "simd/kernels/nearest.hpp"
#include "simd/kernels/pairwise.hpp"
#include "simd/kernels/quantized.hpp"
#include "simd/kernels/rowwise.hpp"
#include "simd/kernels/sparse.hpp"
#include "simd/kernels/standardize.hpp"
#include "simd/kernels/streams.hpp"

#define EDML_STRINGIFY(token) #token
#define EDML_EXPAND_AND_STRINGIFY(macro) EDML_STRINGIFY(macro)

namespace edml::simd {

extern const Kernels EDML_LEVEL;
const Kernels EDML_LEVEL = {
    .name = EDML_EXPAND_AND_STRINGIFY(EDML_LEVEL),
    .standardize_floats = standardize<float>,
    .standardize_doubles = standardize<double>,
    .multiply_floats = multiply<float>,
    .multiply_doubles = multiply<double>,
    .find_nearest_centers = find_nearest_centers,
    .pack_centers = pack_centers,
    .compute_squared_distance = compute_squared_distance,
    .compute_sum_of_squares = compute_sum_of_squares,
    .compute_pairwise = compute_pairwise,
    .update_cluster_sums = update_cluster_sums,
    .update_centers = update_centers,
    .decrease_slack = decrease_slack,
    .list_less_equal = list_less_equal,
    .list_changes = list_changes,
    .find_affine_argmins = find_affine_argmins,
    .find_column_argmins = find_column_argmins,
    .apply_exp = apply_exp,
    .apply_log = apply_log,
    .multiply_sparse = multiply_sparse,
    .quantize_row = quantize_row,
    .quantize_center = quantize_center,
    .count_panel_words = count_panel_words,
    .compute_all_bounds = compute_all_bounds,
    .compute_listed_bounds = compute_listed_bounds,
    .find_argmin = find_argmin,
    .encode_lower_bounds = encode_lower_bounds,
    .list_candidates = list_candidates,
    .list_smallest = list_smallest,
    .find_row_argmaxes = find_row_argmaxes,
    .normalize_rows = normalize_rows,
    .softmax_rows = softmax_rows,
};

}  // namespace edml::simd
