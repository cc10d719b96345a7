#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/graph/graph_json.h"
#include "compiler/graph/op_schema.h"
#include "compiler/graph/shape_inference.h"
#include "compiler/graph/state.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace tw {
namespace {

static_assert(std::endian::native == std::endian::little, "tensor files are little-endian");

using Json = nlohmann::json;

constexpr int kMaxNesting = 16;
constexpr std::size_t kMaxProblems = 50;

[[noreturn]] void fail(std::string message, std::string remedy = {}) {
  throw BadInput(
      Problem{.rule = "bad-graph", .message = std::move(message), .remedy = std::move(remedy)});
}

std::string suggestion(std::string_view word, std::span<const std::string> known) {
  const std::string nearest = nearest_word(word, known);
  return nearest.empty() ? "" : fmt::format("did you mean `{}`?", nearest);
}

/// A number may be quoted, which is also how `inf` and `-inf` are written.
double number_in(const Json& json, std::string_view key) {
  if (json.is_number()) return json.get<double>();
  if (const auto* text = json.get_ptr<const std::string*>()) {
    double number = 0;
    const char* end = text->data() + text->size();
    if (std::from_chars(text->data(), end, number) == std::from_chars_result{end, {}})
      return number;
  }
  fail(fmt::format("`{}` must hold numbers", key));
}

void decode(const Json& json, std::string_view key, float& value) {
  value = static_cast<float>(number_in(json, key));
}

void decode(const Json& json, std::string_view key, double& value) { value = number_in(json, key); }

void decode(const Json& json, std::string_view key, std::int64_t& value) {
  const double number = number_in(json, key);
  if (number != std::floor(number) || std::abs(number) > 0x1p53) {
    fail(fmt::format("`{}` must hold whole numbers below 2^53, unlike {}", key, number));
  }
  value = static_cast<std::int64_t>(number);
}

void decode(const Json& json, std::string_view key, std::string& value) {
  if (!json.is_string()) fail(fmt::format("`{}` must hold text", key));
  value = json.get<std::string>();
}

void decode(const Json& json, std::string_view key, ops::AxisMap& map);
void decode(const Json& json, std::string_view key, Problem& warning);

template <class Element>
void decode(const Json& json, std::string_view key, std::vector<Element>& values) {
  if (!json.is_array()) fail(fmt::format("`{}` must be a list", key));
  for (const Json& element : json) decode(element, key, values.emplace_back());
}

void decode(const Json& json, std::string_view key, ops::Pair& pair) {
  Dims values;
  decode(json, key, values);
  if (values.size() != 2) fail(fmt::format("`{}` must be [height, width]", key));
  pair = {values[0], values[1]};
}

/// A JSON object that knows which keys were asked for, and so which are strangers.
class Object {
 public:
  Object(const Json& json, std::string_view what) : json_(json) {
    if (!json.is_object()) fail(fmt::format("{} must be a JSON object", what));
  }

  const Json* find(const std::string& key) {
    known_.push_back(key);
    const auto found = json_.find(key);
    return found == json_.end() ? nullptr : &*found;
  }
  /// Leaves `value` as it is when the key is absent.
  template <class Value>
  bool read(const std::string& key, Value& value) {
    const Json* found = find(key);
    if (found != nullptr) decode(*found, key, value);
    return found != nullptr;
  }
  const Json& at(const std::string& key) {
    if (const Json* found = find(key)) return *found;
    for (const auto& [other, value] : json_.items()) {
      const std::string hint = suggestion(other, {&key, 1});
      if (!hint.empty())
        fail(fmt::format("`{}` is missing, and `{}` is unknown", key, other), hint);
    }
    fail(fmt::format("`{}` is missing", key));
  }
  template <class Value>
  Value get(const std::string& key) {
    Value value{};
    decode(at(key), key, value);
    return value;
  }
  const Json& list(const std::string& key) {
    const Json& json = at(key);
    if (!json.is_array() || json.empty()) fail(fmt::format("`{}` must list one or more", key));
    return json;
  }
  void refuse_other_keys() const {
    for (const auto& [key, value] : json_.items()) {
      if (std::ranges::find(known_, key) != known_.end()) continue;
      fail(fmt::format("unknown key `{}`", key), suggestion(key, known_));
    }
  }

