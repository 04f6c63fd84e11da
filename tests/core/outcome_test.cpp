// Giving up cannot pass unnoticed through value().
#include "support/catch.hpp"
#include "support/script.hpp"

#include <again/fallback.hpp>

namespace {

const again::fixed at_once{0s};

template <class Outcome>
again::gave_up thrown_by(const Outcome& ended) {
    try {
        (void)ended.value();
    } catch (const again::gave_up& error) {
        return error;
    }
    throw std::logic_error{"it gave a value"};
}

} // namespace

TEST_CASE("value gives a success, of any type") {
    int target = 0;
    const auto never = again::on<std::bad_alloc>();
    CHECK(*again::try_retry([] { return std::make_unique<int>(7); }, at_once, never).value() == 7);
    CHECK(&again::try_retry([&]() -> int& { return target; }, at_once, never).value() == &target);
    CHECK_NOTHROW(again::try_retry([] {}, at_once, never).value());
    CHECK(again::fallback({again::stage{[] { return 3; }}}).value() == 3);
}

TEST_CASE("value throws gave_up for a failed value, and where there was no attempt") {
    const auto late = thrown_by(
        again::try_retry(verdicts{{verdict::retry(), verdict::throttled(1h)}}, at_once, as_said));
    CHECK(late.reason() == stop_reason::hint_too_long);
    CHECK(late.attempts() == 2);
    CHECK(late.hint() == 1h);
    CHECK_THAT(late.what(), mentions("attempt 2: hint_too_long"));
    CHECK(
        thrown_by(again::try_retry(verdicts{}, at_once, as_said, {.time_limit = 0s})).attempts() ==
        0);
    CHECK_THROWS_AS(
        again::fallback({again::stage{verdicts{{verdict::fail()}}, at_once, as_said}}).value(),
        again::gave_up);
}

TEST_CASE("gave_up nests the last exception, if there was one, and does not repeat its text") {
    try {
        again::try_retry([] { throw std::range_error{"token"}; }, at_once,
                         again::on<std::range_error>())
            .value();
        FAIL();
    } catch (const again::gave_up& error) {
        CHECK_THAT(error.what(), !mentions("token"));
        CHECK_THROWS_AS(std::rethrow_if_nested(error), std::range_error);
    }
    try {
        (void)again::try_retry(verdicts{{verdict::fail()}}, at_once, as_said).value();
        FAIL();
    } catch (const again::gave_up& error) {
        CHECK_NOTHROW(std::rethrow_if_nested(error));
    }
}
