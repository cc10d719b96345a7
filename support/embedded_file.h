#pragma once

#include <span>
#include <string_view>

namespace tw {

/// A data file that the build compiled in, through `tw_embed`.
struct EmbeddedFile {
  std::string_view path;  ///< Relative to its folder.
  std::string_view text;
};

}  // namespace tw
