#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/driver/options.h"
#include "compiler/graph/state.h"

namespace tw {

/// Holds a Recipe, in a compiled folder.
inline constexpr std::string_view kSourceFile = "source.json";

/// Which model was compiled, and how to read it again. Its weights are not kept a second time.
struct ModelSource {
  struct Decoder {
    std::int64_t batch = 1;
    std::int64_t context = 1;
    std::int64_t vocabulary = 0;  ///< Only the compiler knows it, and no folder keeps it.
  };
  std::string name;  ///< For people.
  /// An absolute path, or a name on Hugging Face. Empty for a model that was only in memory.
  std::string location;
  std::vector<std::string> shapes;  ///< As `--shape` takes them, sorted.
  StatePairs state;
  std::optional<Decoder> decoder;
};

/// Of a model that the user named as `given`: a file, a folder, or a name on Hugging Face.
[[nodiscard]] ModelSource source_at(const std::string& given, std::vector<std::string> shapes = {});

/// With a target, all that it takes to compile a folder again.
struct Recipe {
  ModelSource source;
  CompileOptions options;  ///< An error budget stands here as the overrides that it chose.
};

[[nodiscard]] std::string recipe_text(const Recipe& recipe);
/// Nothing for a bare netlist, or a folder that is older than kSourceFile. Throws BadInput.
[[nodiscard]] std::optional<Recipe> read_recipe(const std::string& path);

}  // namespace tw
