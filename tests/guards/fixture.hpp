#pragma once

#include "support/catch.hpp"
#include "support/script.hpp"

#include <again/retry.hpp>
#include <again/testing.hpp>

using action = again::admission::action;
using fate = again::report::fate;

inline const verdict ok = verdict::success();

/// Talks to one guard, directly or through calls, on a fake clock.
template <class Guard>
struct bench {
    explicit bench(const typename Guard::settings& given = {}) : guard{given} {}

    again::admission ask(again::ticket& caller) { return guard.admit(caller, clock.now()); }
    bool goes(again::ticket& caller) { return ask(caller).what == action::go; }
    void finish(again::ticket& caller, verdict said) {
        guard.release(caller, {fate::finished, said}, clock.now());
    }
    void drop(again::ticket& caller, fate what = fate::unsent) {
        guard.release(caller, {what}, clock.now());
    }

    again::outcome<verdict> call(const std::vector<verdict>& said,
                                 again::options settings = {.max_attempts = 1}) {
        settings.guards = {&guard};
        settings.clock = &clock;
        return again::try_retry(verdicts{said}, again::fixed{0s}, as_said, settings);
    }

    void repeat(int times, verdict said) {
        for (; times > 0; --times) {
            (void)call({said});
        }
    }

    again::fake_clock clock;
    Guard guard;
};
