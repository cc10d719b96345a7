#include "compiler/driver/model_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "support/files.h"

namespace tw {
namespace {

constexpr int kSourceFormatVersion = 1;

nlohmann::ordered_json words_json(const CompileOptions& options) {
  const Precision& precision = options.precision;
  nlohmann::ordered_json json{{"format", name_of(precision.format)},
                              {"fidelity", name_of(precision.fidelity)},
                              {"approximate", precision.approximate},
                              {"policy", name_of(options.policy)},
                              {"rewrites", options.rewrites}};
  if (precision.weight_format) json["weight_format"] = name_of(*precision.weight_format);
  if (options.microbatch) json["microbatch"] = *options.microbatch;
  if (options.memories.inputs) json["input_memory"] = word_of(*options.memories.inputs);
  if (options.memories.outputs) json["output_memory"] = word_of(*options.memories.outputs);
  json["overrides"] = to_yaml(options.overrides);
  return json;
}

CompileOptions options_from(const nlohmann::ordered_json& json, const std::string& file) {
  OptionWords words{.format = json.value("format", ""),
                    .weight_format = json.value("weight_format", ""),
                    .fidelity = json.value("fidelity", ""),
                    .policy = json.value("policy", ""),
                    .input_memory = json.value("input_memory", ""),
                    .output_memory = json.value("output_memory", ""),
                    .approximate = json.value("approximate", false)};
  if (json.contains("microbatch")) words.microbatch = json["microbatch"].get<std::int64_t>();
  CompileOptions options = parse_options(words);
  options.rewrites = json.value("rewrites", true);
  options.overrides = parse_overrides(json.at("overrides").get<std::string>(), file);
  return options;
}

}  // namespace

ModelSource source_at(const std::string& given, std::vector<std::string> shapes) {
  std::ranges::sort(shapes);
  if (!path_exists(given)) return {given, given, std::move(shapes)};
  // Links are not followed: a model's weights are looked for beside the name that it was given.
  std::filesystem::path path = std::filesystem::absolute(given).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  return {path.filename().string(), path.string(), std::move(shapes)};
}

std::string recipe_text(const Recipe& recipe) {
  const ModelSource& source = recipe.source;
  nlohmann::ordered_json json{{"format_version", kSourceFormatVersion},
                              {"name", source.name},
                              {"location", source.location},
                              {"shapes", source.shapes},
                              {"state", source.state},
                              {"options", words_json(recipe.options)}};
  if (source.decoder)
    json["decoder"] = {{"batch", source.decoder->batch}, {"context", source.decoder->context}};
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

std::optional<Recipe> read_recipe(const std::string& path) {
  const std::string file = join_path(path, kSourceFile);
  if (!is_folder(path) || !path_exists(file)) return std::nullopt;
  const auto fail = [&](std::string rule, std::string message) {
    return BadInput(Problem{.rule = std::move(rule),
                            .message = std::move(message),
                            .remedy = "compile the model again, or remove this file",
                            .file = file});
  };
  try {
    const auto json = nlohmann::ordered_json::parse(plain_text(read_file(file), file));
    if (json.at("format_version").get<std::int64_t>() > kSourceFormatVersion)
      throw fail("newer-version", "a newer tilewright wrote it");
    Recipe recipe{
        {json.at("name").get<std::string>(), json.at("location").get<std::string>(),
         json.at("shapes").get<std::vector<std::string>>(), json.at("state").get<StatePairs>()},
        options_from(json.at("options"), file)};
    if (json.contains("decoder")) {
      recipe.source.decoder = {json["decoder"].at("batch").get<std::int64_t>(),
                               json["decoder"].at("context").get<std::int64_t>()};
      if (std::min(recipe.source.decoder->batch, recipe.source.decoder->context) < 1)
        throw fail("bad-value", "a decoder's batch and context must be positive");
    }
    return recipe;
  } catch (const nlohmann::json::exception& error) {
    throw fail("bad-value", fmt::format("this is no record of a model: {}", error.what()));
  }
}

}  // namespace tw
