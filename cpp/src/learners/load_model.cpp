#include <algorithm>
#include <array>
#include <cmath>

#include "edml/prototype_model.hpp"
#include "learners/guided/batch/batch_model.hpp"
#include "learners/guided/model.hpp"
#include "learners/multi_label/model.hpp"
#include "model/reduced_model.hpp"

namespace edml {

namespace {

bool is_finite_entry(const Archive::Entry& entry) {
  return std::visit(
      []<class T>(const T& content) {
        if constexpr (std::is_same_v<T, std::string>) {
          return true;
        } else {
          return std::ranges::all_of(content.values(), [](auto x) { return std::isfinite(x); });
        }
      },
      entry);
}

std::shared_ptr<Model> make_model(const Archive& archive) {
  constexpr std::array prototype_kinds = {"edml",   "kernel_edml",   "directed",
                                          "kmeans", "kernel_kmeans", "som"};
  const std::string& kind = archive.text("kind");
  if (kind == "guided") {
    std::shared_ptr<Model> model = std::make_shared<guided::GuidedModel>(archive);
    if (multi_label::MultiLabelModel::is_stored_in(archive))
      model = std::make_shared<multi_label::MultiLabelModel>(archive, model);
    if (batch::Correction::is_stored_in(archive))
      return std::make_shared<guided::BatchModel>(archive, model);
    if (!Reduction::is_stored_in(archive)) return model;
    return std::make_shared<ReducedModel>(Reduction(archive, model->columns()), model);
  }
  if (std::ranges::count(prototype_kinds, kind) > 0)
    return std::make_shared<PrototypeModel>(archive);
  throw ModelFileError("the model file has a model kind that is not supported; upgrade edml");
}

}  // namespace

std::shared_ptr<const Model> load_model(const Archive& archive) {
  Archive metadata;
  for (const auto& [name, entry] : archive.entries()) {
    if (name.starts_with("python/")) {
      metadata.put(name, entry);
    } else {
      Archive::expect(is_finite_entry(entry), name);
    }
  }
  const auto model = make_model(archive);
  model->metadata_ = std::move(metadata);
  return model;
}

std::shared_ptr<const Model> load_model(const std::filesystem::path& path) {
  return load_model(Archive::read(path));
}

}  // namespace edml
