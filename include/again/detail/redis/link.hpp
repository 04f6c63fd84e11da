// One socket to Redis.
#pragma once

#include <again/detail/duration.hpp>
#include <again/redis/client.hpp>

#include <fcntl.h>
#include <hiredis/hiredis.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// hiredis connects, formats and parses. The waiting and writing are done here, since its own
/// timeouts start again at every signal, and its writes can raise SIGPIPE.
class redis_link {
public:
    /// Takes a context whose non-blocking connect has begun.
    explicit redis_link(redisContext* begun) noexcept : context_{begun} {}

    [[nodiscard]] bool broken() const noexcept { return broken_; }
    [[nodiscard]] bool timed_out() const noexcept { return timed_out_; }

    /// True if what it last waited for has happened since. For an idle link, that the server has
    /// closed it.
    [[nodiscard]] bool has_news() const noexcept {
        pollfd state{context_->fd, awaited_, 0};
        return ::poll(&state, 1, 0) > 0;
    }

    redis::reply finish_connecting(nanoseconds timeout) {
        if (!context_ || context_->err != 0) {
            return break_off("cannot connect: ", context_ ? context_->errstr : "out of memory");
        }
        ::fcntl(context_->fd, F_SETFD, FD_CLOEXEC);
        int error = ETIMEDOUT;
        if (socklen_t size = sizeof error;
            await(POLLOUT, add(std::chrono::steady_clock::now(), timeout))) {
            ::getsockopt(context_->fd, SOL_SOCKET, SO_ERROR, &error, &size);
        }
        return error == 0 ? redis::reply{}
                          : break_off("cannot connect: ", std::generic_category().message(error));
    }

    redis::reply exchange(std::span<const std::string_view> arguments, nanoseconds timeout) {
        const time_point end = add(std::chrono::steady_clock::now(), timeout);
        if (!send(arguments, end)) {
            return lost(std::generic_category().message(errno));
        }
        void* received = nullptr;
        while (received == nullptr) {
            if (!await(POLLIN, end) || redisBufferRead(context_.get()) != REDIS_OK ||
                redisGetReplyFromReader(context_.get(), &received) != REDIS_OK) {
                redis::reply answer = lost(context_->errstr);
                answer.may_have_run = true;
                return answer;
            }
        }
        const std::unique_ptr<redisReply, deleter<freeReplyObject>> raw{
            static_cast<redisReply*>(received)};
        redis::reply answer;
        if (raw->type == REDIS_REPLY_ERROR) {
            answer.error.assign(raw->str, raw->len);
        }
        for (const redisReply* const element : std::span{raw->element, raw->elements}) {
            answer.numbers.push_back(element->integer);
        }
        return answer;
    }

private:
    template <auto Free>
    struct deleter {
        void operator()(auto* pointer) const noexcept { Free(pointer); }
    };

    bool await(short events, time_point end) noexcept {
        awaited_ = events;
        for (pollfd state{context_->fd, events, 0};;) {
            const auto left = std::chrono::ceil<std::chrono::milliseconds>(
                shorter(until(end, std::chrono::steady_clock::now()), std::chrono::hours{1}));
            if (::poll(&state, 1, static_cast<int>(left.count())) > 0) {
                return true;
            }
            if (left.count() == 0) {
                timed_out_ = true;
                return false;
            }
        }
    }

    bool send(std::span<const std::string_view> arguments, time_point end) {
        std::vector<const char*> starts(arguments.size());
        std::vector<std::size_t> sizes(arguments.size());
        for (std::size_t index = 0; index < arguments.size(); ++index) {
            starts[index] = arguments[index].data();
            sizes[index] = arguments[index].size();
        }
        char* text = nullptr;
        const auto length = redisFormatCommandArgv(&text, static_cast<int>(starts.size()),
                                                   starts.data(), sizes.data());
        const std::unique_ptr<char, deleter<redisFreeCommand>> owned{text};
        for (std::string_view rest{text, length > 0 ? static_cast<std::size_t>(length) : 0};
             !rest.empty();) {
            const ssize_t sent = ::send(context_->fd, rest.data(), rest.size(), MSG_NOSIGNAL);
            if (sent < 0 && (errno != EAGAIN || !await(POLLOUT, end))) {
                return false;
            }
            rest.remove_prefix(sent > 0 ? static_cast<std::size_t>(sent) : 0);
        }
        return length > 0;
    }

    redis::reply lost(const std::string& cause) {
        return timed_out_ ? break_off("the command timed out", "")
                          : break_off("the connection failed: ", cause);
    }

    redis::reply break_off(const char* what, const std::string& cause) {
        broken_ = true;
        return {.error = what + cause};
    }

    std::unique_ptr<redisContext, deleter<redisFree>> context_;
    short awaited_ = POLLIN;
    bool broken_ = false;
    bool timed_out_ = false;
};

}}} // namespace again::AGAIN_ABI::detail
