#include "ir/findings.h"

#include "ir/text/spelling.h"

namespace tw {

std::string shown(Extent extent) { return fmt::format("{}x{}", extent.rows, extent.cols); }

std::string shown(TileShape shape) {
  return fmt::format("[t {}, {}x{}]", shape.t, shape.rows, shape.cols);
}

std::string shown(Register reg) { return to_string(reg); }

std::string shown(const Tm& tm) { return to_string(tm); }

Verdict Findings::add(std::string_view rule, std::string message) {
  problems_->push_back({.rule = std::string(rule),
                        .subject = std::string(subject_),
                        .message = std::move(message),
                        .line = line_.number});
  return Verdict(&problems_->back());
}

bool require_positive(Findings& findings, const Blocking& blocking) {
  Findings sizes = findings.at({});
  const auto require = [&](std::string_view key, Extent size) {
    sizes.require(size.rows > 0 && size.cols > 0, "size-not-positive",
                  "{} is {}, and both sides must be positive", key, size);
  };
  require("grid_size", blocking.grid);
  require("mblock", blocking.mblock);
  require("ublock", blocking.ublock);
  sizes.require(blocking.t > 0, "size-not-positive", "t is {}, and must be positive", blocking.t);
  return sizes.clean();
}

}  // namespace tw
