// Retries a POSIX call that reports failure through -1 and errno.
// Build: c++ -std=c++20 -Iinclude posix_errno.cpp -o posix_errno -pthread
#include <again/retry.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <thread>

using namespace std::chrono_literals;

namespace {

// A classifier runs straight after the attempt, so errno is still the attempt's.
again::verdict by_errno(ssize_t returned) {
    if (returned >= 0) {
        return again::verdict::success();
    }
    return errno == EINTR ? again::verdict::retry_now()
                          : again::transient(std::error_code{errno, std::generic_category()});
}

} // namespace

int main() {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) != 0 || ::fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0) {
        std::perror("pipe");
        return 1;
    }
    std::thread writer{[&] {
        std::this_thread::sleep_for(100ms);
        ::dprintf(ends[1], "ready");
    }};

    std::array<char, 16> text{};
    const auto read_some = [&] { return ::read(ends[0], text.data(), text.size() - 1); };
    const again::exponential backoff{20ms, 1s};

    // EAGAIN until the writer has written.
    const auto result = again::try_retry(read_some, backoff, by_errno, {.max_attempts = 9});
    std::printf("read \"%s\" after %d attempts\n", text.data(), result.attempts());
    std::fflush(stdout);
    writer.join();

    // EBADF is permanent. retry() returns the -1, with errno as read() left it.
    ::close(ends[0]);
    if (again::retry(read_some, backoff, by_errno) < 0) {
        std::perror("gave up");
    }
    return result.ok() ? 0 : 1;
}
