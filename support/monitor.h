#pragma once

#include <functional>
#include <string_view>

namespace tw {

/// How long work talks to its caller. Both hooks run on the calling thread only.
struct Monitor {
  std::function<void(std::string_view)> on_progress;
  /// Called often during long work. It stops the work by throwing.
  std::function<void()> on_poll;

  void progress(std::string_view message) const {
    if (on_progress) on_progress(message);
    poll();
  }
  void poll() const {
    if (on_poll) on_poll();
  }
};

}  // namespace tw
