// Classifiers: values, exceptions and their combinations.
#include "support/catch.hpp"
#include "support/script.hpp"

#include <again/retry.hpp>

#include <functional>
#include <memory>
#if __has_include(<expected>)
#include <expected>
#endif

namespace {

struct timeout : std::runtime_error {
    timeout() : std::runtime_error{"timeout"} {}
};
struct read_timeout : timeout {};
struct unrelated {};

template <class Operation, class Classifier>
auto run(Operation&& operation, const Classifier& classifier) {
    return again::try_retry(operation, again::fixed{0s}, classifier);
}

template <class Exception>
int throws() {
    throw Exception{};
}

struct reply {
    bool ready() const { return status == 200; }
    int status;
    bool busy = false;
};

} // namespace

TEST_CASE("on<E...> retries subclasses, which keep their type") {
    const auto result = run(throws<read_timeout>, again::on<unrelated, timeout>());
    CHECK(result.attempts() == 5);
    CHECK_THROWS_AS(result.last(), read_timeout);
    CHECK(run(throws<unrelated>, again::on<unrelated, timeout>()).attempts() == 5);
    CHECK_THROWS_AS(
        again::retry(throws<read_timeout>, again::fixed{0s}, again::on<std::exception>()),
        read_timeout);
}

TEST_CASE("an exception that nobody claims passes through") {
    CHECK_THROWS_AS(run(throws<unrelated>, again::on<timeout>()), unrelated);
    CHECK_THROWS_AS(run(throws<timeout>, again::until([](int) { return true; })), timeout);
    CHECK_THROWS_AS(run(throws<read_timeout>,
                        again::on<timeout>([](const timeout&) { return verdict::success(); })),
                    read_timeout);
}

TEST_CASE("on<E>(f) takes a bool or a verdict") {
    CHECK(
        run(throws<timeout>, again::on<timeout>([](const timeout&) { return true; })).attempts() ==
        5);
    CHECK(run(throws<timeout>, again::on<timeout>([](const timeout&) { return false; })).reason() ==
          stop_reason::permanent_failure);
    CHECK(
        run(throws<timeout>, again::on<timeout>([](const auto&) { return verdict::throttled(1h); }))
            .hint() == 1h);
}

TEST_CASE("the leftmost classifier that does not say success decides") {
    const auto mine = [](verdict said) {
        return again::on<timeout>([said](const timeout&) { return said; });
    };
    CHECK(run(throws<timeout>, mine(verdict::fail()) | again::on<std::exception>()).attempts() ==
          1);
    CHECK(run(throws<timeout>, again::on<std::exception>() | mine(verdict::fail())).attempts() ==
          5);
    CHECK(run(throws<timeout>, mine(verdict::success()) | again::on<std::exception>()).attempts() ==
          5);

    const auto forbidden = [](int status) {
        return status == 403 ? verdict::fail() : verdict::success();
    };
    const auto classify = forbidden | again::retry_if([](int status) { return status >= 400; });
    CHECK(classify(403) == verdict::fail());
    CHECK(classify(500) == verdict::retry());
    CHECK(classify(200) == verdict::success());
}

TEST_CASE("only the operation's exceptions are classified") {
    int calls = 0;
    const auto succeed = [&] { return ++calls; };
    const auto everything = again::on<std::exception>();
    SECTION("not a predicate's") {
        CHECK_THROWS_AS(
            run(succeed, everything | again::until([](int) { return throws<timeout>() == 0; })),
            timeout);
    }
    SECTION("not an exception classifier's") {
        CHECK_THROWS_AS(run(
                            [&] {
                                ++calls;
                                return throws<unrelated>();
                            },
                            again::on<unrelated>([](const unrelated&) {
                                return throws<timeout>() == 0;
                            }) | everything),
                        timeout);
    }
    SECTION("not a policy's") {
        const auto broken = [](const again::backoff_context&) {
            return nanoseconds{throws<timeout>()};
        };
        CHECK_THROWS_AS(
            again::retry(succeed, broken, everything | again::until([](int) { return false; })),
            timeout);
    }
    SECTION("not one from moving the result") {
        struct fragile {
            fragile() = default;
            fragile(const fragile&) { throws<timeout>(); }
        };
        CHECK_THROWS_AS(run(
                            [&] {
                                ++calls;
                                return fragile{};
                            },
                            everything),
                        timeout);
    }
    CHECK(calls == 1);
}

