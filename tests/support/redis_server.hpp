// A real Redis on loopback and a Unix socket. REDIS_SERVER names another program, such as Valkey's.
#pragma once

#include "support/loopback.hpp"

#include <again/redis.hpp>

#include <optional>

class redis_server {
public:
    redis_server() { start(); }

    void start() {
        const char* const other = std::getenv("REDIS_SERVER"); // NOLINT(concurrency-mt-unsafe)
        process_.emplace(
            child::running({other != nullptr ? other : "redis-server", "--bind", "127.0.0.1",
                            "--port", std::to_string(port()), "--unixsocket", socket(), "--dir",
                            folder_.path, "--save", "", "--logfile", "log"}));
        eventually([&] { return accepts_connections(port()) && text({"PING"}) == "PONG"; });
    }

    child& process() { return *process_; }
    [[nodiscard]] int port() const { return socket_.port; }
    [[nodiscard]] std::string socket() const { return folder_.path / "socket"; }
    [[nodiscard]] again::redis::connection::settings address() const { return {.port = port()}; }

    /// Runs a command on a connection of its own. Integers come as text, and nil as nothing.
    std::string text(const std::vector<std::string>& words) const {
        std::vector<const char*> starts;
        std::vector<std::size_t> sizes;
        for (const std::string& word : words) {
            starts.push_back(word.data());
            sizes.push_back(word.size());
        }
        const std::unique_ptr<redisContext, decltype(&redisFree)> link{
            redisConnect("127.0.0.1", port()), redisFree};
        const std::unique_ptr<redisReply, decltype(&freeReplyObject)> answer{
            static_cast<redisReply*>(redisCommandArgv(link.get(), static_cast<int>(words.size()),
                                                      starts.data(), sizes.data())),
            freeReplyObject};
        if (answer && answer->type == REDIS_REPLY_INTEGER) {
            return std::to_string(answer->integer);
        }
        return answer && answer->str != nullptr ? std::string{answer->str, answer->len} : "";
    }

private:
    scratch_folder folder_;
    bound_socket socket_;
    std::optional<child> process_;
};
