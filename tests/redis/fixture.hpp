#pragma once

#include "support/catch.hpp"
#include "support/redis_server.hpp"
#include "support/script.hpp"

#include <again/retry.hpp>

namespace redis = again::redis;

struct with_redis {
    static again::outcome<verdict> call(again::guard& guard, const std::vector<verdict>& said,
                                        again::options settings = {}, nanoseconds backoff = 0s) {
        settings.guards = {&guard};
        return again::try_retry(verdicts{said}, again::fixed{backoff}, as_said, settings);
    }

    redis::error_observer note_errors() {
        return [this](std::string_view error) {
            const std::scoped_lock lock{noting};
            errors.emplace_back(error);
        };
    }

    std::string record() const { return server.text({"GET", "again:ledger:job"}); }

    redis_server server;
    redis::connection link{server.address()};
    std::mutex noting;
    journal errors;
};

inline const verdict ok = verdict::success();

inline again::time_point real_now() { return std::chrono::steady_clock::now(); }
