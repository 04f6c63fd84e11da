// Nothing hangs: silent servers, slow name lookups, time limits and stops.
#include "curl/fixture.hpp"

#include <dlfcn.h>
#include <netdb.h>

#include <atomic>
#include <future>

namespace {

std::atomic<bool> lookups_hang = false;
std::atomic<int> hung_lookups = 0;

} // namespace

/// Stands in for the system's, so that one name can hang with no DNS traffic.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** found) {
    if (name == nullptr || std::string_view{name} != "hangs.invalid") {
        return reinterpret_cast<decltype(&getaddrinfo)>(::dlsym(RTLD_NEXT, "getaddrinfo"))(
            name, service, hints, found);
    }
    ++hung_lookups;
    for (int tries = 0; lookups_hang && tries < 1000; ++tries) {
        std::this_thread::sleep_for(5ms);
    }
    --hung_lookups;
    return EAI_NONAME;
}

TEST_CASE("an attempt is bounded by its timeout, and by the handle's own") {
    const again::options twice{.max_attempts = 2, .attempt_timeout = 100ms};
    exchange get{{hang}};
    CHECK(get.call({}, twice).last().verdict == verdict::timed_out());
    eventually([&] { return get.received() == 2; });
    CHECK(get.set(CURLOPT_TIMEOUT_MS, 20L)
              .call({}, {.max_attempts = 1, .attempt_timeout = 1h})
              .last()
              .code == CURLE_OPERATION_TIMEDOUT);

    exchange post{{hang}};
    CHECK(post.posting().call({}, twice).reason() == stop_reason::permanent_failure);
}

#ifdef __cpp_lib_jthread
TEST_CASE("a stop aborts a transfer, and the client can be used again") {
    exchange test{{hang, reply(200)}};
    std::stop_source source;
    auto call =
        std::async(std::launch::async, [&] { return test.call({}, {.stop = source.get_token()}); });
    eventually([&] { return test.received() == 1; });
    source.request_stop();
    CHECK(call.get().reason() == stop_reason::cancelled);
    CHECK(test.call().ok());
}
#endif

TEST_CASE("a name lookup that hangs does not outlast the attempt") {
    lookups_hang = true;
    {
        exchange test{{reply(200)}};
        test.set(CURLOPT_URL, "http://hangs.invalid/");
        CHECK(test.call({}, {.max_attempts = 2, .attempt_timeout = 100ms}).last().verdict ==
              verdict::timed_out());
    }
    CHECK(hung_lookups >= 2); // Neither the call nor its client waited for them.
    lookups_hang = false;
    eventually([] { return hung_lookups == 0; });
}

TEST_CASE("silence times out, before or inside the body") {
    const play silent =
        GENERATE(play{hang}, play{cut_short(reply(200, "half a body")).bytes, play::then::hang});
    exchange get{{silent, reply(200, "whole")}};
    CHECK(get.call({.stall_timeout = 200ms}).last().body == "whole");
    exchange post{{silent}};
    const auto result = post.posting().call({.stall_timeout = 50ms});
    CHECK(result.reason() == stop_reason::permanent_failure);
    CHECK(result.last().code == CURLE_OPERATION_TIMEDOUT);
    CHECK(result.last().verdict.health() == again::server_health::slow);
    CHECK(again::curl::request{}.stall_timeout == 10min);
    CHECK_THROWS_WITH(get.call({.stall_timeout = 0s}), mentions("stall_timeout"));
}

TEST_CASE("a slow body that keeps moving is left alone") {
    const raw_server slow{[](int fd, int) {
        std::string heard;
        read_more(fd, heard);
        for (const char letter : reply(200, std::string(40, 'x')).bytes) {
            say(fd, {&letter, 1});
            std::this_thread::sleep_for(letter == 'x' ? 20ms : 0ms);
        }
    }};
    exchange test{{reply(200)}};
    CHECK(test.set(CURLOPT_URL, slow.url().c_str())
              .call({.stall_timeout = 400ms}, {.max_attempts = 1})
              .ok());
}
