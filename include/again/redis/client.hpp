// All that the Redis guards need of a Redis client, and what they do when it fails.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/config.hpp>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace again { inline namespace AGAIN_ABI { namespace redis {

/// Every command that the guards send answers with an array of integers, or with an error.
struct reply {
    std::vector<std::int64_t> numbers{};
    /// Empty on success. Otherwise the server's error as it came (such as "NOSCRIPT ..."), or what
    /// went wrong on the way.
    std::string error{};
    /// With an error: the command was sent but its reply never came.
    bool may_have_run = false;
};

/// What a guard does when Redis is down, slow, or holds a record that it cannot read.
enum class on_failure : std::uint8_t { refuse, allow };

/// Told the cause of each such failure. If empty, the first of each run goes to standard error.
using error_observer = std::function<void(std::string_view)>;

/// Implement this to bring your own client, for TLS, Sentinel or Cluster.
class client : detail::pinned {
public:
    virtual ~client() = default;

    /// Sends one EVALSHA or EVAL, whose only key is `arguments[3]`. It must be thread-safe, return
    /// in bounded time, and never send a command twice: one that timed out may have run. A
    /// `std::exception` counts as an error.
    virtual reply command(std::span<const std::string_view> arguments) = 0;
};

}}} // namespace again::AGAIN_ABI::redis

#include <again/detail/epilogue.hpp>
