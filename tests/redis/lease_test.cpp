// A job runs once through long attempts, frozen workers, forks and a Redis that comes and goes.
#include "redis/fixture.hpp"

#include <future>

using fate = again::report::fate;
using action = again::admission::action;

namespace {

template <class Work>
auto run(again::guard& ledger, const Work& work, again::options settings = {},
         nanoseconds backoff = 0s) {
    settings.guards = {&ledger};
    return again::try_retry(work, again::fixed{backoff}, as_said, settings);
}

/// Does something after a while, on another thread.
auto after(nanoseconds delay, const std::function<void()>& act) {
    return std::async(std::launch::async, [=] {
        std::this_thread::sleep_for(delay);
        act();
    });
}

/// Passes commands on, but loses the replies or the commands themselves as told.
struct lossy final : redis::client {
    explicit lossy(redis::client& real) : inner{real} {}

    redis::reply command(std::span<const std::string_view> arguments) override {
        if (away) {
            return {.error = "away"};
        }
        const redis::reply answer = inner.command(arguments);
        return answer.error.empty() && replies_to_lose-- > 0
                   ? redis::reply{.error = "lost", .may_have_run = true}
                   : answer;
    }

    redis::client& inner;
    std::atomic<bool> away = false;
    std::atomic<int> replies_to_lose = 0;
};

} // namespace

TEST_CASE_METHOD(with_redis, "a healthy job that outlasts its lease runs once") {
    std::atomic<int> runs = 0;
    std::vector<std::future<stop_reason>> workers(4);
    for (auto& each : workers) {
        each = std::async(std::launch::async, [&] {
            redis::ledger ledger{link, "job", {.lease = 500ms, .on_error = note_errors()}};
            return run(ledger, [&] { return ++runs, std::this_thread::sleep_for(1300ms), ok; })
                .reason();
        });
    }
    int succeeded = 0;
    for (auto& each : workers) {
        succeeded += each.get() == stop_reason::succeeded ? 1 : 0;
    }
    CHECK((runs == 1 && succeeded == 1));
    CHECK(errors.empty());
}

TEST_CASE_METHOD(
    with_redis,
    "renewal ends at the attempt's timeout or time limit, and a late success still counts") {
    redis::ledger ledger{link, "job", {.lease = 50ms, .on_error = note_errors()}};
    const auto hang_until_replaced = [&] {
        CHECK(call(ledger, {verdict::fail()}, {.time_limit = 10s}).attempts() == 1);
        return ok;
    };
    CHECK(
        run(ledger, hang_until_replaced,
            GENERATE(again::options{.time_limit = 200ms}, again::options{.attempt_timeout = 100ms}))
            .ok());
    CHECK(record().starts_with("1 done 2 "));
    REQUIRE(errors.size() == 1);
    CHECK_THAT(errors[0], mentions("lease was lost"));
}

TEST_CASE_METHOD(with_redis,
                 "a frozen worker is replaced, hears of it, and its failure changes nothing") {
    const auto note_loss = [&](std::string_view error) {
        server.text({"SET", "heard", std::string{error}});
    };
    child frozen{[&] {
        redis::ledger ledger{link, "job", {.lease = 50ms, .on_error = note_loss}};
        const auto work = [&] {
            eventually([&] { return !server.text({"GET", "heard"}).empty(); });
            return verdict::fail();
        };
        return run(ledger, work).attempts();
    }};
    eventually([&] { return !record().empty(); });
    frozen.signal(SIGSTOP);
    redis::ledger ledger{link, "job"};
    const auto take_over = [&] {
        const std::string before = record();
        frozen.signal(SIGCONT);
        CHECK(frozen.wait() == 1);
        CHECK(record() == before);
        return ok;
    };
    CHECK(run(ledger, take_over).ok());
    CHECK_THAT(server.text({"GET", "heard"}), mentions("lease was lost"));
}

TEST_CASE_METHOD(with_redis, "a forked child neither renews nor settles its parent's lease") {
    redis::ledger ledger{link, "job", {.lease = 1h}};
    again::ticket caller;
    REQUIRE(ledger.admit(caller, {}).what == action::go);
    const std::string before = record();
    CHECK(child{[&] { return ledger.release(caller, {fate::abandoned}, {}), 0; }}.wait() == 0);
    CHECK(record() == before);
    ledger.release(caller, {fate::finished, ok}, {});

    const int status = child{[&] {
                           redis::ledger orphaned{link, "other", {.lease = 50ms}};
                           const auto fork_and_die = [] {
                               if (::fork() == 0) {
                                   std::this_thread::sleep_for(1s);
                               }
                               return ::_exit(0), ok;
                           };
                           return run(orphaned, fork_and_die).attempts();
                       }}.wait();
    CHECK(status == 0);
    redis::ledger next{link, "other"};
    CHECK(call(next, {ok}, {.time_limit = 800ms}).ok());
}

