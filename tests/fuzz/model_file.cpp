// libFuzzer target: any input must either fail to load, or give a model that is safe to call.
#include <zlib.h>

#include <cstdlib>
#include <cstring>
#include <edml/model.hpp>

namespace {

void exercise_model(const edml::Model& model) {
  edml::Matrix<double> rows(3, model.columns());
  for (edml::Index i = 0; i < rows.size(); ++i) rows.data()[i] = static_cast<double>(i % 7);
  const edml::Control one_thread = {.threads = 1};
  for (const auto cluster : model.predict(rows, one_thread)) {
    if (cluster < 0 || cluster >= model.n_clusters()) std::abort();
  }
  model.predict_proba(rows, one_thread);
  model.transform(rows, one_thread);
  model.feature_importances();
  model.components();
  model.to_archive().to_bytes();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string bytes(data, data + size);
  // Recompute the CRC-32, as almost every mutation would otherwise fail the checksum test.
  if (size >= 4) {
    const auto checksum = static_cast<std::uint32_t>(crc32_z(0, data, size - 4));
    std::memcpy(&bytes[size - 4], &checksum, sizeof checksum);
  }
  try {
    exercise_model(*edml::load_model(edml::Archive::from_bytes(bytes)));
  } catch (const std::invalid_argument&) {
    return 0;
  }
  return 0;
}
