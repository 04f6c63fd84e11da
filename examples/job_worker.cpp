// Runs a command until it exits 0, with its attempts counted in Redis. Kill it, restart it or run
// many at once: the job gets at most N attempts in all, and none after a recorded success.
// Build: c++ -std=c++20 -Iinclude job_worker.cpp -o job_worker -lhiredis -lfmt
// Usage: job_worker [--socket PATH | --host H --port P] --job ID --max-attempts N [--lease SECONDS] -- COMMAND...
//
// It exits 0 if the job is done, by this worker or another. The lease (60 s by default) is how soon
// another worker takes over from one that has died.
#include <again/fmt.hpp>
#include <again/redis.hpp>
#include <again/retry.hpp>

#include <getopt.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>
#include <sstream>

using namespace std::chrono_literals;

namespace {

struct arguments {
    again::redis::connection::settings redis;
    again::redis::ledger::settings ledger;
    std::string job;
    int max_attempts = 0;
    char** command = nullptr;
};

template <class Number>
Number positive(const char* flag, const char* text) {
    std::istringstream stream{text};
    Number value{};
    if (!(stream >> value) || !stream.eof() || value <= 0) {
        throw std::invalid_argument{
            fmt::format("{} needs a positive number, not {:?}", flag, text)};
    }
    return value;
}

arguments parse(int argc, char** argv) {
    constexpr const char* usage =
        "usage: job_worker [--socket PATH | --host H --port P] --job ID --max-attempts N [--lease SECONDS] -- COMMAND...";
    constexpr std::array<option, 7> flags{{{"socket", required_argument, nullptr, 's'},
                                           {"host", required_argument, nullptr, 'h'},
                                           {"port", required_argument, nullptr, 'p'},
                                           {"job", required_argument, nullptr, 'j'},
                                           {"max-attempts", required_argument, nullptr, 'm'},
                                           {"lease", required_argument, nullptr, 'l'},
                                           {}}};
    arguments given;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread
    for (int flag = 0; (flag = ::getopt_long(argc, argv, "+", flags.data(), nullptr)) != -1;) {
        switch (flag) {
        case 's': given.redis.socket = optarg; break;
        case 'h': given.redis.host = optarg; break;
        case 'p': given.redis.port = positive<int>("--port", optarg); break;
        case 'j': given.job = optarg; break;
        case 'm': given.max_attempts = positive<int>("--max-attempts", optarg); break;
        case 'l': given.ledger.lease = 1s * positive<double>("--lease", optarg); break;
        default: throw std::invalid_argument{usage};
        }
    }
    if (given.job.empty() || given.max_attempts == 0 || optind == argc) {
        throw std::invalid_argument{usage};
    }
    given.command = argv + optind;
    return given;
}

// The arguments go to the program as they are, with no shell between.
bool succeeds(char** command) {
    pid_t child = 0;
    if (const int error = ::posix_spawnp(&child, command[0], nullptr, nullptr, command, environ);
        error != 0) {
        throw std::system_error{error, std::generic_category(),
                                fmt::format("cannot run {:?}", command[0])};
    }
    int status = 0;
    return ::waitpid(child, &status, 0) == child && status == 0;
}

} // namespace

int main(int argc, char** argv) try {
    const arguments given = parse(argc, argv);
    again::redis::connection redis{given.redis};
    again::redis::ledger ledger{redis, given.job, given.ledger};

    const auto result =
        again::try_retry([&] { return succeeds(given.command); }, again::full_jitter{100ms, 20s},
                         again::until([](bool done) { return done; }),
                         {.max_attempts = given.max_attempts,
                          .guards = {&ledger},
                          .observer = again::logger{given.job}});
    return result.ok() || result.reason() == again::stop_reason::already_done ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "job_worker: " << error.what() << '\n';
    return 2;
}
