// Streams a completion from an OpenAI-compatible API, falling back through a list of models.
// Build: c++ -std=c++20 -Iinclude chat_completion.cpp -o chat_completion -lcurl -lfmt
// Usage: [OPENAI_API_KEY=...] chat_completion URL PROMPT MODEL...
// where URL is the whole endpoint, usually ending in /v1/chat/completions. With no account:
//
//     flaky_server 8080 model,rpm=60,tpm=10000 &
//     chat_completion http://127.0.0.1:8080/ 'Say hello' overloaded small
#include <again/curl.hpp>
#include <again/fallback.hpp>
#include <again/fmt.hpp>
#include <again/pacer.hpp>

#include <nlohmann/json.hpp>

#include <cstdlib>
#include <deque>
#include <iostream>

using namespace std::chrono_literals;
using again::verdict;
using again::curl::response;
using nlohmann::json;

namespace {

constexpr std::size_t most_tokens = 1000; // in a reply

std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> request_headers() {
    const char* const set = std::getenv("OPENAI_API_KEY"); // NOLINT(concurrency-mt-unsafe)
    std::string key = set != nullptr ? set : "";
    key.erase(key.find_last_not_of(" \t\r\n") + 1); // A pasted key often ends in a line break.
    if (key.find_first_of("\r\n") != std::string::npos) {
        throw std::invalid_argument{"set OPENAI_API_KEY to one line"};
    }
    curl_slist* const list = curl_slist_append(nullptr, "Content-Type: application/json");
    return {key.empty() ? list : curl_slist_append(list, ("Authorization: Bearer " + key).c_str()),
            curl_slist_free_all};
}

json at(const json& document, const char* path) {
    const json::json_pointer where{path};
    return document.contains(where) ? document[where] : json{};
}

// Prints one attempt's server-sent events, each of whose data is one line.
struct event_reader {
    verdict operator()(std::string_view bytes) {
        verdict said = verdict::success();
        for (std::size_t index = 0; index < bytes.size() && said.is_success(); ++index) {
            if (bytes[index] == '\n' || bytes[index] == '\r') {
                said = take_line(std::exchange(line, {}));
            } else if (line += bytes[index]; line.size() > 1 << 20) {
                error = "an event is longer than 1 MiB";
                said = verdict::fail();
            }
        }
        return tokens ? said.used(*tokens) : said; // The pacer settles the difference.
    }

    verdict take_line(const std::string& text) {
        const std::string data = text.starts_with("data:") ? text.substr(5) : "";
        done = done || data == " [DONE]" || data == "[DONE]";
        const json event = json::parse(data, nullptr, false);
        if (const json problem = at(event, "/error"); !problem.is_null()) {
            error = problem.dump();
            const bool busy = at(problem, "/type") == "overloaded_error" ||
                              at(problem, "/type") == "server_error";
            const verdict said = busy ? verdict::throttled() : verdict::fail();
            return printed ? said.without_retry() : said;
        }
        if (const json piece = at(event, "/choices/0/delta/content");
            piece.is_string() && !piece.get<std::string>().empty()) {
            std::cout << piece.get<std::string>() << std::flush;
            printed = true;
        }
        if (const json total = at(event, "/usage/total_tokens"); total.is_number()) {
            tokens = total.get<double>();
        }
        return verdict::success();
    }

    std::string line;
    std::string error;
    std::optional<double> tokens;
    bool printed = false;
    bool done = false;
};

// A spent quota comes as a 429 too, but no wait will mend it. Another model may have its own.
verdict spent_quota(const response& answer) {
    const json body = json::parse(answer.body, nullptr, false);
    const bool spent = answer.status == 429 && answer.verdict.is_retry() &&
                       (at(body, "/error/code") == "insufficient_quota" ||
                        at(body, "/error/type") == "insufficient_quota");
    return spent ? verdict::unavailable() : verdict::success();
}

} // namespace

int main(int argc, char** argv) try {
    if (argc < 4) {
        throw std::invalid_argument{"usage: chat_completion URL PROMPT MODEL..."};
    }
    const std::string prompt = argv[2];
    const std::vector<std::string> models{argv + 3, argv + argc};
    const auto headers = request_headers();
    const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(),
                                                                   curl_easy_cleanup};
    again::curl::client http{easy.get()};
    curl_easy_setopt(easy.get(), CURLOPT_URL, argv[1]);
    curl_easy_setopt(easy.get(), CURLOPT_HTTPHEADER, headers.get());

    std::deque<again::pacer> pacers; // One for each model's limits. Share them between workers.
    std::vector<again::stage<response>> stages;
    event_reader reader;
    for (const std::string& model : models) {
        const json body{{"model", model},
                        {"messages", json::array({{{"role", "user"}, {"content", prompt}}})},
                        {"max_completion_tokens", most_tokens},
                        {"stream", true},
                        {"stream_options", {{"include_usage", true}}}};
        auto send = [&, text = body.dump()](const again::attempt& attempt) {
            curl_easy_setopt(easy.get(), CURLOPT_POSTFIELDS, text.c_str());
            reader = {};
            // A repeated completion costs tokens but changes nothing, so we declare it safe.
            return http.send({.replay = again::http::replay::safe, .on_data = std::ref(reader)},
                             attempt);
        };
        stages.emplace_back(std::move(send), again::full_jitter{500ms, 8s},
                            spent_quota | again::curl::classify,
                            again::options{.max_attempts = 3,
                                           .max_hint = 30s,
                                           .guards = {&pacers.emplace_back()},
                                           .cost = prompt.size() / 4 + most_tokens, // an estimate
                                           .observer = again::logger{model}});
    }

    const auto result = again::fallback(stages, {.time_limit = 30min});
    std::cout << (reader.printed ? "\n" : "") << std::flush;
    if (reader.done) { // The reply is whole, however its connection ended.
        fmt::print(stderr, "answered by {}, using {} tokens\n", models[result.stage()],
                   reader.tokens.value_or(0));
        return 0;
    }
    const response& answer = result.last();
    fmt::print(stderr, "no whole completion ({}): HTTP {} {:?}\n", result.reason(), answer.status,
               reader.error.empty() ? answer.error + answer.body : reader.error);
    return 1;
} catch (const std::exception& error) {
    std::cerr << "chat_completion: " << error.what() << '\n';
    return 2;
}
