// A loopback HTTP server that follows a script, for trying retry settings offline.
// Build: c++ -std=c++20 -Iinclude flaky_server.cpp -o flaky_server $(pkg-config --cflags --libs cpp-httplib) -pthread
// Usage: flaky_server PORT STEP...
// Usage: flaky_server PORT model,rpm=REQUESTS,tpm=TOKENS[,delay=SECONDS]
//
// Port 0 picks a free one. Each request takes the next step, and the last repeats. A step is
// STATUS[,delay=SECONDS][,hint=RETRY_AFTER][,body=TEXT]; hint and body may hold commas. Try:
//
//     flaky_server 8080 503 429,hint=2 200,delay=0.5,body=hello
//
// With `model` it is a model API instead, with limits a minute and OpenAI's headers. A request uses
// as many tokens as its parameter `tokens` says, or 1,000. A body with "stream":true gets
// server-sent events, in which the model "overloaded" fails at once and "cut" half way.
#include <httplib.h>

#include <chrono>
#include <cmath>
#include <iostream>
#include <mutex>
#include <regex>
#include <span>
#include <thread>
#include <utility>

namespace {

std::mutex mutex;

struct step {
    int status;
    std::chrono::duration<double> delay;
    std::string hint;
    std::string body;
};

step parse_step(const std::string& text) {
    static const std::regex form{
        R"(([2-5]\d\d)(?:,delay=(\d{1,5}(?:\.\d+)?))?(?:,hint=(.*?))?(?:,body=([^]*))?)"};
    std::smatch parts;
    if (!std::regex_match(text, parts, form)) {
        throw std::invalid_argument{
            '"' + text + "\" is not STATUS[,delay=SECONDS][,hint=RETRY_AFTER][,body=TEXT]"};
    }
    return {std::stoi(parts[1]),
            std::chrono::duration<double>{parts[2].matched ? std::stod(parts[2]) : 0}, parts[3],
            parts[4].matched ? parts[4].str() : "status " + parts[1].str() + '\n'};
}

/// Full at first, and refilled in a minute.
struct bucket {
    void refill(double seconds) { left = std::min(size, left + seconds * size / 60); }
    [[nodiscard]] double seconds_until(double amount) const {
        return std::max(amount - left, 0.0) * 60 / size;
    }

    void announce(httplib::Response& response, const std::string& unit) const {
        response.set_header("x-ratelimit-limit-" + unit, std::to_string(std::lround(size)));
        response.set_header("x-ratelimit-remaining-" + unit,
                            std::to_string(static_cast<long>(left)));
        response.set_header("x-ratelimit-reset-" + unit,
                            std::to_string(std::lround(std::ceil(seconds_until(size) * 1000))) +
                                "ms");
    }

    double size;
    double left = size;
};

void stream_events(const std::string& request, const std::string& usage,
                   httplib::Response& response) {
    std::vector<std::string> events;
    for (const std::string word : {"Hello", " from", " the", " mock."}) {
        events.push_back(R"({"choices":[{"delta":{"content":")" + word + "\"}}]}");
    }
    events.insert(events.end(), {usage, "[DONE]"});
    if (std::regex_search(request, std::regex{R"("model": ?"overloaded")"})) {
        events = {R"({"error":{"type":"overloaded_error","message":"Overloaded"}})"};
    }
    const bool cut = std::regex_search(request, std::regex{R"("model": ?"cut")"});
    events.resize(cut ? 2 : events.size());
    response.set_chunked_content_provider(
        "text/event-stream", [events, cut](std::size_t, httplib::DataSink& sink) {
            for (const std::string& event : events) {
                sink.os << "data: " << event << "\n\n";
                std::this_thread::sleep_for(std::chrono::milliseconds{20});
            }
            if (!cut) {
                sink.done();
            }
            return !cut;
        });
}