 private:
  const Json& json_;
  std::vector<std::string> known_;
};

void decode(const Json& json, std::string_view /*key*/, ops::AxisMap& map) {
  Object object(json, "each of `maps`");
  ops::for_each_field(map,
                      [&](const char* key, auto& field) { decode(object.at(key), key, field); });
  object.refuse_other_keys();
}

void decode(const Json& json, std::string_view /*key*/, Problem& warning) {
  Object object(json, "each of `warnings`");
  warning = {.rule = object.get<std::string>("rule"),
             .message = object.get<std::string>("message")};
  object.read("subject", warning.subject);
  object.read("remedy", warning.remedy);
  object.refuse_other_keys();
}

/// Every op with its fields at their defaults.
template <class... Kinds>
std::vector<ops::Any> blank_ops(std::type_identity<std::variant<Kinds...>> /*any*/) {
  std::vector<ops::Any> all;
  const auto add = [&]<class Kind>(const Kind& op) {
    if constexpr (requires { op.function; }) {
      for (std::size_t index = 0; index < ops::function_names(op.function).size(); ++index) {
        all.emplace_back(Kind{static_cast<decltype(op.function)>(index)});
      }
    } else {
      all.emplace_back(op);
    }
  };
  (add(Kinds{}), ...);
  return all;
}

ops::Any blank_op(const std::string& name) {
  static const std::vector<ops::Any> kAll = blank_ops(std::type_identity<ops::Any>());
  std::vector<std::string> names;
  for (const ops::Any& op : kAll) {
    if (equal_ignoring_case(names.emplace_back(op_name(op)), name)) return op;
  }
  fail(fmt::format("unknown op `{}`", name), suggestion(name, names));
}

std::string checked_dtype(std::string dtype) {
  static const std::vector<std::string> kDtypes{"float16", "float32", "float64", "int8",
                                                "int16",   "int32",   "int64",   "uint8",
                                                "uint16",  "uint32",  "uint64",  "bool"};
  for (const std::string& known : kDtypes) {
    if (equal_ignoring_case(known, dtype)) return known;
  }
  fail(fmt::format("unknown dtype `{}`", dtype), suggestion(dtype, kDtypes));
}

/// The parser's own hook for nesting takes time quadratic in the length of a list.
void check_nesting(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') quoted = !quoted;
    if (quoted) {
      if (letter == '\\') ++at;
    } else if (text.substr(at, 2) == "//") {
      at = std::min(text.find('\n', at), text.size());
    } else if (text.substr(at, 2) == "/*") {
      at = std::min(text.find("*/", at + 2), text.size()) + 1;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > kMaxNesting) {
      fail(fmt::format("the JSON nests deeper than {} levels", kMaxNesting));
    }
  }
}

Json parse_json(const std::string& text) {
  check_nesting(text);
  try {
    return Json::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    fail(fmt::format("this is not JSON: {}", what.substr(what.find("] ") + 2, 200)));
  }
}

class GraphReader {
 public:
  explicit GraphReader(const std::string& file) : file_(file) {}

  Graph read(const std::function<Json()>& document, const OpenTensors& open_tensors) {
    attempt("", [&] { read_document(document(), open_tensors); });
    if (!problems_.empty()) throw BadInput(problems_);
    return std::move(graph_);
  }

 private:
  /// Thrown by what reads a node that was itself refused, so that each fault is told once.
  struct AlreadyReported {};

  void attempt(const std::string& subject, const std::function<void()>& step) {
    if (problems_.size() >= kMaxProblems) return;
    try {
      step();
    } catch (const BadInput& error) {
      for (Problem problem : error.problems()) {
        if (problem.subject.empty()) problem.subject = subject;
        if (problem.file.empty()) problem.file = file_;
        problems_.push_back(std::move(problem));
      }
    } catch (const AlreadyReported&) {
      ensure(!problems_.empty(), "a node was dropped in silence");
    }
  }

  void read_document(const Json& json, const OpenTensors& open_tensors) {
    Object document(json, "a graph");
    const auto version = document.get<std::int64_t>("format_version");
    if (version < 1 || version > kGraphFormatVersion) {
      fail(fmt::format("the graph has format version {}; this tilewright reads up to version {}",
                       version, kGraphFormatVersion),
           version > kGraphFormatVersion ? "use a newer tilewright" : "");
    }
    if (std::string name; document.read("tensors", name) && open_tensors) {
      tensors_ = open_tensors(name);
    }
    const Json& nodes = document.list("nodes");
    const Json& outputs = document.list("outputs");
    document.read("warnings", graph_.warnings);
    document.refuse_other_keys();
    for (const Json& node : nodes) {
      if (node.is_object() && node.contains("name") && node["name"].is_string()) {
        names_.push_back(node["name"]);
      }
    }
    read_each(nodes, "nodes", &GraphReader::read_node);
    read_each(outputs, "outputs", &GraphReader::read_output);
    if (problems_.empty()) check_state(graph_);
  }

  void read_each(const Json& list, std::string_view key,
                 void (GraphReader::*read_item)(Object&, const std::string&)) {
    for (std::size_t index = 0; index < list.size(); ++index) {
      attempt(fmt::format("{}[{}]", key, index), [&] {
        Object item(list[index], "it");
        const auto name = item.get<std::string>("name");
        if (name.empty()) fail("`name` is empty");
        attempt(name, [&] { (this->*read_item)(item, name); });
      });
    }
  }

