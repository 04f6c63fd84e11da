// A call that the user's own loop drives.
#include "support/behaviour.hpp"

#include <again/retrier.hpp>

namespace {

struct counting_waker final : again::waker {
    void wake() noexcept override { ++wakes; }
    int wakes = 0;
};

} // namespace

TEST_CASE("a started call follows the behaviour table") {
    const auto drive = [](auto operation, auto backoff, const again::options& settings) {
        counting_waker waker;
        auto call = again::retrier{backoff, as_said, settings}.start(waker);
        nanoseconds waited{};
        for (again::step next = call.admit(); !next.is_stop(); next = call.admit()) {
            if (next.is_go()) {
                std::optional<verdict> said;
                try {
                    said = operation();
                } catch (...) {
                    call.report(std::current_exception());
                }
                next = call.report(said.value());
            }
            if (next.is_wait()) {
                waited += next.delay;
                (void)(settings.clock != nullptr ? settings.clock->begin_wait(next.delay) : 0ns);
            }
        }
        return again::outcome<void>{{*call.reason(), false, call.attempts(), waited, call.hint()},
                                    again::detail::result<void>{}};
    };
    check_behaviours(drive);
    check_last_event(drive);
}

TEST_CASE("a started call classifies exceptions, counts at_most, and can be moved") {
    const again::retrier retrier{again::fixed{0s},
                                 again::at_most(1, again::on<std::range_error>())};
    const auto thrown = std::make_exception_ptr(std::range_error{""});
    std::vector<decltype(retrier)::call> calls;
    while (calls.size() < 3) {
        calls.push_back(retrier.start());
        REQUIRE(calls.back().admit().is_go());
        CHECK(calls.back().report(thrown).is_wait());
    }
    for (auto& call : calls) {
        REQUIRE(call.admit().is_go());
        CHECK(call.current().number == 2);
    }
    calls[0].report(thrown);
    calls[1].report();
    calls[2].report(make_error_code(std::errc::io_error));
    CHECK(calls[0].reason() == stop_reason::attempts_exhausted);
    CHECK(calls[1].reason() == stop_reason::succeeded);
    CHECK(calls[2].reason() == stop_reason::permanent_failure);
}

TEST_CASE("a loop that asks at every tick starts one attempt at a time") {
    journal log;
    scripted_guard guard{"g", log};
    std::optional<stop_reason> last;
    const again::retrier retrier{
        again::fixed{0s}, as_said, {.observer = [&](const again::event& seen) {
            last = seen.reason;
        }}};
    {
        auto call = retrier.start({.guards = {&guard}});
        CHECK_THROWS_WITH(call.report(verdict::success()), mentions("must follow an admit"));
        CHECK(call.admit().is_go());
        CHECK(call.admit().is_wait());
        CHECK(call.attempts() == 1);
    }
    CHECK(log == journal{"g go", "g abandoned"});
    CHECK(last == stop_reason::cancelled);

    auto call = retrier.start();
    CHECK(call.admit().is_go());
    call.cancel();
    CHECK(call.report(verdict::retry()).is_stop());
    CHECK(call.admit().is_stop());
}

#ifdef __cpp_lib_jthread
TEST_CASE("a stop wakes a started call") {
    counting_waker waker;
    std::stop_source source;
    auto call =
        again::retrier{again::fixed{1h}, as_said}.start(waker, {.stop = source.get_token()});
    CHECK(call.admit().is_go());
    CHECK(call.report(verdict::retry()).delay == 1h);
    source.request_stop();
    CHECK(waker.wakes == 1);
    CHECK(call.admit().is_stop());
    CHECK(call.reason() == stop_reason::cancelled);
}
#endif

TEST_CASE("a reported verdict that the classifier ignores is not taken for a success") {
    auto call = again::retrier{again::fixed{1s}, again::on<std::range_error>()}.start();
    CHECK(call.admit().is_go());
    CHECK(call.report(verdict::retry()).delay == 1s);
}

TEST_CASE("a call that has been moved from is a cancelled one") {
    std::optional first = again::retrier{again::fixed{1s}, as_said}.start();
    auto second = *std::move(first);
    // NOLINTBEGIN(bugprone-use-after-move)
    first->cancel();
    CHECK(first->admit().is_stop());
    CHECK(first->reason() == stop_reason::cancelled);
    // NOLINTEND(bugprone-use-after-move)
    CHECK(second.admit().is_go());
}