httplib::Server::Handler model_api(const std::string& text) {
    std::smatch parts;
    if (!std::regex_match(
            text, parts,
            std::regex{
                R"(model,rpm=([1-9]\d{0,8}),tpm=([1-9]\d{0,8})(?:,delay=(\d{1,5}(?:\.\d+)?))?)"})) {
        throw std::invalid_argument{'"' + text +
                                    "\" is not model,rpm=REQUESTS,tpm=TOKENS[,delay=SECONDS]"};
    }
    struct limits {
        bucket requests;
        bucket tokens;
        std::chrono::steady_clock::time_point refilled = std::chrono::steady_clock::now();
    };
    const auto shared =
        std::make_shared<limits>(limits{{std::stod(parts[1])}, {std::stod(parts[2])}});
    const std::chrono::duration<double> delay{parts[3].matched ? std::stod(parts[3]) : 0};
    return [shared, delay](const httplib::Request& request, httplib::Response& response) {
        const double asked = std::strtod(request.get_param_value("tokens").c_str(), nullptr);
        const double cost = asked >= 1 && asked <= 1e9 ? std::round(asked) : 1000;
        std::unique_lock lock{mutex};
        auto& [requests, tokens, refilled] = *shared;
        const auto now = std::chrono::steady_clock::now();
        const std::chrono::duration<double> passed = now - std::exchange(refilled, now);
        requests.refill(passed.count());
        tokens.refill(passed.count());
        const double wait = std::max(requests.seconds_until(1), tokens.seconds_until(cost));
        if (wait > 0) {
            response.status = 429;
            response.set_header("Retry-After", std::to_string(std::lround(std::ceil(wait))));
        } else {
            requests.left -= 1;
            tokens.left -= cost;
            const std::string usage =
                R"({"usage":{"total_tokens":)" + std::to_string(std::lround(cost)) + "}}";
            if (std::regex_search(request.body, std::regex{R"("stream": ?true)"})) {
                stream_events(request.body, usage, response);
            } else {
                response.set_content(usage + '\n', "application/json");
            }
        }
        requests.announce(response, "requests");
        tokens.announce(response, "tokens");
        lock.unlock();
        std::this_thread::sleep_for(delay * (wait > 0 ? 0 : 1));
    };
}

httplib::Server::Handler scripted(std::span<char*> words) {
    std::vector<step> script;
    std::ranges::transform(words, std::back_inserter(script), parse_step);
    return [script, served = std::make_shared<std::size_t>()](const httplib::Request& request,
                                                              httplib::Response& response) {
        std::unique_lock lock{mutex};
        const step& next = script[std::min((*served)++, script.size() - 1)];
        std::cout << *served << ' ' << request.method << ' ' << request.body.size()
                  << " bytes, key " << std::quoted(request.get_header_value("Idempotency-Key"))
                  << " -> " << next.status << '\n'
                  << std::flush;
        lock.unlock();
        std::this_thread::sleep_for(next.delay);
        response.status = next.status;
        response.set_content(next.body, "text/plain");
        if (!next.hint.empty()) {
            response.set_header("Retry-After", next.hint);
        }
    };
}

} // namespace

int main(int argc, char** argv) try {
    if (argc < 3 || !std::regex_match(argv[1], std::regex{R"(\d{1,5})"}) ||
        std::stoi(argv[1]) > 65'535) {
        throw std::invalid_argument{"usage: flaky_server PORT STEP..."};
    }
    const httplib::Server::Handler answer = std::string_view{argv[2]}.starts_with("model")
                                                ? model_api(argv[2])
                                                : scripted({argv + 2, argv + argc});
    httplib::Server server;
    // A connection that is kept open occupies a thread.
    server.new_task_queue = [] { return new httplib::ThreadPool{800}; };
    server.Get(".*", answer)
        .Post(".*", answer)
        .Put(".*", answer)
        .Patch(".*", answer)
        .Delete(".*", answer)
        .Options(".*", answer);

    int port = std::stoi(argv[1]);
    if (port == 0) {
        port = server.bind_to_any_port("127.0.0.1");
    } else if (!server.bind_to_port("127.0.0.1", port)) {
        port = -1;
    }
    if (port < 0) {
        throw std::runtime_error{"cannot listen on that port"};
    }
    std::cout << "http://127.0.0.1:" << port << "/\n" << std::flush;
    return server.listen_after_bind() ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "flaky_server: " << error.what() << '\n';
    return 2;
}
