// A loopback HTTP server that follows a script, for trying retry settings offline.
// Build: c++ -std=c++20 -Iinclude flaky_server.cpp -o flaky_server $(pkg-config --cflags --libs cpp-httplib) -pthread
// Usage: flaky_server PORT STEP...
//
// Port 0 picks a free one. Each request takes the next step, and the last repeats. A step is
// STATUS[,delay=SECONDS][,hint=RETRY_AFTER][,body=TEXT]; hint and body may hold commas. Try:
//
//     flaky_server 8080 503 429,hint=2 200,delay=0.5,body=hello
#include <httplib.h>

#include <chrono>
#include <iostream>
#include <mutex>
#include <regex>
#include <thread>

namespace {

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

} // namespace

int main(int argc, char** argv) try {
    if (argc < 3 || !std::regex_match(argv[1], std::regex{R"(\d{1,5})"}) ||
        std::stoi(argv[1]) > 65'535) {
        throw std::invalid_argument{"usage: flaky_server PORT STEP..."};
    }
    std::vector<step> script;
    std::transform(argv + 2, argv + argc, std::back_inserter(script), parse_step);

    std::mutex mutex;
    std::size_t served = 0;
    const httplib::Server::Handler answer = [&](const httplib::Request& request,
                                                httplib::Response& response) {
        std::unique_lock lock{mutex};
        const step& next = script[std::min(served++, script.size() - 1)];
        std::cout << served << ' ' << request.method << ' ' << request.body.size() << " bytes, key "
                  << std::quoted(request.get_header_value("Idempotency-Key")) << " -> "
                  << next.status << '\n'
                  << std::flush;
        lock.unlock();
        std::this_thread::sleep_for(next.delay);
        response.status = next.status;
        response.set_content(next.body, "text/plain");
        if (!next.hint.empty()) {
            response.set_header("Retry-After", next.hint);
        }
    };
    httplib::Server server;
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
