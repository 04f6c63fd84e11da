#include "guards/fixture.hpp"

#include <again/budget.hpp>
#include <again/circuit_breaker.hpp>
#include <again/keyed.hpp>
#include <again/pacer.hpp>

#include <thread>

namespace {

template <class Guard>
void flood(again::keyed<Guard>& guards, int keys, const std::string& prefix = "") {
    for (int key = 0; key < keys; ++key) {
        (void)guards.get(prefix + std::to_string(key));
    }
}

again::outcome<verdict> call(const again::guard_list& guards, verdict said,
                             again::fake_clock& clock) {
    return again::try_retry(verdicts{{said}}, again::fixed{0s}, as_said,
                            {.max_attempts = 2, .max_hint = 0s, .guards = guards, .clock = &clock});
}

} // namespace

TEST_CASE("each key has its own guard, with the settings given") {
    again::keyed<again::budget> budgets{{.capacity = 3}};
    CHECK(budgets.get("a") == budgets.get(std::string{"a"}));
    CHECK(budgets.get("a") != budgets.get("b"));
    CHECK(budgets.entries().size() == 2);
    CHECK(budgets.entries()[0].second->snapshot().tokens == 3);
    CHECK_THROWS_WITH(again::keyed<again::budget>({.capacity = 0}), mentions("budget's capacity"));
    CHECK_THROWS_WITH(again::keyed<again::budget>({}, 0), mentions("keyed's capacity"));

    journal log;
    again::keyed<scripted_guard> named{[&](std::string_view key) {
        return std::make_shared<scripted_guard>(std::string{key}, log);
    }};
    CHECK(named.get("host")->name == "host");
}

TEST_CASE("it stays within its bound, but for guards in use") {
    again::keyed<again::budget> budgets{{}, 100};
    std::vector<std::shared_ptr<again::budget>> held;
    while (held.size() < 300) {
        held.push_back(budgets.get("held" + std::to_string(held.size())));
    }
    flood(budgets, 5000);
    CHECK(budgets.size() <= 300 + 300 / 8);
    CHECK(budgets.get("held0") == held[0]);
    held.clear();
    flood(budgets, 5000);
    CHECK(budgets.size() <= 100);

    const std::weak_ptr popular = budgets.get("popular");
    for (int round = 0; round < 50; ++round) {
        flood(budgets, 50, std::to_string(round) + '.');
        CHECK(budgets.get("popular") == popular.lock());
    }
}

TEST_CASE("guards that remember something are dropped last") {
    again::fake_clock clock;
    again::keyed<again::circuit_breaker> breakers{{}, 16};
    again::keyed<again::pacer> pacers{{}, 16};
    again::keyed<again::budget> budgets{{}, 16};
    for (int round = 0; round < 20; ++round) {
        (void)call({breakers.get("bad"), budgets.get("bad")}, verdict::retry(), clock);
    }
    for (int round = 0; round < 2; ++round) {
        (void)again::try_retry(verdicts{{verdict::throttled(1min)}}, again::fixed{0s}, as_said,
                               {.max_attempts = 1, .guards = {pacers.get("bad")}, .clock = &clock});
    }
    for (int key = 0; key < 200; ++key) { // These have a little to remember too.
        const std::string name = std::to_string(key);
        (void)call({breakers.get(name), pacers.get(name)}, verdict::retry(), clock);
    }
    flood(budgets, 200);
    CHECK(call({breakers.get("bad")}, ok, clock).reason() == stop_reason::circuit_open);
    CHECK(call({pacers.get("bad")}, ok, clock).reason() == stop_reason::hint_too_long);
    CHECK(budgets.get("bad")->snapshot().tokens < 50);
}

TEST_CASE("options keep their shared guards alive") {
    auto budgets = std::make_unique<again::keyed<again::budget>>();
    again::budget borrowed;
    const std::weak_ptr first = budgets->get("a");
    const std::weak_ptr second = budgets->get("b");
    again::options settings{.guards = {budgets->get("a"), &borrowed, budgets->get("b")}};
    budgets.reset();
    CHECK(settings.guards.size() == 3);
    CHECK_FALSE((first.expired() || second.expired()));
    settings = {};
    CHECK((first.expired() && second.expired()));
}

TEST_CASE("threads that hold a key at once hold the same guard") {
    again::keyed<again::circuit_breaker> breakers{{}, 8};
    std::atomic<int> differences = 0;
    std::vector<std::thread> threads(4);
    for (std::thread& each : threads) {
        each = std::thread{[&] {
            for (int round = 0; round < 2000; ++round) {
                const auto held = breakers.get(std::to_string(round % 40));
                (void)again::retry([] { return ok; }, again::fixed{0s}, as_said,
                                   {.guards = {breakers.get(std::to_string(round))}});
                differences += held == breakers.get(std::to_string(round % 40)) ? 0 : 1;
            }
        }};
    }
    for (std::thread& each : threads) {
        each.join();
    }
    CHECK(differences == 0);
}

TEST_CASE("a factory may use its own table") {
    again::keyed<again::budget> budgets{
        [&](std::string_view key) -> std::shared_ptr<again::budget> {
            return key == "alias" ? budgets.get("real") : std::make_shared<again::budget>();
        }};
    CHECK(budgets.get("alias") == budgets.get("real"));
}

TEST_CASE("a breaker that was opened by hand is never dropped") {
    again::keyed<again::circuit_breaker> breakers{{}, 8};
    for (int key = 0; key < 20; ++key) {
        breakers.get("down" + std::to_string(key))->open();
    }
    flood(breakers, 100);
    CHECK(breakers.get("down0")->snapshot().state == again::circuit_state::open);
}
