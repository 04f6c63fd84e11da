// A Redis client on hiredis, 0.14 or later.
#pragma once

#include <again/core/duration.hpp>
#include <again/redis/client.hpp>

#include <fcntl.h>
#include <hiredis/hiredis.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <mutex>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace again::inline AGAIN_ABI::redis {

/// Connects when first used, and again after any failure. Threads may share it: each command in
/// flight has a socket of its own, so a slow one delays no other.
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
        const uninterrupted scope;
        context link = take_idle();
        if (!link) {
            if (std::string error = connect(link); !error.empty()) {
                return {.error = std::move(error)};
            }
        }
        reply answer = exchange(link, arguments);
        if (link) {
            const std::scoped_lock lock{mutex_};
            idle_.push_back(std::move(link));
        }
        return answer;
    }

private:
    template <auto Free>
    struct deleter {
        void operator()(auto* pointer) const noexcept { Free(pointer); }
    };
    using context = std::unique_ptr<redisContext, deleter<redisFree>>;

    /// Puts off `pthread_cancel`, which would abort the process inside a guard's `release`.
    struct uninterrupted {
        uninterrupted() noexcept { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before); }
        uninterrupted(const uninterrupted&) = delete;
        uninterrupted& operator=(const uninterrupted&) = delete;
        ~uninterrupted() { ::pthread_setcancelstate(before, &before); }
        int before = 0;
    };

    /// A command cannot be sent again, so a socket is checked first: an idle one that is readable
    /// has been closed by the server. A forked child must not use its parent's.
    context take_idle() {
        std::unique_lock lock{mutex_};
        if (const pid_t self = ::getpid(); std::exchange(owner_, self) != self) {
            idle_.clear();
        }
        while (!idle_.empty()) {
            context link = std::move(idle_.back());
            idle_.pop_back();
            if (pollfd state{link->fd, POLLIN, 0}; ::poll(&state, 1, 0) == 0) {
                return link;
            }
        }
        return nullptr;
    }

    /// Returns an error, or nothing.
    std::string connect(context& link) const {
        // hiredis rejects very long timeouts, and takes zero for none.
        const auto micros = std::chrono::ceil<std::chrono::microseconds>(
                                detail::shorter(settings_.timeout, std::chrono::hours{24}))
                                .count();
        const timeval timeout{static_cast<time_t>(micros / 1'000'000),
                              static_cast<suseconds_t>(micros % 1'000'000)};
        link.reset(settings_.socket.empty()
                       ? redisConnectWithTimeout(settings_.host.c_str(), settings_.port, timeout)
                       : redisConnectUnixWithTimeout(settings_.socket.c_str(), timeout));
        if (!link || link->err != 0 || redisSetTimeout(link.get(), timeout) != REDIS_OK) {
            return std::string{"cannot connect: "} + (link ? link->errstr : "out of memory");
        }
        ::fcntl(link->fd, F_SETFD, FD_CLOEXEC);

        using words = std::vector<std::string_view>;
        std::string error;
        if (!settings_.username.empty()) {
            error = exchange(link, words{"AUTH", settings_.username, settings_.password}).error;
        } else if (!settings_.password.empty()) {
            error = exchange(link, words{"AUTH", settings_.password}).error;
        }
        if (error.empty() && settings_.database != 0) {
            error = exchange(link, words{"SELECT", std::to_string(settings_.database)}).error;
        }
        return error;
    }

    /// hiredis would write with no MSG_NOSIGNAL, so it only reads. `link` is reset if it breaks.
    static reply exchange(context& link, std::span<const std::string_view> arguments) {
        std::string request = '*' + std::to_string(arguments.size()) + "\r\n";
        for (const std::string_view argument : arguments) {
            request.append("$")
                .append(std::to_string(argument.size()))
                .append("\r\n")
                .append(argument)
                .append("\r\n");
        }
        for (std::string_view rest = request; !rest.empty();) {
            const ssize_t sent = ::send(link->fd, rest.data(), rest.size(), MSG_NOSIGNAL);
            if (sent < 0 && errno != EINTR) {
                return broken(link, std::generic_category().message(errno));
            }
            rest.remove_prefix(sent > 0 ? static_cast<std::size_t>(sent) : 0);
        }
        void* received = nullptr;
        if (redisGetReply(link.get(), &received) != REDIS_OK) {
            return broken(link, link->errstr);
        }
        const std::unique_ptr<redisReply, deleter<freeReplyObject>> raw{
            static_cast<redisReply*>(received)};
        reply answer;
        if (raw->type == REDIS_REPLY_ERROR) {
            answer.error.assign(raw->str, raw->len);
        }
        for (const redisReply* const element : std::span{raw->element, raw->elements}) {
            answer.numbers.push_back(element->integer);
        }
        if (answer.error.starts_with(
                "READONLY")) { // After a failover, the name may lead elsewhere.
            link.reset();
        }
        return answer;
    }

    static reply broken(context& link, const std::string& cause) {
        reply answer{.error = errno == EAGAIN ? "the command timed out"
                                              : "the connection failed: " + cause};
        link.reset();
        return answer;
    }

    settings settings_;
    std::mutex mutex_;
    std::vector<context> idle_;
    pid_t owner_ = 0;
};

} // namespace again::inline AGAIN_ABI::redis
