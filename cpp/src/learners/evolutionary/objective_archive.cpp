// Serialises an objective for another process of the same edml version. Not a persistent format.
#include "edml/limits.hpp"
#include "kernel_methods/kernel_function.hpp"
#include "learners/evolutionary/plan.hpp"

namespace edml {

namespace {

/// Stores `sets` as one vector, in which each set is prefixed by its size.
template <class Set>
void put_row_sets(Archive& archive, const std::string& name, const std::vector<Set>& sets) {
  std::vector<std::int64_t> flattened;
  for (const auto& set : sets) {
    flattened.push_back(std::ssize(set));
    flattened.insert(flattened.end(), set.begin(), set.end());
  }
  archive.put_vector(name, flattened);
}

template <class Set>
std::vector<Set> get_row_sets(const Archive& archive, const std::string& name) {
  const auto flattened = archive.vector<std::int64_t>(name);
  std::vector<Set> sets;
  for (auto cursor = flattened.begin(); cursor != flattened.end();) {
    const Index size = *cursor++;
    Archive::expect(size >= 0 && size <= flattened.end() - cursor, name);
    Set& set = sets.emplace_back();
    if constexpr (!std::is_same_v<Set, Pair>) set.resize(size);
    Archive::expect(size == std::ssize(set), name);
    std::copy_n(cursor, size, set.begin());
    cursor += size;
  }
  return sets;
}

}  // namespace

Archive Objective::to_archive() const {
  const ObjectiveOptions& settings = options();
  const Supervision& supervision = plan_->supervision();
  Archive archive;
  archive.put("rows", plan_->rows().to_matrix());
  archive.put_vector("labels", supervision.labels);
  archive.put_vector("keep_apart", settings.keep_apart);
  put_row_sets(archive, "must_link", supervision.must_link);
  put_row_sets(archive, "cannot_link", supervision.cannot_link);
  put_row_sets(archive, "known_groups", supervision.known_groups);
  archive.put_vector<std::int32_t>(
      "choices", {static_cast<int>(settings.structure), plan_->requested_micro_clusters(),
                  settings.n_neighbors, static_cast<int>(settings.index), settings.som.rows,
                  settings.som.cols, settings.som.epochs});
  archive.put_vector<double>("widths",
                             {settings.sigma, settings.som.first_radius, settings.som.last_radius});
  archive.put_number<std::int64_t>("landmarks", settings.landmarks);
  archive.put_number("seed", static_cast<std::int64_t>(settings.seed));
  store_kernel(settings.kernel, archive);
  return archive;
}

Objective::Objective(const Archive& archive, CustomIndex custom_index) {
  Points rows = load_points(archive, "rows", Archive::any, limits::rows);
  Supervision supervision = {archive.vector<std::int32_t>("labels"),
                             get_row_sets<Pair>(archive, "must_link"),
                             get_row_sets<Pair>(archive, "cannot_link"),
                             get_row_sets<std::vector<Index>>(archive, "known_groups")};
  supervision.check(rows.count());
  const auto integer_options = archive.vector<std::int32_t>("choices", 7);
  const auto real_options = archive.vector<double>("widths", 3);
  const ObjectiveOptions options = {
      .structure = static_cast<StructureKind>(integer_options[0]),
      .n_micro_clusters = integer_options[1],
      .n_neighbors = integer_options[2],
      .index = static_cast<IndexKind>(integer_options[3]),
      .custom_index = std::move(custom_index),
      .sigma = real_options[0],
      .kernel = load_kernel(archive),
      .landmarks = archive.number<std::int64_t>("landmarks"),
      .som = {integer_options[4], integer_options[5], integer_options[6], real_options[1],
              real_options[2]},
      .keep_apart = archive.vector<std::int32_t>("keep_apart"),
      .seed = static_cast<std::uint64_t>(archive.number<std::int64_t>("seed"))};
  Monitor monitor({.threads = 1});
  plan_ = std::make_shared<Plan>(std::move(rows), std::move(supervision), options, monitor);
}

}  // namespace edml
