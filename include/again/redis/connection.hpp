// A Redis client on hiredis, 0.14 or later.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/clock.hpp>
#include <again/detail/redis/link.hpp>
#include <again/detail/redis/process.hpp>
#include <again/redis/client.hpp>

#include <unistd.h>

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace again { inline namespace AGAIN_ABI { namespace redis {

/// Connects when first used, and again after any failure. Threads may share it: each command in
/// flight has a socket of its own, so a slow one delays no other. While Redis does not answer,
/// commands fail at once.
class connection final : public client {
public:
    struct settings {
        std::string host = "127.0.0.1";
        int port = 6379;
        std::string socket{}; ///< a Unix socket's path, used instead of the host and port
        std::string username{};
        std::string password{};
        int database = 0;
        duration timeout = std::chrono::seconds{1}; ///< for connecting, and for each command
    };

    connection() : connection{settings{}} {}

    explicit connection(settings given) : settings_{std::move(given)} {
        detail::require(settings_.port >= 1 && settings_.port <= 65'535,
                        "again: the Redis port must be from 1 to 65535");
        detail::require(settings_.database >= 0, "again: the Redis database must not be negative");
        detail::require(settings_.timeout.count() > 0, "again: the Redis timeout must be positive");
    }

    reply command(std::span<const std::string_view> arguments) override {
        const detail::uninterrupted scope;
        reply answer = send(arguments);
        // A replica did not run it, and after a failover the name may lead elsewhere.
        return is_from_replica(answer) ? send(arguments) : answer;
    }

private:
    using link = detail::redis_link;
    using words = std::vector<std::string_view>;

    /// While Redis is silent, one caller tries a new connection after this many timeouts' time, in
    /// case the silent one will never speak again.
    static constexpr int timeouts_between_probes = 5;

    /// Redis 6 puts the word inside a script's error.
    static bool is_from_replica(const reply& answer) noexcept {
        return answer.error.find("READONLY") != std::string::npos ||
               answer.error.starts_with("MASTERDOWN");
    }

    reply send(std::span<const std::string_view> arguments) {
        std::unique_lock lock{mutex_};
        if (const pid_t self = ::getpid(); std::exchange(owner_, self) != self) {
            idle_.clear(); // They are the parent's.
            silent_.reset();
        }
        if (silent_ && silent_->has_news()) {
            silent_.reset();
        }
        const bool probing = silent_.has_value();
        if (probing && !takes_probe()) {
            return {.error =
                        "not sent, since an earlier command timed out and is still unanswered"};
        }
        std::optional<link> used = take_idle();
        lock.unlock();

        // A command cannot be sent again, so an idle socket is checked first.
        const bool fresh = !used || used->has_news();
        reply answer = fresh ? connect(used, probing) : reply{};
        const bool connected = answer.error.empty();
        if (connected) {
            answer = used->exchange(arguments, settings_.timeout);
        }

        lock.lock();
        silent_ = fresh && used->timed_out() ? std::exchange(used, {}) : std::nullopt;
        if (!connected || !used || used->broken() || is_from_replica(answer)) {
            idle_.clear(); // The others lead the same way.
            next_probe_ = probe_time();
        } else {
            idle_.push_back(std::move(*used));
        }
        return answer;
    }

    [[nodiscard]] time_point probe_time() const noexcept {
        return detail::add(std::chrono::steady_clock::now(),
                           duration{settings_.timeout * double{timeouts_between_probes}});
    }

    bool takes_probe() noexcept {
        if (std::chrono::steady_clock::now() < next_probe_) {
            return false;
        }
        next_probe_ = probe_time();
        return true;
    }

    std::optional<link> take_idle() {
        if (idle_.empty()) {
            return std::nullopt;
        }
        std::optional taken{std::move(idle_.back())};
        idle_.pop_back();
        return taken;
    }

    /// A probe begins with a PING, so that no command that matters is left in doubt.
    reply connect(std::optional<link>& made, bool probing) const {
        made.emplace(settings_.socket.empty()
                         ? redisConnectNonBlock(settings_.host.c_str(), settings_.port)
                         : redisConnectUnixNonBlock(settings_.socket.c_str()));
        std::string error = made->finish_connecting(settings_.timeout).error;
        const auto say = [&](const words& command) {
            error = error.empty() ? made->exchange(command, settings_.timeout).error : error;
        };
        if (!settings_.username.empty()) {
            say({"AUTH", settings_.username, settings_.password});
        } else if (!settings_.password.empty()) {
            say({"AUTH", settings_.password});
        }
        if (settings_.database != 0) {
            say({"SELECT", std::to_string(settings_.database)});
        }
        if (probing && error.empty()) {
            say({"PING"});
            error = made->broken() ? error : ""; // Even a refusal is an answer.
        }
        return {.error = error};
    }

    settings settings_;
    std::mutex& mutex_ = detail::fork_safe_mutex();
    std::vector<link> idle_;
    std::optional<link> silent_; // A new link that timed out. When it speaks, Redis is back.
    time_point next_probe_;
    pid_t owner_ = 0;
};

}}} // namespace again::AGAIN_ABI::redis

#include <again/detail/epilogue.hpp>
