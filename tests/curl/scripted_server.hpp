// An HTTP server on raw sockets, so that it can misbehave, which records what it receives.
#pragma once

#include "curl/raw_server.hpp"

#include <algorithm>
#include <cstdint>
#include <mutex>

/// What to do with one request.
struct play {
    enum class then : std::uint8_t { keep_open, close, reset, hang };

    std::string bytes{};
    then after = then::keep_open;
    std::size_t reads_at_most = std::string::npos; ///< of the request's body
};

inline play reply(int status, const std::string& body = "", const std::string& headers = "") {
    return {"HTTP/1.1 " + std::to_string(status) + " X\r\n" + headers +
            "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body};
}

/// Announces more body than it sends.
inline play cut_short(const play& whole) {
    return {whole.bytes.substr(0, whole.bytes.size() - 2), play::then::close};
}

inline const play reset{.after = play::then::reset};
inline const play hang{.after = play::then::hang};

struct received {
    std::string head;
    std::string body;
    int connection;

    [[nodiscard]] std::string method() const { return head.substr(0, head.find(' ')); }
};

/// Serves one connection at a time. The last play repeats.
class scripted_server {
public:
    explicit scripted_server(std::vector<play> plays) : plays_{std::move(plays)} {}

    [[nodiscard]] std::string url() const { return server_.url(); }

    [[nodiscard]] std::vector<received> requests() const {
        const std::scoped_lock lock{mutex_};
        return requests_;
    }

private:
    void serve(int fd, int connection) {
        for (std::string input;; input.clear()) {
            while (input.find("\r\n\r\n") == std::string::npos) {
                if (!read_more(fd, input)) {
                    return;
                }
            }
            const std::string head = input.substr(0, input.find("\r\n\r\n") + 4);
            input.erase(0, head.size());
            const play& next = plays_[std::min(requests_.size(), plays_.size() - 1)];
            read_body(fd, head, next.reads_at_most, input);
            {
                const std::scoped_lock lock{mutex_};
                requests_.push_back({head, input, connection});
            }
            say(fd, next.bytes);
            while (next.after == play::then::hang && read_more(fd, input)) {
            }
            if (next.after == play::then::reset) {
                const linger at_once{1, 0};
                ::setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
            }
            if (next.after != play::then::keep_open) {
                return;
            }
        }
    }

    static void read_body(int fd, const std::string& head, std::size_t limit, std::string& body) {
        if (head.find("100-continue") != std::string::npos) {
            say(fd, "HTTP/1.1 100 Continue\r\n\r\n");
        }
        const std::string label = "Content-Length: ";
        const std::size_t at = head.find(label);
        const std::size_t length =
            at == std::string::npos ? 0 : std::stoul(head.substr(at + label.size()));
        while (body.size() < std::min(length, limit) && read_more(fd, body)) {
        }
    }

    std::vector<play> plays_;
    mutable std::mutex mutex_;
    std::vector<received> requests_;
    raw_server server_{[this](int fd, int connection) { serve(fd, connection); }};
};
