// Operations and guards that follow a script.
#pragma once

#include <again/guard.hpp>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

/// Yields its items in turn, then the last one for ever.
template <class T>
struct script {
    T operator()() { return items[calls++ < items.size() ? calls - 1 : items.size() - 1]; }

    std::vector<T> items;
    std::size_t calls = 0;
};

using verdicts = script<again::verdict>;

/// Classifies an operation that returns its own verdict.
inline constexpr auto as_said = [](again::verdict said) { return said; };

using journal = std::vector<std::string>;

/// Answers from a script, and writes what happens to it in a journal.
struct scripted_guard final : again::guard {
    scripted_guard(std::string label, journal& shared,
                   std::vector<again::admission> planned = {again::admission::go()})
        : name{std::move(label)}, log{shared}, answers{std::move(planned)} {}

    again::admission admit(again::ticket& caller, again::time_point /*now*/) override {
        const again::admission answer = answers();
        using enum again::admission::action;
        log.push_back(name + (answer.what == go ? " go" : "") +
                      (answer.what == wait ? " wait" : "") + (answer.what == stop ? " stop" : ""));
        tickets.push_back(caller);
        return answer;
    }

    void release(again::ticket& /*caller*/, const again::report& result,
                 again::time_point /*now*/) noexcept override {
        if (result.what == again::report::fate::finished) {
            log.push_back(name + " " + std::string{to_string(result.verdict.kind())});
        } else {
            log.push_back(name +
                          (result.what == again::report::fate::unsent ? " unsent" : " abandoned"));
        }
        reports.push_back(result);
    }

    std::string name;
    journal& log;
    script<again::admission> answers;
    std::vector<again::ticket> tickets;
    std::vector<again::report> reports;
};
