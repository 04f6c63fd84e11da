// Reaching Redis, and losing it.
#include "redis/fixture.hpp"

#include <sys/time.h>

#include <algorithm>
#include <future>

constexpr std::array<std::string_view, 1> ping{"PING"};

TEST_CASE_METHOD(with_redis, "a Unix socket, a database, a password and a user") {
    const auto reason_with = [&](const redis::connection::settings& address) {
        redis::connection other{address};
        redis::ledger ledger{other, "job", {.on_error = note_errors()}};
        return call(ledger, {ok}).reason();
    };
    CHECK(reason_with({.socket = server.socket()}) == stop_reason::succeeded);
    CHECK(reason_with({.host = "localhost", .port = server.port()}) == stop_reason::already_done);
    CHECK(reason_with({.port = server.port(), .database = 3}) == stop_reason::succeeded);
    CHECK(reason_with({.port = server.port(), .database = 99}) == stop_reason::ledger_unavailable);

    server.text({"ACL", "SETUSER", "worker", "on", ">pass word", "~again:*", "+@all"});
    server.text({"CONFIG", "SET", "requirepass", "s3cret"});
    CHECK(reason_with({.port = server.port(), .password = "s3cret"}) == stop_reason::already_done);
    CHECK(reason_with({.port = server.port(), .username = "worker", .password = "pass word"}) ==
          stop_reason::already_done);
    CHECK(reason_with({.port = server.port(), .password = "wrong"}) ==
          stop_reason::ledger_unavailable);
    CHECK_THAT(errors.back(), mentions("WRONGPASS"));
    CHECK_THROWS_WITH(redis::connection({.port = 0}), mentions("port"));
    CHECK_THROWS_WITH(redis::connection({.timeout = 0s}), mentions("timeout"));
}

TEST_CASE_METHOD(with_redis, "a restart or a script flush between calls goes unnoticed") {
    redis::ledger ledger{link, "job", {.on_error = note_errors()}};
    CHECK(call(ledger, {ok}).ok());
    server.text({"SCRIPT", "FLUSH"});
    CHECK(call(ledger, {ok}).reason() == stop_reason::already_done);
    server.text({"SAVE"});
    server.process().kill();
    server.start();
    CHECK(call(ledger, {ok}).reason() == stop_reason::already_done);
    CHECK(errors.empty());
}

TEST_CASE_METHOD(
    with_redis,
    "while Redis is down or paused, the ledger refuses and the rate limit lets calls through") {
    redis::connection hasty{{.port = server.port(), .timeout = 200ms}};
    redis::ledger ledger{hasty, "job", {.lease = 1ms, .on_error = note_errors()}};
    redis::rate_limit limit{hasty, "api", {.rate = 1000, .on_error = note_errors()}};
    REQUIRE(call(limit, {ok}).ok());
    const bool paused = GENERATE(false, true);
    paused ? server.process().signal(SIGSTOP) : server.process().kill();
    eventually([&] { return call(limit, {ok}).ok() && !errors.empty(); });

    CHECK(call(ledger, {ok}).reason() == stop_reason::ledger_unavailable);
    CHECK_THAT(errors.back(), mentions(paused ? "timed out" : "cannot connect"));
    redis::ledger lenient{hasty, "other", {.on_failure = redis::on_failure::allow}};
    CHECK(call(lenient, {ok}).ok());
    redis::rate_limit strict{hasty, "api", {.rate = 1000, .on_failure = redis::on_failure::refuse}};
    CHECK(call(strict, {ok}).reason() == stop_reason::refused);

    paused ? server.process().signal(SIGCONT) : server.start();
    eventually([&] { return call(ledger, {ok}).ok(); });
}

TEST_CASE_METHOD(with_redis, "failing to record a success neither loses nor repeats it") {
    redis::ledger ledger{link, "job", {.lease = 50ms, .on_error = [](std::string_view) {
                                           throw std::runtime_error{"the log is broken too"};
                                       }}};
    int runs = 0;
    const auto work = [&] {
        server.process().kill();
        return ++runs;
    };
    CHECK(again::retry(work, again::fixed{0s}, again::on<std::exception>(),
                       {.guards = {&ledger}}) == 1);
    CHECK(runs == 1);
}

TEST_CASE("a peer that closes during a write raises no SIGPIPE") {
    const bound_socket port;
    ::listen(port.fd, 1);
    std::thread peer{[&] { ::close(::accept(port.fd, nullptr, nullptr)); }};
    redis::connection link{{.port = port.port}};
    const std::string huge(20'000'000, 'x'); // NOLINT(bugprone-string-constructor)
    CHECK_THAT(link.command(std::array<std::string_view, 1>{huge}).error,
               mentions("connection failed"));
    peer.join();
}

