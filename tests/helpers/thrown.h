#pragma once

#include <gtest/gtest.h>

#include "support/error.h"

namespace tw::test {

/// The problems of the `Kind` of error that `action` must throw. One blank problem if it does not.
template <class Kind = BadInput, class Action>
Problems thrown_by(Action action) {
  try {
    action();
  } catch (const Kind& error) {
    return error.problems();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {Problem{}};
}

}  // namespace tw::test
