#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tw {

/// How long work talks to its caller. The hooks run on the calling thread only.
struct Monitor {
  std::function<void(std::string_view)> on_progress;
  /// Called often during long work. It stops the work by throwing.
  std::function<void()> on_poll;
  /// Gets the text of each value between two stages, with a name for its file.
  std::function<void(const std::string& name, std::string text)> on_stage;

  void progress(std::string_view message) const {
    if (on_progress) on_progress(message);
    poll();
  }
  template <class Print>
  void stage(const std::string& name, const Print& print) const {
    if (on_stage) on_stage(name, print());
  }
  void poll() const {
    if (on_poll) on_poll();
  }
};

}  // namespace tw