  [[nodiscard]] ValueId value_named(const std::string& name, const std::string& reader) const {
    const auto found = values_.find(name);
    if (found != values_.end() && name != reader) {
      if (!found->second) throw AlreadyReported();
      return *found->second;
    }
    if (std::ranges::find(names_, name) == names_.end()) {
      fail(fmt::format("no node is named `{}`", name), suggestion(name, names_));
    }
    fail(fmt::format("it reads `{}`, which does not come before it", name),
         "list each node after its inputs; a graph cannot have a cycle");
  }

  void read_node(Object& node, const std::string& name) {
    if (!values_.emplace(name, std::nullopt).second) fail("two nodes have this name");
    ops::Any op = blank_op(node.get<std::string>("op"));
    std::string source;
    std::vector<std::string> inputs;
    Dims stated_shape;
    node.read("source", source);
    node.read("inputs", inputs);
    double own_share = 1;
    node.read("own_share", own_share);
    if (!(own_share >= 0 && own_share <= 1)) fail("`own_share` must lie between 0 and 1");
    const bool states_shape = node.read("shape", stated_shape);
    std::visit(
        [&](auto& kind) {
          ops::for_each_field(kind, [&](const char* key, auto& field) { node.read(key, field); });
        },
        op);
    if (auto* input = std::get_if<ops::Input>(&op)) input->dtype = checked_dtype(input->dtype);
    if (auto* state = std::get_if<ops::State>(&op)) state->dtype = checked_dtype(state->dtype);
    if (auto* constant = std::get_if<ops::Constant>(&op)) read_values(node, name, *constant);
    node.refuse_other_keys();

    std::vector<ValueId> operands;
    for (const std::string& input : inputs) operands.push_back(value_named(input, name));
    const ValueId id = graph_.add(name, std::move(op), std::move(operands), std::move(source));
    if (states_shape && stated_shape != graph_[id].shape) {
      fail(fmt::format("`shape` says {}, but the op gives {}", dims_text(stated_shape),
                       dims_text(graph_[id].shape)));
    }
    graph_.nodes[id].own_share = own_share;
    values_[name] = id;
  }

  void read_values(Object& node, const std::string& name, ops::Constant& constant) {
    std::vector<float> values;
    std::int64_t offset = 0;
    const bool is_inline = node.read("values", values);
    if (is_inline == node.read("offset", offset)) {
      node.refuse_other_keys();
      fail("a constant needs either `values` or an `offset` into the tensor file");
    }
    if (!is_inline) {
      const std::int64_t count = volume(infer_shape(ops::Input{constant.shape}, {}, name));
      const std::int64_t bytes = count * std::int64_t{sizeof(float)};
      // Counting the bytes keeps overlapping constants from multiplying the memory needed.
      if (offset < 0 || bytes > tensors_.size - std::max(offset, tensor_bytes_read_)) {
        fail(fmt::format("{} bytes at offset {} overrun the tensor file, which has {}", bytes,
                         offset, tensors_.size));
      }
      tensor_bytes_read_ += bytes;
      values.resize(count);
      tensors_.read(offset, values);
    }
    constant.values = std::make_shared<const std::vector<float>>(std::move(values));
  }

  void read_output(Object& item, const std::string& name) {
    if (!output_names_.insert(name).second) fail("two outputs have this name");
    GraphOutput output{.name = name};
    std::string value = name;
    item.read("value", value);
    item.read("dtype", output.dtype);
    item.refuse_other_keys();
    output.dtype = checked_dtype(output.dtype);
    output.value = value_named(value, "");
    graph_.outputs.push_back(std::move(output));
  }

  const std::string& file_;
  Graph graph_;
  Problems problems_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::optional<ValueId>> values_;  // Nothing: it was refused.
  std::set<std::string> output_names_;
  TensorBytes tensors_;
  std::int64_t tensor_bytes_read_ = 0;
};

TensorBytes open_tensor_file(const std::string& path) {
  std::error_code error;
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path, error));
  if (error) fail(fmt::format("cannot read the tensor file {}: {}", path, error.message()));
  auto stream = std::make_shared<std::ifstream>(path, std::ios::binary);
  return {size, [stream, path](std::int64_t offset, std::span<float> values) {
            stream->seekg(offset).read(reinterpret_cast<char*>(values.data()), values.size_bytes());
            if (!*stream) fail(fmt::format("cannot read the tensor file {}", path));
          }};
}

}  // namespace

Graph parse_graph(std::string_view text, const std::string& file, const OpenTensors& open_tensors) {
  return GraphReader(file).read([&] { return parse_json(plain_text(text, file)); }, open_tensors);
}

Graph graph_from(Json document, const TensorBytes& tensors) {
  const std::string no_file;
  return GraphReader(no_file).read([&] { return std::move(document); },
                                   [&](const std::string&) { return tensors; });
}

Graph read_graph(const std::string& path, std::string* tensor_file) {
  return parse_graph(read_file(path), path, [&](const std::string& name) {
    const std::string file = path_inside(folder_of(path), name);
    if (tensor_file != nullptr) *tensor_file = file;
    return open_tensor_file(file);
  });
}

}  // namespace tw