TEST_CASE_METHOD(with_redis, "a success is recorded through a pause or a restart") {
    redis::connection hasty{{.port = server.port(), .timeout = 50ms}};
    redis::ledger ledger{hasty, "job", {.lease = 10s, .on_error = note_errors()}};
    const std::string trouble = GENERATE("pause", "restart", "restart empty");
    const auto work = [&] {
        if (trouble == "restart") {
            server.text({"SAVE"});
        }
        trouble == "pause" ? void(server.text({"CLIENT", "PAUSE", "400"}))
                           : server.process().kill();
        return ok;
    };
    auto worker = std::async(std::launch::async, [&] { return run(ledger, work).ok(); });
    if (trouble != "pause") {
        eventually([&] {
            const std::scoped_lock lock{noting};
            return errors.size() > 5;
        });
        server.start();
    }
    CHECK(worker.get());
    CHECK(record().starts_with("1 done 1 "));
}

TEST_CASE_METHOD(with_redis, "a record that Redis forgets in mid-attempt is put back") {
    server.text({"SET", "again:ledger:job", "1 open 2 1 0 0"});
    redis::ledger ledger{link, "job", {.lease = 60ms, .on_error = note_errors()}};
    const auto work = [&] {
        server.text({"FLUSHALL"});
        eventually([&] { return record().starts_with("1 open 3 "); });
        return ok;
    };
    CHECK(run(ledger, work).ok());
    CHECK(errors.empty());
}

TEST_CASE_METHOD(with_redis, "a worker that has seen the lease waits for a forgotten record") {
    redis::ledger ledger{link, "job"};
    again::ticket running{.max_attempts = 5};
    again::ticket waiting = running;
    REQUIRE(ledger.admit(running, {}).what == action::go);
    CHECK(ledger.admit(waiting, {}).what == action::wait);
    server.text({"FLUSHALL"});
    CHECK(ledger.admit(waiting, again::time_point{59s}).what == action::wait);
    ledger.release(running, {fate::finished, ok}, {});
    CHECK(ledger.admit(waiting, again::time_point{59s}).reason == stop_reason::already_done);
}

TEST_CASE_METHOD(with_redis, "an admit whose reply is late or lost costs no attempt") {
    redis::connection hasty{{.port = server.port(), .timeout = 50ms}};
    lossy network{hasty};
    redis::ledger warm{link, "other"};
    REQUIRE(call(warm, {ok}).ok()); // Redis now has the script.
    std::future<void> recovery;
    SECTION("the caller asks again") {
        if (GENERATE(false, true)) {
            network.replies_to_lose = 3;
        } else {
            server.process().signal(SIGSTOP);
            recovery = after(300ms, [&] { server.process().signal(SIGCONT); });
        }
    }
    SECTION("or gives up, and the attempt is refunded") {
        server.process().signal(SIGSTOP);
        redis::ledger impatient{network, "job", {.on_error = note_errors()}};
        CHECK(call(impatient, {ok}, {.max_attempts = 1, .time_limit = 150ms}).reason() ==
              stop_reason::out_of_time);
        server.process().signal(SIGCONT);
    }
    redis::ledger ledger{network, "job", {.on_error = note_errors()}};
    CHECK(call(ledger, {ok}, {.max_attempts = 1, .time_limit = 10s}).ok());
    CHECK(record().starts_with("1 done 1 "));
}

TEST_CASE_METHOD(with_redis, "a refund that overtakes its admit voids it") {
    again::detail::record job{link, again::detail::ledger_script, "again:ledger:job", {}};
    again::detail::lease late{job, 1min, 1h};
    CHECK(late.settle("refund", 0s, false));
    late.ask(1);
    CHECK(record().starts_with("1 open 0 "));
}

TEST_CASE_METHOD(with_redis,
                 "a call does not wait out its own lease when Redis missed its failure") {
    lossy network{link};
    redis::ledger ledger{network, "job", {.on_error = note_errors()}};
    std::future<void> recovery;
    const auto work = [&](const again::attempt& current) {
        if (current.number > 1) {
            return ok;
        }
        network.away = true;
        recovery = after(50ms, [&] { network.away = false; });
        return verdict::retry();
    };
    CHECK(run(ledger, work, {.time_limit = 15s}, 400ms).ok());
    CHECK(record().starts_with("1 done 2 "));
}