TEST_CASE_METHOD(
    with_redis,
    "a user's own client sees one round trip before an attempt, and at most one after") {
    struct counting final : redis::client {
        redis::reply command(std::span<const std::string_view> arguments) override {
            if (std::exchange(throws, false)) {
                throw std::runtime_error{"no\nroute"};
            }
            sent.emplace_back(arguments[0]);
            return inner->command(arguments);
        }
        redis::client* inner = nullptr;
        journal sent;
        bool throws = false;
    } own;
    own.inner = &link;
    redis::ledger ledger{own, "job", {.on_error = note_errors()}};
    redis::rate_limit limit{own, "api", {.rate = 1e6}};
    CHECK(call(ledger, {verdict::retry(), verdict::retry()}, {.max_attempts = 2}, 2ms).attempts() ==
          2);
    CHECK(std::exchange(own.sent, {}) ==
          journal{"EVALSHA", "EVAL", "EVALSHA", "EVALSHA", "EVALSHA"});
    CHECK(call(limit, {verdict::retry(), ok}).ok());
    CHECK(own.sent == journal{"EVALSHA", "EVAL", "EVALSHA"});

    const auto succeed_then_lose_redis = [&] { return own.throws = true, ok; };
    CHECK(
        again::try_retry(succeed_then_lose_redis, again::fixed{0s}, as_said, {.guards = {&ledger}})
            .ok());
    CHECK(errors == journal{"the client threw: no?route"});
    CHECK(call(ledger, {ok}).reason() == stop_reason::already_done);
    CHECK((ledger.blocks() && limit.blocks()));
}

TEST_CASE_METHOD(with_redis,
                 "a hung Redis costs two calls a timeout, and is used again once it answers") {
    redis::connection hasty{{.port = server.port(), .timeout = 300ms}};
    redis::rate_limit limit{hasty, "api", {.rate = 1e6, .on_error = note_errors()}};
    REQUIRE(call(limit, {ok}).ok());
    server.process().signal(SIGSTOP);
    for (int count = 0; count < 15; ++count) {
        CHECK(call(limit, {ok}).ok());
    }
    CHECK(errors.size() == 15);
    CHECK(std::ranges::count(errors, "the command timed out") == 2);

    server.process().signal(SIGCONT);
    server.text({"PING"});
    server.text({"PING"}); // By now it has been through every socket.
    CHECK(call(limit, {ok}).ok());
    CHECK(errors.size() == 15);
}

TEST_CASE_METHOD(
    with_redis, "a server that never answers again is replaced by the one that its name leads to") {
    const std::string name = server.socket() + "-name";
    std::filesystem::create_symlink(server.socket(), name);
    redis::connection hasty{{.socket = name, .timeout = 50ms}};
    server.process().signal(SIGSTOP);
    CHECK(hasty.command(ping).may_have_run);
    CHECK_FALSE(hasty.command(ping).may_have_run);
    const redis_server other;
    std::filesystem::remove(name);
    std::filesystem::create_symlink(other.socket(), name);
    eventually([&] { return hasty.command(ping).error.empty(); });
}

TEST_CASE_METHOD(with_redis, "signals do not stretch the timeout") {
    server.process().signal(SIGSTOP);
    child signalled{[&] {
        struct sigaction ignore{};
        ignore.sa_handler = [](int) {};
        ::sigaction(SIGALRM, &ignore, nullptr);
        const itimerval often{{0, 5'000}, {0, 5'000}};
        ::setitimer(ITIMER_REAL, &often, nullptr);
        redis::connection hasty{{.port = server.port(), .timeout = 100ms}};
        return hasty.command(ping).error == "the command timed out" ? 0 : 1;
    }};
    CHECK(signalled.wait() == 0);
}

#ifndef AGAIN_SANITIZED // Their allocators are not safe to fork while other threads run.
TEST_CASE_METHOD(with_redis, "children forked while other threads use the connection all work") {
    std::atomic<bool> done = false;
    std::vector<std::future<void>> threads(4);
    for (auto& each : threads) {
        each = std::async(std::launch::async, [&] {
            while (!done) {
                link.command(ping);
            }
        });
    }
    int failed = 0;
    for (int count = 0; count < 200 && failed == 0; ++count) {
        failed += child{[&] {
                      ::alarm(5);
                      return link.command(ping).error.empty() ? 0 : 1;
                  }}.wait();
    }
    done = true;
    CHECK(failed == 0);
}
#endif

TEST_CASE_METHOD(with_redis, "after a failover, the same call reaches the new primary") {
    const redis_server replica;
    server.text({"CONFIG", "SET", "repl-diskless-sync-delay", "0"});
    replica.text({"REPLICAOF", "127.0.0.1", std::to_string(server.port())});
    const std::string name = server.socket() + "-name";
    std::filesystem::create_symlink(server.socket(), name);
    redis::connection named{{.socket = name}};
    redis::ledger ledger{named, "job", {.on_error = note_errors()}};
    const auto fail_over = [&] {
        eventually([&] { return !replica.text({"GET", "again:ledger:job"}).empty(); });
        replica.text({"REPLICAOF", "NO", "ONE"});
        server.text({"REPLICAOF", "127.0.0.1", std::to_string(replica.port())});
        std::filesystem::remove(name);
        std::filesystem::create_symlink(replica.socket(), name);
        return ok;
    };
    CHECK(again::try_retry(fail_over, again::fixed{0s}, as_said, {.guards = {&ledger}}).ok());
    CHECK(replica.text({"GET", "again:ledger:job"}).starts_with("1 done 1 "));
    CHECK(errors.empty());
}

TEST_CASE_METHOD(
    with_redis, "READONLY inside a script's error, as Redis 6 words it, is a reason to reconnect") {
    const std::array<std::string_view, 3> script{
        "EVAL",
        "return redis.call('INCR', 'n') == 1 and redis.error_reply('ERR Error running script: -READONLY') or {7}",
        "0"};
    const auto connections = [&] {
        const std::string stats = server.text({"INFO", "stats"});
        return std::stoi(stats.substr(stats.find("total_connections_received:") + 27));
    };
    link.command(ping);
    const int before = connections();
    CHECK(link.command(script).numbers == std::vector<std::int64_t>{7});
    CHECK(connections() == before + 2); // one of them to ask this
}
