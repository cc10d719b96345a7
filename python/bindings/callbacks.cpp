#include <chrono>
#include <new>
#include <string>

#include "bindings.h"

namespace tw::python {
namespace {

py::object error_class(const char* name) {
  return py::module_::import("tilewright.errors").attr(name);
}

Problems problems_of(const py::error_already_set& error) {
  Problems problems;
  for (const py::handle problem : error.value().attr("problems")) {
    const auto field = [&](const char* name) {
      return problem.attr(name).attr("encode")("utf-8", "backslashreplace").cast<std::string>();
    };
    problems.push_back({field("rule"), field("subject"), field("message"), field("remedy"),
                        field("file"), problem.attr("line").cast<int>()});
  }
  return problems;
}

}  // namespace

py::object to_python(std::string_view text) {
  return py::bytes(text).attr("decode")("utf-8", "backslashreplace");
}

py::object from_json(const nlohmann::ordered_json& value) {
  if (value.is_object()) {
    py::dict entries;
    for (const auto& [key, part] : value.items()) entries[to_python(key)] = from_json(part);
    return entries;
  }
  if (value.is_array()) {
    py::list items;
    for (const auto& part : value) items.append(from_json(part));
    return items;
  }
  if (value.is_string()) return to_python(value.get_ref<const std::string&>());
  if (value.is_boolean()) return py::bool_(value.get<bool>());
  if (value.is_number_integer()) return py::int_(value.get<std::int64_t>());
  // As in JSON's text, what is not finite is null.
  if (value.is_null() || !std::isfinite(value.get<double>())) return py::none();
  return py::float_(value.get<double>());
}

py::list to_python(const Problems& problems) {
  const py::object make = error_class("Problem");
  py::list list;
  for (const Problem& problem : problems) {
    list.append(make(to_python(problem.rule), to_python(problem.subject),
                     to_python(problem.message), to_python(problem.remedy), to_python(problem.file),
                     problem.line));
  }
  return list;
}

void warn(const Problems& problems) {
  for (const Problem& problem : problems) {
    py::module_::import("tilewright.errors").attr("warn")(to_python(describe(problem, "warning")));
  }
}

void translate_errors() {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    const auto raise = [](const char* name, const py::object& argument) {
      const py::object type = error_class(name);
      py::set_error(type, type(argument));
    };
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Refusal& error) {
      raise("Refusal", to_python(error.problems()));
    } catch (const BadInput& error) {
      raise("BadInput", to_python(error.problems()));
    } catch (const InternalError& error) {
      raise("InternalError", to_python(error.what()));
    }
  });
}

void throw_translated(const py::error_already_set& error) {
  if (error.matches(error_class("Refusal"))) throw Refusal(problems_of(error));
  if (error.matches(error_class("BadInput"))) throw BadInput(problems_of(error));
  if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();
  throw InternalError(py::repr(error.value()));
}

Monitor python_monitor(py::handle on_progress) {
  using Clock = std::chrono::steady_clock;
  // Taking the GIL waits for other threads, so it is not taken at every poll.
  constexpr std::chrono::milliseconds kInterval{50};
  Monitor monitor{.on_poll = [kInterval, next = Clock::now() + kInterval]() mutable {
    if (Clock::now() < next) return;
    const py::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    next = Clock::now() + kInterval;
  }};
  if (!on_progress.is_none()) {
    monitor.on_progress = [on_progress](std::string_view message) {
      const py::gil_scoped_acquire held;
      on_progress(to_python(message));
    };
  }
  return monitor;
}

}  // namespace tw::python