TEST_CASE("retry_if and until poll, with functions or members") {
    CHECK(run(script<reply>{{{202}, {202}, {200}}}, again::until(&reply::ready)).attempts() == 3);
    CHECK(run(script<reply>{{{0, true}, {500}}}, again::retry_if(&reply::busy)).ok());
    CHECK(run([] { return std::make_unique<reply>(reply{202}); }, again::until(&reply::ready))
              .attempts() == 5);
    const std::function<verdict(const reply&)> stored = again::until(&reply::ready);
    CHECK(run(script<reply>{{{202}, {200}}}, stored).attempts() == 2);
}

TEST_CASE("on_error understands error codes, optionals and expecteds") {
    const auto denied = std::make_error_code(std::errc::permission_denied);
    const auto reset = std::make_error_code(std::errc::connection_reset);
    CHECK(run(script<std::error_code>{{denied, {}}}, again::on_error()).attempts() == 2);
    CHECK(
        run(script<std::error_code>{{reset, denied}}, again::on_error(again::transient)).reason() ==
        stop_reason::permanent_failure);
    CHECK(run(script<std::optional<int>>{{std::nullopt, 0}}, again::on_error()).last() == 0);

    struct maybe {
        bool has_value() const { return code == 0; }
        int error() const { return code; }
        int code;
    };
    const auto only_seven = again::on_error([](int code) { return code == 7; });
    CHECK(run(script<maybe>{{{7}, {7}, {0}}}, only_seven).attempts() == 3);
    CHECK(run(script<maybe>{{{8}}}, only_seven).reason() == stop_reason::permanent_failure);
#ifdef __cpp_lib_expected
    CHECK(run(script<std::expected<int, int>>{{std::unexpected{7}, 3}}, only_seven).last() == 3);
    CHECK(run(script<std::expected<void, int>>{{std::unexpected{7}, {}}}, only_seven).attempts() ==
          2);
#endif
}

TEST_CASE("transient knows network failures from permanent ones") {
    using enum std::errc;
    for (const std::errc code :
         {connection_refused, connection_reset, connection_aborted, broken_pipe, network_down,
          network_reset, network_unreachable, host_unreachable, interrupted,
          resource_unavailable_try_again, operation_would_block}) {
        CHECK(again::transient(std::make_error_code(code)) == verdict::retry());
    }
    CHECK(again::transient(std::system_error{std::make_error_code(timed_out)}) ==
          verdict::timed_out());
    CHECK(again::transient(std::make_error_code(operation_canceled)) == verdict::fail());
    CHECK(again::transient(std::make_error_code(no_such_file_or_directory)) == verdict::fail());
    CHECK(again::transient(std::error_code{}) == verdict::success());
}

