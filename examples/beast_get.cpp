// An HTTP GET with Boost.Beast, retried without blocking the thread. Needs Boost 1.81 or later.
// Build: c++ -std=c++20 -Iinclude beast_get.cpp -o beast_get -pthread
// Usage: beast_get HOST PORT TARGET
#define AGAIN_USE_BOOST_ASIO
#include <again/asio.hpp>
#include <again/http.hpp>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include <iostream>
#include <string>

namespace asio = boost::asio;
namespace http = boost::beast::http;
using namespace std::chrono_literals;
using response = http::response<http::string_body>;

namespace {

// Each attempt has its own connection, since a cancelled one is left in the middle of a message.
asio::awaitable<response> get(std::string host, std::string port, std::string target) {
    asio::ip::tcp::resolver resolver{co_await asio::this_coro::executor};
    asio::ip::tcp::socket socket{resolver.get_executor()};
    const auto addresses = co_await resolver.async_resolve(host, port, asio::use_awaitable);
    co_await asio::async_connect(socket, addresses, asio::use_awaitable);

    http::request<http::empty_body> request{http::verb::get, target, 11};
    request.set(http::field::host, host + ':' + port);
    co_await http::async_write(socket, request, asio::use_awaitable);

    boost::beast::flat_buffer buffer;
    response answer;
    co_await http::async_read(socket, buffer, answer, asio::use_awaitable);
    co_return answer;
}

// These verdicts stay right if the method becomes a POST.
again::verdict by_error(const boost::system::system_error& error) {
    using enum again::http::transport;
    const boost::system::error_code code = error.code();
    if (code == asio::error::connection_refused || code == asio::error::host_not_found_try_again) {
        return again::http::classify("GET", never_sent);
    }
    if (code == asio::error::operation_aborted || code == asio::error::timed_out) {
        return again::http::classify("GET", timed_out);
    }
    const bool broke = code == http::error::end_of_stream || code == http::error::partial_message ||
                       again::transient(error).is_retry();
    return broke ? again::http::classify("GET", cut_short) : again::verdict::fail();
}

again::verdict by_status(const response& answer) {
    return again::http::classify("GET", static_cast<int>(answer.result_int()), answer.base());
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 4 ||
        std::string{argv[1]}.append(argv[3]).find_first_of(" \r\n") != std::string::npos) {
        throw std::invalid_argument{"usage: beast_get HOST PORT TARGET"};
    }
    asio::io_context context;
    auto pending = again::async_try_retry(
        context.get_executor(), [&] { return get(argv[1], argv[2], argv[3]); },
        again::full_jitter{100ms, 20s},
        again::on<boost::system::system_error>(by_error) | by_status,
        {.time_limit = 30s, .attempt_timeout = 2s}, asio::use_future);
    context.run();

    const again::outcome<response> result = pending.get();
    std::cerr << to_string(result.reason()) << " after " << result.attempts() << " attempts\n";
    std::cout << result.last().body();
    return result.ok() ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "beast_get: " << error.what() << '\n';
    return 2;
}
