// Built with -fno-exceptions -fno-rtti. With an argument, it gives a wrong setting and must abort.
#include <again/budget.hpp>
#include <again/circuit_breaker.hpp>
#include <again/fallback.hpp>
#include <again/fmt.hpp>
#include <again/http.hpp>
#include <again/pacer.hpp>
#include <again/retry.hpp>
#include <again/testing.hpp>

using namespace std::chrono_literals;

#if !defined(__cpp_exceptions) && defined(__cpp_lib_jthread)
static_assert(std::is_same_v<again::options, again::v0_no_exceptions::options>,
              "a mixed build must not share symbols");
#endif

int main(int argc, char** /*argv*/) {
    again::fake_clock clock;
    int values_seen = 0;
    const auto observer = [&](const again::event& seen) {
        again::logger{}(seen);
        values_seen += seen.value<std::optional<int>>() != nullptr ? 1 : 0;
    };
    const auto operation = [](const again::attempt& current) {
        return current.number < 3 ? std::nullopt : std::optional{7};
    };
    const auto result =
        again::try_retry(operation, again::fixed{1s}, again::at_most(2, again::on_error()),
                         {.max_attempts = argc > 1 ? 0 : 5, .observer = observer, .clock = &clock});
    return result.last() == 7 && result.waited() == 2s && values_seen == 3 ? 0 : 1;
}