TEST_CASE("transient knows Winsock's codes") {
    const auto said = [](int code) {
        return again::transient(std::error_code{code, std::system_category()});
    };
    for (const int code :
         {10'004, 10'035, 10'050, 10'051, 10'052, 10'053, 10'054, 10'061, 10'065, 11'002}) {
        CHECK(said(code) == verdict::retry());
    }
    CHECK(said(10'060) == verdict::timed_out());
    CHECK(said(10'013) == verdict::fail()); // access denied
    CHECK(said(11'001) == verdict::fail()); // no such host
}

TEST_CASE("at_most counts each classifier's retries, per call") {
    const auto is = [](int wanted) {
        return again::retry_if([wanted](int status) { return status == wanted; });
    };
    const auto classify = again::at_most(1, is(401)) | again::at_most(2, is(503));
    for (int call = 0; call < 2; ++call) {
        CHECK(run(script<int>{{401, 503, 503, 200}}, classify).ok());
        const auto twice = run(script<int>{{401, 503, 401}}, classify);
        CHECK(twice.reason() == stop_reason::attempts_exhausted);
        CHECK(twice.attempts() == 3);
    }
    CHECK(run(script<int>{{401}}, again::at_most(0, is(401))).attempts() == 1);
    CHECK_THROWS_WITH(again::at_most(-1, is(401)), mentions("at_most"));

    const auto exceptions = again::on<unrelated>() | again::at_most(1, again::on<timeout>());
    CHECK(run(throws<timeout>, exceptions).attempts() == 2);
    CHECK(run(throws<unrelated>, exceptions).attempts() == 5);
}

TEST_CASE("a result that says it failed is no success because nobody claimed it") {
    struct status {
        bool ok() const { return code == 0; }
        int code;
    };
    struct expected {
        bool has_value() const { return code == 0; }
        int error() const { return code; }
        int code;
    };
    const auto check = [](auto good, auto bad) {
        const auto failing = [bad] { return bad; };
        const auto never = again::retry_if([](const auto&) { return false; });
        const auto exceptions = again::on<timeout>();
        CHECK(run([good] { return good; }, exceptions | never).ok());
        CHECK(run(failing, exceptions).reason() == stop_reason::permanent_failure);
        CHECK(run(failing, never).reason() == stop_reason::permanent_failure);
        CHECK(run(failing, exceptions | again::at_most(1, never)).attempts() == 1);
        CHECK(never(bad) == verdict::fail());

        CHECK(run(failing, exceptions | again::until([](const auto&) { return true; })).ok());
        CHECK(run(failing, never | [](const auto&) { return verdict::success(); }).ok());
    };
    check(std::error_code{}, std::make_error_code(std::errc::io_error));
    struct unexplained {
        bool has_value() const { return present; }
        std::error_code error() const { return code; }
        bool present = false;
        std::error_code code;
    };
    CHECK_FALSE(run([] { return unexplained{}; }, again::on_error(again::transient)).ok());
    check(std::errc{}, std::errc::io_error);
    check(status{0}, status{7});
    check(expected{0}, expected{7});

    const auto missing = [] { return std::make_error_code(std::errc::no_such_file_or_directory); };
    CHECK(run(missing, again::on_error([](std::error_code) { return verdict::success(); })).ok());
    CHECK(run([] { return std::optional<int>{}; }, again::on<timeout>()).ok());
}

TEST_CASE("on_error takes anything with ok(), and shows a StatusOr's status") {
    struct plain_status {
        [[nodiscard]] bool ok() const { return code == 0; }
        int code;
    };
    struct status_or {
        [[nodiscard]] bool ok() const { return held.ok(); }
        [[nodiscard]] const plain_status& status() const { return held; }
        plain_status held;
    };
    const auto unavailable =
        again::on_error([](const plain_status& error) { return error.code == 14; });
    CHECK(run(script<plain_status>{{{14}, {14}, {0}}}, unavailable).attempts() == 3);
    CHECK(run(script<status_or>{{{{14}}, {{0}}}}, unavailable).ok());
    CHECK(run(script<status_or>{{{{14}}, {{5}}}}, unavailable).reason() ==
          stop_reason::permanent_failure);
}

TEST_CASE("by_cause looks inside nested exceptions, and keeps the outermost") {
    const auto wrapping = [](auto inner) {
        return [inner] {
            try {
                inner();
            } catch (...) {
                std::throw_with_nested(std::domain_error{"outer"});
            }
        };
    };
    const auto refused = wrapping(
        wrapping([] { throw std::system_error{make_error_code(std::errc::connection_refused)}; }));
    const auto network = again::on<std::system_error>(again::transient);
    CHECK_THROWS_WITH(run(refused, network), "outer");
    const auto result = run(refused, again::by_cause(again::at_most(2, network)));
    CHECK(result.attempts() == 3);
    CHECK_THROWS_WITH(result.last(), "outer");
    CHECK_THROWS_WITH(run(wrapping([] { throw 1; }), again::by_cause(network)), "outer");
    const auto outer_first =
        again::on<std::domain_error>([](const auto&) { return false; }) | network;
    CHECK(run(refused, again::by_cause(outer_first)).attempts() == 1);
}

TEST_CASE("on_error sees an errc as an error_code") {
    const auto result = run(script<std::errc>{{std::errc::connection_reset, std::errc{}}},
                            again::on_error(again::transient));
    CHECK((result.ok() && result.attempts() == 2));
}
