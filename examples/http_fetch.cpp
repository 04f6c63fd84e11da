// Fetches a URL with retries. The body goes to standard output and each retry to standard error.
// A download with -o resumes where it was cut, and shows its progress on a terminal.
// It exits 0 only on a 2xx, and repeats a POST only if the server refused it or never got it.
// Build: c++ -std=c++20 -Iinclude http_fetch.cpp -o http_fetch -lcurl -lfmt
// Usage: http_fetch [-X METHOD] [-d BODY] [-H HEADER] [-L] [-o FILE] URL
#include <again/curl.hpp>
#include <again/fmt.hpp>

#include <getopt.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <iterator>

using namespace std::chrono_literals;

namespace {

struct arguments {
    std::string url;
    std::string method;
    std::optional<std::string> body;
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{nullptr,
                                                                        curl_slist_free_all};
    bool follow = false;
    std::filesystem::path output;
};

// As in curl, @FILE reads a file and @- standard input, without their line breaks.
std::string body_from(const std::string& argument) {
    if (!argument.starts_with('@')) {
        return argument;
    }
    std::ifstream file{argument == "@-" ? "/dev/stdin" : argument.substr(1), std::ios::binary};
    if (!file) {
        throw std::invalid_argument{"cannot read " + argument};
    }
    std::string text{std::istreambuf_iterator<char>{file}, {}};
    std::erase_if(text, [](char letter) { return letter == '\r' || letter == '\n'; });
    return text;
}

// libcurl would send a line break as it is, starting another header or request. The text may be a
// secret, so the error does not repeat it.
const char* without(const char* forbidden, const char* text, const char* error) {
    if (std::string_view{text}.find_first_of(forbidden) != std::string_view::npos) {
        throw std::invalid_argument{error};
    }
    return text;
}

arguments parse(int argc, char** argv) {
    constexpr const char* usage =
        "usage: http_fetch [-X METHOD] [-d BODY] [-H HEADER] [-L] [-o FILE] URL";
    arguments given;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread
    for (int flag = 0; (flag = ::getopt(argc, argv, "X:d:H:Lo:")) != -1;) {
        switch (flag) {
        case 'X':
            given.method = without("\r\n ", optarg, "the method holds a space or a line break");
            break;
        case 'd': given.body = (given.body ? *given.body + '&' : "") + body_from(optarg); break;
        case 'H':
            given.headers.reset(curl_slist_append(
                given.headers.release(), without("\r\n", optarg, "a header holds a line break")));
            break;
        case 'L': given.follow = true; break;
        case 'o': given.output = std::string_view{optarg} == "-" ? "" : optarg; break;
        default: throw std::invalid_argument{usage};
        }
    }
    if (optind != argc - 1) {
        throw std::invalid_argument{usage};
    }
    given.url = argv[optind];
    return given;
}

void configure(CURL* easy, const arguments& given) {
    curl_easy_setopt(easy, CURLOPT_URL, given.url.c_str());
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, given.headers.get());
    curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, given.follow ? 1L : 0L);
    curl_easy_setopt(easy, CURLOPT_MAXREDIRS, 50L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, 30L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 512L << 10);
    if (given.body) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE,
                         static_cast<curl_off_t>(given.body->size()));
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, given.body->c_str());
    }
    if (given.method == "HEAD") {
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    } else if (!given.method.empty() && !(given.method == "POST" && given.body)) {
        curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, given.method.c_str());
    }
}

std::string describe(const again::event& event) {
    const auto* const answer = event.value<again::curl::response>();
    if (answer == nullptr) { // The attempt threw, and main() says why.
        return {};
    }
    return answer->code != CURLE_OK ? answer->error : fmt::format("HTTP {}", answer->status);
}

// The last line of standard error, if that is a terminal.
class progress_bar {
public:
    void show(std::int64_t done, std::optional<std::int64_t> total) {
        const auto now = std::chrono::steady_clock::now();
        if (!terminal_ || (now < next_ && done != total)) {
            return;
        }
        next_ = now + 100ms;
        const double megabytes = static_cast<double>(done) / 1e6;
        if (total >= done) {
            const auto percent =
                static_cast<std::size_t>(done * 100 / std::max(*total, std::int64_t{1}));
            fmt::print(stderr, "\r[{:<50}] {:3}% {:.1f} MB", std::string(percent / 2, '#'), percent,
                       megabytes);
        } else {
            fmt::print(stderr, "\r{:.1f} MB", megabytes);
        }
        drawn_ = true;
    }

    void end_line() {
        if (std::exchange(drawn_, false)) {
            fmt::print(stderr, "\n");
        }
    }

private:
    bool terminal_ = ::isatty(STDERR_FILENO) == 1;
    bool drawn_ = false;
    std::chrono::steady_clock::time_point next_;
};

} // namespace

int main(int argc, char** argv) try {
    const arguments given = parse(argc, argv);
    const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(),
                                                                   curl_easy_cleanup};
    again::curl::client http{easy.get()};
    configure(easy.get(), given);

    // A device or pipe, such as /dev/null, cannot be replaced: it is written like standard output.
    const bool to_device = std::filesystem::is_other(given.output);
    again::curl::request request{.download = to_device ? "" : given.output, .stall_timeout = 5min};
    progress_bar bar;
    if (!request.download.empty()) {
        request.on_progress = std::bind_front(&progress_bar::show, &bar);
    }
    const auto log = [&bar,
                      logger = again::logger{"http_fetch", describe}](const again::event& event) {
        bar.end_line();
        logger(event);
    };
    const auto result = http.perform(request, again::full_jitter{100ms, 20s}, {.observer = log});

    std::ofstream device{to_device ? given.output : ""};
    std::ostream& out = to_device ? device : std::cout;
    if (result.last().code == CURLE_OK && !(out << result.last().body << std::flush)) {
        throw std::runtime_error{"cannot write the body"};
    }
    return result.ok() ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "http_fetch: " << error.what() << '\n';
    return 2;
}
