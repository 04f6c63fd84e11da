#include "support/catch.hpp"
#include "support/script.hpp"

#include <again/fmt.hpp>
#include <again/retry.hpp>
#include <again/testing.hpp>

namespace {

template <class Operation, class Classifier>
journal log_of(Operation operation, const Classifier& classifier, again::logger logger = {}) {
    journal lines;
    again::fake_clock clock;
    logger.sink = [&](std::string_view line) { lines.emplace_back(line); };
    (void)again::try_retry(operation, again::fixed{1.5s}, classifier,
                           {.max_attempts = 2, .observer = logger, .clock = &clock});
    return lines;
}

int leak() { throw std::runtime_error{"GET /?token=secret\r\n\x1b[2J{} \u0085 caf\u00e9"}; }

} // namespace

TEST_CASE("verdicts, reasons and durations format as text") {
    CHECK(fmt::format("{}", verdict::retry_now()) == "retry_now");
    CHECK(fmt::format("{}", verdict::throttled(2min)) == "throttled after 120s");
    CHECK(fmt::format("{}", verdict::retry_after(5s).without_retry()) ==
          "fail health=failing hint=5s");
    CHECK(fmt::format("[{:>12}]", stop_reason::cancelled) == "[   cancelled]");
    const std::vector<std::pair<again::duration, std::string>> times{
        {0s, "0s"}, {40ns, "0.04us"},    {850us, "850us"}, {1ms, "1ms"}, {12'500'900ns, "12.5ms"},
        {1s, "1s"}, {3'005ms, "3.005s"}, {-2s, "-2s"}};
    for (const auto& [time, text] : times) {
        CHECK(fmt::format("{}", time) == text);
    }
    CHECK(
        fmt::format(
            "{}", again::event{{}, 0, {}, {}, verdict::success(), 4s, stop_reason::circuit_open}) ==
        "attempt=0 reason=circuit_open elapsed=0s hint=4s");
}

TEST_CASE("the logger writes a line for each retry and for the end") {
    CHECK(log_of(verdicts{{verdict::throttled(1s), verdict::success()}}, as_said,
                 {.name = "fetch"}) ==
          journal{"fetch: attempt=1 verdict=throttled delay=1.5s elapsed=0s hint=1s",
                  "fetch: attempt=2 verdict=success reason=succeeded elapsed=1.5s"});
    CHECK(log_of(verdicts{{verdict::timed_out().without_retry()}}, as_said) ==
          journal{"again: attempt=1 verdict=fail health=slow reason=permanent_failure elapsed=0s"});
    CHECK(log_of(verdict::success, as_said).empty());
    CHECK(log_of(verdict::fail, as_said).size() == 1);
}

TEST_CASE("the logger shows no failure text unless asked") {
    CHECK(log_of(leak, again::on<std::exception>()).at(0) ==
          "again: attempt=1 verdict=retry delay=1.5s elapsed=0s");
}

TEST_CASE("failure text and names are escaped") {
    const again::logger verbose{.name = "a\nb", .describe = again::failure_text<int>};
    const std::string line = log_of(leak, again::on<std::exception>(), verbose).at(0);
    CHECK_THAT(line, mentions(R"("a\nb": attempt=1)"));
    CHECK_THAT(line, mentions(R"(failure="GET /?token=secret\r\n\x1b[2J{} \x85 caf)"
                              "\u00e9\""));
    CHECK_THAT(log_of([] { return 503; }, again::retry_if([](int) { return true; }), verbose).at(0),
               mentions(R"(failure="503")"));
    CHECK_THAT(log_of([] { throw 1; }, again::on<int>(), verbose).at(0),
               mentions("not derived from std::exception"));
}
