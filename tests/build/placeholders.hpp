// The names that snippets in the docs, and the mistakes, take for granted.
#pragma once

#include <again/budget.hpp>
#include <again/fallback.hpp>
#include <again/keyed.hpp>
#include <again/retrier.hpp>
#include <again/retry.hpp>

#include <coroutine>
#include <functional>
#include <future>
#include <map>
#include <stdexcept>
#include <string>

using namespace std::chrono_literals;

struct timeout_error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct reply {
    int status = 0;
    std::multimap<std::string, std::string> headers;
    std::string body;
};

std::string fetch();
reply submit();
reply ask_replica();

inline constexpr again::full_jitter backoff{100ms, 20s};
inline constexpr auto classify = [](const reply& answer) {
    return answer.status < 500 ? again::verdict::success() : again::verdict::retry();
};

#ifdef AGAIN_ASIO
extern asio::any_io_executor executor;
asio::awaitable<std::string> async_fetch();
#endif
